#include "forecast/models/batch.hpp"

#include <manynets/core/random.hpp>

#include "forecast/models/history.hpp"

namespace forecast {

Batch::Batch(const Settings& settings, const Input& input, const Learners& models,
             std::span<const Place> places)
    : settings_(settings), input_(input), models_(models) {
  for (const Place& place : places) {
    Series& series = entries_.emplace_back(settings, input, models.state, place).series;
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

/// Other series move a series' slot, so its local nets take their random numbers from its key.
std::vector<Slot> Batch::slots(const Group& group) const {
  std::vector<Slot> out;
  for (const Entry* entry : group) {
    Slot& slot = out.emplace_back(entry->series.profile.slot);
    if (!models_.state.shape.local) continue;
    slot.id = 0;
    for (const std::string& part : entry->series.profile.key) {
      for (const char byte : part + '\n')
        slot.id = manynets::Random(slot.id, static_cast<unsigned char>(byte)).bits() >> 12;
    }
  }
  return out;
}

Batch::Group Batch::learners(Stage stage) {
  return settings_.epochs > 0 ? with_nets(stage == Stage::BeforeCut) : Group();
}

/// A new slot's nets are fresh already, unless they need another id.
void Batch::restart(Nets& nets, const Group& group) const {
  std::vector<Slot> stale = slots(group);
  std::erase_if(stale, [&](const Slot& slot) {
    return slot.position >= models_.saved_slots && slot.id == slot.position;
  });
  nets.restart(stale, settings_.seed);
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
void Batch::ask(const Nets& nets, const Group& group, const Make& make, const Use& use) const {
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

void Batch::forget_own_effects() {
  for (Entry& entry : entries_)
    entry.series.set_own_effect(std::vector<float>(entry.series.effect().size()));
}

void Batch::apply_features() {
  ask(
      *models_.feature_nets, with_nets(),
      [](const Entry& entry) {
        const std::size_t steps = entry.series.features().count;
        return entry.series.weighted_features(spread(0, steps, steps));
      },
      [](Entry& entry, const Rows& answers) { entry.series.set_own_effect(answers.values); });
}

void Batch::separate(Stage stage) {
  for (Entry& entry : entries_) entry.series.separate(stage);
}

/// The feature nets learn what the regression's level and seasons leave, and the regression then
/// weighs their answers. It comes last, so that saved nets alone lead to the same effect again.
void Batch::learn_features(Stage stage) {
  if (!models_.feature_nets) return;
  const Group group = learners(stage);
  if (stage == Stage::BeforeCut) {
    restart(*models_.feature_nets, group);
    for (Entry* entry : group) entry->series.choose_relevance();
  }
  fit(*models_.feature_nets, group,
      {.epochs = settings_.epochs,
       .batch = 16,
       .learning_rate = 6e-3,
       .weight_decay = 0.5,
       .squared = models_.state.shape.metric == Metric::Rmse},
      [&](const Series& series) { return series.feature_samples(stage); });
  apply_features();
}

/// The second stage goes on from the first, for half as long. It keeps the first one's scales and
/// gains, which are what the backtest scored.
void Batch::learn(Stage stage) {
  const bool first = stage == Stage::BeforeCut,
             squared = models_.state.shape.metric == Metric::Rmse;
  const Group group = learners(stage);
  if (first) restart(*models_.lag_nets, group);
  separate(stage);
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
  for (Entry& entry : entries_)
    entry.answers = {.blends_pooled = models_.state.consensus.blends_pooled()};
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
  const bool shares = state.consensus.blends_pooled();
  const std::size_t most = shares ? std::clamp<std::size_t>(400 / state.shape.reach, 17, 64) : 64;
  for (Entry& entry : entries_) entry.origins = entry.forecaster.backtest_origins(most);
  ask_for_forecasts(pool);
  for (Entry& entry : entries_) {
    if (entry.series.steps() > 0) entry.forecaster.try_methods(entry.origins, entry.answers);
    entry.answers = {};
  }
}

void Batch::blend_methods() {
  for (Entry& entry : entries_) {
    if (entry.series.steps() > 0) entry.forecaster.blend_methods();
  }
}

void Batch::finish_backtest(std::span<Result> results) {
  for (Entry& entry : entries_) entry.forecaster.finish_backtest(results[entry.place.source]);
}

/// For the report, on a sample of the series. The nets' part of an effect cannot be told apart by
/// feature, so this is a regression without them.
void Batch::add_reach(const Entry& entry, Result& result) const {
  const Series& series = entry.series;
  if (entry.place.source % (input_.sources.size() / 200 + 1) != 0 || series.regressed().empty())
    return;
  result.reach.resize(input_.features());
  for (const FeatureValue& closer : series.pauses().closers())
    result.reach[closer.column].closes_at = closer.value;
  if (!series.varies()) return;
  const Regression regression = series.regression(Stage::AllRows, false);
  const Scale& scale = series.profile.target;
  Mean level;
  for (std::size_t t = 0; t < series.steps(); ++t)
    level.add(series.scaled()[t] - regression.effect[t] - series.shifts().level[t]);
  const double usual = scale.back(level.value());
  for (std::size_t f = 0; f < result.reach.size(); ++f) {
    if (regression.estimates[f].variance == 0) continue;
    const auto [low, high] = regression.ends[f].effects;
    result.reach[f].is_flag = regression.ends[f].is_flag;
    result.reach[f].low = scale.back(level.value() + low);
    result.reach[f].usual = static_cast<float>(usual);
    result.reach[f].high = scale.back(level.value() + high);
  }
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
    result.codes = series.codes();
    if (series.steps() > 0) {
      entry.forecaster.forecast(entry.answers, settings_.quantiles, result);
      add_reach(entry, result);
    } else if (source.future && consensus.blends_pooled()) {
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
