// Units in the lanes, of one model or several, against a model in each lane.
#pragma once

#include "twin_tests.hpp"

namespace {

constexpr Index side = mn::Pack<float>::lanes;

/// `pattern` with each # replaced by `width`.
rt::Net net_of_width(std::string pattern, Index width) {
  for (std::size_t at = 0; (at = pattern.find('#')) != std::string::npos;) {
    pattern.replace(at, 1, std::to_string(width));
  }
  return rt::Net(pattern);
}

/// Models with tables of several lengths. The second must not see its last input, and some targets
/// are missing.
struct Masked {
  Described fleet;
  mn::Dataset<float> data;

  Masked(const rt::Net& net, Index targets, Index models = 2) : fleet(models, net, {.seed = 3}) {
    const Index inputs = fleet.architecture().inputs();
    MatrixXd mask = MatrixXd::Ones(models, inputs);
    mask(1, inputs - 1) = inputs == 1;
    fleet.mask_inputs(mask);
    for (Index k = 0; k < models; ++k) {
      Example table = example(23 + 6 * (k % 3), k, inputs, targets);
      table.x.array() = 3 * table.x.array() + 2;
      table.y(4, 0) = missing;
      if (k == 1 && inputs > 1) table.x(5, inputs - 1) = missing;
      table.options.weights = VectorXd::LinSpaced(table.x.rows(), 0, 2).eval();
      data.add(table.x, table.y, table.options);
    }
  }
};

mn::TrainerOptions all_settings(const Described& fleet) {
  const VectorXd anchor = noise(fleet.parameter_count(), 1, 5) / 4;
  return {.schedule = {.warmup = 3},
          .clip_norm = 0.5,
          .dropout = 0.2,
          .l1 = 1e-3,
          .group_lasso = 1e-2,
          .frozen = {1},
          .anchor = anchor,
          .pull = 0.1};
}

/// Returns whether the units went into the lanes.
template <class Data>
bool check_layouts_agree(const Described& start, const Data& data, const char* loss, Index batch) {
  bool units = true;
  for (const mn::TrainerOptions& settings : {mn::TrainerOptions{}, all_settings(start)}) {
    const auto train = [&](Layout layout) {
      Described fleet = start;
      const mn::Report report =
          mn::Trainer(fleet, rt::Loss(loss), rt::Optimizer(mn::Sgd{0.02, 0.5}), settings)
              .fit(data, {.epochs = 2,
                          .batch_size = batch,
                          .layout = layout,
                          .standardize = mn::Standardize::InputsAndTargets,
                          .split = mn::Split::last(0.3)});
      REQUIRE(report.count(Status::Finished) == 2);
      return std::pair(wide(fleet.parameters()), report);
    };
    const auto [expected, wanted] = train(Layout::Models);
    const auto [weights, got] = train(Layout::Samples);
    CHECK(gap(expected, wide(start.parameters())) > 1e-3);
    CHECK(gap(weights, expected) < 1e-5);
    CHECK(std::abs(got[1].validation_loss - wanted[1].validation_loss) < 1e-4);
    units = units && got.plan.reason.find("units in the lanes") != std::string::npos;
  }
  return units;
}

/// Trains three models alone, which is best done with four units of each in a pack, and among
/// enough others to fill the lanes. Returns whether those took different packs.
template <class View>
bool check_packs_agree(const rt::Net& net, Index targets, Index batch, const View& view) {
  bool differ = true;
  for (const bool regularized : {false, true}) {
    const auto train = [&](Index models) {
      Masked job(net, targets, models);
      mn::Trainer trainer(job.fleet, rt::Loss("Mse"), rt::Optimizer("Adam"),
                          regularized ? all_settings(job.fleet) : mn::TrainerOptions{});
      const mn::Report report =
          trainer.fit(view(job.data), {.epochs = 3,
                                       .batch_size = batch,
                                       .threads = 1,
                                       .layout = Layout::Models,
                                       .standardize = mn::Standardize::InputsAndTargets,
                                       .split = mn::Split::last(0.3)});
      REQUIRE(report.count(Status::Finished) == models);
      MatrixXd all(3, 2 * job.fleet.parameter_count() + 2);
      for (Index k = 0; k < 3; ++k) {
        all.row(k) << wide(job.fleet.parameters().row(k)), wide(trainer.moments(1).row(k)),
            report[k].loss, report[k].validation_loss;
      }
      return std::pair(all, report.plan.reason.starts_with("a model in each lane"));
    };
    const auto [few, few_fill] = train(3);
    const auto [many, many_fill] = train(side);
    CHECK(same_bits(few, many));
    differ = differ && many_fill && !few_fill;
  }
  return differ;
}

}  // namespace

