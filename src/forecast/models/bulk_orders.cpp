#include "forecast/models/bulk_orders.hpp"

#include <chrono>
#include <numeric>

#include "forecast/models/history.hpp"

namespace forecast {
namespace {

/// A sale, by its step and its size over that of the sales on both sides of it.
struct Sale {
  std::size_t step;
  float ratio;

  bool is_high() const { return ratio > 3; }
  bool is_peak() const { return ratio > peak; }
  static constexpr float peak = 6;
};
using Sales = std::vector<Sale>;

/// Nothing if there can be no peak.
Sales sales_in(std::span<const float> target) {
  constexpr std::size_t side = 15;
  std::vector<float> sizes;
  std::ranges::copy_if(target, std::back_inserter(sizes), [](float value) { return value > 0; });
  if (sizes.size() < side || std::ranges::max(sizes) <= Sale::peak * quantile_of(sizes, 0.25))
    return {};
  const auto middle_from = [&](std::size_t first) {
    const auto some = std::span(sizes).subspan(std::min(first, sizes.size() - side), side);
    return static_cast<float>(median({some.begin(), some.end()}));
  };
  Sales sales;
  for (std::size_t t = 0; t < target.size(); ++t) {
    if (const std::size_t i = sales.size(); target[t] > 0)
      sales.push_back(
          {t, target[t] / std::max(middle_from(i - std::min(i, side)), middle_from(i + 1))});
  }
  return sales;
}

/// The days of the month, counted from its start and from its end, if the steps are days.
Seasons months_of(const Timeline& timeline) {
  using namespace std::chrono;
  if (!timeline.dated || seconds(timeline.calendar->step()) != days(1)) return {};
  Seasons months(2, {.slots = 31});
  for (const std::int64_t time : timeline.times) {
    const year_month_day date(round<days>(sys_seconds(seconds(time))));
    months[0].slot.push_back(unsigned{date.day()} - 1);
    months[1].slot.push_back(unsigned{(date.year() / date.month() / last).day()} -
                             unsigned{date.day()});
  }
  return months;
}

/// Drops the slots in which most sales are high, and more than luck would give.
void drop_foretold(Sales& sales, const Season& season) {
  std::vector<Mean> slots(season.slots);
  Mean all;
  for (const Sale& sale : sales)
    slots[season.slot[sale.step]].add(sale.is_high()), all.add(sale.is_high());
  std::erase_if(sales, [&](const Sale& sale) {
    const Mean& slot = slots[season.slot[sale.step]];
    return slot.sum > 1 && slot.value() > 0.6 && std::pow(all.value(), slot.sum) < 0.02;
  });
}

/// If the peaks keep to one side of a feature's mean, drops that side. Of many `columns`, one fits
/// a little by luck.
void drop_foretold(Sales& sales, std::span<const float> column, std::size_t columns) {
  Mean all, square, at_peaks;
  for (const Sale& sale : sales) all.add(column[sale.step]);
  for (const Sale& sale : sales) {
    const double away = column[sale.step] - all.value();
    square.add(away * away);
    if (sale.is_peak()) at_peaks.add(away);
  }
  const double errors = 2.5 + 0.3 * std::log(static_cast<double>(columns));
  if (!(std::abs(at_peaks.sum) > errors * std::sqrt(square.value() * at_peaks.count))) return;
  std::erase_if(sales, [&](const Sale& sale) {
    return (column[sale.step] - all.value()) * at_peaks.sum > 0;
  });
}

/// Whether the peaks stand apart, unlike a long tail, and are several, mostly single, and unevenly
/// spaced, unlike Black Fridays.
bool are_bulk_orders(const Sales& sales) {
  std::vector<float> peaks, others, waits;
  for (std::size_t last = 0; const Sale& sale : sales) {
    (sale.is_peak() ? peaks : others).push_back(sale.ratio);
    if (!sale.is_peak()) continue;
    const std::size_t wait = sale.step - std::exchange(last, sale.step);
    if (peaks.size() > 1 && wait > 1) waits.push_back(static_cast<float>(wait));
  }
  return waits.size() >= 2 && 2 * (waits.size() + 1) > peaks.size() &&
         quantile_of(waits, 0.9) > 1.3F * quantile_of(waits, 0.1) &&
         median(peaks) > 4 * quantile_of(others, 0.95);
}

}  // namespace

BulkOrders::BulkOrders(Timeline& timeline, const Seasons& seasons) {
  constexpr std::size_t recent_rows = 400;
  const std::span<float> target = timeline.target;
  Sales sales = sales_in(target);
  if (std::ranges::none_of(sales, &Sale::is_peak)) return;
  for (std::size_t f = 0; f < timeline.features.count; ++f)
    drop_foretold(sales, timeline.features[f], timeline.features.count);
  for (const Season& season : seasons) drop_foretold(sales, season);
  for (const Season& month : months_of(timeline)) drop_foretold(sales, month);
  if (!are_bulk_orders(sales)) return;
  const std::size_t first = start_of_last(target, recent_rows);
  const auto rows = static_cast<double>(count_known(target.subspan(first)));
  for (const Sale& sale : sales) {
    if (!sale.is_peak()) continue;
    if (sale.step >= first) sizes_.push_back(target[sale.step]);
    target[sale.step] = gap;
  }
  std::ranges::sort(sizes_);
  chance_ = static_cast<double>(sizes_.size()) / rows;
}

double BulkOrders::mean() const {
  return std::accumulate(sizes_.begin(), sizes_.end(), 0.0) / static_cast<double>(sizes_.size());
}

float BulkOrders::quantile(double level) const { return quantile_of(sizes_, level); }

}  // namespace forecast
