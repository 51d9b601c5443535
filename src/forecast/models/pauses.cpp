#include "forecast/models/pauses.hpp"

#include <optional>
#include <ranges>

#include "forecast/models/causes.hpp"
#include "forecast/models/history.hpp"

namespace forecast {
namespace {

struct Run {
  std::size_t first, end;
  bool is_spell = false;
};

/// What the values on one side of a run say, nearest first.
struct Side {
  Mean zeros, root, square;

  template <class Values>
  explicit Side(const Values& values) {
    for (const float value : values) {
      if (zeros.count == 30) break;
      if (known(value)) zeros.add(value == 0);
      if (value > 0 && root.count < 12) root.add(std::sqrt(value)), square.add(value);
    }
  }

  /// The logarithm of the chance of a sale below half a grain, if the sales' roots are normal.
  double log_chance_of_none(float grain) const {
    if (root.count == 0) return 0;
    const double mean = root.value(),
                 variance = square.value() - mean * mean + 0.09 * mean * mean / root.count;
    return -std::pow(mean - std::sqrt(grain / 2), 2) / variance / 2;
  }
};

/// The logarithm of the chance that ordinary demand gives this run of zeros, judged by the zeros
/// around it. A `steady` series has few, and there the sizes of its sales count too.
double log_luck(std::span<const float> values, const Run& run, bool steady, float grain) {
  const Side before(values.first(run.first) | std::views::reverse), after(values.subspan(run.end));
  if (before.root.count + after.root.count == 0) return 0;
  const Mean zeros{before.zeros.sum + after.zeros.sum, before.zeros.count + after.zeros.count};
  const auto length = static_cast<double>(run.end - run.first);
  const double weight = std::min(zeros.count, 30.0);  // a rate drifts, so more rows tell no more
  const double by_rate = log_chance({length, length}, {zeros.value() * weight, weight});
  return by_rate +
         (steady ? std::min(before.log_chance_of_none(grain), after.log_chance_of_none(grain)) : 0);
}

/// The runs of zeros that are too unlikely to be luck. The longest are judged first, and then
/// no longer count as evidence that zeros are common.
std::vector<Run> spells_in(std::vector<float> values, double slow_share) {
  std::vector<Run> runs;
  double zeros = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) continue;
    if (runs.empty() || runs.back().end != i) runs.push_back({i, i});
    ++runs.back().end, ++zeros;
  }
  if (runs.empty()) return runs;
  std::ranges::sort(runs, {}, [&](const Run& run) {
    return std::pair(values.size() - (run.end - run.first), run.first);
  });
  const float grain = grain_of(values);
  const double sales = static_cast<double>(values.size()) - zeros;
  for (int pass = 0; pass < 2; ++pass) {
    // However long they are, few runs among many sales leave a series steady. Among slow sellers
    // that takes more sales to show.
    const bool steady = static_cast<double>(runs.size() - 1) + 2 * slow_share < 0.2 * sales;
    for (Run& run : runs) {
      const auto length = static_cast<double>(run.end - run.first);
      const double odds = run.first == 0 ? 1e-2 * std::pow(1.01 - slow_share, 2)
                                         : 1e-3 / length;  // of a launch, or such a spell
      if (run.is_spell || log_luck(values, run, steady, grain) > std::log(odds)) continue;
      run.is_spell = true;
      std::ranges::fill(std::span(values).subspan(run.first, run.end - run.first), gap);
    }
  }
  std::erase_if(runs, [](const Run& run) { return !run.is_spell; });
  return runs;
}

}  // namespace

Pauses::Pauses(Timeline& timeline, const Seasons& seasons, const Common& common, double day)
    : spells_(Lasting::of_pause(day)) {
  const std::span<float> target = timeline.target;
  if (std::ranges::none_of(target, [](float value) { return value > 0; })) return;
  Causes causes(timeline, seasons, 0, common.closers);
  closers_ = std::move(causes.closers);
  closed_ahead_.assign(causes.chance.begin() + std::ssize(target), causes.chance.end());
  allow_for_unplanned(timeline, seasons, common, day);
  take_out_spells(target, causes.chance, common.slow_share);
}

/// Where nobody has said whether it will be open, the zeros are judged as if there were no
/// features.
void Pauses::allow_for_unplanned(const Timeline& timeline, const Seasons& seasons,
                                 const Common& common, double day) {
  std::optional<Pauses> blind;
  for (std::size_t i = 0; i < closed_ahead_.size(); ++i) {
    const auto is_planned = [&](FeatureValue closer) {
      return known(timeline.features[closer.column][timeline.target.size() + i]);
    };
    if (closed_ahead_[i] > 0 || std::ranges::all_of(closers_, is_planned)) continue;
    if (!blind) {
      Timeline plain = timeline;
      plain.features = {};
      blind.emplace(plain, seasons, Common{.slow_share = common.slow_share}, day);
      unplanned_.assign(closed_ahead_.size(), gap);
    }
    unplanned_[i] = static_cast<float>(blind->chance(i + 1));
  }
}

void Pauses::take_out_spells(std::span<float> target, std::span<const float> closed,
                             double slow_share) {
  std::vector<std::size_t> steps;
  std::vector<float> values;
  for (std::size_t t = 0; t < target.size(); ++t) {
    if (target[t] == 0 && closed[t] > 0) target[t] = gap;
    if (known(target[t])) steps.push_back(t), values.push_back(target[t]);
  }
  for (const Run& run : spells_in(values, slow_share)) {
    for (std::size_t i = run.first; i < run.end; ++i) target[steps[i]] = gap;
    const auto length = static_cast<double>(run.end - run.first);
    if (run.end == values.size()) {
      age_ = length;
    } else if (run.first > 0) {
      spells_.ended.push_back(length);
    }
  }
  open_rows_ = static_cast<double>(count_known(target));
}

double Pauses::chance(std::size_t ahead) const {
  if (ahead <= unplanned_.size() && known(unplanned_[ahead - 1])) return unplanned_[ahead - 1];
  const auto steps = static_cast<double>(ahead);
  double paused_rows = 0;  // by spells that, begun after now, would reach that far
  for (const double length : spells_.ended) paused_rows += std::min(length, steps);
  double open = 1 - paused_rows / (paused_rows + open_rows_ + 10);
  if (age_ > 0) open *= 1 - spells_.chance(age_, steps);
  if (ahead <= closed_ahead_.size()) open *= 1 - closed_ahead_[ahead - 1];
  return 1 - open;
}

}  // namespace forecast
