// Rows that are summed or averaged into steps.
#include <numeric>
#include <random>

#include "forecast/dates.hpp"
#include "forecast/harness.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

const std::string heading = "id,t,y\n";

/// Hourly readings from Monday on, of 20.5 in the afternoon and 10.5 before. They add up to 372.
std::string meter(int hours, const std::function<bool(int)>& lost, const char* instead) {
  std::string file;
  for (int i = 0; i < hours; ++i) {
    const std::string start = "a," + spelled(moment(2024, 1, 1, 60 * i), "%F %R,");
    if (!lost(i)) file += start + (i % 24 < 12 ? "10.5\n" : "20.5\n");
    if (lost(i) && instead != nullptr) file += start + instead + '\n';
  }
  return file;
}

forecast::Input summed(const std::string& file, const char* step = "1d") {
  return input(file,
               {.reading = {.duplicates = csv::Duplicates::Sum}, .layout = {step}, .horizon = 1});
}

}  // namespace

TEST_CASE("a missing reading does not lower its sum") {
  const char* instead = GENERATE("", static_cast<const char*>(nullptr));
  const auto lost = [](int i) { return (i >= 24 * 9 + 13 && i < 24 * 9 + 18) || i / 20 == 24; };
  const auto table = summed(meter(24 * 28, lost, instead));
  std::vector<float> sums = targets(table);
  CHECK(!forecast::known(sums.at(20)));  // which has 4 readings
  sums.erase(sums.begin() + 20);
  CHECK(sums == std::vector<float>(27, 372));
  CHECK_THAT(warnings(table), says("missing from 2 sums"));

  const auto short_saturdays =
      summed(meter(24 * 27, [](int i) { return i % 168 / 12 == 11; }, instead));
  if (instead == nullptr) CHECK(targets(short_saturdays).back() == 126);
  const auto nights = summed(meter(24 * 28, [](int i) { return i % 24 < 12; }, instead));
  CHECK(targets(nights) == std::vector<float>(28, 246));
  CHECK(nights.warnings.empty());
}

TEST_CASE("a meter that loses a third of its rows keeps its sums, and sales are not filled in") {
  std::mt19937 random(3);
  std::vector<bool> lost(24 * 28);
  for (std::size_t i = 1; i + 1 < lost.size(); ++i) lost[i] = random() % 3 == 0;
  const auto table =
      summed(meter(24 * 28, [&](int i) { return lost[static_cast<std::size_t>(i)]; }, nullptr));
  std::vector<float> sums = targets(table);
  std::erase_if(sums, [](float sum) { return !forecast::known(sum); });
  CHECK(sums.size() > 22);
  CHECK(sums == std::vector<float>(sums.size(), 372));

  std::string sales;
  double total = 0;
  for (const std::string& day : days(140)) {
    if (random() % 3 == 0 && !sales.empty() && day < "2024-05-13") continue;
    const double revenue = 5.25 + static_cast<double>(random() % 200);
    sales += "a," + day + ',' + std::to_string(revenue) + '\n';
    total += revenue;
  }
  const std::vector<float> weeks = targets(summed(sales, "1w"));
  CHECK(std::accumulate(weeks.begin(), weeks.end(), 0.0) == total);
}

TEST_CASE("readings that come early or late are summed as if on time") {
  const int early = GENERATE(0, 2, 200), minute = GENERATE(0, 20);
  std::mt19937 random(5);
  std::string file;
  for (int i = 0; i < 24 * 28; ++i) {
    if (i % 5 == 3) continue;
    std::tm time = moment(2024, 1, 1, 60 * i + minute);
    time.tm_sec = static_cast<int>(random() % static_cast<unsigned>(2 * early + 3)) - early;
    timegm(&time);
    file += "a," + spelled(time, "%F %T,") + (i % 24 < 12 ? "10.5\n" : "20.5\n");
  }
  CHECK(targets(summed(file)) == std::vector<float>(28, 372));
}

TEST_CASE("a code is taken out before its row is merged") {
  const double code = GENERATE(-999, -1, 255, -32768, 6553);
  const char* format = GENERATE("%F %R", "%F");
  const auto rule = GENERATE(csv::Duplicates::Sum, csv::Duplicates::Mean);
  CAPTURE(code, format, rule);
  std::string file = heading;
  for (int i = 0; i < 24 * 30; ++i) {
    file += "a," + spelled(moment(2024, 1, 1, 60 * i), format) + ',' +
            std::to_string(i % 31 == 7 ? code : 20 + 0.25 * (i * 7 % 24 - 11.5)) + '\n';
  }
  Job job;
  job.settings.layout.step = "1d";
  job.settings.reading.duplicates = rule;
  const auto first = [&] { return std::stod(job.run(file).at(0).at("forecast")); };
  const double truth = rule == csv::Duplicates::Sum ? 480 : 20;
  CHECK_THAT(first(), WithinRel(truth, 0.01));
  CHECK_THAT(job.summary, says("taken for a missing reading in \"a\""));
  job.settings.shape.codes = forecast::Codes::Keep;
  const double kept = first();
  CHECK_THAT(job.summary, !says("missing reading"));
  job.predict_from(job.paths.out);
  CHECK_THAT(first(), WithinRel(kept, 1e-4));
  CHECK_THAT(job.summary, !says("missing reading"));
}

