// Layers that sit steps out, and options that could have no effect.
#pragma once

#include "support/rig.hpp"

namespace idle_tests {

TEST_CASE("An unfrozen layer goes on from its own count of Adam's steps") {
  const auto data = dataset({example(GENERATE(1, 30), 1)});
  const mn::FitOptions once{.batch_size = data.table(0).rows,
                            .shuffle = false,
                            .layout = GENERATE(Layout::Models, Layout::Samples)};
  const int before = GENERATE(0, 3);
  Rig rig(1), twin(1);
  const Index second = rig.fleet.architecture().layers[1].offset;
  const Index third = rig.fleet.architecture().layers[2].offset;

  // Adam as its paper has it, with a count for each parameter.
  Eigen::ArrayXd m = Eigen::ArrayXd::Zero(rig.fleet.parameter_count()), v = m, t = m;
  for (int step = 0; step < before + 54; ++step) {
    const bool frozen = step >= before && step < before + 50;
    rig.trainer.options().frozen = frozen ? mn::Numbers{1} : mn::Numbers{};
    rig.trainer.fit(data, once);
    twin.trainer.backward(data);
    for (Index i = 0; i < m.size(); ++i) {
      if (frozen && i >= second && i < third) continue;
      const double g = twin.trainer.gradients()(0, i);
      m[i] = 0.9 * m[i] + 0.1 * g;
      v[i] = 0.999 * v[i] + 0.001 * g * g;
      ++t[i];
      twin.fleet.parameters()(0, i) -= 0.01 * m[i] / (1 - std::pow(0.9, t[i])) /
                                       (std::sqrt(v[i] / (1 - std::pow(0.999, t[i]))) + 1e-8);
    }
  }
  CHECK(gap(rig.weights(), twin.weights()) < 1e-7);
  CHECK(rig.trainer.outcome(0).steps == before + 54);
}

TEST_CASE("An option that can have no effect is refused by name") {
  const VectorXd anchor = VectorXd::Zero(described_fleet<Mlp>(1).parameter_count());
  CHECK_REFUSED("anchor is set", Rig(1, 0.01, {.anchor = anchor}));
  CHECK_NOTHROW(Rig(2, 0.01, {.anchor = anchor, .pull = {0, 0.1}}));
  CHECK_REFUSED("cosine_floor is set", Rig(1, 0.01, {.schedule = {.cosine_floor = 0.1}}));
  CHECK_REFUSED("step_factor is set", Rig(1, 0.01, {.schedule = {.step_factor = 0.5}}));
  CHECK_REFUSED("plateau_patience is set", Rig(1, 0.01, {.schedule = {.plateau_patience = 2}}));

  const auto data = dataset({example(40, 1)});
  Rig rig(1);
  CHECK_REFUSED("average_every is 3", rig.trainer.fit(data, {.average_every = 3}));
  CHECK_REFUSED("steps_per_epoch is 3", rig.trainer.fit(data, {.steps_per_epoch = 3}));
  CHECK_REFUSED("draw is 3", rig.fleet.predict(data, {.draw = 3}));
  rig.trainer.options().anchor = anchor;
  CHECK_REFUSED("anchor is set", rig.trainer.fit(data));

  mn::Fleet<mn::Sequential<3, mn::Dense<2>>, double> line(1);
  CHECK_REFUSED("only one", mn::Trainer(line, mn::Mse{}, mn::Adam{}, {.dropout = 0.1}));
  CHECK_REFUSED("only one", line.predict(data, {.dropout = 0.1}));
}

TEST_CASE("Folds and resamples of windows have no row on both sides") {
  const mn::Split split = GENERATE(mn::Split::folds(4), mn::Split::bootstrap());
  const Index length = GENERATE(1, 6, 24), stride = GENERATE(1, 5);
  const Index windows = (600 - length) / stride + 1;
  Index trained = 0, held = 0;
  for (std::uint64_t id = 0; id < 8; ++id) {
    mn::detail::Selection selection;
    selection.choose_apart(split, windows, 3, id, 600,
                           [=](Index i) { return mn::Span{i * stride, length}; });
    Index nearest = 600;
    for (Index a = 0; a < selection.training(); ++a) {
      for (Index b = 0; b < selection.validation(); ++b) {
        nearest = std::min(nearest, std::abs(selection[a] - selection[selection.training() + b]));
      }
    }
    CHECK(nearest * stride >= length);
    trained += selection.training();
    held += selection.validation();
  }
  CHECK(trained > 8 * windows * 6 / 10);
  CHECK(held > 8 * windows / 5);
}

TEST_CASE("A resample of a short table's windows always trains") {
  const auto data = dataset(examples(20, 60));
  Rig<Cells> rig(20);
  const mn::Report report =
      rig.trainer.fit(mn::windows(data, {.length = 24}), {.split = mn::Split::bootstrap()});
  CHECK(report.count(Status::Finished) == 20);
}

TEST_CASE("A change to the rows that validate leaves a fold's training alone") {
  Example table = example(120, 1), changed = table;
  changed.x.topRows(30).array() += 1;  // the rows of fold 0's 28 windows end at 35
  changed.y.topRows(35).array() += 1;
  const auto weights = [](const Example& own) {
    const auto data = dataset({own});
    Rig<Cells> rig(1);
    rig.trainer.fit(mn::windows(data, {.length = 8, .targets = mn::Targets::Every}),
                    {.split = mn::Split::folds(4)});
    return rig.weights();
  };
  CHECK(same_bits(weights(table), weights(changed)));
}

}  // namespace idle_tests
