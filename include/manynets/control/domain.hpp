// Where the equation must hold: the sampler's points, and those that the solver adds.
#pragma once

#include <manynets/control/bellman_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

inline void append(Points& all, const Points& more) {
  if (more.cols() == 0) return;
  all.conservativeResize(more.rows(), all.cols() + more.cols());
  std::copy_n(more.data(), more.size(), all.data() + all.size() - more.size());
}

/// The points whose number passes the test.
inline Points those_of(const Points& all, Callable<bool(Index)> wanted) {
  Points some(all.rows(), all.cols());
  Index count = 0;
  for (Index j = 0; j < all.cols(); ++j) {
    if (wanted(j)) std::copy_n(&all(0, j), all.rows(), &some(0, count++));
  }
  some.conservativeResize(all.rows(), count);
  return some;
}

/// A limit that paths reach, and that so needs points on it and near it.
struct Edge {
  Index coordinate;
  double at, inwards;
};

template <Real T>
class Domain {
 public:
  Points core;                   // a large sample of the sampler's points
  Eigen::VectorXd low, high;     // the box around them
  Buffer<std::uint8_t> moves;    // whether a coordinate has a drift or a volatility
  Buffer<std::uint8_t> steered;  // whether its drift depends on the policy
  Buffer<std::uint8_t> shaken;   // whether it has a volatility
  Buffer<Edge> edges;
  Points visited;  // where paths went outside the box

  Domain(const AnyModel<T>& model, Random random)
      : model_(model), size_(model.shape.coordinates()) {
    moves.resize(size_);
    steered = shaken = moves;
    core = draw(1, random);
    const Points again = draw(1, random);
    const Index states = model.shape.states;
    const bool repeats = core.topRows(states) == again.topRows(states);
    core = draw(1024, random);
    require(core.allFinite(), "a coordinate of a point", "not finite", "must be");
    find_moving();
    repeats_ = repeats;
    if (repeats) core = draw(1024, random);
    low = core.rowwise().minCoeff();
    high = core.rowwise().maxCoeff();
    if (model.shape.timed) {
      low[model.shape.time()] = 0;
      add_edge({model.shape.time(), model.horizon, -1});
    }
  }

  double span(Index i) const { return high[i] > low[i] ? high[i] - low[i] : 1; }
  Index moving() const { return std::count(moves.begin(), moves.end(), 1); }

  /// Whether a coordinate looks like a size, which can shrink far but never reaches 0.
  bool is_scale(Index i) const {
    return moves[i] && high[i] > 2 * low[i] && low[i] > 0.002 * high[i];
  }

  /// The coordinate that lies twice as far outside the box.
  double further(Index i, double x) const {
    const double side = std::clamp(x, low[i], high[i]);
    return by_ratios(i, x) ? x * x / side : 2 * x - side;
  }

  /// At least `count` fresh points, in whole batches. A sampler that always gives the same batch is
  /// filled in with points between its own.
  Points draw(Index count, Random& random) const {
    const Index batch = model_.batch, batches = groups_of(batch, count);
    Points points(size_, batches * batch);
    for (Index b = 0; b < batches; ++b) {
      const Random stream(random.bits());
      for (Index j = 0; j < batch; ++j) model_.draw(j, stream, &points(0, b * batch + j));
    }
    for (Index j = batch; repeats_ && j < points.cols(); ++j) {
      const double* other = &points(0, random.below(batch));
      slide(&points(0, j), other, random.uniform() / 2);
    }
    return points;
  }

  void add_edge(const Edge& edge) {
    if (has_edge(edge.coordinate, edge.at) || !moves[edge.coordinate]) return;
    edges.push_back(edge);
    const Index i = edge.coordinate;
    double& side = edge.inwards > 0 ? low[i] : high[i];
    if (std::abs(side - edge.at) < 0.005 * span(i)) side = edge.at;
  }

  /// A third lie on an edge, and the others at distances that spread evenly in their logarithm.
  Points at_edges(Index count, Random& random) const {
    Points points = some_of(core, edges.empty() ? 0 : count, random);
    for (Index j = 0; j < points.cols(); ++j) {
      const auto [i, at, inwards] = edges[j % edges.size()];
      const bool on = j / edges.size() % 3 == 0;
      const double decades = i >= model_.shape.states || model_.limits[i].reflects ? 2 : 5;
      points(i, j) =
          at + (on ? 0 : inwards * span(i) * std::pow(10, -1 - decades * random.uniform()));
      model_.confine(&points(0, j));
    }
    return points;
  }

