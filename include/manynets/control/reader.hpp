// Reads a solved model: at given points, along simulated paths, and in the long run.
#pragma once

#include <manynets/control/paths.hpp>
#include <manynets/control/record.hpp>
#include <manynets/core/work_queue.hpp>
#include <manynets/engine/report.hpp>

namespace manynets::inline MANYNETS_ISA {

/// For a model with a horizon or with regimes.
struct When {
  double time = 0;
  Count regime = 0;
};

/// One model's solution, with a row for each point.
struct Solution {
  Eigen::VectorXd value{};
  Eigen::MatrixXd policy{};                       ///< a column for each control
  Eigen::VectorXd residual{};                     ///< over rho and the yardstick
  Eigen::Array<bool, Eigen::Dynamic, 1> stops{};  ///< whether it is best to stop there
  Eigen::MatrixXd states{};
  Eigen::VectorXi regimes{};
};

struct SimulateOptions {
  When start{};
  Id draw = 0;        ///< with the model's seed and id, decides the shocks
  double step = 0;    ///< the longest, in the model's unit of time; 0 is 0.005 / rho
  Count threads = 0;  ///< this and the next are as in `PredictOptions`
  const std::atomic<bool>* stop = nullptr;
};

/// Draws from the stationary distribution.
struct Stationary : Solution {
  double time = 0;       ///< for how long the paths ran
  bool settled = false;  ///< whether the second half of that left the distribution as it was
};

namespace detail::hjb {

template <Real T>
class Reader {
  using P = Pack<T>;

 public:
  template <Real U>
  Reader(const AnyProblem<T>& problem, const FleetStorage<U>& fleet, Index k)
      : problem_(problem),
        position_(k),
        model_(problem.model()),
        function_(load(fleet)),
        random_(fleet.stream(k, simulating)) {}

  Points points_of(const Eigen::MatrixXd& states, When when) const {
    const ModelShape& shape = model_->shape;
    require(states.cols() == shape.states, "the number of coordinates of a point", states.cols(),
            "the model has ", shape.states, " states");
    require(when.time >= 0 && when.time <= model_->horizon, "time", when.time,
            shape.timed ? "must be from 0 to the horizon" : "the model has no horizon");
    const Index regime = when.regime.checked("regime", 0, shape.regimes - 1);
    Points points(shape.coordinates(), states.rows());
    for (Index j = 0; j < points.cols(); ++j) {
      for (Index i = 0; i < shape.states; ++i) {
        const double x = points(i, j) = states(j, i);
        require(!(x < model_->limits[i].lowest || x > model_->limits[i].highest), "a point",
                "beyond a limit", "must be a state of the model");
      }
      if (shape.timed) points(shape.time(), j) = when.time;
      if (shape.regimes > 1) points(shape.regime(), j) = static_cast<double>(regime);
    }
    return points;
  }

  Solution read(const Points& points) const {
    const WorkingFloatMode mode;
    const ModelShape& shape = model_->shape;
    const Index n = points.cols();
    Solution s{Eigen::VectorXd(n), Eigen::MatrixXd(n, shape.controls), Eigen::VectorXd(n)};
    s.stops.resize(n);
    s.states = points.topRows(shape.states).transpose();
    s.regimes.setZero(n);
    Worker worker(*this, nullptr);
    BellmanPass<T>& pass = *worker.pass;
    each_pack(points, pass.x, [&](Index first, Index count) {
      pass.forward(function_.weights.data());
      const P value = shape.stops
                          ? select(pass.stopped, pass.payoff, max(pass.payoff, pass.value()))
                          : pass.value();
      value.store(&s.value[first], count);
      (pass.residual / (pass.yardstick() * model_->pace())).store(&s.residual[first], count);
      for (Index c = 0; c < shape.controls; ++c) pass.controls[c].store(&s.policy(first, c), count);
      for (Index lane = 0; lane < count; ++lane) {
        s.stops[first + lane] = pass.stopped[lane];
        if (shape.regimes > 1)
          s.regimes[first + lane] = static_cast<int>(pass.x[shape.regime()][lane]);
      }
    });
    return s;
  }

  std::vector<Solution> simulate(Points points, const Numbers& times,
                                 const SimulateOptions& options) const {
    double now = options.start.time;
    for (const double time : times) {
      require(time >= now && std::isfinite(time), "a time", time,
              "must be finite, and at least the one before it, ", now);
      require(!model_->shape.timed || time <= model_->horizon, "a time", time, "the horizon is ",
              model_->horizon);
      now = time;
    }
    now = options.start.time;
    std::vector<Solution> all;
    for (const double time : times) {
      advance(points, time - std::exchange(now, time), std::ssize(all), options);
      all.push_back(read(points));
    }
    return all;
  }

