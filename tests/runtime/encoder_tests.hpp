// Embedding and Periodic. tests/python/test_torch.py holds their training against PyTorch's.
#pragma once

#include <numbers>

#include "unit_lane_tests.hpp"

namespace {

using Encoded = mn::Sequential<4, mn::Embedding<3, 40, 2>, mn::Periodic<5, 1, std::ratio<2, 3>>,
                               mn::Dense<17, mn::Tanh>, mn::Dense<1>>;
const std::string encoders = "4, embedding 3 categories=[40 2], periodic 5 columns=1 scale=0.5";

/// Two numbers, and then categories below 40 and below 2.
Example categorical(Index rows, Index seed) {
  Example table = example(rows, seed, 4, 1);
  table.x.col(2) = (table.x.col(2).array().abs() * 39.5).floor();
  table.x.col(3) = (table.x.col(3).array() > 0).cast<double>();
  table.y += table.x.col(3);
  return table;
}

template <class T = float>
mn::Dataset<T> categorical_tables(Index count, double size = 1) {
  Examples tables;
  for (Index k = 0; k < count; ++k) {
    tables.push_back(categorical(43 + 6 * (k % 3), k));
    tables.back().x.leftCols(2) *= size;
  }
  return dataset<T>(tables);
}

}  // namespace

TEST_CASE("the encoders give vectors, sines and cosines in their order, and pass the rest on") {
  mn::Fleet<rt::Net, double> fleet(1, rt::Net(encoders));
  MatrixXd x = categorical(50, 1).x, expected(50, 17);
  x.col(0) *= 20;
  const MatrixXd table = fleet[0].tensor(0), frequencies = fleet[0].tensor(1);
  for (Index i = 0; i < 50; ++i) {
    const Eigen::ArrayXXd angles = 2 * std::numbers::pi * x(i, 0) * frequencies;
    expected.row(i) << angles.sin().matrix(), angles.cos().matrix(), x(i, 1),
        table.row(static_cast<Index>(x(i, 2))), table.row(40 + static_cast<Index>(x(i, 3)));
  }
  CHECK(gap(fleet[0].predict(x), expected) < 2e-14);
  CHECK(same_bits(fleet[0].row_predictor().next(x.row(7)), fleet[0].predict(x).row(7)));
  x(0, 0) = 1e300;
  CHECK(fleet[0].predict(x).cwiseAbs().maxCoeff() <= 1 + 1e-15);
}

TEST_CASE("the encoders' gradients match finite differences, also in residuals and through time") {
  const auto data = categorical_tables<double>(2);
  const auto error = [](const std::string& net, const auto& source) {
    mn::Fleet<rt::Net, double> fleet(2, rt::Net(net));
    mn::Trainer trainer(fleet, rt::Loss("Mse"), rt::Optimizer("Adam"));
    return gradient_error(trainer, source);
  };
  CHECK(error("4, embedding 2 categories=[40 2], periodic 2, dense 2 tanh, "
              "residual (periodic 3 columns=1, dense 2), dense 1",
              data) < 1e-8);
  CHECK(error(encoders + ", gru 2, dense 1", mn::windows(data, {.length = 3})) < 1e-8);
}

TEST_CASE("with encoders, a model's bits depend on neither its company nor its net's type") {
  const rt::Net net(make_fleet<Encoded, float>(0).architecture().summary());
  for (const Layout layout : layouts) {
    for (const Index batch : {1, 7, 300}) {
      const auto train = [&](auto fleet, Index threads) {
        mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{},
                            {.clip_norm = batch == 7 ? 0.5 : 0, .dropout = 0.2, .l1 = 1e-3});
        const mn::Report report =
            trainer.fit(categorical_tables(fleet.size(), 50),
                        {.epochs = 2, .batch_size = batch, .threads = threads, .layout = layout});
        REQUIRE(report.count(Status::Finished) == fleet.size());
        return MatrixXd(standing(trainer).topRows(2));
      };
      CAPTURE(to_string(layout), batch);
      const MatrixXd few = train(Described(2, net, {.seed = 7}), 3);
      CHECK(same_bits(few, train(Described(2 * models - 2, net, {.seed = 7}), 1)));
      CHECK(same_bits(few, train(make_fleet<Encoded, float>(2), 1)));
    }
  }
}

