#include "forecast/reseal.hpp"
#include "forecast/saved/folder.hpp"
#include "forecast/saved/state.hpp"
#include "forecast/signals.hpp"
#include "support/catch.hpp"

namespace {

using namespace testing;
using Path = std::vector<double>;

struct Score {
  double ratio = 0;  ///< of the error to the naive forecast's
  double coverage = 0;
};

/// Forecasts the ends of `count` series, whose next value `next(values so far)` gives.
Score score(Job& job, std::size_t count, int steps,
            const std::function<double(const Path&)>& next) {
  std::vector<Path> paths(count);
  std::string file = header;
  for (std::size_t k = 0; k < count; ++k) {
    Path& path = paths[k];
    while (path.size() < static_cast<std::size_t>(steps) + job.settings.horizon)
      path.push_back(next(path));
    file += lines(std::to_string(k), 0, steps,
                  [&](int t) { return path[static_cast<std::size_t>(t)]; });
  }
  const auto rows = job.run(file);
  REQUIRE(rows.size() == count * job.settings.horizon);
  double error = 0;
  double naive = 0;
  double covered = 0;
  for (const Row& row : rows) {
    const Path& path = paths[std::stoul(row.at("id"))];
    const double actual = path.at(std::stoul(row.at("t")));
    error += std::abs(number(row, "forecast") - actual);
    naive += std::abs(path[static_cast<std::size_t>(steps - 1)] - actual);
    covered += number(row, "lower") <= actual && actual <= number(row, "upper") ? 1 : 0;
  }
  return {error / naive, covered / static_cast<double>(rows.size())};
}

}  // namespace

TEST_CASE("every kind of net learns what smoothing cannot") {
  using forecast::Model;
  Job job;
  job.settings.shape = {.model = GENERATE(Model::Mlp, Model::Rnn, Model::Gru, Model::Lstm),
                        .season = 1,
                        .local = true};
  Noise noise;
  int shift = 0;
  const Score result = score(job, 8, 400, [&](const Path& path) {
    shift += path.empty() ? 5 : 0;
    return beats(static_cast<int>(path.size()) + shift) + noise();
  });
  CHECK(result.ratio < 0.5);
}

TEST_CASE("with little to learn it is never much worse than naive, and the interval holds") {
  Job job;
  job.settings.horizon = 6;
  job.settings.shape.season = GENERATE(0U, 7U);
  const int steps = GENERATE(40, 200);
  CAPTURE(job.settings.shape.season, steps);
  Noise noise;
  const Score walk = score(job, 200, steps, [&](const Path& path) {
    return (path.empty() ? 0 : path.back()) + noise();
  });
  CHECK(walk.ratio < 1.1);
  CHECK_THAT(walk.coverage, WithinAbs(0.8, 0.1));
  const Score white = score(job, 200, steps, [&](const Path&) { return 50 + noise(); });
  CHECK(white.ratio < 0.85);  // the mean itself would give 0.71
  CHECK_THAT(white.coverage, WithinAbs(0.8, 0.1));
}

TEST_CASE("a season is found, and survives gaps, empty cells, zeros and negative values") {
  const auto truth = [](int t) { return std::round(10 * wave(t, 12)); };
  std::string file = header;
  for (int t = 0; t < 150; ++t) {
    if (t % 7 != 3)
      file += t % 11 == 5 ? "a," + std::to_string(t) + ",NA\n" : lines("a", t, t + 1, truth);
  }
  Job job;
  job.settings.horizon = 12;
  for (const Row& row : job.run(file)) {
    CHECK_THAT(number(row, "forecast"), WithinAbs(truth(std::stoi(row.at("t"))), 0.5));
  }
  CHECK_THAT(job.summary, says("a season is 12 steps"));
}

TEST_CASE("beyond the nets' reach a forecast goes on without a jump") {
  Job job;
  job.settings.horizon = 200;
  const auto rows = job.run(header + lines("a", 0, 900, [](int t) { return t - 100; }));
  CHECK_THAT(number(rows.at(167), "forecast"), WithinAbs(967, 2));
  CHECK_THAT(number(rows.at(199), "forecast"), WithinAbs(999, 2));
}

