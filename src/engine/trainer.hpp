// A trainer.
#pragma once

#include <manynets/train/take_models.hpp>

#include "fleet.hpp"
#include "warnings.hpp"

namespace capi::inline MANYNETS_ISA {

template <mn::Real T>
class TrainerOf final : public Trainer {
  Method method_;

 public:
  mn::Trainer<Net, T, mn::runtime::Loss, mn::runtime::Optimizer> own;

  TrainerOf(const Shared<FleetOf<T>>& trained, const mn_trainer_options& options)
      : method_(checked(Method(options), trained->own)),
        own(trained->own, method_.loss, method_.optimizer, method_.options) {
    fleet = trained;
  }

  void set(std::span<const mn_setting> settings) override {
    Method changed = method_;
    changed.set(settings);
    method_ = checked(std::move(changed), own.fleet());
    own.optimizer() = method_.optimizer;
    own.options() = method_.options;
  }

  Shared<Report> fit(const Samples& samples, const Dataset* validation,
                     const mn_fit_options& options, Session& session) override {
    RowMatrix<T> states;
    mn::FitExtras<T> extras;
    if (options.states) {
      states = copy_of<RowMatrix<T>>(given_matrix(options.states, "states"));
      extras.states = &states;
    }
    if (validation) {
      extras.validation = &same_type<const DatasetOf<T>, T>(*validation, "the validation data").own;
    }
    const auto give_states = [&] {
      if (options.states) put(states, options.states);
    };
    try {
      const Shared<Report> report = fit_by(options, session, [&](const mn::FitOptions& all) {
        return with_source<T>(samples,
                              [&](const auto& source) { return own.fit(source, all, extras); });
      });
      give_states();
      return report;
    } catch (...) {
      give_states();  // some models may have moved on
      throw;
    }
  }

  Shared<Report> fit_by(const mn_fit_options& options, Session& session,
                        mn::detail::Callable<mn::Report(const mn::FitOptions&)> train) {
    Watched call(fit_options(options), session);
    std::vector<bool> passed_over(to_size(own.fleet().size()));
    for (Index k = 0; k < own.fleet().size(); ++k)
      passed_over[to_size(k)] = own.outcome(k).status == mn::Status::Diverged;
    mn::Report result;
    call.run([&] { result = train(call.options); });
    const Shared<Report> report = with_outcomes(report_of(result));
    report->info.interrupted = result.count(mn::Status::Interrupted) > 0;
    report->info.warning = report->keep(warning(*report, passed_over));
    add_histories(*report, result);
    return report;
  }

  void take_models(const Trainer& other) override {
    mn::take_models(own, same_type<const TrainerOf, T>(other, "the other trainer's fleet").own);
  }

  Shared<Report> outcomes() const override {
    const Shared<Report> report = with_outcomes(std::make_shared<Report>());
    report->info.warning =
        report->keep(warning(*report, std::vector<bool>(report->outcomes.size())));
    return report;
  }

  void reset(const std::int64_t* position) override {
    position ? own.reset(*position) : own.reset();
  }

  void evaluate(const Samples& samples, std::int64_t threads, const mn_matrix* losses,
                Session& session) const override {
    measure(samples, losses, session,
            [&](const auto& source) { return own.evaluate(source, {threads, &session.stop()}); });
  }

  mn_matrix backward(const Samples& samples, std::int64_t threads, const mn_matrix* losses,
                     Session& session) override {
    measure(samples, losses, session,
            [&](const auto& source) { return own.backward(source, {threads, &session.stop()}); });
    return pointing_at(own.gradients());
  }

  void update(std::int64_t threads) override { own.update({threads}); }
  mn_matrix moments(std::int64_t which) const override { return pointing_at(own.moments(which)); }
  void save(const Path& path) const override { mn::save_checkpoint(own, path); }
  void load(const Path& path, bool change_settings) override {
    mn::load_checkpoint(own, path, {change_settings});
  }

 private:
  static Method checked(Method method, const mn::Fleet<Net, T>& models) {
    method.check_frozen(models.architecture());
    mn::detail::check_training(method.loss, method.optimizer, method.options, models.architecture(),
                               models.size());
    if (method.is_part) {
      mn::detail::clear_idle_options(method.options, models.architecture(), models.size(),
                                     [](const char* /*name*/, const char* /*reason*/) {});
    }
    return method;
  }

  template <class Pass>
  void measure(const Samples& samples, const mn_matrix* losses, Session& session,
               const Pass& pass) const {
    given_matrix(losses, "losses", own.fleet().size(), 1);
    with_source<T>(samples, [&](const auto& source) {
      session.run_to_end(3 * operations_in(source, own.fleet().architecture()),
                         stoppable([&] { put(pass(source), losses); }));
    });
  }

  /// A model that had diverged before the call was `passed_over`, and has been told of.
  std::string warning(const Report& report, const std::vector<bool>& passed_over) const {
    std::vector<mn_outcome> failures;
    std::string key;
    Index unusable = 0;
    for (Index k = 0; k < own.fleet().size(); ++k) {
      const mn_outcome& outcome = report.outcomes[to_size(k)];
      const bool untrained = outcome.status >= MN_INTERRUPTED && own.fleet()[k].failed();
      if (passed_over[to_size(k)] || (outcome.status < MN_DIVERGED && !untrained)) continue;
      if (failures.empty() && !own.fleet().keys().empty()) key = own.fleet().keys()[to_size(k)];
      failures.push_back(outcome);
      unusable += untrained;
    }
    return warning_of_fit(failures, key, unusable, own.fleet().size());
  }

  Shared<Report> with_outcomes(Shared<Report> report) const {
    for (Index k = 0; k < own.fleet().size(); ++k) {
      add_outcome(*report, own.fleet()[k].id(), own.outcome(k), method_.count_from,
                  own.fleet().names());
    }
    return report;
  }
};

}  // namespace capi::inline MANYNETS_ISA
