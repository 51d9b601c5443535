#include "forecast/models/one_offs.hpp"

#include "forecast/models/history.hpp"

namespace forecast {
namespace {

/// How far the steps [first, end) lie beyond both their neighbours, in the direction `sign`.
struct Bump {
  Mean height;
  float least = std::numeric_limits<float>::max();

  Bump(std::span<const float> values, std::size_t first, std::size_t end, float sign) {
    const float edge = std::fmax(sign * values[first - 1], sign * values[end]);
    for (std::size_t t = first; t < end; ++t)
      height.add(sign * values[t] - edge), least = std::fmin(least, sign * values[t] - edge);
  }
};

/// Whether a cycle near this one has values on the same steps, and none has such a bump there.
bool is_alone(std::span<const float> values, const Season& season, std::size_t first,
              std::size_t end, float sign) {
  const double height = Bump(values, first, end, sign).height.value();
  const auto length = static_cast<double>(end - first);
  bool seen = false;
  for (const int cycles : {-2, -1, 1, 2}) {
    for (const int slip : {-1, 0, 1}) {  // by a 53rd week, a leap day or a change of clocks
      const double start = std::round(static_cast<double>(first) + cycles * season.steps) + slip;
      if (start < 1 || start + length >= static_cast<double>(values.size())) continue;
      const auto at = static_cast<std::size_t>(start);
      const double then = Bump(values, at, at + end - first, sign).height.value();
      if (then > 0.3 * height) return false;
      seen |= slip == 0 && !std::isnan(then);
    }
  }
  return seen;
}

}  // namespace

std::vector<float> without_one_offs(std::span<const float> values, const Seasons& seasons) {
  constexpr std::size_t longest = 8;
  std::vector<float> kept, changes;
  if (seasons.empty()) return kept;
  for (std::size_t t = 1; t < values.size(); ++t)
    changes.push_back(std::abs(values[t] - values[t - 1]));
  const double least = 3 * quantile_of(std::move(changes), 0.75);
  for (std::size_t first = 1; first + 1 < values.size() && least > 0; ++first) {
    const float jump = values[first] - values[first - 1], sign = jump > 0 ? 1 : -1;
    if (!(std::abs(jump) > least)) continue;
    for (std::size_t end = first + 1; end < std::min(values.size(), first + longest + 1); ++end) {
      if (!(Bump(values, first, end, sign).least > least && known(values[end]))) continue;
      if (std::ranges::all_of(seasons, [&](const Season& season) {
            return is_alone(values, season, first, end, sign);
          })) {
        if (kept.empty()) kept.assign(values.begin(), values.end());
        std::ranges::fill(std::span(kept).subspan(first, end - first), gap);
      }
      first = end;
      break;
    }
  }
  return kept;
}

}  // namespace forecast
