// Trends, launches, scales and seasons, against the formulas that made the tables.
#include <chrono>

#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;
using Truth = std::function<double(int)>;

/// The largest relative error of the forecasts, whose steps follow `steps` known ones.
double worst_error(const std::vector<Row>& rows, int steps, const Truth& truth) {
  double worst = 0;
  for (const Row& row : rows)
    worst = std::max(worst, std::abs(number(row, "forecast") / truth(steps++) - 1));
  return worst;
}

/// Step t is at `minutes` times t after 2021 began.
std::string dated(int steps, int minutes, const Truth& y) {
  using namespace std::chrono;
  std::string file = header;
  for (int t = 0; t < steps; ++t) {
    const int all = t * minutes;
    const year_month_day day(sys_days(2021y / 1 / 1) + days(all / 1440));
    char text[64];
    std::snprintf(text, sizeof text, "a,%d-%02u-%02u %02d:%02d,", int(day.year()),
                  unsigned(day.month()), unsigned(day.day()), all % 1440 / 60, all % 60);
    file += text + std::to_string(y(t)) + '\n';
  }
  return file;
}

/// A year of days at 100, and 300 on a deal, as `change(t, value)` leaves them.
void check_deal_forecast(const std::function<double(int, double)>& change) {
  Noise noise;
  std::string file = "id,t,y,deal\n";
  for (int t = 0; t < 360; ++t) {
    const int deal = noise.uniform() < 0.25 ? 1 : 0;
    file += "a," + std::to_string(t) + ',' +
            std::to_string(change(t, 100 + 200 * deal + 4 * noise())) + ',' + std::to_string(deal) +
            '\n';
  }
  Job job;
  job.settings.horizon = 0;
  job.settings.columns.features = {"deal"};
  const auto rows = job.run(file, "id,t,deal\na,360,0\na,361,1\n");
  CHECK_THAT(number(rows[0], "forecast"), WithinRel(100, 0.1));
  CHECK_THAT(number(rows[1], "forecast"), WithinRel(300, 0.1));
  CHECK(number(rows[1], "upper") < 450);
}

}  // namespace

TEST_CASE("growth and decline go on, with and without a season") {
  const int steps = GENERATE(16, 30, 48, 150);
  const double seasonal = GENERATE(0.0, 0.2);
  if (steps < 30 && seasonal > 0) return;
  const Truth truths[] = {
      [&](int t) { return 900 * std::pow(1.04, t) * (1 + seasonal * wave(t, 12)); },
      [&](int t) { return 4 * (steps + 30 - t) + 100 * seasonal * wave(t, 12); },
      [&](int t) { return -50 - 3 * t + 100 * seasonal * wave(t, 12); }};
  for (const Truth& truth : truths) {
    CAPTURE(steps, seasonal, truth(0));
    Job job;
    job.settings.horizon = 6;
    job.settings.shape.season = 12;
    CHECK(worst_error(job.run(header + lines("a", 0, steps, truth)), steps, truth) < 0.05);
  }
}

TEST_CASE("rows before a launch, a long gap and stock-outs do not hide a deal's effect") {
  SECTION("leading zeros") {
    check_deal_forecast([](int t, double y) { return t < 290 ? 0 : y; });
  }
  SECTION("a gap") {
    check_deal_forecast([](int t, double y) { return t > 2 && t < 280 ? NAN : y; });
  }
  SECTION("stock-outs") {
    const double written = GENERATE(0.01, 1e-6, 0.0);
    check_deal_forecast([&](int t, double y) { return t % 41 == 28 ? written : y; });
  }
}

TEST_CASE("a retired product gets exactly 0, and a seasonal one comes back") {
  Noise noise;
  Job job;
  job.settings.shape.season = 12;
  const auto rows =
      job.run(header + lines("gone", 0, 96, [&](int t) { return t < 80 ? 50 + 5 * noise() : 0; }) +
              lines("summer", 0, 96, [&](int t) { return t % 12 < 3 ? 50 + noise() : 0; }));
  CHECK(column(rows, "forecast")[0] == "0");
  CHECK(job.models("status") == Row{{"gone", "retired"}, {"summer", "ok"}});
  CHECK_THAT(number(rows[4], "forecast"), WithinRel(50, 0.1));
}

