// The objective of solving equations: a loss on each residual, against a target of zero.
#pragma once

#include <manynets/engine/objective.hpp>
#include <manynets/equations/term_pass.hpp>
#include <manynets/loss/loss.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// A step takes every point of every term. A microbatch holds points of one term.
template <class Net, Real T, class L, class E>
class Residuals final : public Objective<T> {
  using P = Pack<T>;
  static_assert(!HasGroups<L> || Choice<L>,
                "manynets: equations need a loss of one number, such as Mse");
  static constexpr bool only_samples = requires { E::only_samples; };

 public:
  Residuals(const FleetStorage<T>& fleet, const L& loss, const E& equations,
            const TrainerOptions& settings, const FitOptions& options)
      : fleet_(fleet),
        loss_(loss),
        equations_(equations),
        frozen_(settings.frozen),
        steps_(options.steps_per_epoch) {
    check_equations(equations, fleet);
    require(group_size(loss, 2) == 1, "the loss", "one of several outputs",
            "equations need a loss of one number, such as Mse");
    require(!any_above_zero(settings.dropout, fleet.size()), "dropout", "on",
            "equations need the net's exact derivatives");
    require(!only_samples || options.layout != Layout::Models, "layout", "Models",
            "equations that are stated at run time have one model's points in the lanes");
    require(!options.split.validates(), "split", options.split.summary(),
            "equations have no samples to hold out");
    require(options.standardize == Standardize::None || options.standardize == Standardize::Auto,
            "standardize", "on", "equations have no data to fit it on");
  }

  StepShape step_shape() const override {
    StepShape step{0, 1, true};
    each_of(equations_.terms, [&](const auto& part) {
      step.batch += part.points.size();
      step.rows = std::max(step.rows, planes_of(part));
    });
    const Architecture& net = fleet_.architecture;
    return with_forms<T>(net, step, only_samples ? Forms{} : forms_of<Net, T>(net).for_points());
  }

  std::unique_ptr<Evaluator<T>> evaluator(LaneUse<T> use, Microbatching division) const override {
    constexpr Forms compiled = only_samples ? Forms{} : possible_point_forms<Net, T>;
    return with_lane_use<compiled, !only_samples>(use, [&]<class W>(W* /*form*/) {
      return std::unique_ptr<Evaluator<T>>(new Passes<W>(*this, division));
    });
  }

  Flaw admit(Entry& entry, Index k) const override {
    entry.samples = steps_ * step_shape().batch;
    return flaw_of_constants<T>(equations_.constants, k);
  }

 private:
  template <class W>
  class Passes final : public Evaluator<T> {
    static constexpr LaneUse<T> use = lane_use<T, W>;

   public:
    Passes(const Residuals& objective, Microbatching division)
        : objective_(objective),
          microbatch_size_(division.samples),
          passes_(passes_of<Net, T, W>(objective.equations_.terms, objective.fleet_.architecture,
                                       division.samples)) {
      each_pass([&](auto& pass, Index /*number*/) { pass.net().freeze(objective.frozen_); });
    }

    Index bind(const Roster<T>& crew, Phase /*phase*/) override {
      members_ = crew.size;
      for (Index m = 0; m < crew.size; ++m) {
        streams_[m] = objective_.fleet_.stream(crew.positions[m], sampling, crew.entries[m]->epoch);
      }
      microbatches_ = 0;
      each_pass([&](auto& pass, Index /*number*/) {
        pass.bind(crew, objective_.equations_.constants);
        microbatches_ += groups_of(microbatch_size_, pass.size());
      });
      return objective_.steps_;
    }

    Index microbatches(Index /*step*/) const override { return microbatches_; }

    Tally<T> forward(const P* weights, Index step, Index microbatch, Index /*pass*/) override {
      Tally<T> tally{0, microbatch == 0 ? 1 : 0};  // the terms' weights already make a mean
      each_pass([&](auto& pass, Index number) {
        const Index first = microbatch * microbatch_size_;
        microbatch -= groups_of(microbatch_size_, pass.size());
        if (first < 0 || microbatch >= 0) return;
        Array<Random, use.models> streams = streams_;
        for (Index m = 0; m < members_; ++m) streams[m] = streams[m].branch(step).branch(number);
        pass.forward(as_weights<W>(weights), streams.items, first,
                     std::min(microbatch_size_, pass.size() - first));
        tally.loss = use.total(score_microbatch(pass));
        current_ = number;
      });
      return tally;
    }

    void backward(const P* weights, const LaneSink<T>& to) override {
      each_pass([&](auto& pass, Index number) {
        if (number == current_) pass.net().backward(as_weights<W>(weights), to, pass.points());
      });
    }

   private:
    template <class Body>
    void each_pass(const Body& body) {
      Index number = 0;
      each_of(passes_, [&](auto& pass) { body(pass, number++); });
    }

    template <TakesResidualSlopes Pass>
    MANYNETS_NOINLINE P score_microbatch(Pass& pass) const {
      P total = 0;
      for (Index slot = 0; slot < pass.slots(); ++slot) {
        for (Index i = 0; i < pass.residual_count(); ++i) {
          const P residual = pass.residual(i, slot);
          total += weighted_score(objective_.loss_, &residual, 1, P(0), pass.weight(slot),
                                  &pass.by_residual(i, slot))
                       .loss;
        }
      }
      return total;
    }

    template <class Pass>
    MANYNETS_NOINLINE P score_microbatch(Pass& pass) const {
      using Slopes = decltype(pass.residuals(0, 0)[0].slopes);
      constexpr Index planes = sizeof(Slopes) / sizeof(P);
      P total = 0;
      for (Index slot = 0; slot < pass.slots(); ++slot) {
        const P weight = pass.weight(slot);
        for (Index output = 0; output < pass.net().outputs(); ++output) {
          Slopes slopes{};
          for (const auto& residual : pass.residuals(slot, output)) {
            P slope;
            const P loss = score(objective_.loss_, &residual.value, 1, P(0), &slope);
            if (output == 0) total += select(weight > 0, loss * weight, 0);
            MANYNETS_UNROLL
            for (Index p = 0; p < planes; ++p) {
              slopes[p] = fma(slope * weight, residual.slopes[p], slopes[p]);
            }
          }
          pass.set_slopes(slot, output, slopes);
        }
      }
      return total;
    }

    const Residuals& objective_;
    Index microbatch_size_;
    PassesOf<Net, T, W, E> passes_;
    Array<Random, use.models> streams_;
    Index members_ = 0, microbatches_ = 0, current_ = 0;
  };

  const FleetStorage<T>& fleet_;
  const L& loss_;
  const E& equations_;
  const Numbers& frozen_;
  Index steps_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail
