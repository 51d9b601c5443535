// Trains, backtests and forecasts a few SIMD registers of series on one thread. Only their windows
// are in memory, so the job needs little more than its table.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "forecast/models/forecaster.hpp"
#include "forecast/saved/state.hpp"

namespace forecast {

/// What all batches train and ask.
struct Learners {
  const State& state;
  std::size_t saved_slots;  ///< the later ones have new nets
  std::shared_ptr<Nets> lag_nets = {};
  std::shared_ptr<Nets> feature_nets = {};  ///< null if there are no features
  std::unique_ptr<Pool> pool = {};          ///< null if `state.pool` has no lookbacks
};

class Batch {
 public:
  /// One series' place in the input, and in the saved profiles if it may have nets.
  struct Place {
    std::size_t source;
    Profile* saved;
  };

  Batch(const Settings& settings, const Input& input, const Learners& models,
        std::span<const Place> places);

  /// Those that the pooled nets learn from and forecast.
  const std::vector<Member>& members() const { return members_; }
  /// Calls `use(series, forecaster)` on those whose backtest is evidence for the table.
  template <class Use>
  void for_each_tested(const Use& use) {
    for (Entry* entry : with_nets()) use(entry->series, entry->forecaster);
  }

  // The steps of a run, in order. `pool` is null or has the nets that belong to that step.
  void set_pooled_effects(const Pool* pool);
  void learn(Stage stage);
  void try_methods(const Pool* pool);
  void blend_methods();
  void finish_backtest(std::span<Result> results);
  void forecast(const Pool* pool, std::span<Result> results);

 private:
  struct Entry {
    Entry(const Settings& settings, const Input& input, const Shape& shape, Place where)
        : place(where),
          series(input, input.sources[where.source], shape, where.saved, settings.epochs > 0) {}

    Place place;
    Series series;
    Forecaster forecaster{series};
    Origins origins;
    Answers answers;
  };
  using Group = std::vector<Entry*>;

  Group with_nets(bool only_fresh = false);
  static std::vector<std::size_t> slots(const Group& group);
  template <class Make>
  void fit(Nets& nets, const Group& group, const Lesson& lesson, const Make& make);
  template <class Make, class Use>
  static void ask(const Nets& nets, const Group& group, const Make& make, const Use& use);
  void apply_features(const Group& group);
  void ask_for_forecasts(const Pool* pool);

  const Settings& settings_;
  const Input& input_;
  const Learners& models_;
  std::deque<Entry> entries_;
  std::vector<Member> members_;
};

}  // namespace forecast
