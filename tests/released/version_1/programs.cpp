// The README's program and the manual's snippets, word for word as release aaa870f had them. Each
// function adds only what its snippets left to the reader. Never edit them to suit a new header.
#ifdef RELEASED_MPI
#include <manynets/mpi.hpp>
#endif

#include <manynets/manynets.hpp>
#include <manynets/scale.hpp>

#include <iostream>

namespace mn = manynets;

// NOLINTBEGIN: this text is frozen
void readme() {
  using Net = mn::Sequential<14, mn::Rnn<7>, mn::Rnn<7>, mn::Dense<1>>;
  const int products = 1000;

  mn::Dataset<float> data;  // a table for each model, with a row for each day
  for (int k = 0; k < products; ++k) {
    const Eigen::MatrixXf features = Eigen::MatrixXf::Random(365, 14);
    const Eigen::MatrixXf sales = features.col(k % 14);
    data.add(features, sales);
  }

  mn::Fleet<Net> fleet(data.size(), {.seed = 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 6e-4});
  const mn::Report report = trainer.fit(mn::series(data, {.truncation = 1}), {.epochs = 7});

  const Eigen::MatrixXf next_week = Eigen::MatrixXf::Random(7, 14);
  std::cout << report.count(mn::Status::Finished) << " of " << fleet.size() << " finished\n"
            << fleet[0].predict(next_week) << '\n';
}

void first_fleet() {
  // One input, two hidden layers of 16, one output.
  using Net = mn::Sequential<1, mn::Dense<16, mn::Tanh>, mn::Dense<16, mn::Tanh>, mn::Dense<1>>;

  // Table k is for model k. A row is a sample.
  const Eigen::ArrayXf x = Eigen::ArrayXf::LinSpaced(256, -1, 1);
  mn::Dataset<float> data;
  for (float k = 0; k < 100; ++k) data.add(x, ((1 + k / 25) * x).sin());

  mn::Fleet<Net> fleet(data.size(), {.seed = 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.01});
  const mn::Report report = trainer.fit(data, {.epochs = 200, .tolerance = 1e-4});

  std::cout << report.count(mn::Status::Converged) << " converged; model 0 took "
            << report[0].epochs << " epochs\n"
            << fleet[0].predict(x.tail(3)) << '\n';
}

template <class Product>
std::vector<Product> read_products() {
  return {43, {Eigen::MatrixXf::Random(30, 14), Eigen::VectorXf::Random(30)}};
}
Eigen::MatrixXf read_next_inputs() { return Eigen::MatrixXf::Random(43, 14); }

void tutorial() {
  struct Product {
    Eigen::MatrixXf inputs;  // days by 14
    Eigen::VectorXf sales;   // NaN where unknown
  };
  const std::vector<Product> products = read_products<Product>();  // your own

  mn::Dataset<float> data;
  for (const Product& product : products) data.add(product.inputs, product.sales);

  using Net = mn::Sequential<14, mn::Rnn<7>, mn::Rnn<7>, mn::Dense<1>>;

  mn::Fleet<Net> fleet(data.size(), {.seed = 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 6e-4});
  const mn::Report report = trainer.fit(mn::series(data, {.truncation = 1}),
                                        {.epochs = 50,
                                         .progress = true,
                                         .standardize = mn::Standardize::InputsAndTargets,
                                         .split = mn::Split::last_samples(28),
                                         .patience = 5});

  for (mn::Index k = 0; k < report.size(); ++k) {
    const mn::Outcome& outcome = report[k];
    std::cout << k << ": " << mn::to_string(outcome.status) << ", best at epoch "
              << outcome.best_epoch << " with " << outcome.best_loss << '\n';
  }
  std::cout << report.samples_per_second() << " rows/s; " << report.plan.reason << '\n';

  auto states = fleet.initial_state();  // a row of zeros for each product
  const auto fitted = fleet.predict(mn::series(data), states);

  const Eigen::MatrixXf next_inputs = read_next_inputs();  // your own: a row for each product
  mn::Dataset<float> tomorrow;
  for (mn::Index k = 0; k < fleet.size(); ++k) tomorrow.add(next_inputs.row(k));

  const auto forecasts = fleet.predict(mn::series(tomorrow), states);
  std::cout << "Product 42 will sell " << forecasts[42](0, 0) << '\n';
}

struct Circle {
  mn::Index size() const { return 64; }

  void operator()(mn::Index /*position*/, mn::Index /*point*/, mn::Random& random,
                  std::span<double> x) const {
    const double angle = std::numbers::pi * random.symmetric();
    x[0] = std::cos(angle);
    x[1] = std::sin(angle);
  }
};

