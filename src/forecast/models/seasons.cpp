#include "forecast/models/seasons.hpp"

#include <algorithm>
#include <cmath>

#include "forecast/models/history.hpp"

namespace forecast {
namespace {

using Values = std::span<const float>;

/// The mean over one cycle around each step. Where no whole cycle fits, it goes on at the slope
/// between the nearest two cycles.
std::vector<float> cycle_means(Values values, std::size_t length) {
  const std::size_t size = values.size();
  length = std::min(length, size - (size + 1) % 2);
  const std::size_t half = length / 2;
  std::vector<Mean> before(size + 1);
  for (std::size_t t = 0; t < size; ++t) (before[t + 1] = before[t]).add(values[t]);
  const auto window = [&](std::size_t first) {
    return Mean{before[first + length].sum - before[first].sum,
                before[first + length].count - before[first].count};
  };
  std::vector<float> means(size, gap);
  for (std::size_t t = half; t + half < size; ++t) {
    const Mean left = window(t - half), right = window(t + half + 1 - length);
    means[t] = static_cast<float>(Mean{left.sum + right.sum, left.count + right.count}.value());
  }
  std::vector<float> first, last;
  for (std::size_t i = 0; i < length && i + length < size; ++i) {
    first.push_back(values[i + length] - values[i]);
    last.push_back(values[size - 1 - i] - values[size - 1 - i - length]);
  }
  const auto slope = [&](std::vector<float> changes) {
    return size < length + 2 ? 0 : median(std::move(changes)) / static_cast<double>(length);
  };
  const double early = slope(std::move(first)), late = slope(std::move(last));
  for (std::size_t i = 1; i <= half; ++i) {
    const auto distance = static_cast<double>(i);
    means[half - i] = static_cast<float>(means[half] - distance * early);
    means[size - 1 - half + i] = static_cast<float>(means[size - 1 - half] + distance * late);
  }
  return means;
}

/// Each slot's mean with its neighbours', weighted by a triangle.
std::vector<double> blurred(const std::vector<Mean>& slots) {
  const std::size_t size = slots.size(),
                    reach = size >= 48 ? std::min<std::size_t>(size / 24, 16) : 0;
  std::vector<double> out(size);
  for (std::size_t s = 0; s < size && reach > 0; ++s) {
    Mean near;
    for (std::size_t i = 0, at = (s + size - reach) % size; i <= 2 * reach; ++i) {
      const auto weight = static_cast<double>(std::min(i, 2 * reach - i) + 1);
      near = {near.sum + weight * slots[at].sum, near.count + weight * slots[at].count};
      if (++at == size) at = 0;
    }
    out[s] = near.value_or(0);
  }
  return out;
}

/// How much of an estimate to believe, from the agreement of its two halves on `independent`
/// values.
class Agreement {
 public:
  void add(double a, double b) {
    if (std::isnan(a + b)) return;
    product_.add(a * b);
    squares_ += (a * a + b * b) / 2;
  }

  double belief(std::size_t slots, double independent) const {
    if (3 * product_.count < static_cast<double>(slots) || squares_ == 0) return 0;
    double r = product_.sum / squares_;
    r -= (1 - r) * 0.5 / std::sqrt(independent);
    return r > 0 ? 2 * r / (1 + r) : 0;  // Spearman and Brown
  }

