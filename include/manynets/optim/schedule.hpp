// Learning-rate schedules.
#pragma once

#include <manynets/core/numbers.hpp>

#include <cmath>
#include <cstdint>
#include <numbers>

namespace manynets::inline MANYNETS_ISA {

enum class Unit : std::uint8_t { Steps, Epochs };

/// A factor on the learning rate: the product of the parts that are on. A length of 0 turns a part
/// off. Time t is the model's own count of finished steps or epochs, over all calls of `fit`.
struct Schedule {
  PerModel warmup = 0;
  PerModel cosine = 0;
  PerModel cosine_floor = 0;
  PerModel step_every = 0;
  PerModel step_factor = 0.1;
  /// As PyTorch's `ReduceLROnPlateau`. It watches each epoch's validation loss, or the training
  /// loss of a model without validation rows.
  PerModel plateau_factor = 1;
  PerModel plateau_patience = 10;
  PerModel plateau_threshold = 1e-4;
  PerModel plateau_floor = 0;
  Unit unit = Unit::Steps;

  static std::vector<Setting<Schedule>> settings() {
    using S = Schedule;
    return {{"warmup", &S::warmup, range::non_negative,
             "the rate is multiplied by min(1, (t + 1) / warmup) at time t; 0 is off"},
            {"cosine", &S::cosine, range::non_negative,
             "the length of half a cosine, from 1 down to cosine_floor; 0 is off"},
            {"cosine_floor", &S::cosine_floor, range::fraction, "the factor after the cosine"},
            {"step_every", &S::step_every, range::non_negative,
             "the rate is multiplied by step_factor this often; 0 is off"},
            {"step_factor", &S::step_factor, range::non_negative, "the factor of each such step"},
            {"plateau_factor", &S::plateau_factor, range::fraction,
             "multiplies the rate when the loss stops improving; 1 is off"},
            {"plateau_patience", &S::plateau_patience, range::non_negative,
             "epochs without improvement that are let pass"},
            {"plateau_threshold", &S::plateau_threshold, range::below_one,
             "the relative gain that counts as an improvement"},
            {"plateau_floor", &S::plateau_floor, range::fraction,
             "the least that the product of the plateaus' factors becomes"}};
  }

  static void options(const auto& row) {
    row("unit", &Schedule::unit, "what warmup, cosine and step_every count, for each model",
        {.choices = {"steps", "epochs"}});
  }
};

namespace detail {

/// cos(pi t / length).
MANYNETS_FORMULA double half_wave(double t, double length) {
#if defined(__CUDA_ARCH__)
  return cospi(t / length);  // its `cos` keeps a frame in slow memory, for huge angles
#else
  return std::cos(std::numbers::pi * t / length);
#endif
}

/// The parts of one model's schedule that depend on time alone.
struct Timetable {
  double warmup = 0, cosine = 0, cosine_floor = 0, step_every = 0, step_factor = 1;

  static Timetable of(const Schedule& s, Index k) {
    return {s.warmup[k], s.cosine[k], s.cosine_floor[k], s.step_every[k], s.step_factor[k]};
  }

  constexpr bool constant() const { return warmup == 0 && cosine == 0 && step_every == 0; }
  bool operator==(const Timetable&) const = default;

  // Never inlined, so that every lane runs one copy and rounds alike.
  MANYNETS_NOINLINE double factor(double t) const { return formula(t); }

  MANYNETS_FORMULA double formula(double t) const {
    double product = warmup > 0 ? std::min(1.0, (t + 1) / warmup) : 1;
    if (cosine > 0) {
      const double wave = (1 + half_wave(std::min(t, cosine), cosine)) / 2;
      product *= cosine_floor + (1 - cosine_floor) * wave;
    }
    if (step_every > 0) product *= std::pow(step_factor, std::floor(t / step_every));
    return product;
  }
};

/// One model's state of reduce-on-plateau.
struct Plateau {
  double factor = 1;
  double best = std::numeric_limits<double>::infinity();
  std::int64_t stale = 0;

  void observe(double loss, const Schedule& s, Index k) {
    if (s.plateau_factor[k] == 1) return;
    if (std::isinf(best) || loss < best - std::abs(best) * s.plateau_threshold[k]) {
      best = loss;
      stale = 0;
    } else if (static_cast<double>(++stale) > s.plateau_patience[k]) {
      factor = std::max(factor * s.plateau_factor[k], s.plateau_floor[k]);
      stale = 0;
    }
  }
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
