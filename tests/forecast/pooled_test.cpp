// What series learn from each other, and the points and quantiles that planners ask for.
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;
using forecast::Metric;

/// Poisson sales with a weekly pattern, which a deal triples on average and makes less certain.
struct Shop {
  static constexpr int days = 140, horizon = 14;
  std::string history = "id,t,y,deal\n", plan = "id,t,deal\n";
  std::vector<double> sales, rates, deals, recent;  // of each planned row

  Shop(int products, double least_rate, double most_rate) {
    Noise noise;
    for (int k = 0; k < products; ++k) {
      const double usual = least_rate * std::pow(most_rate / least_rate, noise.uniform());
      double last_weeks = 0;
      for (int t = 0; t < days + horizon; ++t) {
        const int deal = noise.uniform() < 0.15 ? 1 : 0;
        const double rate = usual * (1 + 0.3 * wave(t, 7)) * (deal ? 3 : 1);
        const double mean = rate * (deal ? std::exp(0.3 * noise() - 0.045) : 1);
        int sold = 0;
        double wait = -std::log(noise.uniform());
        while (wait < mean) wait -= std::log(noise.uniform()), ++sold;
        const std::string start = std::to_string(k) + ',' + std::to_string(t) + ',';
        if (t < days) {
          history += start + std::to_string(sold) + ',' + std::to_string(deal) + '\n';
          last_weeks += t >= days - 28 ? sold / 28.0 : 0;
          continue;
        }
        plan += start + std::to_string(deal) + '\n';
        sales.push_back(sold), rates.push_back(rate), deals.push_back(deal),
            recent.push_back(last_weeks);
      }
    }
  }

  std::vector<Row> run(Job& job) const {
    job.settings.horizon = 0;
    job.settings.columns.features = {"deal"};
    job.settings.shape.season = 7;
    return job.run(history, plan);
  }
};

}  // namespace

TEST_CASE("means add up on a shop of slow sellers, and beat the recent average") {
  const Shop shop(160, 0.03, 5);
  Job job;
  job.settings.shape.metric = Metric::Rmse;
  const auto rows = shop.run(job);
  double total = 0, truth = 0, error = 0, average_error = 0;
  for (std::size_t first = 0; first < rows.size(); first += Shop::horizon) {
    double own = 0, expected = 0;
    for (std::size_t i = first; i < first + Shop::horizon; ++i)
      own += number(rows[i], "forecast"), expected += shop.rates[i];
    total += own, truth += expected;
    error += std::abs(own - expected);
    average_error += std::abs(shop.recent[first] * Shop::horizon - expected);
  }
  CHECK_THAT(total, WithinRel(truth, 0.05));
  CHECK(error < 0.75 * average_error);
}

TEST_CASE("quantiles never cross, and cover ordinary days and deals alike") {
  const Shop shop(240, GENERATE(0.1, 30.0), 200);
  Job job;
  job.settings.quantiles = {0.9, 0.1, 0.5, 0.99};
  const auto rows = shop.run(job);
  std::array<double, 2> count{}, within{}, strictly{};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double low = number(rows[i], "q0.1"), high = number(rows[i], "q0.9"), y = shop.sales[i];
    REQUIRE((low <= number(rows[i], "q0.5") && number(rows[i], "q0.5") <= high &&
             high <= number(rows[i], "q0.99")));
    REQUIRE(rows[i].at("q0.5") == rows[i].at("forecast"));
    REQUIRE(rows[i].at("q0.9") == rows[i].at("upper"));
    const auto deal = static_cast<std::size_t>(shop.deals[i]);
    ++count[deal], within[deal] += low <= y && y <= high, strictly[deal] += low < y && y < high;
  }
  // Whole numbers often lie on a bound, so the truth is between the two ways to count those.
  for (const std::size_t deal : {0U, 1U}) {
    CAPTURE(deal);
    CHECK(within[deal] / count[deal] > (deal ? 0.75 : 0.77));
    CHECK(strictly[deal] / count[deal] < (deal ? 0.85 : 0.83));
  }
  job.settings.quantiles = {95};
  CHECK_THROWS_WITH(shop.run(job), says("below 1"));
}

