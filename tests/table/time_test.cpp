#include <array>

#include "support/catch.hpp"
#include "table/tables.hpp"

using namespace testing;

TEST_CASE("times are read in any spelling, and written back in it") {
  const auto [cell, expected] = GENERATE(table<std::string, std::int64_t>({
      {"2024-01-31", utc(2024, 1, 31)},
      {"2024/1/31", utc(2024, 1, 31)},
      {"20240131", utc(2024, 1, 31)},
      {"31.01.2024", utc(2024, 1, 31)},
      {"1/31/24", utc(2024, 1, 31)},
      {"31-Jan-69", utc(1969, 1, 31)},
      {"January 31, 2024", utc(2024, 1, 31)},
      {"2024-02", utc(2024, 2, 1)},
      {"202402", utc(2024, 2, 1)},
      {"2024M02", utc(2024, 2, 1)},
      {"02/2024", utc(2024, 2, 1)},
      {"Feb-24", utc(2024, 2, 1)},
      {"2024-Q2", utc(2024, 4, 1)},
      {"Q4 2024", utc(2024, 10, 1)},
      {"2025-W01", utc(2024, 12, 30)},
      {"202053", utc(2020, 12, 28)},
      {"2024-01-31 13:05", utc(2024, 1, 31, 13, 5)},
      {"2024-01-31T13:05:00.000Z", utc(2024, 1, 31, 13, 5)},
      {"2024-01-31T00:05:00+05:30", utc(2024, 1, 30, 18, 35)},
      {"2024-01-31 13:05 -0800", utc(2024, 1, 31, 21, 5)},
      {"1/31/2024 1:05 PM", utc(2024, 1, 31, 13, 5)},
      {"1/31/2024 12:05 AM", utc(2024, 1, 31, 0, 5)},
      {"20240131T130500Z", utc(2024, 1, 31, 13, 5)},
      {"202401311305", utc(2024, 1, 31, 13, 5)},
      {"2024-060", utc(2024, 2, 29)},
      {"2024060", utc(2024, 2, 29)},
      {"2025-W01-2", utc(2024, 12, 31)},
      {"2025W012", utc(2024, 12, 31)},
      {"2022-13", utc(2022, 3, 28)},
      {"KW 05/2024", utc(2024, 1, 29)},
      {"FY24 Q2", utc(2024, 4, 1)},
      {"2024-01-01/2024-01-07", utc(2024, 1, 1)},
      {"29.01.2024 - 04.02.2024", utc(2024, 1, 29)},
      {"45292,75", utc(2024, 1, 1, 18)},
      {"-3", -3},
      {"2024", 2024},
  }));
  const auto table = read("id;t;y\na;" + cell + ";1\n");
  CHECK(table.series[0].times[0] == expected);
  CHECK(table.time_style.format(expected) == cell);
}

TEST_CASE("what is no time is refused, or skipped on request") {
  const std::string cell = GENERATE("", "Total", "2023-02-29", "2024-13-01", "2024-W54", "2024Q5",
                                    "31/31/2024", "2024-01-31 25:00");
  const std::string file = "id;t;y\na;2024-01-01;1\na;" + cell + ";1\n";
  CHECK_THROWS_WITH(read(file), says("line 3, column \"t\"") && says("--skip-undated"));
  CHECK(read(file, {.skip_undated = true}).skipped_rows == 1);
}

TEST_CASE("day against month is settled by any cell, or by a flag, and never guessed") {
  const std::string open = "id,t,y\na,01/02/2024 06:00,1\n";
  CHECK_THROWS_WITH(read(open), says("line 2, column \"t\"") && says("--dates day-first"));
  const auto first = [](const csv::Table& table) { return table.series[0].times[0]; };
  CHECK(first(read(open + "b,13/02/2024,1\n")) == utc(2024, 2, 1, 6));
  CHECK(first(read(open + "b,02/13/2024,1\n")) == utc(2024, 1, 2, 6));
  CHECK(first(read(open, {.dates = csv::DateOrder::DayFirst})) == utc(2024, 2, 1, 6));
  CHECK(first(read(open, {.likely_dates = csv::DateOrder::MonthFirst})) == utc(2024, 1, 2, 6));
  CHECK_THROWS_WITH(read(open + "b,13/02/2024,1\nb,02/14/2024,1\n"),
                    says("line 4") && says("on line 3"));
  CHECK_THROWS_WITH(read(open + "b,45000,1\n"), says("line 3") && says("is a number"));
  CHECK_THROWS_WITH(read("id,t,y\na,24-01-31,1\n"), says("year first or last"));
  CHECK(first(read("id,t,y\na,202401,1\n", {.dates = csv::DateOrder::Numbers})) == 202401);
  CHECK(first(read("id,t,y\na,202401,1\na,202499,1\n")) == 202401);
}

