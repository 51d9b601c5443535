#include <random>

#include "forecast/dates.hpp"
#include "forecast/harness.hpp"
#include "forecast/reseal.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;
using forecast::Absent;
using forecast::Origin;

const std::string header = "id,t,y\n";
const std::string sparse =
    "a,2024-01-01,4\na,2024-01-04,6\na,2024-01-09,2\nb,2024-01-03,1\nb,2024-01-12,3\n";

void replace(std::string& text, const std::string& from, const std::string& to) {
  const std::size_t at = text.find(from);
  REQUIRE(at != std::string::npos);
  text.replace(at, from.size(), to);
}

void predict(Job& job) { job.predict_from(job.paths.out); }

}  // namespace

TEST_CASE("absent rows and early ends are told first, and flags say what they mean") {
  Job job;
  job.run(header + "a,1,7.5\na,2,7.6\na,6,7.4\nb,1,7.7\nb,2,7.5\n");
  CHECK(job.summary.find("--absent zero") < job.summary.find("--origin end"));
  CHECK(job.summary.find("--origin end") < job.summary.find("forecasts, up to"));
  CHECK_THAT(job.file("report.html"), says("--absent zero"));

  const auto filled = input(sparse, {.layout = {"1d", Absent::Zero, Origin::End}, .horizon = 2});
  CHECK(forecast::Timeline(filled, filled.sources[0]).target ==
        std::vector<float>{4, 0, 0, 6, 0, 0, 0, 0, 2, 0, 0, 0});
  CHECK(times_ahead(filled) == Texts{"2024-01-13", "2024-01-14"});
  CHECK(filled.warnings.empty());
  const auto gaps = input(sparse, {.layout = {"", Absent::Gap, Origin::End}, .horizon = 2});
  CHECK(gaps.steps_ahead(gaps.sources[0]) == std::vector<std::size_t>{4, 5});
  CHECK(gaps.warnings.empty());
}

TEST_CASE("--step gathers rows into steps") {
  const std::string sales = "a,2024-01-31 09:10,1\na,2024-01-31 17:45,2\na,2024-02-02 12:00,4\n";
  forecast::Settings settings{.layout = {"1d", Absent::Zero}, .horizon = 1};
  CHECK_THROWS_WITH(input(sales, settings), says("--duplicates"));
  settings.reading.duplicates = csv::Duplicates::Sum;
  const auto daily = input(sales, settings);
  CHECK(forecast::Timeline(daily, daily.sources[0]).target == std::vector<float>{3, 0, 4});
  CHECK(times_ahead(daily)[0] == "2024-02-03 00:00");
  settings.layout.step = "1mo";
  CHECK(times_ahead(input(sales, settings))[0] == "2024-02-01 00:00");
  CHECK_THAT(warnings(input(sales, settings)), says("ends within a step"));
  for (const char* step : {"0d", "1", "1 fortnight", "1h", "999y"}) {
    settings.layout.step = step;
    CHECK_THROWS_WITH(input(sparse, settings), says("--step"));
  }
}

TEST_CASE("a step or a horizon that is too long is refused with its limit") {
  CHECK_THROWS_WITH(input("a,1,1\n", {.layout = {.step = "1000000000001"}, .horizon = 1}),
                    says("at most 10^12"));
  CHECK_THROWS_WITH(input("a,0,1\na,900000000000000,1\n", {.horizon = 2000}), says("time 10^18"));
}

TEST_CASE("rows are never left out silently") {
  const std::string stray = GENERATE("9999-12-31", "1900-01-01", "2022-06-01", "2042-03-01");
  const auto table = input(rows("a", days(60)) + "a," + stray + ",1\n");
  CHECK(table.sources[0].span.steps == 60);
  CHECK(times_ahead(table)[0] == "2024-03-01");
  CHECK_THAT(warnings(table), says(stray));
}

