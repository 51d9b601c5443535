#include "forecast/models/batch.hpp"

#include "forecast/models/history.hpp"

namespace forecast {

Batch::Batch(const Settings& settings, const Input& input, const Learners& models,
             std::span<const Place> places)
    : settings_(settings), input_(input), models_(models) {
  for (const Place& place : places) {
    Series& series = entries_.emplace_back(settings, input, models.state.shape, place).series;
    if (!series.varies() || !models.pool) continue;
    members_.push_back(
        {&series, models.pool->identities().code(input, input.sources[place.source])});
  }
}

Batch::Group Batch::with_nets(bool only_fresh) {
  Group group;
  for (Entry& entry : entries_) {
    if (entry.series.has_nets() && !(only_fresh && entry.series.resumed())) group.push_back(&entry);
  }
  return group;
}

std::vector<std::size_t> Batch::slots(const Group& group) {
  std::vector<std::size_t> out(group.size());
  std::ranges::transform(group, out.begin(),
                         [](Entry* entry) { return entry->series.profile.slot; });
  return out;
}

/// Trains each entry's nets on `make(series)`.
template <class Make>
void Batch::fit(Nets& nets, const Group& group, const Lesson& lesson, const Make& make) {
  if (group.empty()) return;
  std::vector<Samples> samples(group.size());
  std::ranges::transform(group, samples.begin(), make, &Entry::series);
  for (const std::size_t i : nets.fit(slots(group), samples, lesson, settings_))
    group[i]->series.give_up(Status::Diverged);
}

/// Hands `use` the answers of each entry's nets to `make(entry)`, unless they are absurd.
template <class Make, class Use>
void Batch::ask(const Nets& nets, const Group& group, const Make& make, const Use& use) {
  if (group.empty()) return;
  std::vector<Rows> inputs(group.size());
  std::ranges::transform(group, inputs.begin(), [&](const Entry* entry) { return make(*entry); });
  std::vector<Rows> answers = nets.predict(slots(group), inputs);
  for (std::size_t i = 0; i < group.size(); ++i) {
    if (std::ranges::all_of(answers[i].values, [](float x) { return std::abs(x) < 1e6F; })) {
      use(*group[i], std::move(answers[i]));
    } else {
      group[i]->series.give_up(Status::Diverged);
    }
  }
}

void Batch::set_pooled_effects(const Pool* pool) {
  for (const Member& member : members_) pool->set_effect(member);
}

void Batch::apply_features(const Group& group) {
  if (!models_.feature_nets) return;
  ask(
      *models_.feature_nets, group,
      [](const Entry& entry) { return entry.series.weighted_features(); },
      [](Entry& entry, const Rows& answers) { entry.series.set_own_effect(answers.values); });
}

/// The second stage goes on from the first, for half as long. It keeps the first one's scales and
/// gains, which are what the backtest scored.
void Batch::learn(Stage stage) {
  const bool first = stage == Stage::BeforeCut,
             squared = models_.state.shape.metric == Metric::Rmse;
  const Group group = settings_.epochs > 0 ? with_nets(first) : Group();
  std::vector<std::size_t> stale = slots(group);
  std::erase_if(stale, [&](std::size_t slot) { return !first || slot >= models_.saved_slots; });
  models_.lag_nets->restart(stale, settings_.seed);
  if (models_.feature_nets) {
    models_.feature_nets->restart(stale, settings_.seed);
    for (int pass = 0; pass < (first ? 2 : 1); ++pass) {
      fit(*models_.feature_nets, group,
          {.epochs = settings_.epochs,
           .batch = 16,
           .learning_rate = 6e-3,
           .weight_decay = 0.5,
           .squared = squared},
          [&](const Series& series) { return series.feature_samples(stage); });
      apply_features(with_nets());
    }
  }
  for (Entry& entry : entries_) {
    Series& series = entry.series;
    if (first && series.varies() && !series.resumed()) {
      series.choose_smoothing();
    } else {
      series.start_smoothing(series.has_nets() ? stage : Stage::AllRows);
    }
  }
  const std::size_t epochs = first ? settings_.epochs : (settings_.epochs + 1) / 2;
  for (Entry* entry : group) entry->series.profile.epochs += epochs;
  fit(*models_.lag_nets, group,
      {.epochs = epochs,
       .batch = 16,
       .learning_rate = 3e-3,
       .weight_decay = 0.5,
       .squared = squared},
      [&](const Series& series) {
        return series.lag_samples(series.latest_known(series.end(stage) - 1), series.end(stage));
      });
}

void Batch::ask_for_forecasts(const Pool* pool) {
  for (Entry& entry : entries_) entry.answers = {};
  Group group = with_nets();
  std::erase_if(group, [](const Entry* entry) { return entry->origins.empty(); });
  ask(
      *models_.lag_nets, group,
      [](const Entry& entry) { return entry.series.lag_samples(entry.origins, 0).inputs; },
      [](Entry& entry, Rows answers) { entry.answers.corrections = std::move(answers); });
  if (members_.empty()) return;

  group.clear();
  std::vector<Origins> origins;
  for (Entry& entry : entries_) {
    if (group.size() == members_.size() || members_[group.size()].series != &entry.series) continue;
    group.push_back(&entry);
    origins.push_back(entry.origins);
  }
  std::vector<Rows> answers = pool->forecast(members_, origins);
  for (std::size_t i = 0; i < group.size(); ++i) group[i]->answers.pooled = std::move(answers[i]);
}

void Batch::try_methods(const Pool* pool) {
  // The more series share their evidence, the fewer origins each needs.
  const State& state = models_.state;
  const bool shares = state.consensus.odds[method::pooled] > 0;
  const std::size_t most = shares ? std::clamp<std::size_t>(400 / state.shape.reach, 17, 64) : 64;
  for (Entry& entry : entries_) entry.origins = entry.forecaster.backtest_origins(most);
  ask_for_forecasts(pool);
  for (Entry& entry : entries_) {
    if (entry.series.steps() > 0)
      entry.forecaster.try_methods(entry.origins, entry.answers, state.consensus);
    entry.answers = {};
  }
}

void Batch::blend_methods() {
  for (Entry& entry : entries_) {
    if (entry.series.steps() > 0) entry.forecaster.blend_methods(models_.state.consensus);
  }
}

void Batch::finish_backtest(std::span<Result> results) {
  for (Entry& entry : entries_)
    entry.forecaster.finish_backtest(models_.state.consensus, results[entry.place.source]);
}

void Batch::forecast(const Pool* pool, std::span<Result> results) {
  for (Entry& entry : entries_)
    entry.origins = entry.series.steps() > 0 ? Origins{entry.series.steps() - 1} : Origins();
  ask_for_forecasts(pool);
  const Consensus& consensus = models_.state.consensus;
  for (Entry& entry : entries_) {
    const Series& series = entry.series;
    const Source& source = input_.sources[entry.place.source];
    Result& result = results[entry.place.source];
    result.status = series.profile.status;
    result.epochs = series.has_nets() ? series.profile.epochs : 0;
    result.rows = series.all_rows();
    if (series.steps() > 0) {
      entry.forecaster.forecast(entry.answers, consensus, settings_.quantiles, result);
    } else if (source.future && consensus.odds[method::pooled] > 0) {
      pool->forecast_new_series(source, result);
    }
    result.forecasts.resize(series.timeline().ahead.size());
    result.quantiles.resize(result.forecasts.size() * settings_.quantiles.size(), gap);

    // Trained nets outlive a table in which their series is too short or absent.
    const bool trained = series.has_nets() || result.status == Status::Diverged;
    if (entry.place.saved && trained) *entry.place.saved = series.profile;
  }
}

}  // namespace forecast
