// A column of times that are written as bare numbers: 12, 202401, 20240131, 45292 or 1711843200.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "table/number_dates.hpp"
#include "table/options.hpp"
#include "table/time.hpp"

namespace csv {

/// Call read() on every cell, then ambiguity() and settle(), then resolve() on every result of
/// read().
class NumberTimes {
 public:
  /// `given` holds even against the cells' evidence, where they allow it at all.
  explicit NumberTimes(DateOrder given) : given_(given) {
    if (given == DateOrder::Numbers || given == DateOrder::Serial || given == DateOrder::Unix)
      fits_ = {};
    if (given == DateOrder::Weeks || given == DateOrder::Periods) fits_.months = false;
  }

  /// A provisional time, or nothing if `text` is no such number.
  std::optional<std::int64_t> read(std::string_view text) {
    std::int64_t number = 0;
    const char* const first = text.data();
    const auto [end, error] = std::from_chars(first, first + text.size(), number);
    if (error != std::errc() || number <= -limit || number >= limit) return {};
    const std::string_view rest = text.substr(static_cast<std::size_t>(end - first));
    if (!rest.empty()) {
      if (rest[0] != '.' && rest[0] != ',' && rest[0] != 'e') return {};
      const auto scaled = with_tail(number, rest);
      if (!scaled || *scaled >= with_clock) return scaled;
      number = *scaled;
    }
    see(number);
    return number;
  }