TEST_CASE("numbers are dates only if they show it or a flag says so") {
  CHECK(dump(read("id,t,y\na,1e+05,1\na,1.5e+05,2\n")) == "a: 100000 150000 1 2\n");
  CHECK_THROWS_WITH(read("id,t,y\na,2.02401E+11,1\n"), says("not a whole number"));
  const std::string days = "id,t,y\na,45292,1\na,45293,1\n";
  CHECK(read(days).series[0].times[0] == 45292);
  CHECK_THAT(warnings(read(days)), says("--dates excel"));
  CHECK(read(days, {.dates = csv::DateOrder::Serial}).series[0].times[0] == utc(2024, 1, 1));
  CHECK(read("id,t,y\na,45292,1\na,45323,1\na,45352,1\na,45383,1\n").series[0].times[3] ==
        utc(2024, 4, 1));
  CHECK_THAT(warnings(read("id,t,y\na,202401,1\n")), says("--dates weeks"));
  CHECK(read("id,t,y\na,2024-02,1\n", {.dates = csv::DateOrder::Weeks}).series[0].times[0] ==
        utc(2024, 1, 8));
}

TEST_CASE("one number that is no date does not silently make numbers of all") {
  std::string file = "id,t,y\na,20241341,1\n";
  for (int day = 20240101; day < 20240120; ++day) file += "a," + std::to_string(day) + ",1\n";
  CHECK_THAT(warnings(read(file)), says("20241341 is none"));
}

TEST_CASE("two-digit years run forward") {
  const auto table = read("id,t,y\na,1/15/60,1\na,1/15/75,1\na,1/15/99,1\na,1/15/20,1\n");
  CHECK(table.series[0].times ==
        std::vector{utc(1960, 1, 15), utc(1975, 1, 15), utc(1999, 1, 15), utc(2020, 1, 15)});
  CHECK_THAT(warnings(table), says("1960 to 2020"));
  CHECK(read("id,t,y\na,1/15/66,1\n", {.likely_year = 1965}).series[0].times[0] ==
        utc(1966, 1, 15));
}

TEST_CASE("time columns are joined, and written back apart") {
  const auto [names, cells, expected] = GENERATE(table<std::string, std::string, std::int64_t>({
      {"year,month", "2024,2", utc(2024, 2, 1)},
      {"month,year", "March,2024", utc(2024, 3, 1)},
      {"year,quarter", "2024,3", utc(2024, 7, 1)},
      {"year,week", "2024,02", utc(2024, 1, 8)},
      {"year,month,day,hour", "2024,2,29,7", utc(2024, 2, 29, 7)},
      {"date,hour", "2024-02-29,24", utc(2024, 3, 1)},
      {"date,time", "29.02.2024,13:05", utc(2024, 2, 29, 13, 5)},
  }));
  const auto table = read(names + ",y\n" + cells + ",1\n", {}, {{}, names, "y"});
  CHECK(table.series[0].times[0] == expected);
  std::string written;
  for (const std::string& cell : csv::time_cells(table.time_style.spell(expected, 0, 0)))
    written += cell + ',';
  CHECK(written == cells + ',');
  CHECK(read("\"a,b\",y\n7,1\n", {}, {{}, "a,b", "y"}).series[0].times[0] == 7);
}

TEST_CASE("a mistyped month does not turn a column of months into weeks") {
  const auto [names, first, odd] =
      GENERATE(table<std::string, std::string, std::string>({{"year,month", "2024,2", "2024,14"},
                                                             {"Month", "2024-02", "2024-14"},
                                                             {"yearmonth", "202402", "202414"}}));
  const std::string rows = ",y\n" + first + ",1\n" + odd + ",2\n";
  const csv::Columns columns{{}, names, "y"};
  CHECK_THROWS_WITH(read(names + rows, {}, columns), says("line 3") && says("no such month"));
  CHECK(read(names + rows, {.dates = csv::DateOrder::Weeks}, columns).series[0].times[1] ==
        utc(2024, 4, 1));
  if (names == "Month")
    CHECK(read("t" + rows, {}, {{}, "t", "y"}).series[0].times[1] == utc(2024, 4, 1));
}

