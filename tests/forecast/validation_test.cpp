// Cross-validation, and the options that promise to leave forecasts alone.
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;

/// Noisy rows "id,t,y,deal,kind" for t in [first, end). The seed fixes the whole series.
std::string shop_rows(const std::string& id, int seed, int first, int end, int period = 7) {
  Noise noise;
  std::string file;
  for (int t = -seed; t < end; ++t) {
    const bool deal = noise.uniform() < 0.2;
    const int kind = static_cast<int>(noise.uniform() * (3 + seed));
    const double y = (50 + 10 * wave(t, period) + 4 * kind) * (deal ? 2 : 1) + 2 * noise();
    if (t >= first)
      file += id + ',' + std::to_string(t) + ',' + std::to_string(y) + (deal ? ",1,k" : ",0,k") +
              std::to_string(kind) + '\n';
  }
  return file;
}

std::string shops(int count, int first, int end) {
  std::string file = "id,t,y,deal,kind\n";
  for (int k = 0; k < count; ++k)
    file += shop_rows("s" + std::to_string(k), 0, first, end, 7 + k % 2 * 7);
  return file;
}

}  // namespace

TEST_CASE("cross-validation gives the forecasts of the table as it was, beside what happened") {
  const int count = GENERATE(2, 9);
  Job job;
  job.settings.horizon = 5;
  job.settings.columns.features = {"deal"};
  job.settings.quantiles = {0.3};
  const auto plain = job.run(shops(count, 0, 90));
  job.settings.origins = 2;
  CHECK(job.run(shops(count, 0, 90)) == plain);
  CHECK_THAT(job.summary, says("from 2 origins"));
  const auto rows = parse(job.file("cross-validation.csv"));
  REQUIRE(std::ssize(rows) == count * 10);

  job.settings.origins = 0;
  for (const int origin : {79, 84}) {
    const std::string later = shops(count, origin + 1, origin + 6);
    const auto then = job.run(shops(count, 0, origin + 1), later), actual = parse(later);
    for (std::size_t i = 0; i < then.size(); ++i) {
      const Row& row = rows[i / 5 * 10 + (origin == 84 ? 5 : 0) + i % 5];
      CHECK(row.at("origin") == std::to_string(origin));
      CHECK_THAT(number(row, "y"), WithinRel(number(actual[i], "y"), 1e-6));
      for (const char* name : {"t", "forecast", "upper", "q0.3"})
        CHECK_THAT(number(row, name), WithinRel(number(then[i], name), count < 8 ? 1e-6 : 0.03));
    }
  }
}

TEST_CASE("cross-validation sees no later target, and refuses what it cannot do") {
  Job job;
  job.settings.origins = 1;
  const auto with_end = [&](double last) {
    job.run(some_series(9, 60) +
            lines("z", 0, 60, [&](int t) { return t < 57 ? beats(t) : last; }) + "young,59,1\n");
    return column(parse(job.file("cross-validation.csv")), "upper");
  };
  const auto rows = with_end(100);
  CHECK(rows.size() == 30);
  CHECK(with_end(5000) == rows);
  job.settings.origins = 20;
  CHECK_THROWS_WITH(job.run(some_series(1, 60)), says("Lower --cross-validate"));
  job.paths.resume = job.paths.out;
  CHECK_THROWS_WITH(job.run(some_series(1, 60)), says("saved models"));
}

TEST_CASE("no other series moves a local forecast, whatever its length, season or categories") {
  Job job;
  job.settings.horizon = 0;
  job.settings.columns.features = {"deal", "kind"};
  job.settings.shape.local = true;
  std::string history = shops(0, 0, 0), plan = history;
  const auto add = [&](const std::string& id, int seed, int first, int end, int period) {
    history += shop_rows(id, seed, first, end, period);
    plan += shop_rows(id, seed, end, end + 4 + seed, period);
  };
  const auto own_rows = [&] {
    auto rows = job.run(history, plan);
    std::erase_if(rows, [](const Row& row) { return row.at("id") != "m"; });
    return rows;
  };
  add("m", 0, 0, 90, 7);
  const auto alone = own_rows();
  REQUIRE(alone.size() == 4);
  for (int k = 1; k < 20; ++k) add("a" + std::to_string(k), k, k, 200 + k, 12);
  CHECK(own_rows() == alone);
  job.paths.resume = job.paths.out;
  job.settings.epochs = 0;
  CHECK(own_rows() == alone);
}

TEST_CASE("comparing with pooled nets changes no forecast") {
  Job job;
  job.settings.shape.local = GENERATE(false, true);
  job.settings.columns.features = {"deal"};
  const std::string file = shops(GENERATE(1, 4, 10), 0, 80);
  const auto without = job.run(file);
  job.settings.pooled = true;
  CHECK(job.run(file) == without);
}

TEST_CASE("a cross-validation alone gives the same table and its warnings, and no models") {
  const std::string file =
      some_series(2, 60) + lines("z", 0, 60, [](int t) { return t % 9 == 4 ? -999 : beats(t); });
  Job job;
  job.settings.origins = 2;
  const forecast::Answer both = forecast::run(job.settings, in_memory(file), {}, nullptr),
                         alone = forecast::validate(job.settings, in_memory(file));
  REQUIRE(alone.validation.rows.size() == 17);
  CHECK(std::ranges::equal(alone.validation.sheet, both.validation.sheet, {},
                           &forecast::SheetColumn::numbers, &forecast::SheetColumn::numbers));
  CHECK(alone.models.nets.empty());
  CHECK_THAT(alone.remarks.text(csv::command_line),
             says("missing reading in \"z\"") && says("from 2 origins"));
}

TEST_CASE("a code that first occurs after an origin is not scored") {
  Job job;
  job.settings.origins = 1;
  const auto validated = [&](double cell) {
    const auto y = [&](int t) { return t == 58 ? cell : beats(t); };
    return forecast::validate(job.settings, in_memory(header + lines("a", 0, 60, y)));
  };
  CHECK(validated(beats(58)).validation.rows.size() == 3);
  const forecast::Answer answer = validated(-999);
  CHECK(answer.validation.rows.size() == 2);
  CHECK_THAT(answer.remarks.text(csv::command_line), says("missing reading in \"a\""));
}
