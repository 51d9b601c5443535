#include "forecast/models/codes.hpp"

#include "forecast/models/causes.hpp"
#include "forecast/models/history.hpp"
#include "forecast/reading/counts.hpp"

namespace forecast {
namespace {

/// A column's lowest or highest value, against the values that are neither.
struct Extreme {
  float value = gap;
  double count = 0;
  double distance = gap;  ///< from the nearest other, in units of their range, if they have one
  bool only_negative = false, is_highest = false;
};

std::array<Extreme, 2> extremes_of(std::span<const float> values) {
  float low = std::numeric_limits<float>::max(), high = -low, next_low = low, next_high = high;
  for (const float value : values) {
    if (known(value)) low = std::min(low, value), high = std::max(high, value);
  }
  Extreme lowest{low}, highest{.value = high, .is_highest = true};
  for (const float value : values) {
    lowest.count += value == low, highest.count += value == high;
    if (value > low && value < high)
      next_low = std::min(next_low, value), next_high = std::max(next_high, value);
  }
  lowest.only_negative = low < 0 && std::min(next_low, high) >= 0;
  if (next_low >= next_high) {  // too few values lie between, so the other extreme must count
    const double inner = next_low == next_high ? next_low : gap;
    const auto beyond = [&](double own, double other) {
      const double nearest = std::isnan(inner) ? other : inner,
                   range = std::max(std::abs(other), std::abs(nearest));
      return range > 0 && low < high ? std::abs(own - nearest) / range : gap;
    };
    lowest.distance = beyond(low, high), highest.distance = beyond(high, low);
  }
  if (const double range = double{next_high} - next_low; range > 0) {
    lowest.distance = (double{next_low} - low) / range;
    highest.distance = (double{high} - next_high) / range;
  }
  return {lowest, highest};
}

/// Takes out extremes for as long as `is_code` says so. 0 is a pause, and never a code.
template <class IsCode>
std::vector<float> take_out(std::span<float> values, const IsCode& is_code) {
  std::vector<float> codes;
  for (bool found = true; found && codes.size() < 4;) {
    found = false;
    for (const Extreme& extreme : extremes_of(values)) {
      if (extreme.value == 0 || !is_code(extreme)) continue;
      std::ranges::replace(values, extreme.value, gap);
      codes.push_back(extreme.value);
      found = true;
    }
  }
  return codes;
}

/// How many nines it begins with, or nearly so: 3 for -9.99, and 3.7 for 9,998.
double nines_in(double value) {
  const double size = std::abs(value);
  return -std::log10(1 - size / std::pow(10, std::floor(std::log10(size)) + 1));
}

/// -999 and its kin need few other values, or none, to be told from a reading.
bool is_plain_code(float value) { return value <= -999 && nines_in(value) > 2.99; }

bool varies_freely(std::span<const float> values) { return distinct(values, 8).size() > 8; }

void take_out_of_feature(std::span<float> values, std::size_t f, FoundCodes& found) {
  const std::vector<float> codes = take_out(values, [&](const Extreme& extreme) {
    return extreme.distance > (extreme.value < 0 ? 5 : 20) &&
           (varies_freely(values) || is_plain_code(extreme.value));
  });
  for (const float code : codes) found.features.push_back({f, code});
}

/// `has_cause()` says whether a feature or a season explains the value.
bool is_code_of_target(std::span<const float> target, const Extreme& extreme,
                       const auto& has_cause) {
  if (std::isnan(extreme.distance)) return is_plain_code(extreme.value);
  if (extreme.only_negative)
    return extreme.distance > (!varies_freely(target) ? 5 : extreme.count > 2 ? 0.25 : 2);
  const double least = extreme.count > 1 ? 3 : nines_in(extreme.value) > 2.99 ? 10 : 100;
  if (!(extreme.distance > least)) return false;
  const bool may_be_real = extreme.is_highest && !looks_like_code(extreme.value);
  if (!(extreme.distance > 100 || (varies_freely(target) && !may_be_real))) return false;
  // One row coincides with some feature's value by luck, which does not make 99999 real.
  return (extreme.count == 1 && !may_be_real) || !has_cause();
}

/// Whether the values that are not far out follow a curve, or keep to a level far from 0.
bool are_readings(std::span<const float> values) {
  std::vector<float> usual(values.begin(), values.end());
  const float low = quantile_of(usual, 0.15), high = quantile_of(usual, 0.85);
  std::erase_if(usual, [&](float x) { return !(std::max(low - x, x - high) <= 2 * (high - low)); });
  const Scatter scatter(usual);
  return varies_freely(usual) &&
         (scatter.is_curve || std::abs(scatter.mean) > 3 * scatter.deviation);
}

/// Among single sales, a large order is real, and so is the return of what was sold.
bool is_code_among_rows(std::span<const float> values, const Extreme& extreme) {
  if (!is_code_of_target(values, extreme, [] { return false; })) return false;
  if (std::isnan(extreme.distance) || are_readings(values)) return true;
  if (extreme.value > 0) return looks_like_code(extreme.value) && extreme.distance > 100;
  return std::ranges::count(values, -extreme.value) == 0 &&
         extreme.distance > (is_plain_code(extreme.value) ? 3 : 100);
}

}  // namespace

bool looks_like_code(double value) {
  return nines_in(value) > 1.96 || value == 255 || value == 32'767 || value == 65'535;
}

FoundCodes take_out_codes(Timeline& timeline, const Seasons& seasons,
                          std::span<const float> of_table) {
  FoundCodes found;
  for (std::size_t f = 0; f < timeline.features.count; ++f)
    take_out_of_feature(timeline.features[f], f, found);
  const std::span<float> target = timeline.target;
  // A standing order on Mondays, or a hall that sells out at each concert, is no code.
  const auto has_cause = [&](const Extreme& extreme) {
    const Causes causes(timeline, seasons, extreme.value);
    double explained = 0;
    for (std::size_t t = 0; t < target.size(); ++t)
      explained += target[t] == extreme.value && causes.chance[t] > 0;
    return 2 * explained > extreme.count;
  };
  found.target = take_out(target, [&](const Extreme& extreme) {
    if (std::ranges::count(of_table, extreme.value) > 0) return !(extreme.distance < 1);
    return is_code_of_target(target, extreme, [&] { return has_cause(extreme); });
  });
  return found;
}

FoundCodes take_out_codes(csv::Series& rows, std::size_t width) {
  FoundCodes found;
  std::vector<float> column(rows.times.size());
  for (std::size_t c = 0; c < width; ++c) {
    for (std::size_t row = 0; row < column.size(); ++row)
      column[row] = rows.values[row * width + c];
    if (c == 0) {
      found.target = take_out(column, std::bind_front(is_code_among_rows, std::span(column)));
    } else {
      take_out_of_feature(column, c - 1, found);
    }
    for (std::size_t row = 0; row < column.size(); ++row)
      rows.values[row * width + c] = column[row];
  }
  return found;
}

}  // namespace forecast
