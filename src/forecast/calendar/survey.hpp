// What some series' times tell about their step.
#pragma once

#include <algorithm>
#include <complex>
#include <map>
#include <numbers>
#include <numeric>
#include <span>
#include <unordered_set>
#include <vector>

#include "forecast/calendar/grid.hpp"

namespace forecast {

using Times = std::vector<std::int64_t>;

inline void sort_distinct(Times& times) {
  if (!std::is_sorted(times.begin(), times.end())) std::sort(times.begin(), times.end());
  times.erase(std::unique(times.begin(), times.end()), times.end());
}

inline std::span<const std::int64_t> latest(const Times& times, std::size_t count) {
  return std::span(times).last(std::min(times.size(), count));
}

/// The step of a clock that is nearest to `distance`.
inline std::int64_t round_step(double distance) {
  if (distance > 0.75 * length::day) return length::day * std::llround(distance / length::day);
  constexpr auto steps = std::to_array<std::int64_t>(
      {1,   2,    5,    10,   15,   20,   30,   60,     120,    180,    300,    360,   600,
       900, 1200, 1800, 2700, 3600, 5400, 7200, 10'800, 14'400, 21'600, 28'800, 43'200});
  const auto error = [&](std::int64_t step) { return std::abs(std::log(ratio(step, distance))); };
  const std::int64_t usual = std::ranges::min(steps, {}, error);
  const std::int64_t minutes = length::minute * std::llround(distance / length::minute);
  return minutes > 0 && minutes < length::hour && error(usual) > 0.1 ? minutes : usual;
}

class Survey {
 public:
  /// Call this for each series, and then finish().
  void add(const Times& series) {
    std::size_t* count = nullptr;
    for (std::size_t i = 1; i < series.size(); ++i) {
      const std::int64_t distance = series[i] - series[i - 1];
      // A local clock runs backwards when summer time ends.
      if (distance <= 0) continue;
      if (count == nullptr || distance != series[i - 1] - series[i - 2])
        count = &distances_[distance];
      ++*count;
      ++total_;
    }
    if (times.empty()) {
      times = series;
    } else if (others_.size() < most_times && series != times) {
      others_.insert(series.begin(), series.end());
    }
  }

  void finish() {
    times.insert(times.end(), others_.begin(), others_.end());
    others_ = {};
    sort_distinct(times);
  }

  bool empty() const { return total_ == 0; }
  std::int64_t shortest() const { return distances_.begin()->first; }

  /// Of the distances between a series' rows; 1 if there are none.
  template <class Test>
  double share(const Test& test) const {
    std::size_t count = 0;
    for (const auto& [distance, times_seen] : distances_) count += test(distance) ? times_seen : 0;
    return empty() ? 1 : ratio(count, total_);
  }

  /// The share of distances that are within `slack` of one or more steps.
  double multiples(std::int64_t step, std::int64_t slack = 0) const {
    return share(
        [&](std::int64_t d) { return 2 * d > step && std::abs(off_multiple(d, step)) <= slack; });
  }

  /// The commonest distance, unless one of half as much or less is more than a stray.
  std::int64_t commonest() const {
    if (empty()) return 0;
    std::int64_t step =
        std::ranges::max_element(distances_, {}, [](auto& entry) { return entry.second; })->first;
    for (const auto& [distance, count] : distances_) {
      if (2 * distance <= step && 100 * count > total_) step = distance;
    }
    return step;
  }

  /// The greatest common divisor of the distances, each rounded to a number of units.
  std::int64_t divisor(std::int64_t unit = 1) const {
    std::int64_t common = 0;
    for (const auto& entry : distances_)
      common = std::gcd(common, nearest_multiple(entry.first, unit));
    return std::max<std::int64_t>(common, 1);
  }

  /// The mean of the distances near the lower quartile, which leaves gaps out.
  double usual() const {
    auto quartile = distances_.begin();
    for (std::size_t seen = quartile->second; 4 * seen < total_; seen += quartile->second)
      ++quartile;
    double sum = 0;
    double count = 0;
    for (const auto& [distance, times_seen] : distances_) {
      if (2 * std::abs(distance - quartile->first) > quartile->first) continue;
      sum += static_cast<double>(distance) * static_cast<double>(times_seen);
      count += static_cast<double>(times_seen);
    }
    return sum / count;
  }

  /// The commonest remainder of the latest times, since it is those that the forecasts continue.
  std::int64_t phase(std::int64_t step) const {
    const auto recent = latest(times, 7);
    std::pair<std::ptrdiff_t, std::int64_t> best;
    for (const std::int64_t time : recent) {
      const auto alike = [&](std::int64_t other) { return (other - time) % step == 0; };
      best = std::max(best, {std::ranges::count_if(recent, alike), time});
    }
    return csv::floor_modulo(best.second, step);
  }

  /// The roundest time of day within the scatter of the latest times, modulo `step`.
  std::int64_t round_phase(std::int64_t step) const {
    const auto recent = latest(times, 200);
    constexpr double turn = 2 * std::numbers::pi;
    std::complex<double> sum;
    for (const std::int64_t time : recent)
      sum += std::polar(1.0, turn * ratio(csv::floor_modulo(time, step), step));
    const std::int64_t mean = std::llround(std::arg(sum) / turn * static_cast<double>(step));
    std::int64_t scatter = 0;
    for (const std::int64_t time : recent) scatter += std::abs(off_multiple(time - mean, step));
    // Three mean deviations reach past the edge of a uniform scatter.
    scatter = std::min(3 * scatter / std::ssize(recent), step / 4);
    for (const std::int64_t unit : Times{std::min(step, length::day), 3600, 1800, 900, 300, 60}) {
      if (step % unit == 0 && std::abs(off_multiple(mean, unit)) <= scatter)
        return mean - off_multiple(mean, unit);
    }
    return mean;
  }

  Times times;  ///< rising, and each only once

 private:
  static constexpr std::size_t most_times = 500'000;

  std::map<std::int64_t, std::size_t> distances_;
  std::size_t total_ = 0;
  std::unordered_set<std::int64_t> others_;
};

}  // namespace forecast
