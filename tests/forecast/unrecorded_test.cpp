// A kind of row that never has a target gets no forecast, and rows that lack one by luck do.
#include "forecast/dates.hpp"
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

/// Series of 100 rows with one feature `x`, and 14 more rows to forecast.
struct Shops {
  using Feature = std::function<std::string(int t)>;
  using IsEmpty = std::function<bool(int series, int t)>;

  Job job;
  std::vector<Row> rows;

  Shops(int count, const Feature& x, const IsEmpty& is_empty, bool plan_in_table = false) {
    Noise noise;
    std::string history = "id,t,y,x\n", plan = plan_in_table ? "" : "id,t,x\n";
    for (int k = 0; k < count; ++k) {
      for (int t = 0; t < 114; ++t) {
        const std::string start = std::to_string(k) + ',' + std::to_string(t) + ',';
        const std::string y = t >= 100 || is_empty(k, t) ? "" : std::to_string(50 + 2 * noise());
        if (t < 100 || plan_in_table) {
          history += start + y + ',' + x(t) + '\n';
        } else {
          plan += start + x(t) + '\n';
        }
      }
    }
    job.settings.horizon = plan_in_table ? 14 : 0;
    if (plan_in_table) job.settings.layout.origin = forecast::Origin::Target;
    job.settings.columns.features = {"x"};
    job.settings.quantiles = {0.3};
    rows = job.run(history, plan);
  }

  void check(const IsEmpty& is_empty) const {
    REQUIRE(!rows.empty());
    for (const Row& row : rows) {
      CAPTURE(row.at("id"), row.at("t"));
      const bool empty = is_empty(std::stoi(row.at("id")), std::stoi(row.at("t")));
      for (const char* column : {"forecast", "lower", "upper", "q0.3", "mean"})
        CHECK(row.at(column).empty() == empty);
      if (!empty) CHECK_THAT(number(row, "forecast"), WithinRel(50, 0.1));
    }
  }
};

bool is_shut(int /*series*/, int t) { return t == 100 || t * t % 23 == 2; }
bool never(int /*series*/, int /*t*/) { return false; }

}  // namespace

TEST_CASE("closed days without sales figures have no forecast") {
  using Words = std::array<std::string, 3>;
  const auto words = GENERATE(Words{"0", "1", "1"}, Words{"0", "8", "10"},
                              Words{"shut", "open", "open"}, Words{"shut", "early", "late"});
  const int count = GENERATE(1, 10);
  const bool plan_in_table = GENERATE(false, true);
  const Shops shops(
      count,
      [&](int t) {
        return words[is_shut(0, t) ? 0 : t % 2 == 0 ? 1 : 2];
      },
      [](int k, int t) { return is_shut(k, t) || t == 40 + k; }, plan_in_table);
  shops.check(is_shut);
  CHECK_THAT(shops.job.summary,
             says("always empty when \"x is " + words[0] + '"') && !says("for lack of"));
}

TEST_CASE("only the shops that close on holidays have no forecast for them") {
  const auto closes = [](int k, int t) { return k == 1 && is_shut(k, t); };
  Shops(3, [](int t) { return is_shut(0, t) ? "1" : "0"; }, closes).check(closes);
}

TEST_CASE("Sundays that never have a target get no forecast, unless the plan opens them") {
  std::string history = "id,t,y,open\n";
  Noise noise;
  for (int t = 0; const std::string& day : days(70)) {
    history += "a," + day + ',' + (t++ % 7 == 6 ? ",0\n" : std::to_string(50 + noise()) + ",1\n");
    history += "b," + day + ',' + std::to_string(50 + noise()) + ",1\n";
  }
  Job job;
  job.settings.horizon = 7;
  for (const Row& row : job.run(history))
    CHECK(row.at("forecast").empty() == (row.at("id") == "a" && row.at("t") == "2024-03-17"));
  CHECK_THAT(job.summary, says("always empty at some times of the week in \"a\""));
  job.settings.columns.features = {"open"};
  CHECK_THAT(number(job.run(history, "id,t,open\na,2024-03-17,1\n").at(0), "forecast"),
             WithinRel(50, 0.1));
}

TEST_CASE("one closure is enough for a flag, but one lost month says nothing of the next") {
  const auto closes = [](int, int t) { return t / 10 == 4 || t / 10 == 10; };
  Shops(2, [&](int t) { return closes(0, t) ? "0" : "1"; }, closes).check(closes);
  const std::string prefix = GENERATE("", "month");
  Shops(2, [&](int t) { return prefix + std::to_string(t / 10 % 6); }, closes).check(never);
}

TEST_CASE("a holiday that is empty by luck keeps its forecast") {
  const auto holiday = [](int t) { return t % 60 == 45 ? "1" : "0"; };
  Shops(1, holiday, [](int, int t) { return t % 5 == 0 && t > 0; }).check(never);
  Shops(5, holiday, [](int k, int t) { return k == 2 && t == 45; }).check(never);
}