TEST_CASE("a future file gives exactly its rows, and its features are used") {
  Noise noise;
  std::string file = "id,t,y,deal,other\n";
  for (int t = 0; t < 150; ++t) {
    const int deal = noise.uniform() < 0.3 ? 1 : 0;
    file += "007," + std::to_string(t) + ',' + std::to_string(100 + 50 * deal + noise()) + ',' +
            std::to_string(deal) + ',' + (t % 9 == 0 ? "" : std::to_string(noise())) + '\n';
  }
  Job job;
  job.settings.horizon = 0;
  job.settings.columns.features = {"deal", "other"};
  const std::string future = "other,deal,t,id\n0,1,151.0,007\n0,0,154,007\n0,0,150,new\n";
  const auto rows = job.run(file + "unasked,1,1,1,1\n", future);
  REQUIRE(column(rows, "t") == std::vector<std::string>{"151.0", "154", "150"});
  CHECK(rows[0].at("id") == "007");
  CHECK_THAT(number(rows[0], "forecast"), WithinAbs(150, 5));
  CHECK_THAT(number(rows[1], "forecast"), WithinAbs(100, 5));
  CHECK(rows[2].at("forecast").empty());
  CHECK(job.models("status").at("new") == "no data");

  CHECK_THROWS_WITH(job.run(file, future + "0,0,149,007\n"), says("\"007\" at 149"));
  CHECK_THROWS_WITH(job.run(file, future + "0,0,99999,007\n"), says("1 to 10000 steps"));
  CHECK_THROWS_WITH(job.run(file, "other,deal,t,id\n0,1,151,8\n"), says("no key"));
  CHECK_THROWS_WITH(job.run(file, "other,deal,t,id\n0,1,2024-01-01,007\n"), says("dates in one"));
}

TEST_CASE("times go on in the table's own step and spelling") {
  const auto [times, expected] = GENERATE(table<std::string, std::string>({
      {"10 20 40 50", "60 70 80"},
      {"2024-02-26 2024-02-27", "2024-02-28 2024-02-29 2024-03-01"},
      {"12/17/2023 12/24/2023", "12/31/2023 01/07/2024 01/14/2024"},
      {"31.10.2023 30.11.2023 31.12.2023", "31.01.2024 29.02.2024 31.03.2024"},
      {"2023-01-01 2023-01-29 2023-02-26", "2023-03-26 2023-04-23 2023-05-21"},
      {"202310 202311", "202312 202401 202402"},
      {"2023Q2 2023Q3", "2023Q4 2024Q1 2024Q2"},
      {"2020-W51 2020-W52", "2020-W53 2021-W01 2021-W02"},
      {"2021-01-01 2022-01-01 2023-01-01", "2024-01-01 2025-01-01 2026-01-01"},
      {"2024-03-31T01:00+01:00 2024-03-31T03:00+02:00",
       "2024-03-31T04:00+02:00 2024-03-31T05:00+02:00 2024-03-31T06:00+02:00"},
      {"20240101 20240102 20240103 20240104 20240105 20240131 20240201",  // no weekends
       "20240202 20240205 20240206"},
  }));
  std::string file = header;
  std::istringstream words(times);
  for (std::string time; words >> time;) file += "a," + time + ",1\n";
  const auto written = column(Job().run(file), "t");
  CHECK(written.at(0) + ' ' + written.at(1) + ' ' + written.at(2) == expected);
}

TEST_CASE("a series that nets cannot learn gets a naive forecast and a reason") {
  Job job;
  const auto rows = job.run(
      some_series(1, 80) + lines("flat", 0, 80, [](int) { return 0.1; }) +
      lines("huge", 0, 80, [](int t) { return t < 70 ? 1e-30 * (t % 3) : 3e38 * wave(t, 5); }) +
      "one,5,-4\nshort,1,2\nshort,2,7\nshort,3,\nvoid,1,\n");
  CHECK(job.models("status") == Row{{"flat", "constant"},
                                    {"huge", "ok"},
                                    {"one", "too short"},
                                    {"s0", "ok"},
                                    {"short", "too short"},
                                    {"void", "no data"}});
  const Row naive{{"flat", "0.1"}, {"one", "-4"}, {"void", ""}};
  for (const Row& row : rows) {
    const std::string& id = row.at("id");
    if (naive.contains(id)) CHECK(row.at("forecast") == naive.at(id));
    if (id == "short") {
      CHECK(number(row, "t") > 3);
      CHECK(number(row, "forecast") > 4.5);  // between the mean and the last value
      CHECK(number(row, "forecast") <= 7);
    }
    if (id == "void") continue;
    CHECK(number(row, "lower") <= number(row, "forecast"));
    CHECK(number(row, "forecast") <= number(row, "upper"));
  }
}

TEST_CASE("a local forecast depends on neither its neighbours' data, row order nor threads") {
  const auto first_series = [](Job& job, const std::string& file) {
    auto rows = job.run(file);
    rows.resize(3);
    return rows;
  };
  Job job;
  job.settings.shape = {.season = 1, .lookback = 12, .nets = 2, .local = true};
  job.settings.threads = 1;
  const auto alone = first_series(job, some_series(1, 90));
  std::string mixed = header;
  for (int t = 89; t >= 0; --t) {
    mixed += lines("z", t, t + 1, [](int u) { return -1e6 * u; }) + lines("s0", t, t + 1, beats);
  }
  for (int k = 0; k < 50; ++k) mixed += lines("t" + std::to_string(k), 0, 70 + k, beats);
  job.settings.threads = 3;
  CHECK(first_series(job, mixed) == alone);
}

