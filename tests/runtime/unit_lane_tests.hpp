// One model with its units in the lanes, against a model in each lane, at widths around a pack's.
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

/// Two models, the second of which must not see its last input. Some targets are missing.
struct Masked {
  Described fleet;
  mn::Dataset<float> data;

  Masked(const rt::Net& net, Index targets) : fleet(2, net, {.seed = 3}) {
    const Index inputs = fleet.architecture().inputs();
    MatrixXd mask = MatrixXd::Ones(2, inputs);
    mask(1, inputs - 1) = 0;
    fleet.mask_inputs(mask);
    for (Index k = 0; k < 2; ++k) {
      Example table = example(23 + 6 * k, k, inputs, targets);
      table.x.array() = 3 * table.x.array() + 2;
      table.y(4, 0) = missing;
      if (k == 1) table.x(5, inputs - 1) = missing;
      table.options.weights = VectorXd::LinSpaced(table.x.rows(), 0, 2).eval();
      data.add(table.x, table.y, table.options);
    }
  }
};

/// Returns whether the units went into the lanes.
template <class Data>
bool check_layouts_agree(const Described& start, const Data& data, const char* loss, Index batch) {
  const mn::TrainerOptions all{.clip_norm = 0.5, .dropout = 0.2, .l1 = 1e-3, .frozen = {1}};
  bool units = true;
  for (const mn::TrainerOptions& settings : {mn::TrainerOptions{}, all}) {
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

}  // namespace

TEST_CASE("units in the lanes train as models in the lanes do") {
  for (const Index width : {Index{2}, side + 1, side + 2, 2 * side, 5 * side + 3}) {
    const Masked plain(net_of_width("#, dense # tanh, dense 5 silu, dense #", width), width);
    const Masked grouped(net_of_width("#, dense # relu, dense 3 tanh, dense 2", width), 1);
    const Masked cells(net_of_width("#, rnn #, gru #, lstm #, dense 2", width), 2);
    for (const Index batch : {Index{1}, Index{2}, Index{3}, side / 2 + 1}) {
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
    for (const Index width : {Index{2}, 2 * side + 1}) {
      CAPTURE(pattern, width);
      Masked job(net_of_width(pattern, width), width);
      mn::Trainer(job.fleet, rt::Loss("Mse"), rt::Optimizer("Adam"))
          .fit(mn::series(job.data),
               {.epochs = 0, .standardize = mn::Standardize::InputsAndTargets});
      REQUIRE(job.fleet[1].standardized());
      Eigen::MatrixXf x = noise(6, width, 1).cast<float>();
      x(2, width - 1) = std::numeric_limits<float>::quiet_NaN();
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
