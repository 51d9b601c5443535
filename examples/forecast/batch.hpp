// Trains, backtests and forecasts some hundreds of series together. Only their windows are in
// memory, so the job needs little more than its table.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "forecast/forecaster.hpp"
#include "forecast/models.hpp"
#include "forecast/work.hpp"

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
  /// Works on the sources from `first` on, one for each of `results`, whose slots must be set.
  Batch(const Settings& settings, const Input& input, Models& models, std::size_t first,
        std::span<Result> results)
      : settings_(settings), models_(models), results_(results), series_(results.size()) {
    for (const Result& result : results) profiles_.push_back(models.state.profiles[result.slot]);
    in_parallel(settings, results.size(), [&](std::size_t i) {
      series_[i].emplace(Timeline(input, input.sources[first + i]), models.state.shape,
                         profiles_[i]);
    });
  }

  /// `advance` hears what share of the work is done.
  template <class Advance>
  void run(const Advance& advance) {
    const bool trains = settings_.epochs > 0;
    const auto is_new = [](const Forecaster& series) { return !series.resumed(); };
    const auto is_resumed = [](const Forecaster& series) { return series.resumed(); };
    const auto any = [](const Forecaster&) { return true; };

    if (trains) {
      models_.lag_nets->restart(slots(group(is_new)));
      if (models_.feature_nets) models_.feature_nets->restart(slots(group(is_new)));
      learn(group(is_new), Stage::BeforeCut);
    } else {
      for (const std::size_t i : group(is_new)) series_[i]->give_up(Status::NotTrained);
    }
    apply_features(group(is_resumed));
    ask(group(any), &Forecaster::backtest_origins,
        [&](std::size_t i, const Rows& answers) { series_[i]->backtest(answers); });
    advance(0.6);
    if (trains) learn(group(any), Stage::AllRows);
    ask(
        group(any), [](const Forecaster& series) { return Origins{series.steps() - 1}; },
        [&](std::size_t i, const Rows& answers) {
          results_[i].forecasts = series_[i]->forecast(answers);
        });
    in_parallel(settings_, series_.size(), [&](std::size_t i) { conclude(i); });
    advance(1.0);
  }

 private:
  enum class Stage { BeforeCut, AllRows };
  using Group = std::vector<std::size_t>;  ///< positions in this batch

  /// The series that use nets and pass `test`.
  template <class Test>
  Group group(const Test& test) const {
    Group members;
    for (std::size_t i = 0; i < series_.size(); ++i) {
      if (series_[i]->uses_nets() && test(*series_[i])) members.push_back(i);
    }
    return members;
  }

  std::vector<std::size_t> slots(const Group& members) const {
    std::vector<std::size_t> out(members.size());
    std::ranges::transform(members, out.begin(), [&](std::size_t i) { return results_[i].slot; });
    return out;
  }

  template <class Make>
  auto collect(const Group& members, const Make& make) const {
    std::vector<std::invoke_result_t<Make, const Forecaster&>> out(members.size());
    in_parallel(settings_, members.size(),
                [&](std::size_t j) { out[j] = make(*series_[members[j]]); });
    return out;
  }

  void fit(Nets& nets, const Group& members, const std::vector<Samples>& samples,
           const Lesson& lesson) {
    for (const std::size_t j : nets.fit(slots(members), samples, lesson)) {
      series_[members[j]]->give_up(Status::Diverged);
    }
  }

  /// The second stage goes on from the first, for half as long.
  void learn(const Group& members, Stage stage) {
    if (members.empty()) return;
    const bool first = stage == Stage::BeforeCut;
    const std::size_t epochs = first ? settings_.epochs : (settings_.epochs + 1) / 2;
    const auto end = [&](const Forecaster& series) {
      return first ? series.cut() : series.steps();
    };

    for (int pass = 0; models_.feature_nets && pass < (first ? 2 : 1); ++pass) {
      const auto samples =
          collect(members, [&](const Forecaster& s) { return s.feature_samples(end(s)); });
      fit(*models_.feature_nets, members, samples,
          {.epochs = settings_.epochs, .batch = 16, .learning_rate = 6e-3, .weight_decay = 0.5});
      apply_features(members);
    }
    in_parallel(settings_, members.size(), [&](std::size_t j) {
      Forecaster& series = *series_[members[j]];
      series.fit_smoothing(end(series));
      if (first) series.fit_units();
    });
    const auto samples = collect(members, [&](const Forecaster& s) {
      return s.lag_samples(s.training_origins(end(s)), end(s));
    });
    fit(*models_.lag_nets, members, samples,
        {.epochs = epochs, .batch = 16, .learning_rate = 3e-3, .weight_decay = 0.5});
    for (const std::size_t i : members) profiles_[i].epochs += epochs;
  }

  /// Hands each member the answers of its nets, unless they are not finite.
  template <class Use>
  void answer(const Nets& nets, const Group& members, const std::vector<Rows>& inputs,
              const Use& use) {
    if (members.empty()) return;
    const std::vector<Rows> answers = nets.predict(slots(members), inputs);
    in_parallel(settings_, members.size(), [&](std::size_t j) {
      const auto sound = [](float value) { return std::abs(value) < 1e6F; };
      if (!std::ranges::all_of(answers[j].values, sound)) {
        return series_[members[j]]->give_up(Status::Diverged);
      }
      use(members[j], answers[j]);
    });
  }

  void apply_features(const Group& members) {
    if (!models_.feature_nets) return;
    answer(*models_.feature_nets, members,
           collect(members, [](const Forecaster& series) { return series.features(); }),
           [&](std::size_t i, const Rows& answers) { series_[i]->set_effect(answers); });
  }

  /// Asks the lag nets about the windows that end at `origins(series)`.
  template <class Pick, class Use>
  void ask(const Group& members, const Pick& origins, const Use& use) {
    const auto windows = [&](const Forecaster& series) {
      return series.lag_samples(std::invoke(origins, series), 0).inputs;
    };
    answer(*models_.lag_nets, members, collect(members, windows), use);
  }

  void conclude(std::size_t i) {
    Forecaster& series = *series_[i];
    Result& result = results_[i];
    if (!series.uses_nets()) {
      series.backtest({});
      result.forecasts = series.forecast({});
    }
    result.rows = series.rows();
    result.status = profiles_[i].status;
    result.backtest = profiles_[i].backtest;
    result.weights = series.weights();
    // Trained nets outlive a table in which their series is too short or absent.
    Profile& saved = models_.state.profiles[result.slot];
    const bool trained = result.status == Status::Ok || result.status == Status::Diverged;
    if (trained || saved.status != Status::Ok) saved = std::move(profiles_[i]);
  }

  const Settings& settings_;
  Models& models_;
  std::span<Result> results_;
  std::vector<Profile> profiles_;
  std::vector<std::optional<Forecaster>> series_;
};

}  // namespace forecast