TEST_CASE("two codes on one side are both taken out of a sum") {
  std::string file = heading;
  for (int i = 0; i < 24 * 30; ++i) {
    const int value = i % 31 == 7 ? -999 : i % 37 == 9 ? -9999 : i * 7 % 24;
    file += "a," + spelled(moment(2024, 1, 1, 60 * i), "%F %R,") + std::to_string(value) + '\n';
  }
  Job job;
  job.settings.layout.step = "1d";
  job.settings.reading.duplicates = csv::Duplicates::Sum;
  CHECK_THAT(std::stod(job.run(file).at(0).at("forecast")), WithinRel(276, 0.001));
  CHECK_THROWS_WITH(job.run(file, "id,t\na,2024-01-31 00:00\na,2024-01-31 01:00\n"),
                    says("several rows in the step of 2024-01-31"));
}

TEST_CASE("a meter that changes to a longer interval has lost no readings") {
  const int apart = GENERATE(15, 30, 60);
  std::string file;
  for (int minute = 0, step = 10; minute < 1440 * 30; minute += step) {
    if (minute == 1440 * 22) step = apart;
    file += "a," + spelled(moment(2024, 1, 1, minute), "%F %R,") + std::to_string(step) + '\n';
  }
  CHECK(targets(summed(file)) == std::vector<float>(30, 1440));
}

TEST_CASE("a step in which a series starts or ends is no whole one") {
  const auto till = [](const std::string& id, int first, int end) {
    std::string file;
    for (int i = 8 * first; i < 8 * end; ++i)
      file += id + spelled(moment(2024, 1, 1 + i / 8, 540 + i * 37 % 480), ",%F %R,1\n");
    return file;
  };
  const auto table = summed(till("a", 0, 70) + till("b", 5, 70) + till("c", 0, 64), "1w");
  CHECK(targets(table, 0) == std::vector<float>(10, 56));
  CHECK(targets(table, 1) == std::vector<float>(9, 56));
  CHECK(targets(table, 2) == std::vector<float>(9, 56));

  const auto means =
      input(meter(
                168 * 6 + 7, [](int) { return false; }, nullptr),
            {.reading = {.duplicates = csv::Duplicates::Mean}, .layout = {"1w"}, .horizon = 1});
  CHECK(targets(means) == std::vector<float>(6, 15.5));
}

TEST_CASE("sales at one price are not filled in, and copied readings are told") {
  std::string sales;
  for (int t = 0; const std::string& day : days(140)) {
    if (t++ % 5 % 2 == 0) sales += "a," + day + ",25\n";
  }
  const std::vector<float> weeks = targets(summed(sales, "1w"));
  CHECK(std::accumulate(weeks.begin(), weeks.end(), 0.0) == 84 * 25);
  CHECK_THAT(warnings(summed(sales + sales, "1w")), !says("exports overlap"));
  CHECK_THAT(warnings(summed(rows("a", days(70)) + rows("a", days(9)), "1w")),
             says("exports overlap"));
}

TEST_CASE("a dear item and a return among single sales are no codes") {
  std::string file = heading;
  for (int i = 0; i < 600; ++i) {
    const int amount = i % 10 == 3 ? 999 : i % 50 == 6 ? -999 : 1 + i * i % 47;
    file += "a," + std::to_string(i / 10) + ',' + std::to_string(amount) + '\n';
  }
  Job job;
  job.settings.reading.duplicates = csv::Duplicates::Sum;
  const auto rows = job.run(file);
  CHECK(std::stod(rows.at(0).at("forecast")) < 500);  // every fifth step has a return
  CHECK(std::stod(rows.at(1).at("forecast")) > 999);
  CHECK_THAT(job.summary, !says("missing reading"));
}

TEST_CASE("empty Sundays add nothing to a month") {
  std::string file;
  for (int t = 0; const std::string& day : days(182))
    file += "a," + day + (t++ % 7 == 6 ? ",\n" : ",10\n");
  CHECK(targets(summed(file, "1mo")) == std::vector<float>{270, 250, 260, 260, 270, 250});
}

TEST_CASE("a last step that is not over is forecast, and not learnt from") {
  const auto none = [](int) { return false; };
  for (const int hours : {1, 12, 23}) {
    const auto table = summed(meter(24 * 28 + hours, none, nullptr));
    CHECK(targets(table) == std::vector<float>(28, 372));
    CHECK(times_ahead(table)[0] == "2024-01-29 00:00");
  }
  CHECK(times_ahead(summed(rows("a", days(69)), "1w"))[0] == "2024-03-04");
  CHECK(times_ahead(summed(rows("a", days(70)), "1w"))[0] == "2024-03-11");
  CHECK(times_ahead(summed(rows("a", days(181)), "1mo"))[0] == "2024-06-01");
  CHECK(times_ahead(summed(rows("a", days(182)), "1mo"))[0] == "2024-07-01");
  CHECK(summed(rows("a", days(425)), "1mo").warnings.empty());  // to the end of February
}
