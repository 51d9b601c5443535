// Rare sales of many times the usual size, and peaks that only look like them.
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

/// 0 to 6 units, and so a median of 3.
double few_units(Noise& noise) { return std::floor(7 * noise.uniform()); }

double mean_of(const std::vector<Row>& rows, const char* name) {
  double sum = 0;
  for (const Row& row : rows) sum += number(row, name);
  return sum / static_cast<double>(rows.size());
}

}  // namespace

TEST_CASE("bulk orders count in the mean and the high quantiles, and not in the median") {
  const double chance = GENERATE(0.03, 0.06, 0.15), idle = GENERATE(0.0, 0.15);
  const auto metric = GENERATE(forecast::Metric::Mae, forecast::Metric::Rmse);
  CAPTURE(chance, idle, metric);
  Noise noise;
  double mean = 0;
  Job job;
  job.settings.shape.metric = metric;
  job.settings.shape.season = job.settings.horizon = 7;
  const auto rows = job.run(header + lines("a", 0, 400, [&](int) {
                              double sold = noise.uniform() < idle ? 0 : few_units(noise);
                              if (noise.uniform() < chance) sold += 2000 + 500 * few_units(noise);
                              mean += sold / 400;
                              return sold;
                            }));
  for (const Row& row : rows) {
    CHECK_THAT(number(row, "mean"), WithinRel(mean, 0.05));
    if (metric == forecast::Metric::Rmse) {
      CHECK(row.at("forecast") == row.at("mean"));
      continue;
    }
    CHECK_THAT(number(row, "forecast"), WithinAbs(3, 1.5));
    CHECK((number(row, "upper") >= 2000) == (chance > 0.1));
  }
}

TEST_CASE("a long tail beside zeros leaves the median where it is") {
  const double idle = GENERATE(0.1, 0.3);
  Noise noise;
  std::vector<double> all;
  Job job;
  job.settings.shape.season = job.settings.horizon = 7;
  const auto rows = job.run(header + lines("a", 0, 400, [&](int) {
                              const double size = std::round(std::exp(3 + 2 * noise()));
                              return all.emplace_back(noise.uniform() < idle ? 0 : size);
                            }));
  std::ranges::sort(all);
  CHECK(mean_of(rows, "forecast") > all[140]);
  CHECK(mean_of(rows, "forecast") < all[260]);
}

TEST_CASE("peaks that a season or a feature foretells are no bulk orders") {
  const bool by_season = GENERATE(false, true);
  Noise noise;
  std::vector<bool> peaks;
  std::string file = "id,t,y,deal\n", plan = "id,t,deal\n";
  for (int t = 0; t < 440; ++t) {
    peaks.push_back(by_season ? t % 20 == 3 || t % 20 == 8 : noise.uniform() < 0.08 || t == 425);
    const double sold = few_units(noise) + (peaks.back() ? 200 : 0);
    (t < 420 ? file : plan) += "a," + std::to_string(t) +
                               (t < 420 ? ',' + std::to_string(sold) : "") +
                               (peaks.back() ? ",1\n" : ",0\n");
  }
  Job job;
  job.settings.horizon = 0;
  if (!by_season) job.settings.columns.features = {"deal"};
  const auto rows = job.run(file, plan);
  REQUIRE(rows.size() == 20);
  for (std::size_t h = 0; h < rows.size(); ++h) {
    CAPTURE(by_season, h);
    CHECK_THAT(number(rows[h], "forecast"), peaks[420 + h] ? WithinAbs(203, 40) : WithinAbs(3, 2));
  }
}

TEST_CASE("a date's peak comes again, with bulk orders or without") {
  using namespace std::chrono;
  const bool yearly = GENERATE(false, true);
  const double chance = GENERATE(0.0, 0.02);
  double from_bulk = 0;  // in the last 400 days
  Noise noise;
  std::string file = header;
  for (sys_days today = 2021y / 1 / 1; today < 2023y / 12 / 20; today += days(1)) {
    const year_month_day date(today);
    const bool peaks = date.day() == 23d && (!yearly || date.month() == December);
    const double bulk = noise.uniform() < chance ? 300 : 0,
                 sold = (peaks ? 100 : 7) + few_units(noise) + bulk;
    if (today + days(400) >= 2023y / 12 / 20) from_bulk += bulk / 400;
    file += "a," +
            std::to_string(int{date.year()} * 10'000 +
                           int(unsigned{date.month()} * 100 + unsigned{date.day()})) +
            ',' + std::to_string(sold) + '\n';
  }
  Job job;
  job.settings.horizon = 7;
  const auto rows = job.run(file);
  CAPTURE(yearly, chance);
  CHECK_THAT(number(rows.at(3), "forecast"), WithinRel(103, 0.4));
  CHECK_THAT(number(rows.at(0), "forecast"), WithinAbs(10, 3));
  CHECK_THAT(number(rows.at(0), "mean"), WithinAbs(10 + from_bulk, 3));
}

TEST_CASE("a slow seller gets nothing on a day that has never had a sale") {
  Noise noise;
  Job job;
  job.settings.shape.season = job.settings.horizon = 7;
  const auto rows =
      job.run(header + lines("a", 0, 490, [&](int t) {
                return t % 7 == 6 || noise.uniform() < 0.6 ? 0 : noise.uniform() < 0.1 ? 60 : 1;
              }));
  CHECK(number(rows.at(6), "mean") == 0);
  CHECK_THAT(number(rows.at(2), "mean"), WithinAbs(0.4 * 6.9, 1.2));
}