TEST_CASE("rows after a pause are kept, and those past the limit are told") {
  CHECK(times_ahead(input(rows("a", days(60)) + "a,2024-06-01,1\n"))[0] == "2024-06-02");
  const Texts many = sequence(20'007, [](int i) { return std::to_string(i); });
  CHECK_THAT(warnings(input(rows("a", many))), says("7 rows") && says("20000 steps"));
}

TEST_CASE("rows at the end without a target are told, or forecast") {
  const std::string file = rows("a", days(30)) + "a,2024-01-31,\na,2024-02-01,\n";
  CHECK_THAT(warnings(input(file)), says("2 rows without a target") && says("--origin target"));
  CHECK(times_ahead(input(file, {.layout = {.origin = Origin::Target}, .horizon = 2})) ==
        Texts{"2024-01-31", "2024-02-01"});
}

TEST_CASE(
    "categories, joined times and absent rows are read alike by the plan and by saved models") {
  std::string file = "id,year,month,day,y,deal\n";
  const std::array<std::string, 3> deals{"none", "TV", "flyer"};
  for (int i = 0; i < 200; ++i) {
    const auto deal = static_cast<std::size_t>(i * i / 7 % 3);
    file += "a," + spelled(moment(2024, 1, 1 + i), "%Y,%m,%d,") + std::to_string(100 + 50 * deal) +
            ',' + deals[deal] + '\n';
  }
  file += "b,2024,07,01,5,TV\n";
  const std::string plan =
      "deal,id,year,month,day\nflyer,a,2024,07,19\ntv,a,2024,07,20\n,b,2024,07,19\n";
  Job job;
  job.settings.columns = {{"id"}, "year,month,day", "y", {"deal"}};
  job.settings.layout.absent = Absent::Zero;
  const auto first = job.run(file, plan);
  CHECK(first.at(1).at("day") == "20");
  CHECK_THAT(std::stod(first[0].at("forecast")), WithinAbs(200, 15));
  CHECK_THAT(std::stod(first[1].at("forecast")), WithinAbs(150, 15));
  CHECK(job.models("rows").at("b") == "18");
  predict(job);
  CHECK(job.run(file, plan) == first);
  job.run(file + "b,2024,07,02,5,radio\n", plan);
  CHECK_THAT(job.summary, says("have not seen: \"radio\""));
}

TEST_CASE("a wide table's models predict from a wide or a long one") {
  std::string wide = "id";
  std::string cells = "\na";
  const Texts dates = days(40);
  for (std::size_t i = 0; i < dates.size(); ++i) {
    wide += ',' + dates[i];
    cells += ',' + std::to_string(10 + i % 7);
  }
  Job job;
  job.settings.reading.wide = true;
  const auto first = job.run(wide + cells);
  CHECK(first.at(0).at("t") == "2024-02-10");
  predict(job);
  CHECK(job.run(wide + cells) == first);
  CHECK(job.run(header + rows("a", dates)) == first);
}

TEST_CASE("a plan's rows on closed days are told") {
  Job job;
  const Texts open =
      sequence(40, [](int i) { return i % 7 > 4 ? "" : spelled(moment(2024, 1, 1 + i)); });
  CHECK(job.run(header + rows("a", open), "id,t\na,2024-02-10\na,2024-02-12\n").size() == 2);
  CHECK_THAT(job.summary, says("1 row off the history's steps, such as \"2024-02-10\""));
}

TEST_CASE("saved models go on whose times were numbers, and whose keys were not normal") {
  const Texts weeks =
      sequence(105, [](int i) { return std::to_string(i < 53 ? 202301 + i : 202348 + i); });
  Job job;
  job.settings.reading.dates = csv::DateOrder::Numbers;
  job.run(header + rows("Caf\u00E9", weeks));
  std::string state = job.file("state.jsonl");
  replace(state, R"("dates":"numbers",)", "");
  replace(state, "\u00E9", "e\u0301");
  std::ofstream(job.paths.out / "state.jsonl") << state;
  reseal(job.paths.out);
  predict(job);
  for (int round = 0; round < 2; ++round) {
    CHECK(job.run(header + rows("Caf\u00E9", weeks)).at(0).at("t") == "202501");
    CHECK(job.models("status").at("Caf\u00E9") == "ok");
  }
}

TEST_CASE("a plan's key that a spreadsheet has rewritten is no new series") {
  const auto [key, rewritten] = GENERATE(table<std::string, std::string>(
      {{"003", "3"}, {"3", "003"}, {"12", "12.0"}, {"true", "TRUE"}}));
  const std::string history = header + "b,1,5\n" + key + ",1,7\n";
  const std::string plan = "id,t\nb,2\n" + rewritten + ",2\n";
  Job job;
  CHECK_THROWS_WITH(job.run(history, plan), says("where the history has \"" + key + '"'));
  CHECK(job.run(history, plan + key + ",2\n").size() == 3);
  CHECK_THROWS_WITH(job.run(history, "id,t\nb,2\n4.00638E+12,2\n"), says("has lost digits"));
}

TEST_CASE("--encoding holds for the plan too") {
  Job job;
  job.settings.reading.encoding = "windows-1252";
  const std::string history = header + "b,1,5\nCaf\xE9,1,7\n";
  CHECK(job.run(history, "id,t\nCaf\xE9,2\n").at(0).at("id") == "Café");
  CHECK_THROWS_WITH(job.run(history, "id,t\nb,2\nCafé,2\n"), says("\"CafÃ©\"") && says("encoding"));
}

TEST_CASE("files that were joined or encoded wrongly are refused with the cause") {
  Job job;
  CHECK_THROWS_WITH(job.run(header + "a,1,5" + header + "a,2,5\n"), says("end the line before it"));
  CHECK_THROWS_WITH(job.run(header + "a,01/01,5\na,02/01,5\n"), says("if it has no year"));
  std::string wide;
  for (const char c : header + "a,1,5\n") wide += {c, '\0'};
  CHECK_THROWS_WITH(job.run(wide), says("--encoding, such as utf-16le"));
  job.settings.reading.encoding = "utf-16le";
  CHECK(job.run(wide).at(0).at("forecast") == "5");
  job.settings.reading.encoding = "windows-1252";
  CHECK_THROWS_WITH(job.run(header + "Caf\xE9,1,7\nCafé,2,7\n"), says("part of it is UTF-8"));
}

namespace {

/// 200 days, of which those without a value have no row.
std::string export_of(const std::string& id, const std::function<double(double)>& value) {
  std::mt19937 random(static_cast<unsigned>(id[0]));
  std::string file;
  for (const std::string& day : days(200)) {
    const double y = value(static_cast<double>(random() % 1000) / 1000);
    if (!std::isnan(y)) file.append(id).append(',' + day + ',' + std::to_string(y) + '\n');
  }
  return file;
}

constexpr double no_row = std::numeric_limits<double>::quiet_NaN();

}  // namespace

TEST_CASE("absent rows are zeros in a sales export, up to its end") {
  const double unit = GENERATE(1.0, 6.0, 9.99);
  const auto sold = [&](double u) { return u < 0.8 ? no_row : unit * (u < 0.95 ? 1 : 2); };
  const std::string slow = export_of("a", sold);
  const auto table = input(slow + export_of("b", [](double u) { return std::floor(90 + 20 * u); }));
  const std::vector<float> steps = targets(table);
  CHECK(std::ranges::count(steps, 0.0F) == std::ssize(steps) - std::ranges::count(slow, '\n'));
  CHECK(table.sources[0].span.last == table.sources[1].span.last);
  CHECK(times_ahead(table)[0] == "2024-07-19");
  CHECK_THAT(warnings(table), says("count as 0") && says("--absent gap"));
}

TEST_CASE("many returns do not make a sales export a sensor's") {
  const auto sold = [](double u) { return u < 0.7 ? no_row : u < 0.76 ? -1 : u < 0.9 ? 1 : 2; };
  CHECK(input(export_of("a", sold)).layout.absent == Absent::Zero);
}

TEST_CASE("a forecast long after a series' last row is told, with the flag that ends the series") {
  const auto sales = [](int t) { return 20 + t * t % 7; };
  const std::string file = header + lines("old", 0, 60, sales) + lines("live", 0, 300, sales);
  const char* plan = GENERATE("", "id,t\nlive,300\nold,300\n");
  Job job;
  job.settings.horizon = 1;
  job.settings.layout.origin = Origin::End;
  job.run(file, plan);
  CHECK_THAT(job.summary, says("(\"old\") went on as before") && says("--absent zero"));
  job.settings.layout.absent = Absent::Zero;
  CHECK(job.run(file, plan).at(1).at("forecast") == "0");
  CHECK_THAT(job.summary, !says("went on as before"));
}

TEST_CASE("absent rows are gaps where readings were lost") {
  using Value = std::function<double(double)>;
  int day = 0;
  const std::vector<Value> kinds{
      [](double u) { return u < 0.6 ? no_row : 20 + u; },                   // a thermometer
      [](double u) { return u < 0.3 ? no_row : std::floor(80 + 40 * u); },  // a busy counter
      [](double u) { return u < 0.4 ? no_row : std::floor(5 * u - 2); },    // one that writes 0
      [](double u) { return u < 0.05 ? no_row : 64 * std::ceil(90 * u); },  // a few lost weeks
      [&](double u) { return ++day / 70 == 1 ? no_row : 5 + std::ceil(90 * u); }};  // an outage
  for (const Value& kind : kinds) {
    const auto table = input(export_of("a", kind));
    CHECK(table.layout.absent != Absent::Zero);
    CHECK(!std::ranges::all_of(targets(table), forecast::known));
  }
}

TEST_CASE("absent rows that could be either are refused") {
  const auto orders = [](double u) { return u < 0.8 ? no_row : std::floor(100 * u); };
  const auto revenue = [](double u) { return u < 0.5 ? no_row : 900 * (u - 0.49) + 0.01; };
  const auto ones = [](double u) { return u < 0.8 ? no_row : 1; };
  const auto zeros = [](double u) { return std::floor(2 * u); };
  for (const std::string& file : {export_of("a", orders), export_of("a", revenue),
                                  export_of("a", ones) + export_of("b", zeros)}) {
    CHECK_THROWS_WITH(input(file), says("\"a\" has no row for") && says("--absent zero"));
    CHECK(input(file, {.layout = {.absent = Absent::Gap, .origin = Origin::End}, .horizon = 1})
              .warnings.empty());
  }
}

TEST_CASE("a series that ended long ago does not stop the others") {
  const auto five = [](int) { return 5; };
  const std::string file = header + lines("dead", 0, 9, five) + lines("live", 12'000, 12'009, five);
  Job job;
  job.settings.horizon = 1;
  job.settings.layout.origin = Origin::End;
  for (const char* plan : {"", "id,t\ndead,12009\nlive,12009\n"}) {
    const auto rows = job.run(file, plan);
    CHECK(rows.at(0).at("t") == "12009");
    CHECK(rows.at(0).at("forecast").empty());
    CHECK_THAT(std::stod(rows.at(1).at("forecast")), WithinAbs(5, 1e-4));
    CHECK_THAT(job.summary, says("Left out: the history of 1 of 2 series (\"dead\")"));
  }
  CHECK_THROWS_WITH(job.run(file, "id,t\nlive,30000\n"), says("1 to 10000 steps"));
}