TEST_CASE("a new level is kept, alone and among other series") {
  const auto [before, after, since] =
      GENERATE(table<double, double, int>({{1000, 200, 6}, {200, 1000, 6}, {0, 300, 10}}));
  const int others = GENERATE(0, 12);
  CAPTURE(before, after, others);
  Noise noise;
  Job job;
  job.settings.horizon = 12;
  job.settings.shape.season = 12;
  const double early = before > 0 ? before : after;
  auto rows = job.run(some_series(others, 72) +
                      lines("a", 0, 72, [&, b = before, a = after, s = since](int t) {
                        return (t >= 72 - s ? a : t < 40 ? early : b) * (1 + 0.02 * noise());
                      }));
  rows.resize(12);
  CHECK(worst_error(rows, 72, [a = after](int) { return a; }) < 0.25);
}

TEST_CASE("rare sales that a season explains are not taken for a slow seller's") {
  Noise noise;
  Job job;
  job.settings.shape.season = 12;
  const auto rows = job.run(
      header + lines("a", 0, 70, [&](int t) { return t % 12 == 11 ? 500 + 10 * noise() : 0; }));
  CHECK(number(rows[0], "forecast") < 5);
  CHECK_THAT(number(rows[1], "forecast"), WithinRel(500, 0.1));
}

TEST_CASE("the period of a sine wave is found, and none in noise or a random walk") {
  Noise noise;
  const double size = GENERATE(0.0, 1.5);
  for (const int period : {2, 3, 5, 7, 12, 13, 24, 30, 52, 60, 100}) {
    for (const int cycles : {5, 12}) {
      CAPTURE(size, period, cycles);
      Job job;
      job.settings.epochs = 1;
      job.run(header + lines("a", 0, std::max(period * cycles + 3, 60), [&](int t) {
                return 50 + 10 * std::sin(2 * std::numbers::pi * t / period + 0.7) + size * noise();
              }));
      CHECK_THAT(job.summary, says("a season is " + std::to_string(period) + " steps"));
    }
  }
  for (int draw = 0; draw < 10; ++draw) {
    Job job;
    job.settings.epochs = 1;
    job.run(header + lines("a", 0, 300, [&, walk = 0.0](int) mutable {
              return (size > 0 ? walk += noise() : noise());
            }));
    CHECK_THAT(job.summary, says("no season"));
  }
}

TEST_CASE("several seasons are followed at once") {
  Noise noise;
  Job job;
  Truth truth;
  int steps = 0, minutes = 1440;
  SECTION("the day and the week in half hours") {
    truth = [](int t) { return (100 + 40 * wave(t, 48)) * (t / 48 % 7 < 2 ? 0.5 : 1); };
    steps = 48 * 42, minutes = 30, job.settings.horizon = 336;
  }
  SECTION("the week and the year in days") {
    truth = [](int t) { return 200 + 20 * wave(t, 7) + 70 * wave(t, 365.25); };
    steps = GENERATE(800, 1200), job.settings.horizon = 365;
  }
  SECTION("the week and a cycle of the data's own") {
    truth = [](int t) { return 200 + 20 * wave(t, 7) + (t % 45 < 5 ? 90 : 0); };
    steps = 500, job.settings.horizon = 90;
  }
  CHECK(worst_error(job.run(dated(steps, minutes, [&](int t) { return truth(t) + 2 * noise(); })),
                    steps, truth) < 0.1);
}

TEST_CASE("a season that was seen once is not taken for a second one") {
  const std::vector<double> values{60, 53, 36, 33, 49, 65, 61, 52, 61, 69, 96, 78, 58, 55};
  const auto value = [&](int t) { return values[static_cast<std::size_t>(t)]; };
  const std::vector<double> others{33, 28, 21, 22, 35, 43, 41, 41, 40, 53, 71, 53, 40, 34};
  const auto other = [&](int t) { return others[static_cast<std::size_t>(t)]; };
  Job job;
  job.settings.shape.season = 12;
  const auto rows = job.run(header + lines("a", 0, 14, value) + lines("b", 0, 14, other));
  for (int h = 0; h < 3; ++h)
    CHECK_THAT(number(rows[static_cast<std::size_t>(h)], "forecast"), WithinRel(value(2 + h), 0.2));
}

TEST_CASE("many series of little more than a season show together that it repeats") {
  Noise noise;
  const auto truth = [](int t) { return 100 * std::exp(0.4 * wave(t, 12) + 0.3 * wave(t + 1, 4)); };
  std::string file = header;
  for (int k = 0; k < 40; ++k)
    file += lines(std::to_string(k), 0, 14, [&](int t) { return truth(t) * (1 + 0.02 * noise()); });
  Job job;
  job.settings.shape.season = job.settings.horizon = 12;
  double error = 0;
  for (const Row& row : job.run(file))
    error += std::abs(number(row, "forecast") / truth(std::stoi(row.at("t"))) - 1) / (40 * 12);
  CHECK(error < 0.12);  // a flat line has 0.3
}

TEST_CASE("a short series knows a peak from a level") {
  const int steps = GENERATE(12, 14, 18, 19);
  const int peak = GENERATE_COPY(steps - 1, steps - 10);
  CAPTURE(steps, peak);
  Noise noise;
  const Truth truth = [&](int t) { return (t - peak) % 12 == 0 ? 400 : 100; };
  Job job;
  job.settings.horizon = 6;
  job.settings.shape.season = 12;
  const auto rows =
      job.run(header + lines("a", 0, steps, [&](int t) { return truth(t) + 3 * noise(); }));
  CHECK(worst_error(rows, steps, truth) < 0.33);
}

TEST_CASE("a table of only the new rows is refused, and the folder stays") {
  Job job;
  job.run(some_series(3, 100));
  const std::string state = job.file("state.jsonl");
  job.paths.resume = job.paths.out;
  job.settings.epochs = GENERATE(0U, 16U);
  CHECK_THROWS_WITH(job.run(header + lines("s0", 100, 100 + GENERATE(7, 30), beats)),
                    says("the whole table"));
  CHECK(job.file("state.jsonl") == state);
}

TEST_CASE("series that are too short for nets take no room in the folder") {
  std::string file = some_series(1, 60);
  Job job;
  job.run(file);
  const std::size_t alone = job.file("lag-nets.safetensors").size();
  for (int k = 0; k < 2000; ++k) file += "k" + std::to_string(k) + ",59,1\n";
  job.settings.shape = {.lookback = 12};
  job.run(file);
  CHECK(job.file("lag-nets.safetensors").size() < 2 * alone);
  CHECK(job.file("state.jsonl").size() < 5000);
}

TEST_CASE("five rows are averaged if they scatter, and not if they climb") {
  const auto after = [](const std::vector<double>& values) {
    const auto value = [&](int t) { return values[static_cast<std::size_t>(t)]; };
    return number(Job().run(header + lines("a", 0, 5, value)).at(0), "forecast");
  };
  CHECK_THAT(after({100, 80, 110, 90, 130}), WithinAbs(110, 8));
  CHECK_THAT(after({90, 100, 110, 120, 130}), WithinAbs(130, 5));
}

TEST_CASE("a few equal rows leave room for a change, and more of them less") {
  const auto width_after = [](int rows) {
    const Row next = Job().run(header + lines("a", 0, rows, [](int) { return 3; })).at(0);
    CHECK(number(next, "forecast") == 3);
    return (number(next, "upper") - number(next, "lower")) / 3;
  };
  CHECK(width_after(3) > 0.1);
  CHECK(width_after(12) < width_after(3) / 2);
  CHECK(width_after(12) > 0.01);
}

TEST_CASE("a rise within less than a season soon levels off") {
  Job job;
  job.settings.horizon = 26;
  job.settings.shape.season = GENERATE(1U, 52U);
  const auto rows = job.run(header + lines("a", 0, 20, [](int t) { return 100 + 2 * t; }));
  CHECK((number(rows.back(), "forecast") < 160) == (job.settings.shape.season == 52));
}
