// Features get their whole effect, whatever else could explain it.
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

/// Series with one feature `x`, whose last 14 rows are the plan.
struct Planned {
  using Feature = std::function<std::string(int series, int t)>;
  using Truth = std::function<double(int series, int t)>;

  Job job;
  std::vector<Row> rows;
  std::vector<double> truths;

  Planned(int count, int steps, const Feature& x, const Truth& truth) {
    Noise noise;
    std::string history = "id,t,y,x\n", plan = "id,t,x\n";
    for (int k = 0; k < count; ++k) {
      for (int t = 0; t < steps + 14; ++t) {
        const std::string start = std::to_string(k) + ',' + std::to_string(t) + ',';
        if (t < steps) {
          history +=
              start + std::to_string(truth(k, t) * (1 + 0.02 * noise())) + ',' + x(k, t) + '\n';
        } else {
          plan += start + x(k, t) + '\n';
          truths.push_back(truth(k, t));
        }
      }
    }
    job.settings.horizon = 0;
    job.settings.columns.features = {"x"};
    job.settings.shape.season = 7;
    rows = job.run(history, plan);
  }

  void check(double share) const {
    REQUIRE(rows.size() == truths.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      CAPTURE(i);
      CHECK_THAT(number(rows[i], "forecast"), WithinAbs(truths[i], share * truths[i]));
    }
  }
};

double usual(int t) { return 100 * (1 + 0.2 * wave(t, 7)); }

}  // namespace

TEST_CASE("a flag that mostly follows the calendar keeps its effect on other days") {
  const double factor = GENERATE(0.0, 0.5);
  const int count = GENERATE(1, 10);
  const auto is_on = [](int t) { return t < 200 ? t % 7 == 6 || t % 61 == 30 : t % 7 == 2; };
  const Planned planned(
      count, 200, [&](int, int t) { return is_on(t) ? "1" : "0"; },
      [&](int, int t) { return 100 * (is_on(t) ? factor : 1); });
  planned.check(0.06);
  const std::string page = planned.job.file("report.html");
  const std::size_t percent = page.find('%', page.find("x is 1"));
  CHECK_THAT(std::stod(page.substr(page.rfind('>', percent) + 1, 5)),
             WithinAbs(100 * factor - 100, 2));
}

TEST_CASE("a shop that was never shut learns from the others what shut means") {
  const auto is_open = [](int k, int t) { return t == 103 ? false : k == 0 || t % 17 != k; };
  Planned(
      4, 100, [&](int k, int t) { return is_open(k, t) ? "1" : "0"; },
      [&](int k, int t) { return is_open(k, t) ? usual(t) : 0; })
      .check(0.06);
}

TEST_CASE("without a plan, a shop is shut on its usual day and may be on others") {
  Noise noise;
  const auto is_open = [&](int t) { return t % 7 != 6 && (noise() < 1.3 || t > 195); };
  std::string history = "id,t,y,open\n";
  for (int t = 0; t < 203; ++t)
    history += "a," + std::to_string(t) + ',' +
               (is_open(t) ? std::to_string(100 + 2 * noise()) + ",1\n" : "0,0\n");
  Job job;
  job.settings.columns.features = {"open"};
  job.settings.shape.season = job.settings.horizon = 7;
  const auto rows = job.run(history);
  CHECK(number(rows.at(6), "forecast") == 0);
  CHECK_THAT(number(rows.at(3), "forecast"), WithinRel(100, 0.05));
  CHECK_THAT(number(rows.at(3), "mean"), WithinAbs(90, 5));  // one day in ten
}

TEST_CASE("a plan overrides a long pause") {
  const auto is_open = [](int t) { return t < 120 || t >= 200; };
  Planned(
      1, 200, [&](int, int t) { return is_open(t) ? "1" : "0"; },
      [&](int, int t) { return is_open(t) ? usual(t) : 0; })
      .check(0.06);
}

TEST_CASE("a slow price and a bent curve get their effect beside a trend") {
  const auto price = [](int t) { return t >= 200 ? 8 : 8 + t / 15 * 3 % 5; };
  Planned(
      1, 200, [&](int, int t) { return std::to_string(price(t)); },
      [&](int, int t) { return usual(t) * std::pow(price(t) / 10.0, -2) * (1 + t / 500.0); })
      .check(0.06);
  const auto degrees = [](int t) { return 16 + 9 * wave(t, 180) + 5 * wave(t, 11.3); };
  Planned(
      1, 400,
      [&](int, int t) { return t % 50 == 20 && t < 400 ? "-999" : std::to_string(degrees(t)); },
      [&](int, int t) { return usual(t) * std::exp(0.05 * std::abs(degrees(t) - 18)); })
      .check(0.08);
}

TEST_CASE("a collapse is not put down to a price that changes about then") {
  const int late = GENERATE(-1, 0, 1);
  CAPTURE(late);
  const auto price = [&](int t) {
    return t >= 60 ? 9 : t >= 48 + late ? 13 : t / 12 % 2 ? 11 : 10;
  };
  Planned(
      1, 60, [&](int, int t) { return std::to_string(price(t)); },
      [&](int, int t) { return usual(t) * 10 / price(t) * (t < 48 ? 1 : 0.05); })
      .check(0.25);
}

