// Whole training runs behind one signature, so that a test can loop over every kind of them.
#pragma once

#include "support/fleets.hpp"

struct Setup {
  Examples tables;
  mn::FitOptions fit{};
  Index first_id = 0;
  mn::Adam adam{.learning_rate = 0.01};
  mn::TrainerOptions options{};

  /// Model k with no other.
  Setup alone(Index k) const {
    Setup own{{nth(tables, k)}, fit, first_id + k, adam, options};
    own.fit.threads = 1;
    own.options.clip_norm = options.clip_norm[k];
    return own;
  }
};

struct Run {
  mn::Report report;
  MatrixXd start, weights, standing;  // a row for each model
};

template <class Net, class T, class Problem>
Run train(const Setup& setup, const Problem& problem) {
  auto fleet = make_fleet<Net, T>(std::ssize(setup.tables), setup.first_id);
  MatrixXd start = wide(fleet.parameters());
  mn::Trainer trainer(fleet, mn::Mse{}, setup.adam, setup.options);
  mn::Report report = trainer.fit(problem, setup.fit);
  return {std::move(report), std::move(start), wide(fleet.parameters()), standing(trainer)};
}

template <class T>
Run train_rows(const Setup& setup) {
  return train<Mlp, T>(setup, dataset<T>(setup.tables));
}

/// The batch size stands for the truncation.
inline Run train_series(const Setup& setup) {
  const auto data = dataset<float>(setup.tables);
  return train<Cells, float>(setup, mn::series(data, {.truncation = setup.fit.batch_size}));
}

template <mn::Targets Scored>
Run train_sequences(const Setup& setup) {
  const auto data = dataset<float>(setup.tables);
  return train<Cells, float>(setup, mn::sequences(data, {.targets = Scored}));
}

/// A model's one constant is the mean of its table, so a spoilt table spoils that model here too.
/// The batch size stands for the number of points.
inline Run train_equation(const Setup& setup) {
  VectorXd constants(std::ssize(setup.tables));
  for (Index k = 0; k < constants.size(); ++k) {
    const Example& table = nth(setup.tables, k);
    constants[k] = (table.x.sum() + table.y.sum()) / static_cast<double>(table.x.rows() + 1);
  }
  const auto residual = [](const auto& x, const auto& u, const auto& c) {
    return u(mn::d<0, 1>) * x[2] + u() * u[1]() - c[0] * x[0] + 0.5;
  };
  const mn::Box box(setup.fit.batch_size, {{0, 1}, {-1, 1}, {0, 2}});
  return train<Mlp, float>(setup, mn::Equations(constants, mn::term(box, residual, mn::d<0, 1>)));
}

struct Job {
  std::string name;
  Run (*run)(const Setup&);
  bool has_tables = true;
};

inline const Job jobs[] = {{"rows in float", train_rows<float>},
                           {"rows in double", train_rows<double>},
                           {"a series", train_series},
                           {"sequences, last targets", train_sequences<mn::Targets::Last>},
                           {"sequences, every target", train_sequences<mn::Targets::Every>},
                           {"an equation", train_equation, false}};
