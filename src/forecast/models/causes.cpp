#include "forecast/models/causes.hpp"

#include "forecast/models/chances.hpp"
#include "forecast/models/history.hpp"

namespace forecast {
namespace {

/// The logarithm of how much likelier the hits are under a cause that nearly always works than at
/// the rate of the other steps.
double evidence(const Mean& hits, const Mean& others) {
  return log_chance(hits, {30, 30}) - log_chance(hits, others);
}

const double enough = std::log(50.0);

}  // namespace

// Features go first, so that a plan can overrule the calendar. A rare holiday may stand out only
// once the Sundays are known, so they also go last.
Causes::Causes(const Timeline& timeline, const Seasons& seasons, float value,
               std::span<const FeatureValue> of_table)
    : chance(timeline.times.size()), target_(timeline.target), value_(value) {
  for (const FeatureValue& closer : of_table)
    try_feature(timeline.features[closer.column], closer, std::nullopt);
  if (std::ranges::find(target_, value) == target_.end()) return;
  try_features(timeline.features);
  for (const Season& season : seasons) try_season(season);
  try_features(timeline.features);
}

template <class Holds>
void Causes::accept(const Mean& hits, const Holds& holds) {
  for (std::size_t t = 0; t < chance.size(); ++t) {
    if (chance[t] == 0 && holds(t))
      chance[t] = static_cast<float>((hits.sum + 1) / (hits.count + 1));
  }
}

/// A feature with a few values may close by any of them, and one with many by its 0. The more are
/// tried, the likelier it is that one fits by luck.
void Causes::try_features(const Rows& features) {
  std::vector<FeatureValue> suspects;
  for (std::size_t f = 0; f < features.count; ++f) {
    std::vector<float> values = distinct(features[f].first(target_.size()), limits::few_values);
    if (values.size() > limits::few_values) values = {0};
    for (const float value : values) suspects.push_back({f, value});
  }
  const double needed = enough + std::log(std::max(static_cast<double>(suspects.size()) / 2, 1.0));
  for (const FeatureValue& suspect : suspects)
    try_feature(features[suspect.column], suspect, needed);
}

/// One long run may cover a slow feature's value by luck, so runs must also start with it.
void Causes::try_feature(std::span<const float> column, FeatureValue closer,
                         std::optional<double> needed) {
  Mean hits, others, starts, other_starts;
  // The run before a launch says nothing, unless the feature has its value all through it.
  std::size_t launch = 0;
  bool covered = true;
  for (; launch < target_.size() && (target_[launch] == value_ || !known(target_[launch]));
       ++launch)
    covered &= column[launch] == closer.value;
  bool last = false;
  for (std::size_t t = covered ? 0 : launch; t < target_.size(); ++t) {
    if (!is_open(t)) continue;
    const bool hit = target_[t] == value_, holds = column[t] == closer.value;
    (holds ? hits : others).add(hit);
    if (!last) (holds ? starts : other_starts).add(hit);
    last = hit;
  }
  if (hits.value_or(1) < nearly_always) return;
  const double by_starts = evidence(starts, other_starts);
  if (needed && !(by_starts > 0 && by_starts + evidence(hits, others) > *needed)) return;
  closers.push_back(closer);
  accept(hits, [&](std::size_t t) { return column[t] == closer.value; });
}

/// A step is expected to have the value if most of the last five visits to its slot had it. The
/// first ones look ahead instead. A run that fills a whole cycle says nothing about its slots.
void Causes::try_season(const Season& season) {
  if (static_cast<double>(season.slots) < 0.9 * season.steps) return;
  std::vector<bool> counts(target_.size());
  for (std::size_t t = 0, end = 0; t < target_.size(); t = std::max(end, t + 1)) {
    for (end = t; end < target_.size() && target_[end] == value_;) ++end;
    for (std::size_t u = t; u < std::max(end, t + 1); ++u)
      counts[u] = is_open(u) && static_cast<double>(end - t) < season.steps;
  }
  std::vector<std::vector<std::size_t>> visits(season.slots);
  for (std::size_t t = 0; t < target_.size(); ++t) {
    if (counts[t]) visits[season.slot[t]].push_back(t);
  }
  std::vector<bool> expected(chance.size());
  Mean hits, others;
  for (std::size_t t = 0; t < chance.size(); ++t) {
    if (t < target_.size() && !counts[t]) continue;
    const std::vector<std::size_t>& all = visits[season.slot[t]];
    const auto now = std::ranges::lower_bound(all, t);
    Mean votes;
    for (auto visit = now - std::min<std::ptrdiff_t>(now - all.begin(), 5);
         visit != all.end() && (visit < now || votes.count < 3); ++visit) {
      if (*visit != t) votes.add(target_[*visit] == value_);
    }
    expected[t] = votes.value() > 0.5;
    if (t < target_.size()) (expected[t] ? hits : others).add(target_[t] == value_);
  }
  try_slots(season);
  // Where the other steps often have it too, the season only makes it likelier.
  if (hits.value() > 0.85 && others.value() < 0.3 && evidence(hits, others) > enough)
    accept(hits, [&](std::size_t t) { return expected[t]; });
}

/// A slow seller has the value on most steps, but only a closed day has it without exception.
void Causes::try_slots(const Season& season) {
  std::vector<Mean> slots(season.slots);
  Mean all;
  for (std::size_t t = 0; t < target_.size(); ++t) {
    if (is_open(t)) slots[season.slot[t]].add(target_[t] == value_), all.add(target_[t] == value_);
  }
  const double needed = 2 * enough + std::log(static_cast<double>(season.slots));
  for (std::size_t s = 0; s < season.slots; ++s) {
    const Mean &hits = slots[s], others{all.sum - hits.sum, all.count - hits.count};
    if (hits.value() == 1 && evidence(hits, others) > needed)
      accept(hits, [&](std::size_t t) { return season.slot[t] == s; });
  }
}

}  // namespace forecast
