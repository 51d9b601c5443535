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
  /// Calls `use(series, forecaster)`.
  template <class Use>
  void for_each(const Use& use) const {
    for (const Entry& entry : entries_) use(entry.series, entry.forecaster);
  }

  // The steps of a run, in order. `pool` is null or has the nets that belong to that step.
  void set_pooled_effects(const Pool* pool);
  void separate(Stage stage);
  void learn_features(Stage stage);
  void forget_own_effects();
  void apply_features();
  void learn(Stage stage);
  void try_methods(const Pool* pool);
  void blend_methods();
  void finish_backtest(std::span<Result> results);
  void forecast(const Pool* pool, std::span<Result> results);

 private:
  struct Entry {
    Entry(const Settings& settings, const Input& input, const State& state, Place where)
        : place(where),
          series(input, input.sources[where.source], state.shape, state.common, where.saved,
                 settings.epochs > 0),
          forecaster(series, state.consensus) {}

    Place place;
    Series series;
    Forecaster forecaster;
    Origins origins;
    Answers answers;
  };
  using Group = std::vector<Entry*>;

  Group with_nets(bool only_fresh = false);
  /// Those whose nets train at this stage.
  Group learners(Stage stage);
  void restart(Nets& nets, const Group& group) const;
  std::vector<Slot> slots(const Group& group) const;
  template <class Make>
  void fit(Nets& nets, const Group& group, const Lesson& lesson, const Make& make);
  template <class Make, class Use>
  void ask(const Nets& nets, const Group& group, const Make& make, const Use& use) const;
  void add_reach(const Entry& entry, Result& result) const;
  void ask_for_forecasts(const Pool* pool);

  const Settings& settings_;
  const Input& input_;
  const Learners& models_;
  std::deque<Entry> entries_;
  std::vector<Member> members_;
};

}  // namespace forecast