TEST_CASE("the hour that comes twice when clocks go back is averaged") {
  const auto table = read("id,t,y\na,2024-10-27 02:00,1\na,2024-10-27 02:00,3\n");
  CHECK(table.series[0].values == std::vector{2.0F});
  CHECK_THAT(warnings(table), says("clocks go back"));
  CHECK_THROWS_WITH(read("id,t,y\na,2024-10-20 02:00,1\na,2024-10-20 02:00,3\n"),
                    says("--duplicates"));
}

namespace {

/// From 1 January of `year` on, so many days apart; 0 for the starts of months.
struct Dates {
  std::vector<std::int64_t> times;

  Dates(int year, int count, int apart) {
    for (int i = 0; i < count; ++i)
      times.push_back(utc(year, apart > 0 ? 1 : 1 + i, 1 + i * apart));
  }

  static std::string spelled(std::time_t time, const std::string& format) {
    if (format.starts_with("%s")) return std::to_string(time) + format.substr(2);
    std::tm fields{};
    std::array<char, 32> text{};
    return {text.data(),
            std::strftime(text.data(), text.size(), format.c_str(), gmtime_r(&time, &fields))};
  }

  std::string file(const std::string& format) const {
    std::string out = "id,t,y\n";
    for (const std::int64_t time : times) out += "a," + spelled(time, format) + ",1\n";
    return out;
  }

  void check(const std::string& format, csv::DateOrder order = csv::DateOrder::Detect) const {
    CAPTURE(format, times.size());
    const auto table = read(file(format), {.dates = order});
    CHECK(table.series[0].times == times);
    const std::int64_t later = utc(2031, 4, 1);
    CHECK(table.time_style.format(later) == spelled(later, format));
  }
};

}  // namespace

TEST_CASE("a two-digit year is taken to be last only where the dates show it") {
  const Dates dates = GENERATE(Dates(2024, 91, 1), Dates(2024, 366, 1), Dates(2019, 900, 1),
                               Dates(2022, 80, 7), Dates(2020, 48, 0), Dates(1999, 800, 1));
  for (const char* format : {"%y/%m/%d", "%y.%m.%d", "%y%m%d"}) {
    CAPTURE(format, dates.times.size());
    CHECK_THROWS_WITH(read(dates.file(format)), says("--dates year-first"));
    dates.check(format, csv::DateOrder::YearFirst);
  }
  dates.check("%d%m%y", csv::DateOrder::DayFirst);
  dates.check("%m%d%Y", csv::DateOrder::MonthFirst);
  if (dates.times.size() == 48) {
    CHECK_THROWS_WITH(read(dates.file("%d%m%Y")), says("--dates day-first, --dates month-first"));
    CHECK_THROWS_WITH(read(dates.file("%d/%m/%y")), says("the day or the month first"));
    return;
  }
  for (const char* format : {"%d/%m/%y", "%m-%d-%y", "%d%m%Y", "%m%d%Y"}) dates.check(format);
  CHECK_THROWS_WITH(read(dates.file("%d%m%y")), says("--dates day-first"));
}

TEST_CASE("Unix times are dates where an even step would not do, or on request") {
  const std::string format = GENERATE("%s", "%s000");
  Dates(2018, 30, 0).check(format);
  Dates days(2024, 40, 1);
  CHECK(!read(days.file(format)).time_style.is_calendar());
  days.check(format, csv::DateOrder::Unix);
  std::erase_if(days.times, [](std::int64_t time) { return (time / 86'400 + 3) % 7 > 4; });
  days.check(format);
  Dates local(2018, 30, 0);
  local.times[6] -= 3600;
  CHECK_THROWS_WITH(read(local.file(format)), says("--dates unix"));
}

TEST_CASE("counts and months that could be dates in digits stay what they were") {
  std::string counts = "id,t,y\n";
  for (int t = 100'101; t < 100'190; ++t) counts += "a," + std::to_string(t) + ",1\n";
  CHECK(read(counts).series[0].times[0] == 100'101);
  Dates(2005, 40, 0).check("%Y%m");
}
