#include "forecast/models/bulk_orders.hpp"

#include <numeric>

#include "forecast/models/history.hpp"

namespace forecast {
namespace {

/// The steps with a sale, and those among them with a peak.
struct Sales {
  std::vector<std::size_t> steps, peaks;

  /// A peak is far above the sales on both sides of it. A long tail that thins out slowly has none.
  explicit Sales(std::span<const float> target) {
    constexpr float far = 6;
    constexpr std::size_t side = 15;
    std::vector<float> sizes, high, ordinary;
    for (std::size_t t = 0; t < target.size(); ++t) {
      if (target[t] > 0) steps.push_back(t), sizes.push_back(target[t]);
    }
    if (sizes.size() < side) return;
    const float least = far * quantile_of(sizes, 0.25);
    if (std::ranges::max(sizes) <= least) return;
    const auto middle_from = [&](std::size_t first) {
      const auto some = std::span(sizes).subspan(std::min(first, sizes.size() - side), side);
      return static_cast<float>(median({some.begin(), some.end()}));
    };
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const float ratio =
          sizes[i] / std::max(middle_from(i - std::min(i, side)), middle_from(i + 1));
      (ratio > far ? high : ordinary).push_back(ratio);
      if (ratio > far) peaks.push_back(steps[i]);
    }
    if (median(std::move(high)) < 4 * quantile_of(std::move(ordinary), 0.95)) peaks.clear();
  }

  /// Several, mostly one at a time, and unevenly spaced. Paydays and Black Fridays are even.
  bool come_at_random() const {
    std::vector<float> waits;
    for (std::size_t i = 1; i < peaks.size(); ++i) {
      if (const std::size_t wait = peaks[i] - peaks[i - 1]; wait > 1)
        waits.push_back(static_cast<float>(wait));
    }
    return waits.size() >= 2 && 2 * (waits.size() + 1) > peaks.size() &&
           quantile_of(waits, 0.9) > 1.3F * quantile_of(waits, 0.1);
  }

  /// Whether far more pairs of peaks share a slot than luck would give.
  bool follow(const Season& season) const {
    const auto pairs = [](std::size_t count) {
      return static_cast<double>(count * (count - 1)) / 2;
    };
    const auto sharing = [&](std::span<const std::size_t> some) {
      std::vector<double> earlier(season.slots);
      double found = 0;
      for (const std::size_t t : some) found += earlier[season.slot[t]]++;
      return found;
    };
    const double luck = sharing(steps) * pairs(peaks.size()) / pairs(steps.size());
    return sharing(peaks) > luck + 4 * std::sqrt(luck) + 0.5;
  }

  /// How many standard errors a feature's mean at the peaks lies from its mean at all sales.
  double distance_in(std::span<const float> column) const {
    Mean all, square, at_peaks;
    for (const std::size_t t : steps) all.add(column[t]);
    for (const std::size_t t : steps) square.add(std::pow(column[t] - all.value(), 2));
    for (const std::size_t t : peaks) at_peaks.add(column[t] - all.value());
    return square.sum > 0 ? std::abs(at_peaks.sum) / std::sqrt(square.value() * at_peaks.count) : 0;
  }
};

}  // namespace

BulkOrders::BulkOrders(Timeline& timeline, const Seasons& seasons) {
  constexpr std::size_t recent_rows = 400;
  const std::span<float> target = timeline.target;
  const Sales sales(target);
  if (!sales.come_at_random() ||
      std::ranges::any_of(seasons, [&](const Season& season) { return sales.follow(season); }))
    return;
  const Rows& features = timeline.features;
  for (std::size_t f = 0; f < features.count; ++f) {  // of many, one fits by luck
    if (sales.distance_in(features[f]) > 2.5 + 0.3 * std::log(static_cast<double>(features.count)))
      return;
  }
  const std::size_t first = start_of_last(target, recent_rows);
  const auto rows = static_cast<double>(count_known(target.subspan(first)));
  for (const std::size_t t : sales.peaks) {
    if (t >= first) sizes_.push_back(target[t]);
    target[t] = gap;
  }
  std::ranges::sort(sizes_);
  chance_ = static_cast<double>(sizes_.size()) / rows;
}

double BulkOrders::mean() const {
  return std::accumulate(sizes_.begin(), sizes_.end(), 0.0) / static_cast<double>(sizes_.size());
}

float BulkOrders::quantile(double level) const { return quantile_of(sizes_, level); }

}  // namespace forecast