TEST_CASE("a price's only change does not explain a jump far beyond its size") {
  const double jump = GENERATE(0.05, 4.0);
  const auto price = [](int t) { return t >= 200 ? 12 : t >= 170 ? 11 : 10; };
  Planned(
      1, 200, [&](int, int t) { return std::to_string(price(t)); },
      [&](int, int t) { return usual(t) * 10 / price(t) * (t < 170 ? 1 : jump); })
      .check(0.25);
}

TEST_CASE("a season and a deal shrink with a level that has lately fallen") {
  const auto deal = [](int t) { return t % 9 == 4; };
  const auto before = [&](int t) { return 100 + 20 * wave(t, 7) - 40 * deal(t); };
  Planned(
      1, 200, [&](int, int t) { return deal(t) ? "1" : "0"; },
      [&](int, int t) { return before(t) * (t < 170 ? 1 : 0.1); })
      .check(0.25);
}

TEST_CASE("each of forty categories has its own effect") {
  const auto kind = [](int t) { return t * 17 % 40; };
  const Planned planned(
      1, 400, [&](int, int t) { return "kind" + std::to_string(kind(t)); },
      [&](int, int t) {
        return usual(t) * (kind(t) % 3 == 0 ? 2 : kind(t) % 5 == 0 ? 0.4 : 1);
      });
  planned.check(0.08);
}

TEST_CASE("a price that was never seen widens the interval") {
  const bool moved = GENERATE(false, true);
  const auto price = [&](int t) { return t == 205 ? 5 : moved ? 10 + 0.3 * (t / 9 % 3) : 10; };
  const Planned planned(
      1, 200, [&](int, int t) { return std::to_string(price(t)); },
      [&](int, int t) { return 100 * std::pow(price(t) / 10, -1); });
  const auto ratio = [&](std::size_t i) {
    return number(planned.rows[i], "upper") / number(planned.rows[i], "lower");
  };
  CHECK(ratio(4) < 1.15);
  CHECK(ratio(5) > 1.5);
  if (!moved) CHECK_THAT(planned.job.summary, says("is always 10 in the history"));
}

TEST_CASE("a plan in another unit gets a warning, and a bold one does not") {
  const double price = GENERATE(200, 0.02, 0, 4, 1);
  const Planned planned(
      2, 60,
      [&](int k, int t) { return std::to_string(k == 1 && t == 65 ? price : 2 + t % 3 / 4.0); },
      [](int, int t) { return usual(t); });
  CHECK(
      says("Column \"x\" is planned far outside its history in \"1\"").match(planned.job.summary) ==
      (price != 4 && price != 1));
}

TEST_CASE("a plan in the history's last rows gets the same warnings") {
  std::string history = "id,t,y,price,open\n";
  for (int t = 0; t < 60; ++t)
    history += "a," + std::to_string(t) + (t % 3 == 0 ? ",90,2,1\n" : ",60,3,1\n");
  Job job;
  job.settings.columns.features = {"price", "open"};
  job.settings.layout.origin = forecast::Origin::Target;
  job.run(history + "a,60,,250,1\na,61,,3,0\n");
  CHECK_THAT(job.summary, says("\"price\" is planned far outside") && says("\"open\" is always 1"));
}

TEST_CASE("a flag that only adds noise widens the interval on its own steps") {
  Noise noise;
  const auto is_on = [](int t) { return t % 11 < 3; };
  const Planned planned(
      1, 500, [&](int, int t) { return is_on(t) ? "1" : "0"; },
      [&](int, int t) { return usual(t) * std::exp(is_on(t) ? 0.2 * noise() : 0); });
  for (int t = 500; const Row& row : planned.rows) {
    CAPTURE(t);
    CHECK((number(row, "upper") / number(row, "lower") > 1.2) == is_on(t++));
  }
}

TEST_CASE("a large table does without feature nets of each series that add nothing") {
  const int count = GENERATE(20, 4'800);
  Noise noise;
  std::string history = "id,t,y,x\n", plan = "id,t,x\n";
  for (int k = 0; k < count; ++k) {
    for (int t = 0; t < 24; ++t) {
      const bool deal = noise.uniform() < 0.3;
      history += std::to_string(k) + ',' + std::to_string(t) + ',' +
                 std::to_string((deal ? 200 : 100) * (1 + 0.02 * noise())) +
                 (deal ? ",1\n" : ",0\n");
    }
    plan += std::to_string(k) + ",24,1\n";
  }
  Job job;
  job.settings = {.columns = {{"id"}, "t", "y", {"x"}}, .epochs = 2};
  const auto rows = job.run(history, plan);
  CHECK(std::filesystem::exists(job.paths.out / "feature-nets.safetensors") == (count == 20));
  CHECK_THAT(number(rows.back(), "forecast"), WithinRel(200, 0.05));
  job.predict_from(job.paths.out);
  CHECK(job.run(history, plan) == rows);
  job.settings.epochs = 1;
  CHECK_THAT(number(job.run(history, plan).back(), "forecast"), WithinRel(200, 0.05));
}
