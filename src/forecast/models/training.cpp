#include "forecast/models/training.hpp"

#include <map>
#include <optional>

#include "forecast/models/batch.hpp"
#include "forecast/models/defaults.hpp"
#include "forecast/models/history.hpp"
#include "forecast/work.hpp"
#include "table/keys.hpp"

namespace forecast {
namespace {

/// Series of like length fill the widest SIMD register, which is busy until its longest is done.
constexpr std::size_t batch_size = 16;

/// Fewer series, or rows, have too little to teach each other.
bool worth_pooling(const Input& input) {
  const auto series =
      std::ranges::count_if(input.sources, [](const Source& s) { return s.span.steps >= 6; });
  return series >= 8 && input.known_rows() >= 400;
}

/// Matches series to saved profiles by key. Only one that is long enough for nets gets a new one.
std::vector<Batch::Place> assign_places(const Settings& settings, const Input& input,
                                        State& state) {
  std::vector<Profile>& profiles = state.profiles;
  std::map<csv::Key, std::size_t> saved;
  // Saved keys may be several spellings of one. The nets that have seen the latest rows go on.
  const auto merit = [&](std::size_t i) {
    return std::pair(profiles[i].status == Status::Ok, profiles[i].last_time);
  };
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    for (std::string& part : profiles[i].key) part = csv::normal_key(part);
    std::size_t& best = saved.try_emplace(profiles[i].key, i).first->second;
    if (merit(i) > merit(best)) best = i;
  }
  constexpr std::size_t none = -std::size_t{1};
  std::vector<std::size_t> numbers;
  std::size_t trained = 0, cut_short = 0;
  for (const Source& source : input.sources) {
    const bool long_enough = source.span.steps >= least_rows(state.shape);
    const auto match = saved.find(source.key());
    if (match != saved.end()) {
      const Profile& profile = profiles[numbers.emplace_back(match->second)];
      trained += profile.status == Status::Ok && source.history;
      cut_short += profile.status == Status::Ok && source.history &&
                   (!long_enough || source.history->times.front() > profile.last_time);
    } else if (numbers.emplace_back(long_enough && settings.epochs > 0 ? profiles.size() : none) !=
               none) {
      profiles.push_back({.key = source.key(), .slot = profiles.size()});
    }
  }
  if (2 * cut_short > trained) {
    throw csv::Error("this table lacks the earlier rows of " + std::to_string(cut_short) +
                     " trained series. Saved models keep no history: " +
                     csv::Diagnostic(&csv::Wording::give_all_rows));
  }
  std::vector<Batch::Place> places;
  places.reserve(numbers.size());
  for (const std::size_t i : numbers)
    places.push_back({places.size(), i == none ? nullptr : &profiles[i]});
  std::ranges::sort(places, std::greater(), [&](const Batch::Place& place) {
    return std::pair(input.sources[place.source].span.steps, place.source);
  });
  return places;
}

/// A recurrent net reads a season at each of its steps, if the window holds whole seasons. It takes
/// at most 32 steps, which bounds its time and memory.
Design lag_design(const Shape& shape) {
  const bool seasons = shape.lookback % shape.season == 0;
  std::size_t steps = std::min<std::size_t>(shape.lookback / (seasons ? shape.season : 1), 32);
  while (shape.lookback % steps != 0) --steps;
  return {shape.model, shape.lookback, shape.width,
          shape.reach, shape.nets,     shape.model == Model::Mlp ? 1 : steps};
}

class Training {
 public:
  Training(const Settings& settings, const Input& input, const Models* earlier, Models& models)
      : settings_(settings),
        input_(input),
        models_(models),
        state_(models.state),
        learners_{state_, state_.profiles.size()},
        results_(input.sources.size()) {
    const std::size_t saved = learners_.saved_slots;
    places_ = assign_places(settings, input, state_);
    const std::size_t slots = state_.profiles.size();
    const auto make = [&](const std::string& file, const Design& design, std::size_t count,
                          std::size_t kept) {
      Nets nets =
          kept == 0 ? Nets(design, settings.seed, count) : earlier->copy_of(file, design, kept);
      nets.extend(count, settings.seed);
      return models.nets[file] = std::make_shared<Nets>(std::move(nets));
    };
    learners_.lag_nets = make(lag_file, lag_design(state_.shape), slots, saved);
    if (!state_.common.read.empty()) {
      const Design design{Model::Mlp, state_.common.read.size(), state_.shape.width, 1,
                          state_.shape.nets};
      learners_.feature_nets = make(feature_file, design, slots, saved);
    }

    // The table's consensus is settled by the run that first gives all series their settings.
    const auto goes_on = [](const Profile& profile) { return profile.chosen_on > 0; };
    first_ = settings.epochs > 0 && state_.pool.lookbacks.empty() &&
             std::ranges::none_of(state_.profiles, goes_on);
    const bool blends = !state_.shape.local && worth_pooling(input);
    if (first_) state_.consensus = Consensus::prior(blends ? input.history.series.size() : 0);
    if (first_ && (blends || settings.pooled))
      state_.pool = PoolShape::of(input, state_.shape, blends);
    if (!state_.pool.lookbacks.empty()) {
      learners_.pool = std::make_unique<Pool>(
          state_.pool, state_.shape, input, settings,
          [&](const std::string& file, const Design& design, std::size_t count) {
            return make(file, design, count, first_ ? 0 : count);
          });
    }
  }