  /// Always the same points of the core, and a quarter as many at the edges.
  Points few(Index count) const {
    Points points = core.leftCols(count);
    Random random;
    append(points, at_edges(count / 4, random));
    return points;
  }

  /// Points outside the box, by up to `reach` times its sides. They may lie beyond a limit.
  Points beyond(Index count, double reach, Random& random) const {
    Points points = some_of(core, count, random);
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < model_.shape.states; ++i) {
        double& x = points(i, j);
        if (moves[i]) x += reach * (2 * x - low[i] - high[i]);
        const double side = std::clamp(x, low[i], high[i]);
        if (by_ratios(i, x)) x = side * std::exp(folds(i) * (x - side) / span(i));
      }
      stop_at_edges(&points(0, j));
    }
    return those_of(points, [&](Index j) { return excess(&points(0, j)) > 0; });
  }

  bool beside_edge(const double* x) const {
    return std::ranges::any_of(edges, [&](const Edge& e) {
      return std::abs(x[e.coordinate] - e.at) < 0.02 * span(e.coordinate);
    });
  }

  void stop_at_edges(double* x) const {
    for (const auto& [i, at, inwards] : edges) {
      if ((x[i] - at) * inwards < 0) x[i] = at;
    }
  }

  /// Close neighbours of these points, at all scales.
  Points around(const Points& centres, Index count, Random& random) const {
    Points points = some_of(centres, centres.cols() > 0 ? count : 0, random);
    for (Index j = 0; j < points.cols(); ++j) {
      const double share = 0.2 * std::pow(10, -3 * random.uniform());
      slide(&points(0, j), &core(0, random.below(core.cols())), j % 2 == 0 ? share : -share);
      for (Index i = 0; i < size_; ++i) points(i, j) = std::clamp(points(i, j), low[i], high[i]);
    }
    return points;
  }

  /// How far a point lies outside the box, in its sides.
  double excess(const double* x) const {
    double most = 0;
    for (Index i = 0; i < size_; ++i) {
      const double side = std::clamp(x[i], low[i], high[i]);
      if (!moves[i]) continue;
      most = std::max(most, by_ratios(i, x[i])
                                ? std::abs(std::log(std::max(x[i] / side, 0.03))) / folds(i)
                                : std::abs(x[i] - side) / span(i));
    }
    return most;
  }

  static Points some_of(const Points& all, Index count, Random& random) {
    Points points(all.rows(), count);
    for (Index j = 0; j < count; ++j)
      std::copy_n(&all(0, random.below(all.cols())), all.rows(), &points(0, j));
    return points;
  }

 private:
  /// Whether distances from the box count in ratios: below it for a scale, and above it too for one
  /// that shocks move.
  bool by_ratios(Index i, double x) const { return is_scale(i) && (x < low[i] || shaken[i]); }

  /// A side's length is then a ratio of e to this power.
  double folds(Index i) const { return std::min(std::log(high[i] / low[i]), 2.0); }

  bool has_edge(Index i, double at) const {
    return std::ranges::any_of(edges,
                               [&](const Edge& e) { return e.coordinate == i && e.at == at; });
  }

  /// Moves x by a share of the way to another point. A discrete state stays what it is.
  void slide(double* x, const double* towards, double share) const {
    for (Index i = 0; i < size_; ++i) {
      if (moves[i]) x[i] += share * (towards[i] - x[i]);
    }
  }

  /// The policy is not known yet, so two arbitrary ones stand for it.
  void find_moving() {
    Buffer<Pack<T>> x(size_), one((1 + model_.shape.shocks) * size_), other = one;
    const Buffer<Pack<T>> a(model_.shape.controls, 0.37), b(model_.shape.controls, -1.3);
    each_pack(core.leftCols(128), x, [&](Index /*first*/, Index /*count*/) {
      model_.motion(x.data(), a.data(), one.data());
      model_.motion(x.data(), b.data(), other.data());
      for (Index i = 0; i < one.size(); ++i) moves[i % size_] |= any(one[i] != 0 || other[i] != 0);
      for (Index i = size_; i < one.size(); ++i) shaken[i % size_] |= any(one[i] != 0);
      for (Index i = 0; i < size_; ++i) steered[i] |= any(one[i] != other[i]);
    });
  }

  const AnyModel<T>& model_;
  Index size_;
  bool repeats_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
