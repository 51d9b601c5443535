// Losses for targets that are quantities.
#pragma once

#include <manynets/core/option.hpp>
#include <manynets/loss/loss.hpp>

namespace manynets::inline MANYNETS_ISA {

/// The squared error.
struct Mse {
  template <class V>
  MANYNETS_FORMULA V operator()(const V& output, const V& target) const {
    const V error = output - target;
    return error * error;
  }
};

/// The absolute error.
struct Mae {
  template <class V>
  MANYNETS_FORMULA V operator()(const V& output, const V& target) const {
    return abs(output - target);
  }
};

/// Half the squared error up to `delta`, and a straight line beyond.
struct Huber {
  double delta = 1;

  static void options(const auto& row) {
    row("delta", &Huber::delta, "the error at which the line starts", {.range = range::positive});
  }
  void check() const { detail::check_settings(*this, "Huber", 0); }

  template <class V>
  MANYNETS_FORMULA V operator()(const V& output, const V& target) const {
    const V size = abs(output - target);
    return select(size < delta, size * size * 0.5, (size - delta / 2) * delta);
  }
};

namespace detail {

template <class P>
MANYNETS_FORMULA P pinball(const double* levels, std::span<const P> outputs, P target,
                           std::span<P> slopes) {
  const P share = 1 / static_cast<double>(outputs.size());
  P total = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const P error = outputs[i] - target;
    slopes[i] = select(error > 0, 1 - levels[i], -levels[i]) * share;
    total = fma(slopes[i], error, total);
  }
  return total;
}

}  // namespace detail

/// The pinball loss, averaged over the levels. The net has an output for each level and target.
struct Quantile {
  Numbers levels{0.5};

  static void options(const auto& row) {
    row("levels", &Quantile::levels, "each above 0 and below 1", {.range = range::fraction});
  }
  void check() const {
    detail::require(!levels.empty(), "the length of Quantile.levels", 0, "must be at least 1");
    for (const double level : levels) {
      detail::require(level > 0 && level < 1, "a level in Quantile.levels", level,
                      "must be above 0 and below 1");
    }
  }

  Index group(Index /*outputs*/) const { return levels.size(); }

  template <class P>
  P score(std::span<const P> outputs, P target, std::span<P> slopes) const {
    return detail::pinball(levels.begin(), outputs, target, slopes);
  }
};

/// The negative log likelihood of a normal distribution, less its constant. The net has two
/// outputs for each target: the mean, and the logarithm of the variance. As in PyTorch, a variance
/// below 1e-6 counts as 1e-6 but keeps its gradient.
struct GaussianLikelihood {
  constexpr Index group(Index /*outputs*/) const { return 2; }

  Scaling output_scaling(Index i, Scaling of_target) const {
    return i == 0 ? of_target : Scaling{2 * std::log(of_target.scale), 1};
  }

  template <class P>
  MANYNETS_ANYWHERE P score(std::span<const P> outputs, P target, std::span<P> slopes) const {
    const P variance = exp(outputs[1]);
    const P precision = 1 / max(1e-6, variance);
    const P error = outputs[0] - target;
    const P surprise = error * error * precision;
    slopes[0] = error * precision;
    slopes[1] = (1 - surprise) * (variance * precision) * 0.5;
    return (max(-6 * std::numbers::ln10, outputs[1]) + surprise) * 0.5;
  }
};

}  // namespace manynets::inline MANYNETS_ISA
