// The programs of docs/matlab.md and of test_twins.m, with the header-only library.
// It writes its results as bare rows into the current folder.
#include <manynets/scale.hpp>

#include <cmath>
#include <fstream>

namespace mn = manynets;
using Eigen::Index;
using Eigen::MatrixXd;

namespace {

using Lstm = mn::Sequential<4, mn::Lstm<16>, mn::Dense<1>>;

template <class Matrix>
void write(std::ofstream& file, const Matrix& matrix) {
  for (Index i = 0; i < matrix.rows(); ++i) {
    for (Index j = 0; j < matrix.cols(); ++j) {
      const double number = matrix(i, j);
      file.write(reinterpret_cast<const char*>(&number), sizeof number);
    }
  }
}

template <class Matrix>
void write(const char* name, const Matrix& matrix) {
  std::ofstream file(name, std::ios::binary);
  write(file, matrix);
}

/// sin((first:last)' * (1:columns) / period)
MatrixXd wave(Index first, Index last, Index columns, double period) {
  return MatrixXd::NullaryExpr(last - first + 1, columns, [=](Index i, Index j) {
    return std::sin(static_cast<double>((first + i) * (j + 1)) / period);
  });
}

void lstms() {
  mn::Dataset<float> data;
  for (int k = 1; k <= 100; ++k) {
    const double period = 5 + k / 10.0;
    data.add(wave(1, 150 + k, 4, period).cast<float>(), wave(2, 151 + k, 1, period).cast<float>());
  }
  mn::Fleet<Lstm> fleet(data.size(), {.seed = 1, .first_id = 1});
  const auto windows = mn::windows(data, {.length = 24});
  mn::Trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.01})
      .fit(windows, {.epochs = 10, .batch_size = 8, .split = mn::Split::last(0.2)});
  write("lstms.weights", fleet.parameters());
  std::ofstream predictions("lstms.predictions", std::ios::binary);
  for (const auto& own : fleet.predict(windows)) write(predictions, own);
  mn::save(fleet, "lstms.safetensors");
}

void store() {
  const auto own_wave = [](std::uint64_t id, Index first, Index last) {
    return wave(first, last, 4, 5 + static_cast<double>(id % 97) / 10);
  };
  const auto load = [&](std::uint64_t id) -> mn::ModelData<float> {
    const MatrixXd next = own_wave(id, 2, 104);
    const MatrixXd sum = next.col(0) + next.col(1) + next.col(2) + next.col(3);
    return {own_wave(id, 1, 103).cast<float>(), sum.cast<float>()};
  };
  const auto view = [](const auto& data) { return mn::windows(data, {.length = 24}); };
  mn::stream<Lstm>(10'000, load, mn::Mse{}, mn::Adam{.learning_rate = 0.01},
                   {.fleet = {.first_id = 1}})
      .fit("store", {.epochs = 2, .batch_size = 8}, view);

  const mn::Store<Lstm> trained("store");
  std::ofstream weights("store.weights", std::ios::binary);
  trained.for_each([&](const auto& fleet, const auto&) { write(weights, fleet.parameters()); });
  std::ofstream predictions("store.predictions", std::ios::binary);
  trained.predict(
      [&](std::uint64_t id) -> mn::ModelData<float> {
        return {own_wave(id, 81, 104).cast<float>(), Eigen::MatrixXf(24, 0)};
      },
      [&](std::uint64_t, const auto& own) { write(predictions, own); }, {}, view);
}

/// Most options at once, each with a value of its own, so that two cannot be swapped unseen.
void classifiers() {
  using Net = mn::Sequential<3, mn::Dense<6, mn::Silu>,
                             mn::Residual<mn::LayerNorm, mn::Dense<6, mn::Relu>>, mn::Dense<3>>;
  const MatrixXd labels =
      MatrixXd::NullaryExpr(60, 1, [](Index i, Index) { return static_cast<double>((i + 1) % 3); });
  mn::Dataset<double> data;
  for (int k = 1; k <= 3; ++k) {
    data.add(wave(1, 60, 3, k + 0.5), labels, {.weights = Eigen::VectorXd::LinSpaced(60, 1, 60)});
  }
  mn::Fleet<Net, double> fleet(3, {.seed = 7, .first_id = 11});
  fleet.mask_inputs(Eigen::Matrix3d{{1, 1, 0}, {1, 1, 1}, {0, 1, 1}});
  const Eigen::VectorXd anchor = wave(1, fleet.parameter_count(), 1, 3);
  mn::Trainer trainer(fleet, mn::SoftmaxCrossEntropy{},
                      mn::AdamW{.learning_rate = {0.01, 0.02, 0.03},
                                .beta1 = 0.8,
                                .beta2 = 0.95,
                                .epsilon = 1e-6,
                                .weight_decay = 0.04},
                      {.schedule = {.warmup = 2,
                                    .cosine = 9,
                                    .cosine_floor = 0.3,
                                    .step_every = 4,
                                    .step_factor = 0.7,
                                    .plateau_factor = 0.5,
                                    .plateau_patience = 1,
                                    .plateau_threshold = 0.2,
                                    .plateau_floor = 0.35,
                                    .unit = mn::Unit::Epochs},
                       .clip_norm = 0.6,
                       .dropout = {0, 0.1, 0.15},
                       .l1 = 1e-3,
                       .group_lasso = 2e-3,
                       .frozen = {1},
                       .anchor = anchor,
                       .pull = 0.05});
  trainer.fit(data, {.epochs = 20,
                     .batch_size = 7,
                     .layout = mn::Layout::Samples,
                     .standardize = mn::Standardize::Inputs,
                     .split = mn::Split::folds(4),
                     .patience = 6,
                     .epoch_limit = 12});
  write("classifiers.weights", fleet.parameters());
  write("classifiers.predictions", fleet.predict(data, {.dropout = 0.25, .draw = 5})[2]);
}

void recurrent() {
  using Net = mn::Sequential<2, mn::Gru<4>, mn::Rnn<3>, mn::Dense<1>>;
  mn::Dataset<float> data;
  for (int k = 1; k <= 5; ++k) {
    data.add(wave(1, 40, 2, k + 1).cast<float>(), wave(3, 42, 1, k + 1).cast<float>(),
             {.lengths = {10, 5, 13, 12}});
  }
  mn::Fleet<Net> fleet(5, {.first_id = 1});
  mn::Trainer trainer(fleet, mn::Huber{.delta = 0.3},
                      mn::Sgd{.learning_rate = 0.05, .momentum = 0.6, .weight_decay = 0.02});
  trainer.fit(mn::sequences(data, {.targets = mn::Targets::Every}),
              {.epochs = 2,
               .batch_size = 2,
               .shuffle = false,
               .standardize = mn::Standardize::InputsAndTargets});
  trainer.fit(mn::windows(data, {.length = 4, .stride = 2, .targets = mn::Targets::Every}),
              {.batch_size = 3, .split = mn::Split::bootstrap()});
  trainer.optimizer().learning_rate = 0.01;
  mn::Dataset<float> whole = mn::Dataset<float>::shared(5, wave(1, 40, 2, 3).cast<float>(),
                                                        wave(3, 42, 1, 3).cast<float>());
  trainer.fit(mn::series(whole, {.truncation = 3}),
              {.epochs = 3, .split = mn::Split::last_samples(2), .tolerance = {9, 0, 0, 9, 0}});
  write("recurrent.weights", fleet.parameters());
}

}  // namespace

int main() {
  lstms();
  store();
  classifiers();
  recurrent();
}