void equations() {
  using Net = mn::Sequential<1, mn::Dense<12, mn::Tanh>, mn::Dense<12, mn::Tanh>, mn::Dense<1>>;
  using mn::d;

  const auto decay = [](auto /*x*/, auto u, auto c) { return u(d<0>) + c[0] * u(); };
  const auto start = [](auto /*x*/, auto u, auto /*c*/) { return u() - 1; };

  const Eigen::Vector3d a(0.5, 1, 2);  // a row of constants for each model
  const mn::Equations problem(a, mn::term(mn::Box(64, {{0, 1}}), decay, d<0>),
                              mn::term(mn::Grid::point({0}), start).weighted(10));

  mn::Fleet<Net, double> fleet(a.rows(), {.seed = 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{.learning_rate = 0.01});
  trainer.fit(problem, {.epochs = 20, .tolerance = 1e-4, .steps_per_epoch = 50});
  const mn::Report report = mn::polish(fleet, problem, {.tolerance = 1e-8});

  const Eigen::VectorXd points = Eigen::VectorXd::LinSpaced(5, 0, 1);
  const Eigen::MatrixXd values = fleet[2].predict(points);
  const Eigen::MatrixXd slopes = fleet[2].derivative(points, d<0>);

  const auto heat = [](auto, auto u, auto) { return u(d<0>) - u(d<1, 1>); };
  const auto warm = [](auto x, auto u, auto) { return u() - sin(std::numbers::pi * x[1]); };
  const auto cold = [](auto, auto u, auto) { return u(); };

  const mn::Equations rod(mn::term(mn::Box(128, {{0, 0.1}, {0, 1}}), heat, d<0>, d<1, 1>),
                          mn::term(mn::Box(32, {{0, 0}, {0, 1}}), warm),
                          mn::term(mn::Box(16, {{0, 0.1}, {0, 0}}), cold),
                          mn::term(mn::Box(16, {{0, 0.1}, {1, 1}}), cold));

  static_assert(mn::Sampler<Circle>);
}

// Too little stock costs three times as much as too much.
const auto stock = [](auto y, auto t) { return select(y < t, 3 * (t - y), y - t); };

// The likelihood of a Laplace distribution, from its centre and the log of its scale.
const auto laplace =
    mn::joint_loss<2>([](const auto& y, auto t) { return abs(t - y[0]) * exp(-y[1]) + y[1]; });

struct Adagrad {
  mn::PerModel learning_rate = 0.05;

  static constexpr std::string_view name = "Adagrad";
  static constexpr std::array<std::string_view, 1> moments{"sum"};
  static std::vector<mn::Setting<Adagrad>> settings() {
    return {{"learning_rate", &Adagrad::learning_rate, mn::range::positive}};
  }

  std::array<double, 1> constants(mn::Index k) const { return {learning_rate[k]}; }

  template <class P>
  static auto rule(const std::array<P, 1>& constants, P /*step*/, P rate_factor) {
    return [rate = constants[0] * rate_factor](P& weight, P gradient, std::array<P, 1>& sum) {
      sum[0] += gradient * gradient;
      weight -= rate * gradient / (mn::sqrt(sum[0]) + 1e-3);
    };
  }
};

struct Bump {
  static constexpr std::string_view name = "bump";
  static constexpr bool needs_input = true;

  template <class P>
  static P value(P z) {
    return mn::exp(z * z * -0.5);
  }
  template <class P>
  static std::array<P, 3> derivatives(P z, P y) {
    return {-z * y, (z * z - 1) * y, (3 - z * z) * z * y};
  }
};

/// y_j = gain_j x_j + keep y_j(t - 1), with one `keep` for all units.
template <int Width>
struct Smoother {
  static constexpr std::string_view name = "smoother";
  static constexpr int width = Width;
  static constexpr int state = 1;

  static std::vector<mn::Tensor> tensors(mn::Index /*inputs*/, mn::Index outputs) {
    return {{.name = "gain", .rows = outputs, .centre = 1},
            {.name = "keep", .rows = 1, .bound = 0.1, .centre = 0.5}};
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const auto x = mn::block(pass.x, pass.rows(), pass.width);
    const auto y = mn::block(pass.y, pass.rows(), pass.width);
    for (mn::Index row = 0; row < pass.rows(); ++row) {
      for (mn::Index j = 0; j < pass.width; ++j) {
        y(row, j) = x(row, j) * pass.weights[j] + y(row - pass.samples, j) * pass.weights[Width];
      }
    }
  }

  static constexpr int tape = 2;  // each row's share of the two gradients

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    const mn::Index rows = pass.rows();
    const auto y = mn::block(pass.y, rows, pass.width);
    const auto dy = mn::block(pass.dy, rows, pass.width);
    const auto by_gain = mn::block(pass.tape, rows, pass.width);
    const auto by_keep = mn::block(pass.tape + rows * Width, rows, mn::Index{1});
    for (mn::Index row = rows - 1; row >= 0; --row) {
      by_keep(row, 0) = 0;
      for (mn::Index j = 0; j < Width; ++j) {
        if (row >= pass.samples) dy(row - pass.samples, j) += dy(row, j) * pass.weights[Width];
        if (pass.dx) pass.dx[row * Width + j] = dy(row, j) * pass.weights[j];
        by_gain(row, j) = dy(row, j) * pass.x[row * Width + j];
        by_keep(row, 0) += dy(row, j) * y(row - pass.samples, j);
      }
    }
    sink.sum(pass.offset, by_gain);
    sink.sum(pass.offset + Width, by_keep);
  }
};