  std::vector<Result> run() && {
    choose_sample();
    std::optional<Pool> early;  // as before the backtest
    backtest_sample();
    if (learners_.pool) early.emplace(*learners_.pool);
    if (settings_.epochs > 0 && !members_.empty() && (first_ || worth_pooling(input_))) {
      learn_effects(Stage::AllRows);
      learners_.pool->learn_past(members_, Stage::AllRows);
      learners_.pool->learn_new_series(members_);
    }

    Progress progress(settings_, settings_.epochs > 0 ? "Training" : "Forecast",
                      static_cast<double>(places_.size()), "series");
    in_parallel(settings_, batches_.size(), [&](std::size_t number) {
      std::unique_ptr<Batch> batch = std::move(batches_[number]);
      if (!batch) {
        batch = make_batch(number);
        batch->set_pooled_effects(early ? &*early : nullptr);
        batch->learn_features(Stage::BeforeCut);
        batch->learn(Stage::BeforeCut);
        batch->try_methods(early ? &*early : nullptr);
        batch->blend_methods();
        batch->finish_backtest(results_);
        batch->set_pooled_effects(learners_.pool.get());
      }
      batch->learn_features(Stage::AllRows);
      batch->learn(Stage::AllRows);
      batch->forecast(learners_.pool.get(), results_);
      progress.advance(static_cast<double>(places_of(number).size()));
    });
    progress.finish();
    if (!state_.consensus.blends_pooled()) {  // they were only compared
      std::erase_if(models_.nets,
                    [](const auto& nets) { return nets.first.starts_with("pooled-"); });
      state_.pool = {};
    }
    return std::move(results_);
  }

 private:
  std::span<const Batch::Place> places_of(std::size_t batch) const {
    return std::span(places_).subspan(batch * batch_size,
                                      std::min(batch_size, places_.size() - batch * batch_size));
  }

  std::unique_ptr<Batch> make_batch(std::size_t number) const {
    return std::make_unique<Batch>(settings_, input_, learners_, places_of(number));
  }

  template <class Work>
  void on_sample(const Work& work) {
    in_parallel(settings_, sample_.size(), [&](std::size_t i) { work(*batches_[sample_[i]]); });
  }