TEST_CASE("the backtest's rows are hidden from everything that is fitted before it") {
  // Noise at the end cannot be forecast, so nets that beat its mean have seen it.
  Noise noise;
  Job job;
  job.settings.epochs = 300;
  job.settings.shape = {.season = 1, .width = 32};
  job.run(header + lines("a", 0, 150, [&](int) { return noise.uniform() < 0.5 ? -1.0 : 1.0; }));
  CHECK(std::stod(job.models("nets_error").at("a")) > 0.8);
}

TEST_CASE("saved models predict without training, and resume by key") {
  Job job;
  job.settings.shape.season = 1;
  const auto trained = job.run(some_series(3, 200));
  const std::string weights = job.file("lag-nets.safetensors");
  const std::string epochs = job.models("epochs").at("s0");

  job.predict_from(job.paths.out);
  CHECK(job.run(some_series(3, 200)) == trained);
  CHECK(job.file("lag-nets.safetensors") == weights);

  const auto s2 = [](int t) { return beats(t + 10); };
  const std::string longer = header + lines("s2", 0, 230, s2) + lines("added", 0, 230, beats);
  job.run(longer);
  CHECK(job.models("status") == Row{{"added", "no saved model"}, {"s2", "ok"}});
  job.settings.epochs = 16;
  for (const Row& row : job.run(longer)) {
    const int t = std::stoi(row.at("t"));
    CHECK_THAT(number(row, "forecast"), WithinAbs(row.at("id") == "s2" ? s2(t) : beats(t), 5));
  }
  CHECK(job.models("epochs").at("added") == epochs);
  CHECK(std::stoi(job.models("epochs").at("s2")) > std::stoi(epochs));

  job.settings.epochs = 0;  // s0 was absent from two runs
  CHECK(job.run(some_series(1, 200)) == std::vector(trained.begin(), trained.begin() + 3));

  CHECK_THROWS_WITH(job.run(header + "s0,0,1\ns0,7,1\n"), says("a step of this table is 7"));
  job.settings.shape.width = 5;
  CHECK_THROWS_WITH(job.run(longer), says("--width differs"));
  job.settings.shape.width = 0;
  const auto state = job.paths.out / "state.jsonl";
  std::filesystem::resize_file(state, std::filesystem::file_size(state) - 5);
  CHECK_THROWS_WITH(job.run(longer), says("state.jsonl, line 6"));
}

TEST_CASE("the saved models of each version give the forecasts that they gave, and resume") {
  const std::string version = GENERATE("version_1", "version_2", "version_3");
  const auto saved = std::filesystem::path(MANYNETS_TESTS_DIR) / "forecast" / version;
  const auto then = testing::parse(testing::slurp(saved / "forecasts.csv"));
  Job job;
  job.predict_from(saved);
  const auto now = job.run(testing::slurp(saved / "history.csv"));
  REQUIRE(now.size() == then.size());
  CHECK(job.models("status").at("a") == "ok");
  for (std::size_t i = 0; i < now.size(); ++i) {
    CHECK(now[i].at("t") == then[i].at("t"));
    CHECK_THAT(number(now[i], "forecast"), WithinRel(number(then[i], "forecast"), 5e-4));
    const double wider = (number(now[i], "upper") - number(now[i], "lower")) /
                         (number(then[i], "upper") - number(then[i], "lower"));
    CHECK((version == "version_3" ? std::abs(wider - 1) < 1e-2 : wider > 0.4 && wider < 2.5));
  }
  job.settings.epochs = 16;
  const auto resumed = job.run(testing::slurp(saved / "history.csv"));
  CHECK_THAT(number(resumed.at(0), "forecast"), WithinRel(number(then.at(0), "forecast"), 0.15));
  CHECK_THAT(job.file("state.jsonl"), says("\"version\":3"));
}

TEST_CASE("saved nets that overflow give a naive forecast") {
  Job job;
  job.run(some_series(2, 80));
  const auto path = job.paths.out / forecast::lag_file;
  const auto shape = forecast::SavedFolder().open(job.paths.out).shape;
  forecast::Nets nets({.inputs = shape.lookback, .width = shape.width, .outputs = shape.reach},
                      path, 2);
  const std::array slot{forecast::Slot{0}};
  const forecast::Samples samples{{1, shape.lookback, 1}, {1, shape.reach, 1e30F}};
  CHECK(nets.fit(slot, {&samples, 1},
                 {.epochs = 9, .batch = 1, .learning_rate = 1e38, .weight_decay = 1}, {})
            .size() == 1);
  CHECK(nets.fit(slot, {&samples, 1}, {.epochs = 9, .batch = 1, .learning_rate = 1e7}, {}).empty());
  nets.save(path);
  testing::reseal(job.paths.out);
  job.paths.resume = job.paths.out;
  const auto rows = job.run(some_series(2, 80));
  CHECK(job.models("status") == Row{{"s0", "diverged"}, {"s1", "ok"}});
  CHECK_THAT(number(rows[0], "forecast"), WithinRel(beats(79), 1e-5));
  job.run(some_series(2, 80));
  CHECK(job.models("status").at("s0") == "ok");
}

