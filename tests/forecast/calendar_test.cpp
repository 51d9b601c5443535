#include <cstdlib>
#include <random>
#include <set>

#include "forecast/dates.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

/// Hides the last `horizon` times, and expects them back. Every 23rd row is missing.
void continues(const Texts& times, std::size_t horizon, std::size_t season,
               const Texts& stamps = {}) {
  Texts history;
  const std::size_t count = times.size() - horizon;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 23 != 11 || i + 1 == count) history.push_back((stamps.empty() ? times : stamps)[i]);
  }
  CAPTURE(times[0], times[1]);
  const auto table = input(rows("a", history), {.horizon = horizon});
  CHECK(times_ahead(table) ==
        Texts(times.begin() + static_cast<std::ptrdiff_t>(count), times.end()));
  CHECK(table.calendar().season() == season);
  const forecast::Timeline timeline(table, table.sources[0]);
  CHECK(timeline.target.size() == count);
  REQUIRE(timeline.times.size() == times.size());
  CHECK(std::ranges::adjacent_find(timeline.times, std::greater_equal()) == timeline.times.end());
}

Texts clock_times(int count, int minutes, const std::function<bool(const std::tm&)>& open) {
  return sequence(count, [&](int i) {
    const std::tm time = moment(2024, 1, 1, i * minutes);
    return open(time) ? spelled(time, "%F %R") : "";
  });
}

bool always(const std::tm&) { return true; }

/// Hours from 1 March 2024 on the clock of a POSIX zone.
Texts zoned(const char* zone, int count, const std::function<bool(const std::tm&)>& open) {
  ::setenv("TZ", zone, 1);
  ::tzset();
  Texts out = sequence(count, [&](int i) {
    const std::time_t time = 1'709'251'200 + 3600 * i;
    std::tm local{};
    return open(*::localtime_r(&time, &local)) ? spelled(local, "%FT%R%z") : "";
  });
  ::unsetenv("TZ");
  return out;
}

constexpr const char* berlin = "CET-1CEST,M3.5.0,M10.5.0/3";

/// That day of the `index`th month from January 2019, or the Friday before if `business`.
std::string month_day(int index, int day, bool business = false) {
  day = std::min(day, moment(2019, index + 2, 0).tm_mday);
  while (business && moment(2019, index + 1, day).tm_wday % 6 == 0) --day;
  return spelled(moment(2019, index + 1, day));
}

/// The ends of periods, in years that end on the last Saturday up to `slack` days after `month`.
Texts fiscal_ends(int month, int slack, const std::vector<int>& weeks) {
  Texts out;
  for (int year = 2010; year < 2024; ++year) {
    int day = slack;
    while (moment(year, month + 1, day).tm_wday != 6) --day;
    for (std::size_t i = 0, week = 0; week < 52;
         week += static_cast<std::size_t>(weeks[i++ % weeks.size()])) {
      out.push_back(spelled(moment(year, month + 1, day + 7 * static_cast<int>(week))));
    }
  }
  return out;
}

Texts numbered(const std::string& link, const std::vector<int>& lengths) {
  Texts out;
  int year = 2022;
  for (const int length : lengths) {
    for (int i = 1; i <= length; ++i)
      out.push_back(std::to_string(year) + link + std::to_string(100 + i).substr(1));
    ++year;
  }
  return out;
}

std::string cycles_of(const Texts& times) {
  std::string out;
  for (const forecast::Cycle& cycle : input(rows("a", times)).calendar().cycles()) {
    out += cycle.name + ' ' + std::to_string(cycle.slots) + ' ' +
           std::to_string(std::lround(cycle.steps)) + ';';
  }
  return out;
}

}  // namespace

TEST_CASE("opening hours and business days go on") {
  continues(clock_times(100, 1440, [](auto& t) { return t.tm_wday % 6 != 0; }), 9, 5);
  continues(clock_times(200, 1440, [](auto& t) { return t.tm_wday == 1 || t.tm_wday == 4; }), 5, 2);
  continues(clock_times(24 * 8, 60, [](auto& t) { return t.tm_hour >= 9 && t.tm_hour < 17; }), 10,
            8);
  continues(clock_times(24 * 40, 60, [](auto& t) { return t.tm_hour == 8 || t.tm_hour == 13; }), 5,
            2);
  const auto short_saturdays = [](auto& t) {
    return t.tm_wday > 0 && t.tm_hour >= 9 && t.tm_hour < (t.tm_wday == 6 ? 12 : 17);
  };
  continues(clock_times(48 * 50, 30, short_saturdays), 100, 86);
}