  /// The batches that speak for the table, evenly over its lengths, and as many as fit in 100 MB.
  void choose_sample() {
    batches_.resize((places_.size() + batch_size - 1) / batch_size);
    if (settings_.epochs == 0) return;
    const auto informs = [&](const Batch::Place& place) {
      return input_.sources[place.source].span.steps > 1;
    };
    const auto series = static_cast<std::size_t>(std::ranges::count_if(places_, informs));
    std::size_t bytes = 1;
    for (const Source& source : input_.sources)
      bytes += source.span.steps * (8 * input_.features() + 80);
    const std::size_t each = batch_size * (bytes / std::max<std::size_t>(series, 1) + 20'000);
    sample_ = spread(0, (series + batch_size - 1) / batch_size,
                     std::max<std::size_t>(100'000'000 / each, 4));
    in_parallel(settings_, sample_.size(),
                [&](std::size_t i) { batches_[sample_[i]] = make_batch(sample_[i]); });
    for (const std::size_t number : sample_)
      std::ranges::copy(batches_[number]->members(), std::back_inserter(members_));
  }

  void learn_effects(Stage stage) {
    learners_.pool->learn_effects(members_, stage);
    on_sample([&](Batch& batch) { batch.set_pooled_effects(learners_.pool.get()); });
  }

  void separate_sample() {
    on_sample([](Batch& batch) { batch.separate(Stage::BeforeCut); });
  }

  template <class Use>
  void for_each_in_sample(const Use& use) const {
    for (const std::size_t number : sample_) batches_[number]->for_each(use);
  }

  /// Fits the regressions with these beliefs. Returns the mean logarithm of their held-out errors.
  double try_beliefs(std::vector<Belief> beliefs) {
    state_.common.beliefs = std::move(beliefs);
    separate_sample();
    Mean error;
    for_each_in_sample([&](const Series& series, const Forecaster&) {
      error.add(std::log(series.held_out_error() + 1e-6));
    });
    return error.value();
  }

  std::vector<Belief> found_beliefs() const {
    std::vector<const std::vector<Belief>*> estimates;
    for_each_in_sample([&](const Series& series, const Forecaster&) {
      if (!series.estimates().empty()) estimates.push_back(&series.estimates());
    });
    return beliefs_from(estimates);
  }

  /// Series often share their features, as a chain's prices, and then agree on what was one week's
  /// luck. So if the held-out rows prefer it, only a clear effect may add to the nets'.
  void settle_beliefs() {
    try_beliefs({});
    try_beliefs(found_beliefs());
    const std::vector<Belief> found = state_.common.beliefs = found_beliefs();
    if (state_.pool.effect_nets == 0 || found.empty()) return;
    std::vector<Belief> wary = found;
    for (Belief& belief : wary) belief = {0, 0.01 * belief.variance};
    wary.back() = {1, 0.003};
    const double error = try_beliefs(found);
    if (!(try_beliefs(wary) < error - 0.01)) state_.common.beliefs = found;
  }

  /// The series' own feature nets take a fifth of the time. In a table that is larger than the
  /// sample, they are dropped unless they lower the held-out error by 1%.
  void try_without_feature_nets() {
    if (!learners_.feature_nets || sample_.size() == batches_.size()) return;
    const double error = try_beliefs(state_.common.beliefs);
    on_sample([](Batch& batch) { batch.forget_own_effects(); });
    if (error < try_beliefs(state_.common.beliefs) - 0.01)
      return on_sample([](Batch& batch) { batch.apply_features(); });
    learners_.feature_nets.reset();
    models_.nets.erase(feature_file);
    state_.common.read.clear();
  }

  void backtest_sample() {
    Pool* pool = learners_.pool.get();
    const bool trains_pool = first_ && !members_.empty();
    for (int pass = 0; trains_pool && state_.pool.effect_nets > 0 && pass < 2; ++pass) {
      separate_sample();
      learn_effects(Stage::BeforeCut);
    }
    on_sample([&](Batch& batch) {
      if (!trains_pool) batch.set_pooled_effects(pool);
      batch.learn_features(Stage::BeforeCut);
    });
    if (first_ && !state_.shape.local && input_.sources.size() > 1 && input_.features() > 0) {
      settle_beliefs();
      try_without_feature_nets();
    }
    Progress progress(settings_, "Backtest", static_cast<double>(sample_.size()), "batches");
    on_sample([&](Batch& batch) {
      batch.learn(Stage::BeforeCut);
      progress.advance(1);
    });
    if (!sample_.empty()) progress.finish();
    if (trains_pool) pool->learn_past(members_, Stage::BeforeCut);
    on_sample([&](Batch& batch) { batch.try_methods(pool); });

    // With nets per series alone, a series' forecast does not depend on the others.
    Consensus& consensus = state_.consensus;
    const auto each_tested = [&](const auto& use) {
      for_each_in_sample([&](const Series& series, const Forecaster& forecaster) {
        if (series.has_nets()) use(forecaster);
      });
    };
    std::vector<Evidence> evidence;
    const auto add_evidence = [&](const Forecaster& f) {
      if (const Evidence one = f.evidence(); !one.trials.empty()) evidence.push_back(one);
    };
    each_tested(add_evidence);
    // Each has only a few rows that repeat a season, but together they show whether it holds.
    if (evidence.empty()) {
      for_each_in_sample([&](const Series& series, const Forecaster& f) {
        if (series.varies() && f.has_one_season()) add_evidence(f);
      });
    }
    if (first_ && !state_.shape.local && !evidence.empty())
      consensus.fit_odds(evidence, state_.shape.metric);
    on_sample([&](Batch& batch) { batch.blend_methods(); });

    if (first_ && !state_.shape.local) {
      std::vector<Misses> misses;
      each_tested([&](const Forecaster& f) { misses.push_back(f.misses()); });
      consensus.uncertainty.fit(misses, state_.shape.metric);
    }
    on_sample([&](Batch& batch) { batch.finish_backtest(results_); });
  }

  const Settings& settings_;
  const Input& input_;
  Models& models_;
  State& state_;
  Learners learners_;
  bool first_ = false;
  std::vector<Result> results_;
  std::vector<Batch::Place> places_;
  std::vector<std::unique_ptr<Batch>> batches_;  // only the sample's are made ahead
  std::vector<std::size_t> sample_;
  std::vector<Member> members_;  // of the sample
};

}  // namespace

State first_state(const Settings& settings, const Input& input) {
  const Shape shape = complete_shape(settings, input);
  return {.columns = input.history.columns,
          .shape = shape,
          .horizon = settings.horizon > 0 ? settings.horizon : usual_horizon(input),
          .step = input.calendar().step(),
          .common = Common::of(input, shape.local)};
}

std::vector<Result> train_and_forecast(const Settings& settings, const Input& input,
                                       const Models* earlier, Models& models) {
  return Training(settings, input, earlier, models).run();
}

}  // namespace forecast
