#include "forecast/models/common.hpp"

#include <map>

#include "forecast/models/causes.hpp"
#include "forecast/models/codes.hpp"
#include "forecast/models/history.hpp"
#include "forecast/reading/features.hpp"

namespace forecast {
namespace {

/// Whether a closer that one series found holds over all of them.
void keep_true_closers(const Input& input, std::span<const std::size_t> sample,
                       std::vector<FeatureValue>& closers) {
  std::vector<Mean> zeros(closers.size());
  for (std::size_t i = 0; i < sample.size() && !closers.empty(); ++i) {
    const Timeline timeline(input, input.sources[sample[i]]);
    for (std::size_t c = 0; c < closers.size(); ++c) {
      for (std::size_t t = 0; t < timeline.target.size(); ++t) {
        if (timeline.target[t] >= 0 && timeline.features[closers[c].column][t] == closers[c].value)
          zeros[c].add(timeline.target[t] == 0);
      }
    }
  }
  std::vector<FeatureValue> kept;
  for (std::size_t c = 0; c < closers.size(); ++c) {
    if (zeros[c].value() >= nearly_always) kept.push_back(closers[c]);
  }
  closers = std::move(kept);
}

/// 1 if its sales often stop, other than on closed steps. A gap if one stop in a few rows is all
/// that speaks for it.
double sells_slowly(std::span<const float> target, const Causes& closed) {
  Mean stops;
  for (std::size_t t = 1; t < target.size(); ++t) {
    if (target[t - 1] > 0 && known(target[t]) && closed.chance[t] == 0) stops.add(target[t] == 0);
  }
  const bool often = stops.value_or(1) > 0.2;
  return often && stops.sum == 1 && stops.count > 1 ? gap : static_cast<double>(often);
}

}  // namespace

// Feature nets read no categories, which the regression fits exactly.
Common Common::of(const Input& input, bool local) {
  Common common{.regressed = spread(0, input.features(), input.features())};
  for (std::size_t f = 0; const FeatureColumn& column : feature_columns(input.history)) {
    if (column.levels <= 1) common.read.push_back(f);
    ++f;
  }
  if (local) return common;

  const std::vector<std::size_t> sample = spread(0, input.history.series.size(), 256);
  std::map<float, int> codes;
  Mean slow{0, 1};
  for (const std::size_t k : sample) {
    Timeline timeline(input, input.sources[k]);
    if (timeline.target.size() < 2) continue;
    for (const FoundCodes found = take_out_codes(timeline, {}); const float code : found.target) {
      if (++codes[code] == (looks_like_code(code) ? 1 : 2)) common.codes.push_back(code);
    }
    const Causes closed(timeline, seasons_of(timeline, {}, false), 0);
    for (const FeatureValue& closer : closed.closers) {
      if (std::ranges::count(common.closers, closer) == 0) common.closers.push_back(closer);
    }
    if (std::ranges::count_if(timeline.target, [](float x) { return x > 0; }) > 1)
      slow.add(sells_slowly(timeline.target, closed));
  }
  common.slow_share = slow.value();
  keep_true_closers(input, sample, common.closers);
  return common;
}

}  // namespace forecast