TEST_CASE("local time goes on across the next change of clocks") {
  const char* zone =
      GENERATE(as<const char*>{}, berlin, "EST5EDT,M3.2.0,M11.1.0", "AEST-10AEDT,M10.1.0,M4.1.0/3");
  continues(zoned(zone, 24 * 250, always), 24 * 40, 24);
  continues(zoned(zone, 24 * 250, [](auto& t) { return t.tm_hour == 0 && t.tm_wday % 6 != 0; }), 40,
            5);
  continues(zoned(zone, 24 * 250, [](auto& t) { return t.tm_hour >= 9 && t.tm_hour < 12; }), 120,
            3);
}

TEST_CASE("stamps may jitter") {
  const int minutes = GENERATE(60, 1440);
  const Texts stamps = sequence(200, [&](int i) {
    return spelled(moment(2024, 1, 1, i * minutes + i * i % 11 - 4), "%F %R");
  });
  continues(clock_times(200, minutes, always), 5, minutes == 60 ? 24 : 7, stamps);
}

TEST_CASE("days of the month go on") {
  for (const int day : {1, 28, 30, 31})
    continues(sequence(56, [&](int i) { return month_day(i, day); }), 6, 12);
  continues(sequence(60, [](int i) { return month_day(i, 31, true); }), 12, 12);
  continues(sequence(40, [](int i) { return month_day(3 * i + 2, 31, true); }), 8, 4);
  continues(sequence(60, [](int i) { return month_day(i / 2, i % 2 == 0 ? 1 : 15); }), 7, 24);
  continues(sequence(80, [](int i) { return month_day(i / 2, i % 2 == 0 ? 15 : 31, true); }), 12,
            24);
  continues(sequence(30, [](int i) { return month_day(i, 1) + '/' + month_day(i, 31); }), 6, 12);
  continues(days(30, 28), 6, 13);
  const Texts shifted =
      sequence(60, [](int i) { return spelled(moment(2024, 1, 1 + 28 * i - (i % 8 == 1))); });
  continues(days(60, 28), 6, 13, shifted);
}

TEST_CASE("fiscal years go on, with their week 53") {
  continues(fiscal_ends(1, 3, {4, 5, 4}), 80, 12);
  continues(fiscal_ends(9, 0, {4, 4, 5}), 80, 12);
  continues(fiscal_ends(6, 0, {4}), 80, 13);
  const std::string link = GENERATE("", "-", "-W");
  continues(numbered(link, {52, 53, 52, 4}), 8, 52);
  CHECK_THAT(warnings(input(rows("a", numbered(link, {52, 53, 52})))), says("week 53"));
  continues(numbered(link, {13, 13, 13, 2}), 4, 13);
  CHECK_THAT(warnings(input(rows("a", numbered(link, {13, 13})))), says("--dates weeks"));
  const auto weeks = input(rows("a", numbered(link, {13, 13})),
                           {.reading = {.dates = csv::DateOrder::Weeks}, .horizon = 1});
  CHECK(times_ahead(weeks)[0] == "2023" + link + "14");
}

TEST_CASE("a calendar has all its natural cycles") {
  CHECK(cycles_of(clock_times(99, 30, always)) == "day 48 48;week 336 336;year 366 17532;");
  CHECK(cycles_of(days(40)) == "week 7 7;year 366 365;");
  CHECK(cycles_of(days(40, 7)) == "year 53 52;");
  CHECK(cycles_of(sequence(20, [](int i) { return month_day(i / 2, i % 2 == 0 ? 1 : 15); })) ==
        "month 2 2;year 24 24;");
  CHECK(cycles_of(clock_times(999, 60, [](auto& t) {
          return t.tm_wday > 0 && t.tm_hour / 4 == 3;
        })) == "day 4 4;week 24 24;year 366 1252;");
  CHECK(cycles_of({"1", "2", "3"}).empty());
}

TEST_CASE("slots go by the local clock, and by the week's number") {
  const auto slots_match = [](const Texts& times, std::size_t at, int first) {
    const auto table = input(rows("a", times));
    const forecast::Timeline timeline(table, table.sources[0]);
    const forecast::Cycle cycle = timeline.calendar->cycles().at(0);
    std::set<int> shifts;
    for (std::size_t t = 0; t < times.size(); ++t) {
      shifts.insert(std::stoi(times[t].substr(at, 2)) -
                    static_cast<int>(timeline.calendar->slot(cycle, timeline.times[t])));
    }
    return shifts == std::set{first};
  };
  CHECK(slots_match(zoned(berlin, 24 * 250, always), 11, 0));
  CHECK(slots_match(zoned(berlin, 24 * 50, [](auto& t) { return t.tm_hour / 8 == 1; }), 11, 8));
  CHECK(slots_match(numbered("", {52, 53, 52}), 4, 1));
  CHECK(slots_match(sequence(30, [](int i) { return month_day(i, 31, true); }), 5, 1));
}