TEST_CASE("several units of each model in a pack give the bits of a model in each lane") {
  const auto rows = [](const auto& data) -> const auto& { return data; };
  const auto windows = [](const auto& data) { return mn::windows(data, {.length = 3}); };
  const auto series = [](const auto& data) { return mn::series(data, {.truncation = 2}); };
  for (const Index width : {1, 2, 5, 6}) {
    for (const Index batch : {1, 3, 7, 50}) {
      CAPTURE(width, batch);
      const rt::Net plain = net_of_width("3, dense # tanh, dense 5 silu, dense #", width);
      const rt::Net cells = net_of_width("5, rnn #, gru #, lstm #, dense 1", width);
      CHECK(check_packs_agree(plain, width, batch, rows) == (side >= 16));
      const bool mixed = check_packs_agree(cells, 1, batch, windows);
      CHECK((mixed || side < 16 || width > 2));
      if (batch == 1) CHECK(check_packs_agree(cells, 1, batch, series) == (side >= 16));
    }
  }
}

TEST_CASE("units in the lanes train as models in the lanes do") {
  for (const Index width : {Index{1}, Index{2}, side + 1, 2 * side, 5 * side + 3}) {
    const Masked plain(net_of_width("#, dense # tanh, dense 5 silu, dense #", width), width);
    const Masked grouped(net_of_width("#, dense # relu, dense 3 tanh, dense 2", width), 1);
    const Masked cells(net_of_width("#, rnn #, gru #, lstm #, dense 2", width), 2);
    for (const Index batch : {Index{1}, Index{2}, Index{3}, side + 3}) {
      CAPTURE(width, batch);
      const bool rows = check_layouts_agree(plain.fleet, plain.data, "Mse", batch);
      check_layouts_agree(grouped.fleet, grouped.data, "GaussianLikelihood", batch);
      const bool windows =
          check_layouts_agree(cells.fleet, mn::windows(cells.data, {.length = 4}), "Mse", batch);
      check_layouts_agree(cells.fleet, mn::sequences(cells.data), "Mse", batch);
      CHECK(check_layouts_agree(cells.fleet, mn::series(cells.data, {.truncation = batch}), "Mse",
                                1));
      CHECK((batch > side / 4 || width < side || (rows && windows)));
    }
  }
}

TEST_CASE("a large batch goes through units in the lanes in parts, on any team") {
  const rt::Net net = net_of_width("5, dense # tanh, dense # relu, dense 1", 2 * side);
  const auto data = dataset<float>({example(700, 1, 5, 1)});
  const auto train = [&](Layout layout, Index threads) {
    Described fleet(1, net);
    const mn::Report report = mn::Trainer(fleet, rt::Loss("Mse"), rt::Optimizer(mn::Sgd{0.1}))
                                  .fit(data, {.batch_size = 333,
                                              .threads = threads,
                                              .layout = layout,
                                              .threads_per_model = threads});
    CHECK((layout == Layout::Models || side == 1 ||
           report.plan.reason.starts_with("one model's units")));
    return wide(fleet.parameters());
  };
  CHECK(gap(train(Layout::Samples, 1), train(Layout::Models, 1)) < 1e-6);
  CHECK(same_bits(train(Layout::Samples, 1), train(Layout::Samples, 3)));
}

TEST_CASE("units in the lanes give the static net's bits") {
  using Gated = mn::Sequential<3, mn::Lstm<19>, mn::Rnn<5>, mn::Dense<2>>;
  const auto data = labelled(2);
  for (const Index batch : {1, 3}) {
    check_twins<Gated>(mn::Huber{0.3}, mn::AdamW{}, {.dropout = 0.1},
                       mn::windows(data, {.length = 4}),
                       {.batch_size = batch, .layout = Layout::Samples});
  }
}

TEST_CASE("row by row, any net predicts with the bits of the whole fleet's predictions") {
  for (const char* pattern : {"#, dense # tanh, dense #", "#, rnn #, gru #, lstm #, dense #",
                              "#, lstm #, layernorm, dense #"}) {
    for (const Index width : {Index{1}, Index{2}, 2 * side + 1}) {
      CAPTURE(pattern, width);
      Masked job(net_of_width(pattern, width), width);
      mn::Trainer(job.fleet, rt::Loss("Mse"), rt::Optimizer("Adam"))
          .fit(mn::series(job.data),
               {.epochs = 0, .standardize = mn::Standardize::InputsAndTargets});
      REQUIRE(job.fleet[1].standardized());
      Eigen::MatrixXf x = noise(6, width, 1).cast<float>();
      if (width > 1) x(2, width - 1) = std::numeric_limits<float>::quiet_NaN();
      const MatrixXd expected = wide(job.fleet.predict(x)[1]);
      auto rows = job.fleet[1].row_predictor();
      for (Index i = 0; i < x.rows(); ++i)
        CHECK(same_bits(wide(rows.next(x.row(i))), expected.row(i)));
      CHECK(same_bits(wide(job.fleet[1].predict(x)), expected));
      CHECK(expected.allFinite());

      auto twin = job.fleet[1].row_predictor();  // its last outputs, backwards, are its next inputs
      rows.reset();
      const Eigen::RowVectorXf copy = twin.next(x.row(0)).reverse();
      const Eigen::Map<const Eigen::VectorXf, 0, Eigen::InnerStride<>> backwards(
          rows.next(x.row(0)).data() + width - 1, width, Eigen::InnerStride<>(-1));
      CHECK(same_bits(wide(rows.next(backwards)), wide(twin.next(copy))));
    }
  }
}
