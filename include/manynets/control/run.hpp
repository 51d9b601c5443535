// One call of `solve`: shares the models out, and fills in the fleet and the report.
#pragma once

#include <manynets/control/adam.hpp>
#include <manynets/control/record.hpp>
#include <manynets/control/search.hpp>

#include <mutex>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// The search always computes in double. Only Adam works in the fleet's number type.
template <Real T>
struct Request {
  AnyProblem<double> exact;
  AnyProblem<T> own;
  const Eigen::MatrixXd& constants;
  /// The net for each time that it has been too small, or null if the caller chose the net.
  Architecture (*grown)(Index features, Index growth) = nullptr;
};

template <Real T>
class Run {
  using Exact = std::conditional_t<Real<T>, double, void>;  // so that only a caller compiles it

 public:
  Run(FleetStorage<T>& fleet, const Request<T>& request, const SolveOptions& options)
      : fleet_(fleet), request_(request), options_(options), found_(to_size(fleet.size())) {
    const Index threads = resolve_threads(options.threads);
    const bool in_teams = options.adam_steps > 0 && fleet.size() < threads;
    report_.plan = {.layout = Layout::Samples,
                    .threads = in_teams ? 1 : std::clamp<Index>(fleet.size(), 1, threads),
                    .lanes = lanes<double>,
                    .reason = "solving gives each thread one model at a time"};
    team_ = in_teams ? threads : 1;
  }

  SolveReport run() {
    const Stopwatch clock;
    if (options_.progress) bar_.emplace(static_cast<double>(fleet_.size()));
    WorkQueue(fleet_.size())
        .drain<KeepFloatMode>(
            report_.plan.threads, [&] { return Context<Exact>(request_.exact, options_.stop); },
            [&](Context<Exact>& context, Index k) { solve_one(context, k); });
    finish(clock.seconds());
    return std::move(report_);
  }

 private:
  void solve_one(Context<Exact>& context, Index k) {
    const FloatMode callers;
    const WorkingFloatMode mode;
    Found& found = found_[to_size(k)];
    if (const Flaw flaw = flaw_of_constants<T>(request_.constants, k))
      return set_status(found.outcome, flaw);
    context.model->bind(k);

    double done = 0;
    const auto progress = [&](double share) {
      const std::lock_guard lock(mutex_);
      const double more = std::max(std::min(share, 1.0) - done, 0.0);
      if (bar_) bar_->advance(more, static_cast<double>(context.samples));
      if (options_.gauge)
        options_.gauge->advance(more, static_cast<double>(fleet_.size()), context.samples);
      done += more;
      report_.samples += std::exchange(context.samples, 0);
    };
    const auto net = [&](Index growth) {
      return request_.grown ? request_.grown(fleet_.architecture.inputs(), growth)
                            : fleet_.architecture;
    };
    const auto stored = [&] { return restore(fleet_, k, *context.model, false); };
    const auto adam = [&](ValueFunction& function, Index steps, Index attempt) {
      const KeepFloatMode working;
      callers.restore();  // for the threads that this starts
      const Report stage =
          train_by_adam(request_.own, k, function, fleet_.stream(k, sampling, attempt), steps,
                        options_, team_, progress);
      context.samples += stage.samples;
      if (team_ > 1) report_.plan = stage.plan;
      return stage[0];
    };
    const auto round = [](ValueFunction& function) {
      for (double& weight : function.weights) weight = static_cast<T>(weight);
    };
    try {
      heed(options_.stop);
      const Brief brief{fleet_.stream(k, checking), net, stored, adam, round, progress};
      found = Search<Exact>(context, options_, k, brief).run();
      progress(1);
    } catch (const Stopped&) {
      set_status(found.outcome, Status::Interrupted);
    }
  }

  void finish(double seconds) {
    const WorkingFloatMode mode;
    if (request_.grown) widen_fleet();
    const std::unique_ptr<AnyModel<Exact>> model = request_.exact.model();
    const Index models = fleet_.size();
    const bool only_checks = options_.time_steps && *options_.time_steps == 0 &&
                             options_.iterations && *options_.iterations == 0 &&
                             options_.adam_steps == 0;
    report_.residuals = report_.gaps = report_.value_errors = report_.policy_errors =
        Eigen::VectorXd(models);
    report_.worst_points.setConstant(models, model->shape.coordinates(), Outcome{}.loss);
    double checking = 0, all = 0;
    for (Index k = 0; k < models; ++k) {
      const Found& found = found_[to_size(k)];
      report_.outcomes.push_back(found.outcome);
      report_.residuals[k] = found.residual;
      report_.gaps[k] = found.gap;
      report_.value_errors[k] = found.value_error;
      report_.policy_errors[k] = found.policy.size;
      if (found.policy.place.size() > 0) report_.worst_points.row(k) = found.policy.place;
      checking += found.check_seconds, all += found.seconds + found.check_seconds;
      if (only_checks) continue;
      if (found.function) {
        model->bind(k);
        store(*found.function, *model, fleet_, k);
      } else {
        fleet_.mark_failed(k);
      }
    }
    report_.check_seconds = all > 0 ? seconds * checking / all : 0;
    report_.seconds = seconds - report_.check_seconds;
  }

  /// A fleet has one shape, so the smaller nets are padded with zeros, which changes no bit.
  void widen_fleet() {
    Architecture widest = fleet_.architecture;
    for (const Found& found : found_) {
      if (found.function && found.function->net.layers[0].width > widest.layers[0].width)
        widest = with_inputs(found.function->net, widest.inputs());
    }
    FleetStorage<T> wider(widest, fleet_.size());
    wider.ids = fleet_.ids, wider.seeds = fleet_.seeds;
    for (Index k = 0; k < wider.size(); ++k) wider.initialize(k);
    fleet_ = std::move(wider);
  }

  FleetStorage<T>& fleet_;
  const Request<T>& request_;
  const SolveOptions& options_;
  std::vector<Found> found_;
  SolveReport report_;
  Index team_ = 1;  // the threads that share one model's Adam
  std::mutex mutex_;
  std::optional<ProgressBar> bar_;
};

template <Real T>
SolveReport solve_fleet(FleetStorage<T>& fleet, const Request<T>& request,
                        const SolveOptions& options) {
  return Run<T>(fleet, request, options).run();
}

#define MANYNETS_SOLVING(X, T) X(solve_fleet<T>)
MANYNETS_PRECOMPILED(MANYNETS_SOLVING)

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
