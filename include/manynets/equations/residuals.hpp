// The objective of solving equations: a loss on each residual, against a target of zero.
#pragma once

#include <manynets/engine/objective.hpp>
#include <manynets/equations/term_pass.hpp>
#include <manynets/loss/loss.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// A step takes every point of every term. A microbatch holds points of one term.
template <class Net, Real T, class L, class... Terms>
class Residuals final : public Objective<T> {
  using P = Pack<T>;
  static_assert(!HasGroups<L>, "manynets: equations need a loss of one number, such as Mse");

 public:
  Residuals(const FleetStorage<T>& fleet, const L& loss, const Equations<Terms...>& equations,
            const TrainerOptions& settings, const FitOptions& options)
      : fleet_(fleet),
        loss_(loss),
        equations_(equations),
        frozen_(settings.frozen),
        steps_(options.steps_per_epoch) {
    check_equations(equations, fleet);
    require(!any_above_zero(settings.dropout, fleet.size()), "dropout", "on",
            "equations need the net's exact derivatives");
    require(!options.split.validates(), "split", options.split.summary(),
            "equations have no samples to hold out");
    require(options.standardize == Standardize::None || options.standardize == Standardize::Auto,
            "standardize", "on", "equations have no data to fit it on");
  }

  StepShape step_shape() const override {
    const auto points = [](const Terms&... parts) { return (Index{parts.points.size()} + ...); };
    const auto planes = [](const Terms&... parts) { return std::max({planes_of(parts)...}); };
    const StepShape step{std::apply(points, equations_.terms), std::apply(planes, equations_.terms),
                         true};
    return with_forms<T>(fleet_.architecture, step,
                         forms_of<Net, T>(fleet_.architecture).for_points());
  }

  std::unique_ptr<Evaluator<T>> evaluator(LaneUse<T> use, Microbatching division) const override {
    return with_lane_use<possible_forms<Net, T>.for_points(), true>(use, [&]<class W>(W* /*form*/) {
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
          passes_(std::apply(
              [&](const Terms&... parts) {
                return std::tuple{PassOf<Net, T, W, Terms>(objective.fleet_.architecture, parts,
                                                           division.samples)...};
              },
              objective.equations_.terms)) {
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
      std::apply([&](auto&... pass) { (body(pass, number++), ...); }, passes_);
    }

    template <class Pass>
    MANYNETS_NOINLINE P score_microbatch(Pass& pass) const {
      using Slopes = decltype(pass.residuals(0, 0)[0].slopes);
      constexpr Index planes = sizeof(Slopes) / sizeof(P);
      P total = 0;
      for (Index slot = 0; slot < pass.slots(); ++slot) {
        const P weight = pass.weight(slot);
        P own = 0;
        for (Index output = 0; output < pass.net().outputs(); ++output) {
          Slopes slopes{};
          for (const auto& residual : pass.residuals(slot, output)) {
            P slope;
            const P loss = score(objective_.loss_, &residual.value, 1, P(0), &slope);
            if (output == 0) own += select(weight > 0, loss * weight, 0);
            MANYNETS_UNROLL
            for (Index p = 0; p < planes; ++p) {
              slopes[p] = fma(slope * weight, residual.slopes[p], slopes[p]);
            }
          }
          pass.set_slopes(slot, output, slopes);
        }
        total = use.add(total, own);
      }
      return total;
    }

    const Residuals& objective_;
    Index microbatch_size_;
    std::tuple<PassOf<Net, T, W, Terms>...> passes_;
    Array<Random, use.models> streams_;
    Index members_ = 0, microbatches_ = 0, current_ = 0;
  };

  const FleetStorage<T>& fleet_;
  const L& loss_;
  const Equations<Terms...>& equations_;
  const Numbers& frozen_;
  Index steps_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail
