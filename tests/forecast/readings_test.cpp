// Odd values: codes, pauses and shifts, and how far a forecast may go beyond what was seen.
#include "forecast/dates.hpp"
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

constexpr std::array week{0.9, 0.85, 0.9, 1.0, 1.2, 1.4, 0.75};

double weekday(int t) { return week[static_cast<std::size_t>(t % 7)]; }

/// Two weeks after 250 days of 100 times the weekday's share, as `change(t, value)` leaves them.
std::vector<Row> after_days(Job& job, const std::function<double(int, double)>& change) {
  Noise noise;
  job.settings.horizon = 14;
  job.settings.shape.season = 7;
  return job.run(header + lines("a", 0, 250, [&](int t) {
                   return change(t, 100 * weekday(t) * (1 + 0.04 * noise()));
                 }));
}

void check_days(const std::vector<Row>& rows, const std::function<double(int)>& level) {
  for (int t = 250; const Row& row : rows) {
    CAPTURE(t);
    CHECK_THAT(number(row, "forecast"), WithinAbs(level(t) * weekday(t), 0.06 * level(t)));
    ++t;
  }
}

}  // namespace

TEST_CASE("a code for a missing reading is a gap, in any unit and also at the end") {
  const double code = GENERATE(-999.0, -1.0, 999.0, 99999.0),
               unit = GENERATE_COPY(1.0, code == 999 ? 1e-3 : 3.6e-4);
  CAPTURE(code, unit);
  Job job;
  const auto rows =
      after_days(job, [&](int t, double y) { return unit * (t % 11 == 0 || t > 246 ? code : y); });
  check_days(rows, [&](int) { return 100 * unit; });
  CHECK_THAT(job.summary, says("taken for a missing reading in \"a\""));
}

TEST_CASE("a sensor that only ever gave a code has no forecast") {
  const double code = GENERATE(-999.0, -9999.0);
  Job job;
  const auto rows = job.run(header + lines("dead", 0, 30, [&](int) { return code; }) +
                            lines("frozen", 0, 30, [](int) { return -18; }));
  for (const Row& row : rows) CHECK(row.at("forecast") == (row.at("id") == "dead" ? "" : "-18"));
  CHECK_THAT(job.summary, says("taken for a missing reading in \"dead\""));
}

TEST_CASE("a code in the plan is a gap also in a feature of few values") {
  std::string file = "id,t,y,price\n";
  for (int t = 0; t < 60; ++t)
    file += "a," + std::to_string(t) + (t * t % 7 < 2 ? ",100,2\n" : ",64,2.5\n");
  Job job;
  job.settings.columns.features = {"price"};
  job.settings.horizon = 1;
  const auto with_gap = job.run(file, "id,t,price\na,60,\n");
  CHECK(job.run(file, "id,t,price\na,60,-999\n") == with_gap);
  CHECK_THAT(job.summary, says("Column \"price\" is sometimes -999") && !says("far outside"));
}

TEST_CASE("one code is a gap also on the only row of an event") {
  Noise noise;
  std::string file = "id,t,y,event\n";
  for (int t = 0; t < 100; ++t) {
    file += "a," + std::to_string(t) + ',' +
            (t == 60 ? "99999,1\n" : std::to_string(100 + noise()) + ",0\n");
  }
  Job job;
  job.settings.columns.features = {"event"};
  job.run(file);
  CHECK_THAT(job.summary, says("taken for a missing reading"));
}

TEST_CASE("a standing order on one weekday is no code") {
  Job job;
  const auto rows = after_days(job, [](int t, double y) { return t % 7 == 5 ? 2000 : y; });
  CHECK_THAT(number(rows[0], "forecast"), WithinRel(2000, 0.05));
  CHECK_THAT(job.summary, !says("missing reading"));
}

TEST_CASE("orders of a fixed size count towards the mean, as does a code that is kept") {
  const auto [size, codes] = GENERATE(table<double, forecast::Codes>(
      {{1500, forecast::Codes::Default}, {999, forecast::Codes::Keep}}));
  Job job;
  job.settings.shape = {.metric = GENERATE(forecast::Metric::Mae, forecast::Metric::Rmse),
                        .codes = codes};
  Noise noise;
  double total = 0, sold = 0;
  const auto rows = after_days(job, [&, order = size](int t, double y) {
    y = noise.uniform() < 0.1 && t < 245 ? order : y;
    return sold += y, y;
  });
  for (const Row& row : rows) total += number(row, "mean");
  CHECK_THAT(total / 14, WithinRel(sold / 250, 0.25));
}

TEST_CASE("a peak that passed in earlier years passes again") {
  Noise noise;
  const int drift = GENERATE(0, 1, 6), years = GENERATE(2, 3), steps = 365 * years - 30;
  CAPTURE(drift, years);
  Job job;
  job.settings.horizon = 14;
  job.settings.shape.season = 7;
  const auto rows = job.run(header + lines("a", 0, steps, [&](int t) {
                              return 100 * weekday(t) *
                                     ((steps - 1 - t) % (365 - drift) < 4 ? 4 : 1) *
                                     (1 + 0.04 * noise());
                            }));
  for (int t = steps; const Row& row : rows)
    CHECK_THAT(number(row, "forecast"), WithinRel(100 * weekday(t++), 0.15));
}

TEST_CASE("a few days of nearly nothing are a stock-out too") {
  Job job;
  const Row last = after_days(job, [](int t, double y) { return t < 246 ? y : 1 + t % 3; }).back();
  CHECK_THAT(number(last, "forecast"), WithinRel(100 * weekday(263), 0.2));
  CHECK(number(last, "lower") < 10);
}

TEST_CASE("a single last 0 is probably over, and a second one may not be") {
  Job job;
  const auto next_after = [&](int days) {
    return after_days(job, [&](int t, double y) { return t >= 250 - days ? 0 : y; }).front();
  };
  const Row once = next_after(1), twice = next_after(2);
  CHECK_THAT(number(once, "forecast"), WithinRel(100 * weekday(250), 0.15));
  CHECK(number(once, "lower") == 0);
  CHECK(number(twice, "mean") < 0.5 * number(once, "mean"));
}

TEST_CASE("the longer a series has been at 0, the likelier it is to stay there") {
  Job job;
  const auto after_zeros = [&](int days) {
    return after_days(job, [&](int t, double y) { return t >= 250 - days ? 0 : y; }).back();
  };
  const double usual = 100 * weekday(263);
  const Row brief = after_zeros(3);
  CHECK(number(brief, "lower") == 0);
  CHECK_THAT(number(brief, "forecast"), WithinRel(usual, 0.1));
  const Row doubtful = after_zeros(10);
  CHECK(number(doubtful, "forecast") == 0);
  CHECK_THAT(number(doubtful, "upper"), WithinRel(usual, 0.1));
  CHECK(number(doubtful, "mean") < number(brief, "mean"));
  CHECK(number(after_zeros(60), "upper") == 0);
  CHECK(job.models("status").at("a") == "retired");
}

TEST_CASE("a shift lasts, also with closed days and stock-outs") {
  const double factor = GENERATE(3.0, 0.05);
  const int since = GENERATE(130, 205, 238);
  CAPTURE(factor, since);
  Job job;
  const auto level = [&](int t) { return t % 7 == 6 ? 0 : t >= since ? 100 * factor : 100; };
  check_days(after_days(job, [&](int t, double y) { return t % 53 < 2 ? 0 : y * level(t) / 100; }),
             level);
}

TEST_CASE("one odd last value is not followed, and after four both levels are possible") {
  Job job;
  check_days(after_days(job, [](int t, double y) { return t == 249 ? 4 * y : y; }),
             [](int) { return 100; });
  const Row last = after_days(job, [](int t, double y) { return t >= 246 ? 4 * y : y; }).back();
  CHECK(number(last, "lower") < 110 * weekday(263));
  CHECK(number(last, "upper") > 360 * weekday(263));
}

TEST_CASE("one odd day of hours passes, and a week of them lasts") {
  const int hours = GENERATE(20, 168);
  Noise noise;
  const auto usual = [](int t) { return 100 + 40 * wave(t, 24); };
  Job job;
  job.settings.horizon = 24;
  job.settings.shape.season = 24;
  const auto rows = job.run(header + lines("a", 0, 600, [&](int t) {
                              return usual(t) * (t >= 600 - hours ? 0.3 : 1) * (1 + 0.03 * noise());
                            }));
  for (int t = 600; const Row& row : rows)
    CHECK_THAT(number(row, "forecast"), WithinRel(usual(t++) * (hours < 24 ? 1 : 0.3), 0.1));
}

TEST_CASE("a shift lasts in a history of less than a day") {
  Noise noise;
  Job job;
  job.settings.horizon = 12;
  job.settings.shape.season = 24;
  const auto level = [&](int t) { return (t < 12 ? 30 : 100) * (1 + 0.03 * noise()); };
  for (const Row& row : job.run(header + lines("a", 0, 18, level)))
    CHECK_THAT(number(row, "forecast"), WithinRel(100, 0.1));
}

TEST_CASE("a collapse of three days passes, and one of three months lasts") {
  const bool monthly = GENERATE(false, true);
  Noise noise;
  std::string file = header;
  for (int t = 0; t < 28; ++t) {
    const std::string time =
        monthly ? std::to_string(2020 + t / 12) + '-' + std::to_string(1 + t % 12) + "-01"
                : "2020-01-" + std::to_string(1 + t);
    file += "a," + time + ',' + std::to_string((t < 25 ? 200 : 10) * (1 + 0.03 * noise())) + '\n';
  }
  Job job;
  job.settings.horizon = 12;
  CHECK_THAT(number(job.run(file).back(), "forecast"), WithinRel(monthly ? 10 : 200, 0.3));
}

TEST_CASE("a rise that has come on each of the last days is no shift") {
  Noise noise;
  const auto truth = [](int t) {
    return (100 + 20 * wave(t, 24)) * (t > 24 * 22 && t % 24 >= 18 ? 1.6 : 1);
  };
  constexpr int steps = 24 * 30 + 22;
  Job job;
  job.settings.horizon = 24;
  job.settings.shape.season = 24;
  const auto rows = job.run(
      header + lines("a", 0, steps, [&](int t) { return truth(t) * (1 + 0.005 * noise()); }));
  for (int t = steps; const Row& row : rows)
    CHECK_THAT(number(row, "forecast"), WithinRel(truth(t++), 0.05));
}

TEST_CASE("a slump that is over leaves the season as it was") {
  Noise noise;
  const auto truth = [](int t) { return 500 * (1 + 0.3 * wave(t, 12)); };
  Job job;
  job.settings.horizon = 12;
  job.settings.shape.season = 12;
  const double share = GENERATE(0.02, 0.4);
  const auto rows =
      job.run(header + lines("a", 0, 96, [&](int t) {
                return truth(t) * (t >= 65 && t < 82 ? share : 1) * (1 + 0.02 * noise());
              }));
  for (int t = 96; const Row& row : rows)
    CHECK_THAT(number(row, "forecast"), WithinRel(truth(t++), 0.08));
}

TEST_CASE("a peak that only the last year had does not come again, and a yearly one does") {
  const bool yearly = GENERATE(false, true);
  const int length = GENERATE(1, 2, 4);
  const double swing = GENERATE(0, 0.3);
  const auto usual = [&](int t) { return 100 * (1 + swing * wave(t, 12)); };
  Noise noise;
  Job job;
  job.settings.shape.season = 12;
  const auto rows = job.run(header + lines("a", 0, 49, [&](int t) {
                              const bool peaks =
                                  (yearly || t > 36) && t % 12 >= 2 && t % 12 < 2 + length;
                              return (peaks ? 5 : 1) * usual(t) * (1 + 0.02 * noise());
                            }));
  CHECK_THAT(number(rows.at(1), "forecast"), WithinRel((yearly ? 5 : 1) * usual(50), 0.1));
}

TEST_CASE("a yearly peak is no one-off after a year of 53 weeks") {
  std::string history = header;
  Noise noise;
  for (int year = 2018; year <= 2021; ++year) {
    for (int week = 1; week <= (year == 2020 ? 53 : 52); ++week) {
      history += "a," + std::to_string(100 * year + week) + ',' +
                 std::to_string((week == 2 ? 300 : 100) + 3 * noise()) + '\n';
    }
  }
  CHECK_THAT(number(Job().run(history).at(1), "forecast"), WithinRel(300, 0.1));
}

TEST_CASE("a week that peaks every year is forecast whole in daily rows") {
  const int count = GENERATE(1, 8);
  Noise noise;
  std::string history = header;
  for (int k = 0; k < count; ++k) {
    for (const std::string& day : days(366 + 365 + 349)) {  // to 15 December
      const bool peaks = day.substr(5) >= "12-18" && day.substr(5) <= "12-24";
      history += std::to_string(k) + ',' + day + ',' +
                 std::to_string((peaks ? 300 : 100) * (1 + 0.03 * noise())) + '\n';
    }
  }
  Job job;
  job.settings.horizon = 14;
  for (const Row& row : job.run(history)) {
    const std::string& day = row.at("t");
    CAPTURE(day);
    CHECK_THAT(number(row, "forecast"),
               WithinRel(day >= "2026-12-18" && day <= "2026-12-24" ? 300 : 100, 0.1));
  }
}

TEST_CASE("a shift in the middle of a year of months is kept") {
  const std::vector<double> values{28, 32, 23, 20, 26, 22, 24, 18, 0.96, 1, 1.28, 1.25, 1.06};
  Job job;
  job.settings.shape.season = 12;
  for (const Row& row : job.run(
           header + lines("a", 0, 13, [&](int t) { return values[static_cast<std::size_t>(t)]; })))
    CHECK_THAT(number(row, "forecast"), WithinAbs(1.1, 0.4));
}

TEST_CASE("a jump in the first year does not come again in the second") {
  const std::vector<double> values{32,  45,  31,  30,  23,  28,  21,  25,  141, 192,
                                   229, 194, 341, 371, 239, 199, 241, 247, 232};
  Job job;
  job.settings.shape.season = job.settings.horizon = 12;
  for (const Row& row : job.run(
           header + lines("a", 0, 19, [&](int t) { return values[static_cast<std::size_t>(t)]; })))
    CHECK_THAT(number(row, "forecast"), WithinAbs(270, 150));
}

TEST_CASE("one 0 does not make a few rows a slow seller's") {
  Job job;
  CHECK(number(job.run(header + "a,1,0\na,2,5\n").at(0), "forecast") > 2);
  CHECK(number(job.run(header + "a,1,1\na,2,0\n").at(0), "forecast") == 0);
  CHECK_THAT(number(job.run(header + "a,1,259\na,2,257\na,3,0\n").at(2), "forecast"),
             WithinRel(258, 0.05));
}

TEST_CASE("a code is known from one row, and from one other series") {
  Job job;
  job.settings.shape.season = 12;
  const auto frost = [](int t) { return t == 1 ? -999 : -10 - t * 5 % 13; };
  CHECK(number(job.run(header + lines("a", 0, 13, frost)).at(0), "lower") > -60);

  const auto slow = [](int t) { return t % 8 == 3 ? 99999 : t % 3; };
  const auto unsold = [](int t) { return t % 8 == 3 ? 99999 : 0; };
  for (const Row& row : job.run(header + lines("a", 0, 16, slow) + lines("b", 0, 16, unsold)))
    CHECK(number(row, "upper") < 10);
}

TEST_CASE("a feature whose values all differ does not explain a run of zeros") {
  std::string history = "id,t,y,degrees\n";
  for (int t = 0; t < 12; ++t)
    history += "a," + std::to_string(t) + ',' + std::to_string(t < 8 ? 90 + t * t % 7 : 0) + ',' +
               std::to_string(5 + t * 5 % 12) + '\n';
  Job job;
  job.settings.columns.features = {"degrees"};
  CHECK(number(job.run(history, "id,t,degrees\na,12,4\n").at(0), "forecast") == 0);
}

TEST_CASE("two sales in under two years are no season") {
  Job job;
  job.settings.shape.season = 12;
  const auto rows = job.run(header + lines("a", 0, 19, [](int t) {
                              return t == 6 ? 1 : t == 8 ? 2 : 0;
                            }));
  for (const Row& row : rows) CHECK_THAT(number(row, "mean"), WithinRel(3.0 / 19, 0.2));
}

TEST_CASE("a few steep rows do not explode, alone or among others") {
  const auto values = GENERATE(std::vector{1.0, 13.0}, std::vector{2.0, 9.0, 70.0},
                               std::vector{1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 900.0});
  const int others = GENERATE(0, 12), first = 60 - static_cast<int>(values.size());
  Job job;
  job.settings.horizon = 24;
  job.settings.quantiles = {0.999};
  auto rows = job.run(some_series(others, 60) + lines("a", first, 60, [&](int t) {
                        return values[static_cast<std::size_t>(t - first)];
                      }));
  rows.resize(24);
  for (const Row& row : rows) {
    CHECK(number(row, "forecast") < 4 * values.back());
    CHECK(number(row, "q0.999") < 10 * values.back());
    CHECK(number(row, "upper") > number(row, "lower"));
  }
}

TEST_CASE("the interval follows the noise of the last months") {
  const auto [before, lately] = GENERATE(table<double, double>({{40, 1}, {1, 20}}));
  Noise noise;
  Job job;
  job.settings.shape.season = 1;
  const Row row = job.run(header + lines("a", 0, 600, [&, b = before, l = lately](int t) {
                            return (t < 500 ? b : l) * noise();
                          }))[0];
  CHECK_THAT(number(row, "upper") - number(row, "lower"), WithinRel(2.56 * lately, 0.35));
}

TEST_CASE("one order after many zeros is no launch among slow sellers") {
  Noise noise;
  std::string file = header + lines("a", 0, 40, [](int t) { return t == 39 ? 30 : 0; });
  for (int k = 0; k < 40; ++k)
    file +=
        lines("s" + std::to_string(k), 0, 40, [&](int) { return noise.uniform() < 0.3 ? 1 : 0; });
  CHECK(number(Job().run(file)[0], "forecast") == 0);
}