/// Windows of 4 rows over a plain array, the newest first. All models read the one table, in which
/// the two targets are the two values after the three inputs.
struct NewestFirst {
  using Scalar = double;
  static constexpr mn::Order order = mn::Order::Sequences;

  NewestFirst(mn::Index count, const Eigen::MatrixXd& signal)
      : models(count), lags{signal.size() - 4, {signal.data(), 3, 1}, {signal.data() + 3, 2, 1}} {}

  mn::Reading reading() const { return {.steps = 4, .targets = mn::Targets::Last}; }
  mn::Index size() const { return models; }
  const mn::Table<double>& table(mn::Index /*k*/) const { return lags; }
  mn::Index samples(const mn::Table<double>& table) const { return table.rows / 4; }
  mn::Span sample(const mn::Table<double>& table, mn::Index i) const {
    return {table.rows - 4 * (i + 1), 4};
  }

  mn::Index models;
  mn::Table<double> lags;
};

void extending() {
  using Net = mn::Sequential<3, mn::Dense<4, Bump>, Smoother<4>, mn::Dense<2>>;

  const Eigen::MatrixXd signal = Eigen::MatrixXd::Random(45, 1);
  mn::Fleet<Net, double> fleet(3);
  mn::Trainer trainer(fleet, stock, Adagrad{.learning_rate = {0.01, 0.05, 0.1}});
  const mn::Report report = trainer.fit(NewestFirst(3, signal), {.epochs = 5});

  static_assert(mn::Loss<decltype(laplace)>);
}

using Net = mn::Sequential<4, mn::Lstm<16>, mn::Dense<1>>;
Eigen::MatrixXf inputs_of(std::uint64_t) { return Eigen::MatrixXf::Random(30, 4); }
Eigen::MatrixXf targets_of(std::uint64_t) { return Eigen::MatrixXf::Random(30, 1); }

void scale([[maybe_unused]] int argc, [[maybe_unused]] char** argv) {
  {
    using Net = mn::Sequential<4, mn::Lstm<16>, mn::Dense<1>>;

    const auto load = [](std::uint64_t id) -> mn::ModelData<float> {
      return {inputs_of(id), targets_of(id)};  // Eigen matrices, a row for each time step
    };
    const auto view = [](const auto& data) { return mn::windows(data, {.length = 24}); };

    const auto job = mn::stream<Net>(500'000, load, mn::Mse{}, mn::Adam{}, {.memory_mb = 512});
    mn::StreamReport report = job.fit("store", {.epochs = 2, .batch_size = 8}, view);

    const mn::Store<Net> store("store");
    auto fleet = store.load({42});

#ifdef RELEASED_MPI
    {
      int provided = 0;
      const mn::FitOptions options;
      MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
      mn::StreamReport report = mn::fit_on_ranks(MPI_COMM_WORLD, job, "store", options, view);
    }
#endif
  }
  mn::Fleet<Net> fleet(1);
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  mn::Report report =
      mn::fit_from_disk(trainer, {.path = "series.f32"}, {.length = 24}, {.epochs = 3});
}

void api_and_files() {
  using Net = mn::Sequential<4, mn::Dense<1>>;
  const std::filesystem::path path = "rounds.safetensors";
  const auto data = mn::Dataset<>::shared(43, inputs_of(0), targets_of(0)), batch = data;
  mn::Fleet<Net> fleet(data.size(), {.seed = 1});
  mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
  if (std::filesystem::exists(path)) mn::load_checkpoint(trainer, path);
  for (int round = 0; round < 10; ++round) {
    trainer.fit(data, {.epochs = 10, .epoch_limit = 100});
    mn::save_checkpoint(trainer, path);
  }

  mn::save(fleet, "fleet.safetensors");
  auto all = mn::load<Net>("fleet.safetensors");      // load<Net, double> for a fleet of doubles
  auto one = mn::load<Net>("fleet.safetensors", 42);  // a fleet of the one model with id 42

  mn::save_checkpoint(trainer, "run.safetensors");
  mn::load_checkpoint(trainer, "run.safetensors");

  mn::export_model(fleet[7], "model.safetensors");
  auto imported = mn::import_model<Net>("model.safetensors");  // a fleet of one

  const auto predictions = trainer.forward(batch);
  const Eigen::VectorXd losses = trainer.backward(batch);  // runs its own forward pass
  trainer.gradients().col(0).setZero();  // K x P; this freezes a weight under Adam
  trainer.update();                      // with clipping and the schedule

  trainer.fit(data, {.batch_size = 640, .threads = 40, .threads_per_model = 5});
  {
    mn::Fleet<Net> fleet(3);
    mn::Trainer trainer(fleet, mn::Huber{}, mn::AdamW{.learning_rate = {1e-3, 3e-3, 1e-2}},
                        {.schedule = {.warmup = 100, .cosine = 5000}, .clip_norm = 1});
  }
}
// NOLINTEND

// All are built. Those that train for long without optimisation run only when asked.
int main(int argc, char** argv) {
  tutorial();
  extending();
  api_and_files();
  if (argc == 1) return 0;
  readme();
  first_fleet();
  equations();
  scale(argc, argv);
}