TEST_CASE("a run in memory gives sheets, and diagnostics as data") {
  Job job;
  const auto rows = job.run(some_series(2, 80));
  const forecast::Answer first =
      forecast::run(job.settings, in_memory(some_series(2, 80)), {}, nullptr);
  const forecast::Answer again =
      forecast::run({.epochs = 0}, in_memory(some_series(2, 80)), {}, &first.models);
  REQUIRE(first.forecasts.at(0).numbers.size() == rows.size());
  CHECK(first.forecasts[0].numbers.back() == std::stof(rows.back().at("forecast")));
  CHECK(again.forecasts.at(0).numbers == first.forecasts[0].numbers);
  CHECK(first.series.at(2).texts == std::vector<std::string>{"ok", "ok"});

  csv::Diagnostic fault;
  try {
    forecast::run(job.settings, in_memory(header + "a,01/02/2024,1\n"), {}, nullptr);
  } catch (const csv::Error& error) {
    fault = error.diagnostic;
  }
  csv::Wording other = csv::command_line;
  other.row = "record";
  other.option = [](const std::string& name, const std::vector<std::string>& values) {
    return name + ':' + values.at(0);
  };
  CHECK_THAT(fault.words(other), says("record 2, column \"t\"") && says("dates:day-first") &&
                                     !says("--") && !says("line"));
}

TEST_CASE("a long fit of nets heeds a stop") {
  forecast::Nets nets({.inputs = 64, .width = 512, .outputs = 1}, 1, 1);
  const std::array slot{forecast::Slot{0}};
  const forecast::Samples samples{{2000, 64, 1}, {2000, 1, 1}};
  std::atomic<bool> stop = true;
  CHECK_THROWS_AS(
      nets.fit(slot, {&samples, 1}, {.epochs = 1'000'000, .batch = 16, .learning_rate = 1e-3},
               {.stop = &stop}),
      forecast::Interrupted);
}

TEST_CASE("a pooled net wins where many short series are alike") {
  Job job;
  job.settings.shape.season = 1;
  const auto without = job.run(some_series(100, 40));
  job.settings.pooled = true;
  CHECK(job.run(some_series(100, 40)) == without);
  CHECK_THAT(job.summary, says("One pooled net did better"));
  CHECK(std::stod(job.models("pooled_error").at("s1")) <
        std::stod(job.models("nets_error").at("s1")));
}

TEST_CASE("keys stay text in the page and in a spreadsheet") {
  Job job;
  job.run(header + lines("<script>x</script>", 0, 60, beats) + "=cmd(),1,1\n<b>,1,1\n");
  CHECK_THAT(job.file("report.html"), says("script") && !says("<script>x") && !says("<b>"));
  CHECK_THAT(job.file("forecasts.csv"), says("\n'=cmd(),2,"));
  CHECK_THAT(job.file("models.csv"), says("\n'=cmd(),1,"));
  job.settings.excel = true;
  job.run("id;t;y\n007;1;1,5\n");
  CHECK_THAT(job.file("forecasts.csv"), says("\n\"=\"\"007\"\"\";2;1,5;"));
}

TEST_CASE("a failed or interrupted run leaves earlier output intact") {
  Job job;
  const auto snapshot = [&] {
    Row files;
    for (const auto& entry : std::filesystem::directory_iterator(job.paths.out)) {
      files[entry.path().string()] = testing::slurp(entry.path());
    }
    return files;
  };
  job.run(some_series(1, 60));
  const Row before = snapshot();
  CHECK_THROWS_WITH(job.run(some_series(2, 60) + "s1,60,closed\n"), says("line 122"));
  std::string stray = header + "a,1,1\n";
  for (int t = 0; t < 2000; t += 10) stray += lines("a", t, t + 1, beats);
  CHECK_THROWS_WITH(job.run(stray), says("be 10, but \"a\" has rows at 0 and 1"));
  std::atomic<bool> stop = true;
  job.settings.stop = &stop;
  CHECK_THROWS_AS(job.run(some_series(2, 60)), forecast::Interrupted);
  job.paths.history = job.paths.out / "forecasts.csv";
  CHECK_THROWS_WITH(forecast::forecast_files(job.paths, job.settings),
                    says("would be overwritten"));
  CHECK(snapshot() == before);
}