  /// Why the numbers cannot be read without an option, or nothing.
  Diagnostic ambiguity() const {
    if (given_ != DateOrder::Detect) return {};
    const Numbers all = distinct();
    if (shows_unix_calendar(all)) {
      const std::int64_t day = unix_second(most_) * seconds_per_day;
      if (std::ranges::all_of(all, [&](std::int64_t one) { return (one - least_) % day == 0; }) ||
          all[1] - all[0] < day / 2)
        return {};
      return "seems to be a Unix time, but the column's times of day differ, as on a local clock. "
             "Give " +
             option("dates", {"unix"}) + " and " + option("timezone") + ", or " +
             option("dates", {"numbers"});
    }
    const bool counts = all.size() > 31 && most_ - least_ < 2 * std::ssize(all);
    if (all.size() < 3 || most_ < 100'000 || counts || fits_.stamps || digit_date(all)) return {};
    Diagnostic advice;
    for (const DateOrder order : orders) {
      if (DigitDate{order, most_ >= 1'000'000}.fit(all) < 0.9) continue;
      if ((fits_.months || fits_.weeks) && (order != DateOrder::YearFirst || !are_odd_periods(all)))
        continue;
      advice += option("dates", {date_order_names[static_cast<std::size_t>(order)]}) + ", ";
    }
    if (advice.empty()) return {};
    return "could be a date or a number. Give " + advice + "or " +
           option("dates", {fits_.months  ? "months"
                            : fits_.weeks ? "weeks"
                                          : "numbers"});
  }

  /// Sets the style's pattern, and says what else the numbers could be. Returns what they are.
  DateOrder settle(TimeStyle& style, Diagnostics& doubts) {
    const std::string such = "Times such as " + std::to_string(most_);
    if (given_ == DateOrder::Serial || decimal_ != 0 || serial_days_show_a_calendar()) {
      if (least_ < 0 || most_ > last_serial) throw Error("the times are not all serial days");
      form_ = Form::Serial;
      style.pattern = {'%', decimal_ != 0 ? decimal_ : '.'};
      if (given_ != DateOrder::Serial) {
        doubts.push_back(such + " were read as Excel's serial days. If they are not, give " +
                         option("dates", {"numbers"}) + ".");
      }
      style.start = resolve(most_);
      return DateOrder::Serial;
    }
    const Numbers all = distinct();
    if (given_ == DateOrder::Unix || (given_ == DateOrder::Detect && shows_unix_calendar(all))) {
      if (least_ < -limit / 100'000 * unix_second(most_) ||
          most_ / unix_second(most_) > 250'000'000'000)
        throw Error("the times are not all Unix times");
      form_ = Form::Unix;
      style.pattern = unix_second(most_) == 1 ? "%s" : "%Q";
      if (given_ != DateOrder::Unix)
        doubts.push_back(such + " were read as Unix times. If they are not, give " +
                         option("dates", {"numbers"}) + ".");
      style.start = resolve(most_);
      return DateOrder::Unix;
    }
    if (const auto found = digit_date(all)) {
      form_ = Form::Digits;
      digit_date_ = *found;
      style.pattern = found->pattern();
      style.start = resolve(std::ranges::max(all, {}, [&](auto one) { return resolve(one); }));
      return found->order;
    }
    const std::size_t digits = std::to_string(most_).size();
    if (std::to_string(least_).size() != digits) fits_ = {};
    const std::string year = digits == 7 ? "%Y0" : "%Y";
    const bool several_years = split(least_).year != split(most_).year;
    const bool numbered = digits == 6 || several_years || given_ != DateOrder::Detect;
    if (fits_.months && numbered) {
      form_ = Form::Months;
      style.pattern = year + "%m";
      if (!several_years && given_ == DateOrder::Detect) {
        doubts.push_back(such + " were read as months. If they are not, give " +
                         option("dates", {"weeks"}) + " or " + option("dates", {"periods"}) + ".");
      }
    } else if (fits_.weeks && numbered) {
      form_ = Form::Weeks;
      style.pattern = year + "%V";
    } else if (fits_.stamps) {
      form_ = Form::Stamps;
      style.pattern = digits == 7 ? "%Y%j" : std::string("%Y%m%d%H%M%S", digits - 2);
      if (digits == 7 && !several_years) {
        doubts.push_back(such + " were read as days of the year. If they are not, give " +
                         option("dates", {"numbers"}) + ".");
      }
    } else if (given_ != DateOrder::Numbers && count_ >= 10 && 10 * dates_ >= 9 * count_ &&
               no_date_) {
      doubts.push_back("The times look like dates, but " + std::to_string(*no_date_) +
                       " is none, so all were read as plain numbers. Correct it, or give " +
                       option("dates", {"numbers"}) + ".");
    } else if (given_ == DateOrder::Detect && could_be_serial()) {
      doubts.push_back(such +
                       " were read as plain numbers. If they are Excel's serial days, give " +
                       option("dates", {"excel"}) + ".");
    }
    style.start = resolve(most_);
    return form_ == Form::Plain    ? DateOrder::Numbers
           : form_ == Form::Months ? DateOrder::Months
                                   : DateOrder::Detect;
  }

  std::int64_t resolve(std::int64_t time) const {
    // clang-format off
    switch (form_) {
      case Form::Plain: return time;
      case Form::Months: return *civil_seconds(split(time).year, split(time).number, 1);
      case Form::Weeks: return week_seconds(split(time));
      case Form::Stamps: return *stamp(time);
      case Form::Digits: return *digit_date_.read(time);
      case Form::Unix: return floor_divide(time, unix_second(most_));
      default: return serial_epoch + (time >= with_clock ? time - with_clock : time * seconds_per_day);
    }
    // clang-format on
  }

 private:
  enum class Form { Plain, Months, Weeks, Stamps, Digits, Unix, Serial };
  using Numbers = std::vector<std::int64_t>;
  static constexpr std::array orders{DateOrder::YearFirst, DateOrder::DayFirst,
                                     DateOrder::MonthFirst};
  /// The least date in digits is 1 January 2000 as 000101, and three centuries have fewer days.
  static constexpr std::int64_t least_date = 101;
  static constexpr std::size_t most_distinct = 120'000;
  /// At most 15 digits, so that sums and differences of times cannot overflow.
  static constexpr std::int64_t limit = 1'000'000'000'000'000;
  /// Marks a provisional time that is a serial day with a fraction, in seconds.
  static constexpr std::int64_t with_clock = std::int64_t{1} << 60;
  static constexpr std::int64_t last_serial = 2'958'465;  // 9999-12-31
  /// From 1982 to 2064. Other numbers are serial days only on request.
  static constexpr std::int64_t likely_from = 30'000;
  static constexpr std::int64_t likely_to = 60'000;

  /// Reads 12.0 and R's 1.5e+05 as whole numbers, and 45292.25 as a serial day.
  std::optional<std::int64_t> with_tail(std::int64_t number, std::string_view rest) {
    const char decimal = rest.front();
    std::string_view fraction;
    if (decimal == '.' || decimal == ',') {
      fraction = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
      rest.remove_prefix(fraction.size() + 1);
      if (fraction.empty()) return {};
    }
    if (rest.empty() && fraction.find_first_not_of('0') == std::string_view::npos) {
      // 1.000 could be a thousand.
      return fraction.size() != 3 || number >= 1000 ? std::optional(number) : std::nullopt;
    }
    if (rest.empty()) return serial_with_clock(number, fraction, decimal);
    // A spreadsheet's 2.02401E+11 has lost digits, so only R's lower-case form is taken.
    if (number == 0 || !rest.starts_with("e+") || rest.size() != 4) return {};
    if (!is_digit(rest[2]) || !is_digit(rest[3])) return {};
    const auto exponent = static_cast<std::size_t>(10 * (rest[2] - '0') + rest[3] - '0');
    if (fraction.size() > exponent) return {};
    for (std::size_t i = 0; i < exponent; ++i) {
      const int digit = i < fraction.size() ? fraction[i] - '0' : 0;
      number = 10 * number + (number < 0 ? -digit : digit);
      if (number <= -limit || number >= limit) return {};
    }
    return number;
  }

  std::optional<std::int64_t> serial_with_clock(std::int64_t day, std::string_view fraction,
                                                char decimal) {
    const bool likely = given_ == DateOrder::Detect && day >= likely_from && day < likely_to;
    if (!likely && (given_ != DateOrder::Serial || day < 0 || day >= last_serial)) return {};
    std::int64_t parts = 0;
    std::int64_t whole = 1;
    for (const char c : fraction.substr(0, 12)) {
      parts = 10 * parts + (c - '0');
      whole *= 10;
    }
    see(day);
    decimal_ = decimal;
    return with_clock + day * seconds_per_day + (parts * seconds_per_day + whole / 2) / whole;
  }

  /// 9999 is how databases write "never". It must not turn a column of dates into numbers.
  static bool plausible(std::int64_t year) { return (year >= 1900 && year < 2200) || year == 9999; }

  /// 202405, or 2024005.
  static Week split(std::int64_t number) {
    if (number < 100'000 || number >= 10'000'000) return {};
    const int base = number < 1'000'000 ? 100 : 1000;
    return {static_cast<int>(number / base), static_cast<int>(number % base)};
  }

  /// 2024031, or 20240131 and then perhaps the hour, the minute and the second.
  static std::optional<std::int64_t> stamp(std::int64_t number) {
    if (number < 10'000'000) {
      const auto [year, day] = split(number);
      if (number < 1'000'000 || !plausible(year)) return {};
      const std::int64_t time = *civil_seconds(year, 1, 1) + (day - 1) * seconds_per_day;
      return year_of(time) == year ? std::optional(time) : std::nullopt;
    }
    std::int64_t clock = 0;
    for (std::int64_t unit = number >= 1'000'000'000'000 ? 1
                             : number >= 10'000'000'000  ? 60
                                                         : 3600;
         number >= 100'000'000; unit *= 60) {
      if (number % 100 >= (unit == 3600 ? 24 : 60)) return {};
      clock += number % 100 * unit;
      number /= 100;
    }
    const int digits = static_cast<int>(number);
    const auto day = civil_seconds(digits / 10'000, digits / 100 % 100, digits % 100);
    return day && plausible(digits / 10'000) ? std::optional(*day + clock) : std::nullopt;
  }

  void see(std::int64_t number) {
    least_ = std::min(least_, number);
    most_ = std::max(most_, number);
    ++count_;
    const bool like_date = (number >= 1900'01 && number < 2200'00 && number % 100 <= 53) ||
                           (number >= 1900'01'01 && number < 2200'00'00 && stamp(number));
    dates_ += like_date ? 1 : 0;
    if (!like_date) no_date_ = number;
    if (least_ >= least_date && !is_new(number)) return;
    if (fits_.months || fits_.weeks || fits_.stamps || could_be_serial()) test_forms(number);
  }

  /// Series share their times, so most numbers are among the recent ones.
  bool is_new(std::int64_t number) {
    constexpr std::uint64_t scatter = 0x9E37'79B9'7F4A'7C15;  // 2^64 over the golden ratio
    std::int64_t& recent = recent_[static_cast<std::uint64_t>(number) * scatter >> 52];
    if (std::exchange(recent, number) == number) return false;
    return seen_.size() == most_distinct || seen_.insert(number).second;
  }

  void test_forms(std::int64_t number) {
    if (fits_.months || fits_.weeks) {
      const auto [year, part] = split(number);
      fits_.months &= plausible(year) && part >= 1 && part <= 12;
      fits_.weeks &= plausible(year) && part <= 53;
    }
    fits_.stamps = fits_.stamps && stamp(number);
    if (!could_be_serial()) return;
    days_.resize(likely_to - likely_from);
    days_[static_cast<std::size_t>(number - likely_from)] = true;
  }

  /// Rising. None if they are too many or too small to be dates in digits.
  Numbers distinct() const {
    if (least_ < least_date || seen_.size() == most_distinct) return {};
    Numbers all(seen_.begin(), seen_.end());
    std::ranges::sort(all);
    return all;
  }

  bool shows_unix_calendar(const Numbers& all) const {
    return !fits_.stamps && unix_times_show_a_calendar(all);
  }

  /// The form that was given, or the only one with a full year that fits, as 31032024 tells.
  std::optional<DigitDate> digit_date(const Numbers& all) const {
    if (all.empty() || (fits_.stamps && least_ >= 10'000'000)) return {};
    const bool long_year = most_ >= 1'000'000;
    const bool detects =
        given_ == DateOrder::Detect && long_year && !fits_.stamps && all.size() >= 3;
    std::optional<DigitDate> found;
    for (const DateOrder order : orders) {
      const DigitDate form{order, long_year};
      if (form.order != given_ && !detects) continue;
      if (const double fit = form.fit(all); fit == 1) {
        if (found) return {};
        found = form;
      } else if (!detects && fit >= 0.9) {
        const auto odd =
            std::ranges::find_if_not(all, [&](auto n) { return form.read(n).has_value(); });
        throw Error("the time " + std::to_string(*odd) + " is no date. Correct it");
      }
    }
    return found;
  }

  /// Days such as 201231 also fit years with a week or a month. But those would be years that all
  /// end before week 32 and are no 13 periods, or that each have the same one month.
  bool are_odd_periods(const Numbers& all) const {
    if (split(least_).year == split(most_).year) return false;
    const auto [first, last] = std::ranges::minmax(all, {}, [](auto one) { return one % 100; });
    return last % 100 > 13 || (first % 100 == last % 100 && least_ / 10'000 != most_ / 10'000);
  }

  bool could_be_serial() const { return least_ >= likely_from && most_ < likely_to; }

  /// Counters do not keep to one day of the month, or stop for weekends.
  bool serial_days_show_a_calendar() const {
    using namespace std::chrono;
    if (given_ != DateOrder::Detect || !could_be_serial()) return false;
    const auto date = [](std::int64_t day) { return day_of(serial_epoch + day * seconds_per_day); };
    const auto day_of_month = [&](std::int64_t day) { return year_month_day(date(day)).day(); };
    unsigned weekdays = 0;
    std::size_t count = 0;
    bool same_day = true;
    bool month_ends = true;
    for (std::int64_t day = least_; day <= most_; ++day) {
      if (!days_[static_cast<std::size_t>(day - likely_from)]) continue;
      ++count;
      weekdays |= 1U << weekday(date(day)).c_encoding();
      same_day &= day_of_month(day) == day_of_month(least_);
      month_ends &= day_of_month(day + 1) == std::chrono::day(1);
    }
    constexpr unsigned monday_to_friday = 0b0111110;
    return (count >= 4 && (same_day || month_ends)) ||
           (count >= 15 && weekdays == monday_to_friday);
  }

  DateOrder given_;
  struct {
    bool months, weeks, stamps;  ///< whether every number so far fits that form
  } fits_{true, true, true};
  Form form_ = Form::Plain;
  DigitDate digit_date_;
  std::unordered_set<std::int64_t> seen_;
  std::array<std::int64_t, 4096> recent_{};
  std::uint64_t count_ = 0;
  std::uint64_t dates_ = 0;  ///< numbers like 202401 or 20240131
  std::optional<std::int64_t> no_date_;
  std::int64_t least_ = limit;
  std::int64_t most_ = -limit;
  char decimal_ = 0;        ///< the mark in serial days that have a fraction
  std::vector<bool> days_;  ///< from `likely_from` on
};

}  // namespace csv
