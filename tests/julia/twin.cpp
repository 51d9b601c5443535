// Two jobs of the Julia tests, written with the header-only library. It reads their numbers from
// standard input and writes the weights to standard output, as bare bytes in Julia's order.
#include <manynets/manynets.hpp>

#include <iostream>
#include <string_view>

namespace {

namespace mn = manynets;

template <class T>
Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> read(mn::Index rows, mn::Index columns) {
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic> transposed(columns, rows);
  std::cin.read(reinterpret_cast<char*>(transposed.data()),
                transposed.size() * static_cast<mn::Index>(sizeof(T)));
  return transposed.transpose();
}

template <class Weights>
void write(const Weights& weights) {
  std::cout.write(reinterpret_cast<const char*>(weights.data()),
                  weights.size() * static_cast<mn::Index>(sizeof(*weights.data())));
}

// The sweep of docs/julia.md.
void sweep() {
  using Net = mn::Sequential<2, mn::Dense<16, mn::Tanh>, mn::Dense<16, mn::Tanh>, mn::Dense<1>>;
  const Eigen::MatrixXf x = read<float>(500, 2);
  const Eigen::MatrixXf y = read<float>(500, 1);
  const Eigen::VectorXd rates = read<double>(100, 1);
  const Eigen::VectorXd decays = read<double>(100, 1);

  mn::Fleet<Net> fleet(100, {.seed = 1, .first_id = 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::AdamW{.learning_rate = rates, .weight_decay = decays});
  const auto data = mn::Dataset<float>::shared(100, x, y);
  trainer.fit(data, {.epochs = 50, .split = mn::Split::last(0.2), .patience = 10});
  write(fleet.parameters());
}

// Many options at once, and all that Julia counts from 1 or transposes.
void classify() {
  using Net = mn::Sequential<3, mn::Gru<5>, mn::Residual<mn::LayerNorm, mn::Dense<5, mn::Silu>>,
                             mn::Dense<4>>;
  mn::Dataset<double> data;
  for (int k = 0; k < 3; ++k) {
    const Eigen::MatrixXd x = read<double>(40, 3);
    const Eigen::MatrixXd classes_from_1 = read<double>(40, 1);
    const Eigen::VectorXd weights = read<double>(40, 1);
    data.add(x, classes_from_1.array() - 1, {.weights = weights});
  }

  mn::Fleet<Net, double> fleet(3, {.seed = 7, .first_id = 1});
  fleet.mask_inputs(Eigen::Matrix3d{{1, 0, 1}, {1, 1, 1}, {0, 0, 1}});
  mn::TrainerOptions options{.schedule = {.warmup = 2,
                                          .cosine = {5, 6, 7},
                                          .cosine_floor = 0.2,
                                          .step_every = 3,
                                          .step_factor = 0.7,
                                          .plateau_factor = 0.5,
                                          .plateau_patience = 0,
                                          .plateau_threshold = 0.5,
                                          .plateau_floor = 0.2,
                                          .unit = mn::Unit::Epochs},
                             .clip_norm = 0.1,
                             .dropout = {0, 0.1, 0.2},
                             .l1 = 1e-3,
                             .group_lasso = 1e-2,
                             .frozen = {1},
                             .anchor = fleet[2].parameters(),
                             .pull = 0.05};
  mn::Trainer trainer(fleet, mn::SoftmaxCrossEntropy{}, mn::Adam{.beta2 = {0.9, 0.99, 0.999}},
                      options);
  trainer.fit(mn::windows(data, {.length = 6, .stride = 2, .targets = mn::Targets::Every}),
              {.epochs = 6,
               .batch_size = 4,
               .layout = mn::Layout::Models,
               .standardize = mn::Standardize::Inputs,
               .split = mn::Split::folds(4)});
  write(fleet.parameters());
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view job = argc == 2 ? argv[1] : "";
  if (job == "sweep") sweep();
  if (job == "classify") classify();
  return (job == "sweep" || job == "classify") && std::cin && std::cout.flush() ? 0 : 1;
}