TEST_CASE("each metric gets its own point of a log-normal distribution") {
  const auto [metric, point] = GENERATE(table<Metric, double>(
      {{Metric::Mae, 1}, {Metric::Rmse, std::exp(0.125)}, {Metric::Mape, std::exp(-0.25)}}));
  Noise noise;
  std::string file = header;
  for (int k = 0; k < 40; ++k)
    file += lines(std::to_string(k), 0, 150, [&](int) { return 100 * std::exp(0.5 * noise()); });
  Job job;
  job.settings.shape = {.season = 1, .metric = metric};
  double sum = 0;
  for (const Row& row : job.run(file)) sum += number(row, "forecast");
  CHECK_THAT(sum / 120, WithinRel(100 * point, 0.05));
}

TEST_CASE("short and new series are forecast from their kind, on any threads and after saving") {
  Noise noise;
  const auto truth = [](int kind, int t) {
    return (kind == 0 ? 20 : 400) * std::pow(kind == 0 ? 1.1 : 0.9, t % 20);
  };
  std::string file = "kind,id,t,y\n", plan = "kind,id,t\n";
  for (int k = 0; k < 82; ++k) {
    const std::string key = std::to_string(k % 2) + ',' + std::to_string(k);
    const int steps = k < 80 ? 60 + k % 20 : 3;
    file += lines(key, 0, steps, [&](int t) { return truth(k % 2, t) * (1 + 0.01 * noise()); });
    if (k >= 80) plan.append(key).append(",3\n").append(key).append(",6\n");
  }
  plan += "0,new,3\n1,new,3\n";
  Job job;
  job.settings.columns.keys = {"kind", "id"};
  job.settings.horizon = 0;
  job.settings.shape.season = 1;
  job.settings.threads = 1;
  const auto rows = job.run(file, plan);
  REQUIRE(column(rows, "id") == std::vector<std::string>{"80", "80", "81", "81", "new", "new"});
  CHECK(number(rows[1], "forecast") > 1.15 * truth(0, 2));
  CHECK(number(rows[3], "forecast") < 0.85 * truth(1, 2));
  CHECK(job.models("status").at("new") == "new");
  CHECK_THAT(number(rows[4], "forecast"), WithinRel(truth(0, 10), 0.35));
  CHECK_THAT(number(rows[5], "forecast"), WithinRel(truth(1, 10), 0.35));

  job.settings.threads = 3;
  CHECK(job.run(file, plan) == rows);
  job.paths.resume = job.paths.out;
  job.settings.epochs = 0;
  CHECK(column(job.run(file, plan), "forecast") == column(rows, "forecast"));
  job.settings.epochs = 16;
  CHECK_THAT(number(job.run(file, plan)[3], "forecast"),
             WithinRel(number(rows[3], "forecast"), 0.2));
  job.settings.shape.metric = Metric::Rmse;
  CHECK_THROWS_WITH(job.run(file, plan), says("--metric differs"));
}

TEST_CASE("pooled effects of features are saved too") {
  const Shop shop(20, 5, 50);
  Job job;
  const auto rows = shop.run(job);
  job.paths.resume = job.paths.out;
  job.settings.epochs = 0;
  CHECK(shop.run(job) == rows);
}

TEST_CASE("the column of means adds up where the medians do not") {
  Noise noise;
  const std::vector<std::pair<std::function<double(int)>, double>> kinds{
      {[&](int) { return noise.uniform() < 0.25 ? 2 : 0; }, 0.5},
      {[&](int) { return std::exp(3 + noise()); }, std::exp(3.5)},
      {[&](int) { return -2 - 10 * std::log(noise.uniform()); }, 8},
      {[](int) { return -4; }, -4}};
  for (const auto& [draw, expected] : kinds) {
    std::string file = "id,t,y\n";
    for (int k = 0; k < 24; ++k) file += lines(std::to_string(k), 0, 150, draw);
    Job job;
    job.settings.shape = {.season = 1, .local = true};
    double total = 0;
    for (const Row& row : job.run(file)) total += number(row, "mean");
    CHECK_THAT(total / (24 * 3), WithinRel(expected, 0.15));
    if (expected == 0.5) CHECK_THAT(job.summary, says("Warning: The forecasts are medians"));
  }
}