TEST_CASE("chance gives no slow seller a step of its own") {
  std::mt19937 random(1);
  std::string file;
  for (int k = 0; k < 2000; ++k) {
    std::set<int> sold;
    for (int i = 0; i < 3 + k % 6; ++i) sold.insert(static_cast<int>(random() % 300));
    for (const int day : sold)
      file += std::to_string(k) + ',' + spelled(moment(2024, 1, 1 + day)) + ",1\n";
  }
  const auto table = input(file);
  CHECK(table.calendar().describe() == "1 day");
  CHECK_THAT(warnings(table), says("--absent") && !says("another step"));
}

TEST_CASE("each series goes on in its own calendar") {
  const auto table = input(
      rows("a", days(97)) + rows("b", sequence(63, [](int i) { return month_day(i, 1); })) +
      rows("c",
           sequence(97, [](int i) { return i % 7 == 6 ? "" : spelled(moment(2024, 1, 1 + i)); })));
  CHECK(times_ahead(table, 0) == Texts{"2024-04-07", "2024-04-08"});
  CHECK(times_ahead(table, 1) == Texts{"2024-04-01", "2024-05-01"});
  CHECK(times_ahead(table, 2) == Texts{"2024-04-08", "2024-04-09"});
  CHECK(table.sources[1].calendar->season() == 12);
  CHECK_THAT(warnings(table), says("(\"b\") went on in another step"));
  const auto forced =
      input(rows("a", days(97)) + rows("b", days(14, 7)), {.layout = {.step = "1d"}, .horizon = 1});
  CHECK_THAT(warnings(forced), says("(\"b\") keep to another step"));
}

TEST_CASE("--timezone knows of changes that the rows have not shown") {
  // Clocks go back in Santiago on 7 April, and in Berlin on 27 October.
  const auto [name, rule, hours] = GENERATE(table<std::string, const char*, int>(
      {{"America/Santiago", "<-04>4<-03>,M9.1.6/24,M4.1.6/24", 24 * 40},
       {"Europe/Berlin", berlin, 24 * 243}}));
  const Texts with_offsets = zoned(rule, hours, always);
  Texts bare = with_offsets;
  for (std::string& time : bare) time.resize(16);
  const Texts in_utc =
      sequence(hours, [](int i) { return spelled(moment(2024, 3, 1, 60 * i), "%FT%RZ"); });
  for (const Texts& times : {with_offsets, bare, in_utc}) {
    for (const int horizon : {24 * 5, 3}) {
      const auto cut = times.end() - horizon;
      const auto table = input(rows("a", Texts(cut - 24 * 20, cut)),
                               {.reading = {.timezone = name}, .horizon = std::size_t(horizon)});
      CHECK(times_ahead(table) == Texts(cut, times.end()));
      CHECK(table.sources[0].span.steps == 24 * 20);
      CHECK(table.warnings.empty());
    }
  }
}

TEST_CASE("--timezone continues local months in Unix times, and refuses what does not fit") {
  forecast::Settings settings{
      .reading = {.dates = csv::DateOrder::Unix, .timezone = "Europe/Berlin"}, .horizon = 2};
  const Texts months = sequence(17, [](int i) {
    std::tm start = moment(2023, 1 + i, 1, i % 12 >= 3 && i % 12 < 10 ? -120 : -60);
    return std::to_string(timegm(&start));
  });
  CHECK(times_ahead(input(rows("a", Texts(months.begin(), months.end() - 2)), settings)) ==
        Texts(months.end() - 2, months.end()));
  settings.reading.dates = csv::DateOrder::Detect;
  CHECK_THROWS_WITH(input("a,2024-03-31 02:30,1\n", settings), says("skip \"2024-03-31 02:30\""));
  CHECK_THROWS_WITH(input("a,1,1\n", settings), says("plain numbers"));
  settings.reading.timezone = "Europe/Nowhere";
  CHECK_THROWS_WITH(input("a,2024-03-31 12:00,1\n", settings), says("such as Europe/Berlin"));
}
