// Trains, backtests and forecasts a few SIMD registers of series on one thread. Only their windows
// are in memory, so the job needs little more than its table.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "forecast/models/forecaster.hpp"
#include "forecast/saved/state.hpp"

namespace forecast {

/// One series' outcome.
struct Result {
  std::size_t slot = 0;
  std::size_t rows = 0;  ///< with a known target
  Status status = Status::NoData;
  Backtest backtest = {};
  PerMethod<double> weights = {};
  std::vector<Forecast> forecasts = {};
  double pooled_error = gap;
};

class Batch {
 public:
  /// Works on the input's sources at `positions`, whose results must have their slots set.
  Batch(const Settings& settings, const Input& input, Models& models,
        std::span<const std::size_t> positions, std::span<Result> results)
      : epochs_(settings.epochs), models_(models) {
    members_.reserve(positions.size());
    for (const std::size_t k : positions) {
      const Profile& saved = models.state.profiles[results[k].slot];
      members_.push_back(
          {Forecaster(Timeline(input, input.sources[k]), models.state.shape, saved), &results[k]});
    }
  }

  void run() {
    const Group fresh = with_nets([](const Forecaster& series) { return !series.resumed(); });
    if (epochs_ > 0) {
      models_.lag_nets->restart(slots(fresh));
      if (models_.feature_nets) models_.feature_nets->restart(slots(fresh));
      learn(fresh, Stage::BeforeCut);
    } else {
      for (Member* member : fresh) member->series.give_up(Status::NotTrained);
    }
    apply_features(with_nets([](const Forecaster& series) { return series.resumed(); }));

    ask(
        *models_.lag_nets, with_nets(),
        [](const Forecaster& series) { return series.windows(series.backtest_origins()); },
        [](Member& member, const Rows& answers) { member.series.backtest(answers); });
    if (epochs_ > 0) learn(with_nets(), Stage::AllRows);
    ask(
        *models_.lag_nets, with_nets(),
        [](const Forecaster& series) { return series.windows({series.steps() - 1}); },
        [](Member& member, const Rows& answers) {
          member.result->forecasts = member.series.forecast(answers);
        });
    for (Member& member : members_) conclude(member);
  }

 private:
  struct Member {
    Forecaster series;
    Result* result;
  };
  using Group = std::vector<Member*>;
  enum class Stage { BeforeCut, AllRows };

  Group with_nets(bool (*test)(const Forecaster&) = nullptr) {
    Group group;
    for (Member& member : members_) {
      if (member.series.uses_nets() && (!test || test(member.series))) group.push_back(&member);
    }
    return group;
  }

  static std::vector<std::size_t> slots(const Group& group) {
    std::vector<std::size_t> out(group.size());
    std::ranges::transform(group, out.begin(), [](Member* member) { return member->result->slot; });
    return out;
  }

  /// Trains each member's nets on `make(series)`.
  template <class Make>
  static void fit(Nets& nets, const Group& group, const Lesson& lesson, const Make& make) {
    std::vector<Samples> samples(group.size());
    std::ranges::transform(group, samples.begin(), make, &Member::series);
    for (const std::size_t i : nets.fit(slots(group), samples, lesson)) {
      group[i]->series.give_up(Status::Diverged);
    }
  }

  /// Hands `use` the answers of each member's nets to `make(series)`, unless they are absurd.
  template <class Make, class Use>
  static void ask(const Nets& nets, const Group& group, const Make& make, const Use& use) {
    if (group.empty()) return;
    std::vector<Rows> inputs(group.size());
    std::ranges::transform(group, inputs.begin(), make, &Member::series);
    const std::vector<Rows> answers = nets.predict(slots(group), inputs);
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (std::ranges::all_of(answers[i].values, [](float x) { return std::abs(x) < 1e6F; })) {
        use(*group[i], answers[i]);
      } else {
        group[i]->series.give_up(Status::Diverged);
      }
    }
  }

  /// The second stage goes on from the first, for half as long.
  void learn(const Group& group, Stage stage) {
    if (group.empty()) return;
    const bool first = stage == Stage::BeforeCut;
    const auto end = [&](const Forecaster& s) { return first ? s.cut() : s.steps(); };

    for (int pass = 0; models_.feature_nets && pass < (first ? 2 : 1); ++pass) {
      fit(*models_.feature_nets, group,
          {.epochs = epochs_, .batch = 16, .learning_rate = 6e-3, .weight_decay = 0.5},
          [&](const Forecaster& s) { return s.feature_samples(end(s)); });
      apply_features(group);
    }
    const std::size_t epochs = first ? epochs_ : (epochs_ + 1) / 2;
    for (Member* member : group) {
      member->series.fit_smoothing(end(member->series));
      if (first) member->series.fit_units();
      member->series.count_epochs(epochs);
    }
    fit(*models_.lag_nets, group,
        {.epochs = epochs, .batch = 16, .learning_rate = 3e-3, .weight_decay = 0.5},
        [&](const Forecaster& s) { return s.lag_samples(s.training_origins(end(s)), end(s)); });
  }

  void apply_features(const Group& group) {
    if (!models_.feature_nets) return;
    ask(
        *models_.feature_nets, group, [](const Forecaster& series) { return series.features(); },
        [](Member& member, const Rows& answers) { member.series.set_effect(answers); });
  }

  void conclude(Member& member) {
    Forecaster& series = member.series;
    Result& result = *member.result;
    if (!series.uses_nets()) {
      series.backtest({});
      result.forecasts = series.forecast({});
    }
    result.rows = series.rows();
    result.status = series.profile().status;
    result.backtest = series.profile().backtest;
    result.weights = series.weights();
    // Trained nets outlive a table in which their series is too short or absent.
    Profile& saved = models_.state.profiles[result.slot];
    const bool trained = result.status == Status::Ok || result.status == Status::Diverged;
    if (trained || saved.status != Status::Ok) saved = series.profile();
  }

  std::size_t epochs_;
  Models& models_;
  std::vector<Member> members_;
};

}  // namespace forecast
