// Time steps by Adam, for nets that are too large for Levenberg-Marquardt. Each freezes a copy of
// V, takes the policy from that copy, and minimises the square of
//
//   (residual + (V - V_before) / dt) / (yardstick (rho + 1 / dt)).
#pragma once

#include <manynets/control/bellman_pass.hpp>
#include <manynets/control/options.hpp>
#include <manynets/train/trainer.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

template <Real T>
class TimeStep final : public Objective<T> {
  using P = Pack<T>;

 public:
  Buffer<T> before;  // empty for the stationary equation
  double step = 1;   // rho dt

  /// `fleet` holds the weights of the model at this position, and no others.
  TimeStep(const AnyProblem<T>& problem, Index position, const ValueFunction& function,
           const FleetStorage<T>& fleet, Index steps)
      : problem_(problem), position_(position), function_(function), fleet_(fleet), steps_(steps) {
    const auto model = problem.model();
    shape_ = {model->batch, 2 + model->shape.shocks, true};
  }

  StepShape step_shape() const override { return shape_; }

  std::unique_ptr<Evaluator<T>> evaluator(LaneUse<T> /*use*/,
                                          Microbatching division) const override {
    return std::make_unique<Passes>(*this, division.samples);
  }

  Flaw admit(Entry& entry, Index /*k*/) const override {
    entry.samples = steps_ * shape_.batch;
    return {};
  }

 private:
  class Passes final : public Evaluator<T> {
   public:
    Passes(const TimeStep& objective, Index samples)
        : of_(objective),
          context_(objective.problem_),
          pass_(context_, objective.function_),
          samples_(samples),
          rows_(groups_of(lanes<T>, objective.function_.weights.size()) * lanes<T>) {
      context_.model->bind(objective.position_);
    }

    Index bind(const Roster<T>& crew, Phase /*phase*/) override {
      stream_ = of_.fleet_.stream(0, sampling, crew.entries[0]->epoch);
      return of_.steps_;
    }

    Index microbatches(Index /*step*/) const override {
      return groups_of(samples_, of_.shape_.batch);
    }

    /// It runs the backward passes too, since the net holds one pack of points at a time.
    Tally<T> forward(const P* packed, Index step, Index microbatch, Index /*pass*/) override {
      const AnyModel<T>& model = *context_.model;
      const T *weights = scalars(packed),
              *before = of_.before.empty() ? nullptr : of_.before.data();
      const double hurry = before ? model.pace() / of_.step : 0;
      points_.resize(pass_.x.size(), std::min(samples_, model.batch - microbatch * samples_));
      for (Index j = 0; j < points_.cols(); ++j)
        model.draw(microbatch * samples_ + j, stream_.branch(step), &points_(0, j));

      P loss = 0;
      each_pack(points_, pass_.x, [&](Index first, Index count) {
        pass_.forward(weights, true, before);
        const P size = model.shape.has_yardstick ? pass_.yardstick() : pass_.here().unit();
        const P factor = 1 / (size * (model.pace() + hurry));
        const P error =
            (pass_.residual + (before ? (pass_.value() - pass_.v[0]) * hurry : 0)) * factor;
        const P share = select(lane_numbers<T>() < count, 1 / static_cast<double>(model.batch), 0);
        const P slope = 2 * error * factor * share;
        loss += error * error * share;
        pass_.backward(weights, slope, slope * hurry, rows_.data(), first > 0);
      });
      return {sum_lanes(loss), microbatch == 0 ? 1 : 0};
    }

    void backward(const P* /*weights*/, const LaneSink<T>& to) override {
      for (Index p = 0; p < rows_.size() / lanes<T>; ++p) {
        P square[lanes<T>];
        std::copy_n(&rows_[p * lanes<T>], lanes<T>, square);
        to.gradient[p] = (to.add ? to.gradient[p] : 0) + sum_each(square);
      }
    }

   private:
    const TimeStep& of_;
    Context<T> context_;
    BellmanPass<T> pass_;
    Index samples_;
    Buffer<P> rows_;  // each weight's slope, in each lane
    Points points_;
    Random stream_;
  };

  const AnyProblem<T>& problem_;
  Index position_;
  const ValueFunction& function_;
  const FleetStorage<T>& fleet_;
  Index steps_;
  StepShape shape_;
};

/// The time steps, and then the stationary equation for half as long. The rate falls over both.
/// Returns the last call's report, with the samples of all.
template <Real T>
Report train_by_adam(const AnyProblem<T>& problem, Index position, ValueFunction& function,
                     Random random, Index steps, const SolveOptions& options, Index threads,
                     Callable<void(double share)> progress) {
  Architecture net = function.net;
  net.parameters = function.weights.size();
  FleetStorage<T> fleet(net, 1);
  fleet.seeds[0] = random.bits();
  std::ranges::transform(function.weights, fleet.weights(0),
                         [](double w) { return static_cast<T>(w); });
  fleet.mark_trained(0);
  TrainerState<T> state;
  state.moments.assign(Adam::moments.size(), Buffer<T>(net.parameters));
  state.records.resize(1);
  state.idle.resize(std::ssize(net.layers));

  const Index epochs = steps + std::max<Index>(steps / 2, 1), each = options.adam_steps;
  const Adam adam{.learning_rate = options.learning_rate[position]};
  const TrainerOptions settings{
      .schedule = {.warmup = each / 4, .cosine = epochs * each, .cosine_floor = 0.002}};
  TimeStep<T> objective(problem, position, function, fleet, each);
  Report report;
  for (Index t = 0; t < epochs && (t == 0 || !report[0].flaw); ++t) {
    objective.before = t < steps ? fleet.parameters : Buffer<T>();
    objective.step = fixed_step(options, t, steps);
    const std::int64_t samples = report.samples;
    report = run_fit<T>(objective, fleet, state, [&] { return make_rule<T>(adam); }, settings,
                        {.threads = threads,
                         .layout = Layout::Samples,
                         .standardize = Standardize::None,
                         .stop = options.stop,
                         .steps_per_epoch = each});
    report.samples += samples;
    heed(options.stop);
    progress(static_cast<double>(t + 1) / static_cast<double>(epochs + 1));
  }
  std::ranges::copy(fleet.parameters, function.weights.data());
  return report;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