TEST_CASE("encoders keep units in the lanes, can be frozen, and have no dropout after them") {
  const auto data = categorical_tables(1);
  const auto train = [&](const std::string& rest, const mn::TrainerOptions& settings) {
    Described fleet(1, rt::Net(encoders + rest));
    const MatrixXd start = wide(fleet.parameters());
    const mn::Report report = mn::Trainer(fleet, mn::Mse{}, mn::Adam{}, settings)
                                  .fit(data, {.batch_size = 256, .layout = Layout::Samples});
    return std::pair(MatrixXd(wide(fleet.parameters()) - start), report.plan.reason);
  };
  const auto [change, reason] =
      train(mn::detail::text(", dense ", 2 * side, ", dense 1"), {.frozen = {0}});
  if (side > 1) CHECK_THAT(reason, says("units in the lanes"));
  CHECK(change.leftCols(42 * 3).isZero(0));
  CHECK(change.middleCols(42 * 3, 5).cwiseAbs().minCoeff() > 0);
  CHECK_REFUSED("not act after an embedding", train(", dense 1", {.dropout = 0.5}));
  CHECK_REFUSED("group_lasso needs", train(", dense 1", {.group_lasso = 0.5}));

  // The one unit that is dropped leaves the bias, and otherwise its part is doubled.
  const Described fleet(1, rt::Net(encoders + ", dense 1, dense 1"));
  const MatrixXd x = categorical(30, 1).x;
  const double bias = fleet[0].tensor(3, "bias")(0);
  const Eigen::ArrayXd whole = wide(fleet.predict(x)[0]).array() - bias;
  const Eigen::ArrayXd drawn = wide(fleet.predict(x, {.dropout = 0.5})[0]).array() - bias;
  CHECK(drawn.abs().min((drawn - 2 * whole).abs()).maxCoeff() < 1e-6);
}

TEST_CASE("a stray category is its model's bad data, and predicts NaN in its row alone") {
  const double stray = GENERATE(40.0, -1.0, 2.5, 1e30);
  Example bad = categorical(20, 1);
  bad.x(3, 2) = stray;
  const Example good = categorical(20, 1);
  Described fleet(3, rt::Net(encoders + ", dense 4 relu, dense 1"));
  fleet.mask_inputs(MatrixXd{{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 0, 1}});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  const mn::Report report = trainer.fit(dataset<float>({good, bad, bad}));
  CHECK((report[0].succeeded() && report[1].status == Status::BadData && report[2].succeeded()));
  CHECK_THAT(report[1].reason(), says("row 3") && says("input column 2") && says("from 0 to 39"));
  const MatrixXd y = wide(fleet[0].predict(bad.x));
  CHECK((std::isnan(y(3)) && y.array().isNaN().count() == 1));
  CHECK(std::isnan(fleet[0].row_predictor().next(bad.x.row(3))[0]));

  const auto held_out = dataset<float>({bad, good, good});
  CHECK(trainer.fit(dataset<float>({good, good, good}), {}, {.validation = &held_out})[0].status ==
        Status::BadData);
}

TEST_CASE(
    "by default one net learns a level for each of a thousand products, beside a large input") {
  const MatrixXd levels = noise(1000, 1, 2);
  MatrixXd x = noise(4000, 2, 1), y(4000, 1);
  for (Index i = 0; i < 4000; ++i) {
    y(i) = 500 + 100 * (levels(i % 1000) + x(i, 0));
    x.row(i) << 2000 + 30 * x(i, 0), static_cast<double>(i % 1000);
  }
  Described fleet(1, rt::Net("2, embedding 4 categories=1000, dense 16 relu, dense 1"));
  mn::Trainer(fleet, mn::Mse{}, mn::Adam{}).fit(dataset<float>({{x, y}}), {.epochs = 20});
  CHECK((wide(fleet[0].predict(x)) - y).cwiseAbs().mean() < 3);
}

TEST_CASE("categories call for no standardising, and a new one keeps what the net computes") {
  mn::Fleet<rt::Net, double> fleet(1, rt::Net(encoders + ", dense 4 tanh, dense 1"));
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  trainer.fit(categorical_tables<double>(1));
  CHECK(!fleet[0].standardized());
  Example far = categorical(200, 1);
  far.x.leftCols(2).array() = 7 * far.x.leftCols(2).array() + 30;
  const MatrixXd before = fleet[0].predict(far.x);
  trainer.fit(dataset({far}), {.epochs = 0, .standardize = mn::Standardize::InputsAndTargets});
  CHECK(fleet[0].standardized());
  CHECK(gap(fleet[0].predict(far.x), before) < 1e-12);

  for (const Index input : {0, 1}) {  // one has frequencies, and one passes through
    MatrixXd step = MatrixXd::Zero(200, 4);
    step.col(input).setConstant(1e-5);
    const MatrixXd slope = (fleet[0].predict(far.x + step) - fleet[0].predict(far.x - step)) / 2e-5;
    CHECK(gap(input == 0 ? fleet[0].derivative(far.x, mn::d<0>)
                         : fleet[0].derivative(far.x, mn::d<1>),
              slope) < 1e-7);
  }
}