 private:
  Mean product_;
  double squares_ = 0;
};

/// The variance of noise, from the median change between steps, which passes over peaks.
double noise_variance(Values rest) {
  std::vector<float> sizes;
  for (std::size_t t = 1; t < rest.size(); ++t) sizes.push_back(std::abs(rest[t] - rest[t - 1]));
  return std::pow(1.05 * median(std::move(sizes)), 2);
}

/// A pattern is a smooth part, and each slot's departure from that. `rest` has no trend.
void fit_pattern(Values rest, const Season& season, std::vector<float>& pattern,
                 std::vector<float>& own) {
  std::vector<Mean> all(season.slots), squares(season.slots), halves[2]{all, all};
  for (std::size_t t = 0; t < rest.size(); ++t) {
    const auto cycle =
        static_cast<std::size_t>(static_cast<double>(rest.size() - 1 - t) / season.steps);
    all[season.slot[t]].add(rest[t]);
    squares[season.slot[t]].add(rest[t] * rest[t]);
    halves[cycle % 2][season.slot[t]].add(rest[t]);
  }
  const std::vector<double> smooth = blurred(all), even = blurred(halves[0]),
                            odd = blurred(halves[1]);
  // In a year of days, a few peaks that agree speak for other peaks, but not for the quiet slots.
  std::vector<float> sizes;
  for (std::size_t s = 0; s < season.slots && season.slots > 200; ++s)
    sizes.push_back(static_cast<float>(std::abs(all[s].value() - smooth[s])));
  const double quiet = 2 * quantile_of(std::move(sizes), 0.9);
  Agreement of_smooth, of_slots, of_quiet;
  for (std::size_t s = 0; s < season.slots; ++s) {
    if (halves[0][s].count > 0 && halves[1][s].count > 0) of_smooth.add(even[s], odd[s]);
    const double a = halves[0][s].value() - even[s], b = halves[1][s].value() - odd[s];
    of_slots.add(a, b);
    of_quiet.add(std::clamp(a, -quiet, quiet), std::clamp(b, -quiet, quiet));
  }
  const double smooth_belief = of_smooth.belief(season.slots, 3);
  const double slot_belief = of_slots.belief(season.slots, static_cast<double>(season.slots));
  const double quiet_belief = of_quiet.belief(season.slots, static_cast<double>(season.slots));
  // Sparse sales mostly do not change at all, and then no single sale is a peak.
  const double noise = noise_variance(rest);
  Mean change;
  for (std::size_t t = 1; t < rest.size(); ++t) change.add(std::abs(rest[t] - rest[t - 1]));
  const auto roughness_without = [&](double peak) {  // but with any other peaks
    return std::pow(std::max(change.sum - 2 * std::abs(peak), 0.0) / change.count, 2);
  };

  std::vector<double> beliefs(season.slots);
  for (std::size_t s = 0; s < season.slots; ++s) {
    // A peak far above the noise is believed by itself, and in a short season even if seen once.
    const double count = all[s].count, mean = all[s].value_or(smooth[s]), peak = mean - smooth[s];
    const double spread = count > 1 ? (squares[s].value() - mean * mean) * count / (count - 1) : 0;
    const bool may_peak = noise > 0 && peak != 0 && (count > 1 || season.slots <= 24);
    const double luck = count > 1 ? 12 * spread : 48 * roughness_without(peak);
    const double doubt = may_peak ? std::max(16 * noise, luck) / (count * peak * peak) : 1;
    beliefs[s] = std::max(std::abs(peak) < quiet ? quiet_belief : slot_belief, 1 - doubt * doubt);
    pattern[s] = static_cast<float>(smooth_belief * smooth[s] + beliefs[s] * peak);
  }
  for (std::size_t t = 0; t < rest.size(); ++t) {
    const std::size_t s = season.slot[t];
    if (!known(rest[t]) || all[s].count < 2) continue;
    own[t] = static_cast<float>(beliefs[s] * (rest[t] - all[s].value()) / (all[s].count - 1));
  }
}

/// Shrunk as far as it could be noise, which matters in a short series.
float slope_of(Values values) {
  Mean x, y, xx, xy, yy;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!known(values[i])) continue;
    const auto t = static_cast<double>(i);
    x.add(t), y.add(values[i]), xx.add(t * t), xy.add(t * values[i]),
        yy.add(double{values[i]} * values[i]);
  }
  if (x.count < 3) return 0;
  const double slope = (xy.value() - x.value() * y.value()) / (xx.value() - x.value() * x.value());
  const double explained = slope * (xy.value() - x.value() * y.value());
  const double noise =
      std::max(yy.value() - y.value() * y.value() - explained, 0.0) / (x.count - 2);
  return static_cast<float>(slope * explained / (explained + 8 * noise + 1e-30));
}

/// How values vary between the phases of a cycle, against how they vary within each.
struct Variation {
  double ratio = gap;      ///< Fisher's F
  double explained = gap;  ///< the share of the variance, allowing for chance

  Variation(Values values, std::size_t length) {
    std::vector<Mean> phases(length);
    Mean all, square;
    for (std::size_t t = 0, phase = 0; t < values.size(); ++t) {
      phases[phase].add(values[t]), all.add(values[t]), square.add(values[t] * values[t]);
      if (++phase == length) phase = 0;
    }
    double between = -all.sum * all.value_or(0), seen = 0;
    const double total = square.sum + between;
    for (const Mean& phase : phases)
      between += phase.sum * phase.value_or(0), seen += phase.count > 0;
    if (seen < 2 || all.count < 1.5 * seen || !(total > 1e-9 * all.count)) return;
    const double within = std::max(total - between, 1e-9 * total) / (all.count - seen);
    ratio = between / (seen - 1) / within;
    explained = 1 - within / (total / (all.count - 1));
  }
};

}  // namespace

