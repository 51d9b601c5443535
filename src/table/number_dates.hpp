// Numbers that would pass for a count of steps, but are dates: 240331, 31032024 and 1711843200.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "table/options.hpp"
#include "table/time.hpp"

namespace csv {

/// A day, a month and a year in six or eight digits, of which a leading zero may be lost.
struct DigitDate {
  DateOrder order = DateOrder::Detect;
  bool long_year = false;

  std::optional<std::int64_t> read(std::int64_t number) const {
    const std::int64_t years = long_year ? 10'000 : 100;
    if (number < 0 || number >= 10'000 * years) return {};
    const int first = static_cast<int>(number / years / 100);
    const int middle = static_cast<int>(number / years % 100);
    const int last = static_cast<int>(number % years);
    if (order == DateOrder::YearFirst)
      return long_year ? std::nullopt : civil_seconds(full_year(first), middle, last);
    const int year = long_year ? last : full_year(last);
    if (year < 1900 || year >= 2200) return {};
    return order == DateOrder::DayFirst ? civil_seconds(year, middle, first)
                                        : civil_seconds(year, first, middle);
  }

  /// The share of `numbers` that are such dates.
  double fit(std::span<const std::int64_t> numbers) const {
    const auto count = std::ranges::count_if(numbers, [&](auto n) { return read(n).has_value(); });
    return static_cast<double>(count) / static_cast<double>(numbers.size());
  }

  std::string pattern() const {
    if (order == DateOrder::YearFirst) return "%y%m%d";
    return std::string(order == DateOrder::DayFirst ? "%d%m" : "%m%d") + (long_year ? "%Y" : "%y");
  }
};

/// What a second is in Unix times up to `most`. From 10^11 on, which is 1973, they are
/// milliseconds.
constexpr std::int64_t unix_second(std::int64_t most) { return most < 100'000'000'000 ? 1 : 1000; }

/// Whether rising numbers are Unix times that an even step would continue wrongly: those of months,
/// quarters or years, or of business days.
inline bool unix_times_show_a_calendar(std::span<const std::int64_t> numbers) {
  if (numbers.size() < 3) return false;
  const std::int64_t second = unix_second(numbers.back()), day = second * seconds_per_day;
  if (numbers.back() < 100'000'000 * second || numbers.back() > 7'000'000'000 * second)
    return false;
  std::int64_t least = numbers[1] - numbers[0];
  unsigned weekdays = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if ((numbers[i] - numbers[0]) % (900 * second) != 0) return false;  // as offsets from UTC are
    if (i > 0) least = std::min(least, numbers[i] - numbers[i - 1]);
    weekdays |= 1U << std::chrono::weekday(day_of(numbers[i] / second)).c_encoding();
  }
  const auto off_step = [&](std::int64_t number) { return (number - numbers[0]) % least != 0; };
  if (least >= 27 * day) return std::ranges::any_of(numbers, off_step);
  return least <= day && numbers.back() - numbers[0] >= 20 * day && numbers.size() >= 15 &&
         weekdays != 0b1111111;
}

}  // namespace csv