TEST_CASE("an equation's derivatives and gradient go through a periodic layer in each layout") {
  using mn::d;
  using Waves = mn::Sequential<2, mn::Dense<2 * mn::Pack<double>::lanes, mn::Tanh>,
                               mn::Periodic<3, 2>, mn::Dense<1>>;
  const auto process = mn::diffusion(
      1, [](auto x, auto /*c*/, Index i) { return i == 0 ? x[1] : x[1] * 0; },
      [](auto /*x*/, auto /*c*/, Index /*i*/, Index /*k*/) { return 1; });
  const auto residual = [](auto x, auto u, auto c) {
    return u(mn::generator) - c[0] * (x[1] * u(d<0>) + (u(d<0, 0>) + u(d<1, 1>)) / 2 + u(d<0, 1>));
  };
  const mn::Equations problem(
      Eigen::Vector2d(1, 0.3),
      mn::term(mn::Grid(noise(21, 2, 5)), residual, process, d<0, 0>, d<0, 1>, d<1, 1>));
  auto fleet = make_fleet<Waves>(2);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Sgd{.learning_rate = 1});
  CHECK(trainer.evaluate(problem)[0] < 1e-28);
  CHECK(gradient_error(trainer, problem) < 1e-7);
  const MatrixXd start = fleet.parameters(), gradient = trainer.gradients();
  for (const Layout layout : layouts) {
    fleet.parameters() = start;
    trainer.fit(problem, {.layout = layout});
    CHECK(gap(start - fleet.parameters(), gradient) < 1e-12);
  }
}

TEST_CASE("encoders go through files of version 6, and a saved run continues exactly") {
  const scratch::Folder folder;
  const scratch::Path kept = MANYNETS_TESTS_DIR "/io/version_6/encoded.safetensors";
  const auto fresh = make_fleet<Encoded, float>(2);
  mn::save(fresh, folder / "fleet");
  CHECK(scratch::read(folder / "fleet") == scratch::read(kept));
  CHECK(mn::detail::ModelReader(kept).entry("version") == "6");

  const auto data = categorical_tables(2, 50);
  Described first = mn::load<rt::Net>(kept), second = first;
  mn::Trainer going(first, mn::Mse{}, mn::Adam{}), resumed(second, mn::Mse{}, mn::Adam{});
  going.fit(data);
  mn::save_checkpoint(going, folder / "run");
  mn::load_checkpoint(resumed, folder / "run");
  going.fit(data), resumed.fit(data);
  CHECK(same_bits(standing(going), standing(resumed)));

  mn::export_model(first[1], folder / "model");
  const auto imported = mn::import_model<Encoded>(folder / "model");
  const MatrixXd x = categorical(9, 1).x;
  CHECK(gap(wide(imported[0].predict(x)), wide(first[1].predict(x))) < 1e-5);
  CHECK_REFUSED(
      "the other net",
      Described(1, rt::Net("2, embedding 1 categories=[3 4]"))
          .append(Described(1, rt::Net("2, embedding 1 categories=[4 3]"), {.first_id = 1})));
}

TEST_CASE("encoders are the same from text and from values, and a wrong one names its fault") {
  CHECK(rt::Net(4, {{.kind = "embedding", .width = 3, .categories = {40, 2}},
                    {.kind = "periodic", .width = 5, .columns = 1, .scale = 0.5}})
            .summary() == encoders);
  CHECK(rt::Net("2, Periodic 4").summary() == "2, periodic 4 columns=2 scale=0.3");
  const std::pair<const char*, const char*> nets[] = {
      {"2, embedding 3", "the length of an embedding's categories is 0"},
      {"1, embedding 3 categories=[4, 4]", "the number of inputs, 1"},
      {"1, embedding 3 categories=[4", "closing square bracket"},
      {"1, embedding 3 categories=2e7", "from 1 to 16777216"},
      {"1, embedding 3 categories=4 scale=1", "takes only categories"},
      {"1, dense 1, embedding 3 categories=4", "must be the net's first"},
      {"1, residual (embedding 1 categories=4)", "must be the net's first"},
      {"2, periodic 3 columns=3", "must be at most 2"},
      {"2, periodic 3 scale=0", "must be above 0"},
      {"2, periodic 3 tanh", "must be as in"},
      {"2, periodic 3 categories=4", "takes only columns and scale"},
      {"2, periodic 1000000", "the width of a periodic layer"},
      {"2, residual (periodic 1)", "last width within a residual is 4"}};
  for (const auto& net : nets) CHECK_REFUSED(net.second, rt::Net(net.first));
  CHECK_REFUSED("only an embedding has", rt::Net(1, {{.kind = "dense", .width = 1, .scale = 2}}));
}