Season Season::every(std::size_t length, std::size_t steps) {
  Season season{length, static_cast<double>(length), std::vector<std::uint32_t>(steps)};
  for (std::size_t t = 0; t < steps; ++t) season.slot[t] = static_cast<std::uint32_t>(t % length);
  return season;
}

Seasons seasons_of(const Timeline& timeline, const Shape& shape, bool on_main_calendar) {
  Seasons seasons;
  if (shape.season == 1 || timeline.target.empty()) return seasons;
  const auto seen = [&](double steps) {
    return steps >= 2 && steps <= static_cast<double>(timeline.target.size());
  };
  for (const Cycle& cycle : timeline.calendar->cycles()) {
    if (!seen(cycle.steps)) continue;
    Season& season = seasons.emplace_back(Season{cycle.slots, cycle.steps});
    season.slot.reserve(timeline.times.size());
    for (const std::int64_t time : timeline.times) {
      season.slot.push_back(static_cast<std::uint32_t>(timeline.calendar->slot(cycle, time)));
    }
  }
  for (const std::size_t length : {shape.season, shape.second_season}) {
    const auto same = [&](const Season& s) {
      return std::abs(s.steps - static_cast<double>(length)) < 1;
    };
    if (on_main_calendar && seen(static_cast<double>(length)) &&
        std::ranges::none_of(seasons, same)) {
      seasons.push_back(Season::every(length, timeline.times.size()));
    }
  }
  std::ranges::sort(seasons, {}, &Season::steps);
  seasons.resize(std::min(seasons.size(), most_seasons));
  return seasons;
}

Decomposition decompose(Values values, const Seasons& seasons) {
  Decomposition found;
  std::vector<float> rest(values.begin(), values.end()), level(values.size());
  for (const Season& season : seasons) {
    auto& pattern = found.patterns.emplace_back(season.slots);
    auto& own = found.own.emplace_back(values.size());
    if (static_cast<double>(values.size()) < season.steps) continue;
    // With gaps a cycle's mean has some of the season in it, which a second pass takes out.
    const int passes = std::ranges::all_of(values, known) ? 1 : 2;
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t t = 0; t < rest.size(); ++t) level[t] = rest[t] - pattern[season.slot[t]];
      level = cycle_means(level, static_cast<std::size_t>(std::lround(season.steps)));
      for (std::size_t t = 0; t < rest.size(); ++t) level[t] = rest[t] - level[t];
      fit_pattern(level, season, pattern, own);
    }
    for (std::size_t t = 0; t < rest.size(); ++t) rest[t] -= pattern[season.slot[t]];
  }
  found.slope = slope_of(rest);
  return found;
}

std::size_t detect_season(std::span<const std::vector<float>> series) {
  std::size_t longest = 0;
  for (const auto& values : series) longest = std::max(longest, values.size());
  std::vector<double> explained(std::min<std::size_t>(2 * longest / 5, 800) + 1);
  std::vector<std::vector<float>> changes;
  for (const auto& values : series) {
    auto& change = changes.emplace_back(values.size(), gap);
    for (std::size_t t = 1; t < values.size(); ++t) change[t] = values[t] - values[t - 1];
  }
  for (std::size_t length = 2; length < explained.size(); ++length) {
    Mean share, of_levels, of_changes;
    for (std::size_t k = 0; k < series.size(); ++k) {
      if (2 * series[k].size() < 5 * length) continue;
      std::vector<float> rest = cycle_means(series[k], length);
      for (std::size_t t = 0; t < rest.size(); ++t) rest[t] = series[k][t] - rest[t];
      const Variation levels(rest, length);
      share.add(levels.explained);
      of_levels.add(std::min(levels.ratio, 30.0));
      of_changes.add(std::min(Variation(changes[k], length).ratio, 30.0));
    }
    // Changes are nearly independent. Levels are not, and count as a few values in each cycle.
    const double chance = 7 * std::sqrt(2 / (of_changes.count * static_cast<double>(length - 1)));
    if (of_changes.value() > 1.3 + chance || of_levels.value() > 2 + 12 / std::sqrt(share.count)) {
      explained[length] = share.value_or(0);
    }
  }
  // Every multiple of a season explains as much as the season does.
  const auto best =
      static_cast<std::size_t>(std::ranges::max_element(explained) - explained.begin());
  if (explained.empty() || explained[best] < 0.05) return 1;
  for (std::size_t length = 2;; ++length) {
    if (best % length == 0 && explained[length] > 0.8 * explained[best]) return length;
  }
}

}  // namespace forecast