  /// Paths start from the sampler's points. Their time doubles until that no longer moves the mean
  /// or the mean square of any coordinate by more than noise would.
  Stationary settle(Index draws, const SimulateOptions& options) const {
    constexpr Index most_doublings = 6;
    require(!model_->shape.timed, "the model", "one with a horizon",
            "that has no stationary distribution");
    Points points(model_->shape.coordinates(), draws);
    for (Index j = 0; j < draws; ++j)
      model_->draw(j * 7919 % model_->batch, random_.branch(-1).branch(j), &points(0, j));
    const Eigen::VectorXd spans = points.rowwise().maxCoeff() - points.rowwise().minCoeff();
    Stationary result{{}, 2 / model_->pace()};
    advance(points, result.time, 0, options);
    for (Index round = 1; round <= most_doublings && !result.settled; ++round, result.time *= 2) {
      const Points before = points;
      advance(points, result.time, round, options);
      result.settled = true;
      for (Index i = 0; i < points.rows(); ++i) {
        const double centre = points.row(i).mean();
        const Eigen::ArrayXd a = before.row(i).array() - centre, b = points.row(i).array() - centre;
        result.settled = result.settled && is_noise(b - a, 1e-4 * spans[i]) &&
                         is_noise(b * b - a * a, 1e-8 * spans[i] * spans[i]);
      }
    }
    static_cast<Solution&>(result) = read(points);
    return result;
  }

 private:
  struct Worker {
    Worker(const Reader& reader, const std::atomic<bool>* stop)
        : context(std::make_unique<Context<T>>(reader.problem_, stop)) {
      context->model->bind(reader.position_);
      pass = std::make_unique<BellmanPass<T>>(*context, reader.function_);
    }

    std::unique_ptr<Context<T>> context;
    std::unique_ptr<BellmanPass<T>> pass;
  };

  template <Real U>
  ValueFunction load(const FleetStorage<U>& fleet) {
    const WorkingFloatMode mode;
    require_position(position_, fleet.size());
    model_->bind(position_);
    ValueFunction function = restore(fleet, position_, *model_, true);
    if (fleet.failed(position_)) std::ranges::fill(function.weights, Outcome{}.loss);
    return function;
  }

  static bool is_noise(const Eigen::ArrayXd& changes, double negligible) {
    const double mean = changes.mean(), variance = (changes - mean).square().mean();
    return std::abs(mean) <=
           negligible + 2.5 * std::sqrt(variance / static_cast<double>(changes.size()));
  }

  /// A path that has stopped stays where it is.
  void advance(Points& points, double duration, Index leg, const SimulateOptions& options) const {
    constexpr double longest_move = 0.04;
    PerModel(options.step).check("step", 1, range::non_negative);
    const double longest = options.step > 0 ? options.step : 0.005 / model_->pace();
    const Random random =
        random_.branch(leg).branch(static_cast<Index>(mix(options.draw.checked("draw"))));
    share_out(
        groups_of(lanes<T>, points.cols()), resolve_threads(options.threads),
        [&] { return Worker(*this, options.stop); },
        [&](Worker& worker, Index pack) {
          BellmanPass<T>& pass = *worker.pass;
          Paths<T> paths(*worker.context->model, pass, function_.form.inputs.size());
          const Index first = pack * lanes<T>, count = std::min(lanes<T>, points.cols() - first);
          for (Index lane = 0; lane < lanes<T>; ++lane)
            paths.streams[lane] = random.branch(first + lane);
          each_pack(points.middleCols(first, count), pass.x, [](Index, Index) {});
          for (P left = duration; any(left > 0);) {
            heed(options.stop);
            pass.forward(function_.weights.data());
            const P step = max(longest / 1000, min(longest, paths.longest_step(longest_move)));
            const P dt = select(pass.ended, 0, min(left, select(step > 0, step, longest)));
            paths.move(dt);
            left = select(pass.ended, 0, left - dt);
          }
          for (Index j = 0; j < count * points.rows(); ++j)
            points(j % points.rows(), first + j / points.rows()) =
                pass.x[j % points.rows()][j / points.rows()];
        });
  }

  const AnyProblem<T>& problem_;
  Index position_;
  std::unique_ptr<AnyModel<T>> model_;
  ValueFunction function_;
  Random random_;
};

/// The model at one position of a fleet. It is read in double, whatever the fleet's number type.
template <Real T>
struct Source {
  using Read = Reader<std::conditional_t<Real<T>, double, void>>;

  AnyProblem<double> problem;
  const FleetStorage<T>& fleet;
  Index position;
};

template <Real T>
Solution read_points(const Source<T>& from, const Eigen::MatrixXd& states, When when) {
  const typename Source<T>::Read reader(from.problem, from.fleet, from.position);
  return reader.read(reader.points_of(states, when));
}

template <Real T>
std::vector<Solution> read_paths(const Source<T>& from, const Eigen::MatrixXd& starts,
                                 const Numbers& times, const SimulateOptions& options) {
  const typename Source<T>::Read reader(from.problem, from.fleet, from.position);
  return reader.simulate(reader.points_of(starts, options.start), times, options);
}

template <Real T>
Stationary read_long_run(const Source<T>& from, Count draws, const SimulateOptions& options) {
  const typename Source<T>::Read reader(from.problem, from.fleet, from.position);
  return reader.settle(draws.checked("draws", 2), options);
}

#define MANYNETS_READING(X, T) \
  X(read_points<T>)            \
  X(read_paths<T>)             \
  X(read_long_run<T>)
MANYNETS_PRECOMPILED(MANYNETS_READING)

}  // namespace detail::hjb
}  // namespace manynets::inline MANYNETS_ISA
