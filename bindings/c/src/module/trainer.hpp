// A trainer.
#pragma once

#include "fleet.hpp"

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

  Shared<Report> fit(const Samples& samples, const mn_fit_options& options,
                     Session& session) override {
    Fit call(options, session);
    mn::Report result;
    call.run([&] {
      result = with_source<T>(samples,
                              [&](const auto& source) { return own.fit(source, call.options()); });
    });
    const Shared<Report> report = with_outcomes(report_of(result));
    report->info.interrupted = result.count(mn::Status::Interrupted) > 0;
    for (const std::vector<mn::EpochLoss>& history : result.histories) {
      std::vector<double>& cells = report->histories.emplace_back();
      for (const auto& [loss, held_out] : history) cells.insert(cells.end(), {loss, held_out});
    }
    return report;
  }

  Shared<Report> outcomes() const override { return with_outcomes(std::make_shared<Report>()); }

  void reset(const std::int64_t* position) override {
    position ? own.reset(*position) : own.reset();
  }

  void evaluate(const Samples& samples, std::int64_t threads,
                const mn_matrix* losses) const override {
    given_matrix(losses, "losses", own.fleet().size(), 1);
    put(with_source<T>(samples,
                       [&](const auto& source) { return own.evaluate(source, {threads}); }),
        losses);
  }

  mn_matrix backward(const Samples& samples, std::int64_t threads,
                     const mn_matrix* losses) override {
    given_matrix(losses, "losses", own.fleet().size(), 1);
    put(with_source<T>(samples,
                       [&](const auto& source) { return own.backward(source, {threads}); }),
        losses);
    return pointing_at(own.gradients());
  }

  void update(std::int64_t threads) override { own.update({threads}); }
  mn_matrix moments(std::int64_t which) const override { return pointing_at(own.moments(which)); }
  void save(const Path& path) const override { mn::save_checkpoint(own, path); }
  void load(const Path& path) override { mn::load_checkpoint(own, path); }

 private:
  static Method checked(Method method, const mn::Fleet<Net, T>& models) {
    method.check_frozen(models.architecture());
    mn::detail::check_training(method.loss, method.optimizer, method.options, models.architecture(),
                               models.size());
    return method;
  }

  Shared<Report> with_outcomes(Shared<Report> report) const {
    for (Index k = 0; k < own.fleet().size(); ++k) {
      add_outcome(*report, own.fleet()[k].id(), own.outcome(k), method_.count_from);
    }
    return report;
  }
};

}  // namespace capi::inline MANYNETS_ISA
