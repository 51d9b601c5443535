// Turns a traced control problem into the programs that the solver calls.
//
// A state k may be solved for in its logarithm y. By Ito's lemma, for a drift b and shocks s_j,
//
//   dy = (b / k - sum_j (s_j / k)^2 / 2) dt + sum_j s_j / k dW_j,
//
// and the formulas, which know only k, get V_k = V_y / k and V_kk = (V_yy - V_y) / k^2.
#pragma once

#include <manynets/control/any_model.hpp>
#include <manynets/equations/diffusion.hpp>
#include <manynets/runtime/graph_slopes.hpp>
#include <manynets/runtime/traced_points.hpp>

#include <set>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// The states' ranges and the sampler, in the solver's coordinates.
struct StatePoints {
  std::vector<Interval> ranges;  // in the user's
  Buffer<bool> logs;
  std::optional<AnyPoints> sampler;
  bool in_levels = false;  // the sampler is the user's

  /// By the same logarithm as that of the limits, so that a point on a limit stays there.
  double inward(Index i, double x) const { return logs[i] ? log(Pack<double>(x))[0] : x; }
  double outward(Index i, double x) const { return i < logs.size() && logs[i] ? std::exp(x) : x; }

  void check(Index models, Index states) const { sampler->check(models, states); }

  void draw(Index position, Index index, const Random& stream, double* x) const {
    Random random = stream.branch(sampler->draws_together ? 0 : index);
    (*sampler)(position, index, random, std::span(x, to_size(logs.size())));
    for (Index i = 0; in_levels && i < logs.size(); ++i) {
      require(!logs[i] || x[i] > 0, "a point's coordinate", x[i], "state ", i,
              " is solved for in its logarithm, and so must be above 0");
      x[i] = inward(i, x[i]);
    }
  }
};

/// Takes the place of `Control`.
class TracedControl {
 public:
  /// Each gets a point's coordinates, and then what its namesake in `AnyModel` does.
  enum Formula : std::uint8_t {
    settings,  // gives rho, the horizon, the lower limits and the upper ones
    ingredients,
    stopping_value,
    policy,
    at_limit,
    reward,
    motion,
    yardstick,
    terminal_value,
    barrier_slope,
    first_jump  // each gives the point after it, and then its rate
  };

  Eigen::MatrixXd constants;
  StatePoints points;
  hjb::ModelShape shape;
  Buffer<bool> reflects;
  std::vector<Program> programs = std::vector<Program>(first_jump);

  explicit TracedControl(Statement stated) {
    const WorkingFloatMode mode;
    constants = stated.constants.size() > 0 ? stated.constants : Eigen::MatrixXd(1, 0);
    read_states(stated);
    Builder(stated, *this).build();
  }

 private:
  static constexpr Index most_states = 1024;

  static Buffer<bool> flags(const Statement& stated, const std::string& key, Index count) {
    Buffer<bool> all(count);
    if (!stated.has(key)) return all;
    for (Words words = stated.words(key); bool& flag : all)
      flag = Statement::whole(words, key, 0, 1) == 1;
    return all;
  }

  void read_states(Statement& stated) {
    points.ranges = AnyPoints::pairs<Interval>(stated, "ranges");
    const Index states = shape.states =
        Count(std::ssize(points.ranges)).checked("the number of states", 1, most_states);
    Box(1, points.ranges).check(constants.rows(), states);
    points.logs = flags(stated, "logs", states);
    reflects = flags(stated, "reflects", states);
    std::vector<Interval> sides;
    for (Index i = 0; const Interval& range : points.ranges) {
      std::vector<double> low, high;
      for (Index k = 0; k < constants.rows(); ++k) {
        require(!points.logs[i] || range.low[k] > 0, "the low end of a range in logarithms",
                range.low[k], "must be above 0");
        low.push_back(points.inward(i, range.low[k]));
        high.push_back(points.inward(i, range.high[k]));
      }
      sides.push_back({Numbers(low), Numbers(high)}), ++i;
    }
    points.in_levels = stated.has("points");
    points.sampler = points.in_levels            ? AnyPoints::of(stated, "")
                     : states > sobol_dimensions ? AnyPoints(Box(256, sides))
                                                 : AnyPoints(Sobol(states > 2 ? 256 : 64, sides));
    points.check(constants.rows(), states);
  }

  class Builder {
   public:
    Builder(Statement& stated, TracedControl& to)
        : stated_(stated), g_(stated.graph), to_(to), shape_(to.shape), n_(to.shape.states) {
      shape_.timed = stated.has("finite_horizon");
      shape_.stops = stated.has("stopping_value");
      shape_.has_guess = stated.has("guess") || shape_.timed || shape_.stops;
      shape_.has_unit = stated.has("unit");
      shape_.has_yardstick = stated.has("yardstick");
      shape_.has_at_limit = stated.has("at_limit");
      if (stated.has("switch_rate")) {
        shape_.regimes = Count(std::ssize(stated.nodes("switch_rate"))).checked("regimes", 2, 256);
      }
      for (Index i = 0; i < n_; ++i) {
        x_.push_back(g_.leaf(Op::x, i));
        scales_.push_back(in_logs(i) ? g_.apply(Op::exp, x_.back()) : Graph::one);
        if (in_logs(i)) meanings_[g_[x_.back()]] = scales_.back();
      }
      if (shape_.timed) x_.push_back(g_.leaf(Op::time));
      if (shape_.regimes > 1) x_.push_back(g_.leaf(Op::regime));
    }

    void build() {
      add_policy();
      add_settings();
      add_motion();
      add_jumps();
      const Node value = g_.leaf(Op::u, 0);
      const Nodes flow = read("reward", 1);
      shape_.recursive = !g_.leaves(flow, Op::u).empty();
      add(reward, joined(x_and_a_, {value}), flow, "the reward");
      add(yardstick, x_, read_or_zeros("yardstick", 1), "the yardstick");
      const Nodes last = shape_.timed ? read("terminal_value", 1) : Nodes(1);
      add(terminal_value, x_, last, "the terminal value");
      Nodes slopes = read_or_zeros("barrier_slope", n_);
      for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] = g_.mul(slopes[i], scales_[i]);
      add(barrier_slope, x_, slopes, "barrier_slope");

      const Nodes payoff = read_or_zeros("stopping_value", 1);
      const Nodes guess = stated_.has("guess") ? read("guess", 1) : shape_.timed ? last : payoff;
      const Nodes features =
          stated_.has("features") ? read("features") : Nodes(x_.begin(), x_.begin() + n_);
      shape_.features =
          Count(std::ssize(features)).checked("the number of features", 1, most_states);
      add_bent(stopping_value, payoff, "the stopping value");
      add_bent(ingredients, joined(joined(guess, read_or_zeros("unit", 1)), features),
               "the guess, unit or features");
    }

   private:
    bool in_logs(Index i) const { return to_.points.logs[i]; }
    Node scale(Index i) const { return scales_[to_size(i)]; }
    Node inward(Index i, Node x) { return in_logs(i) ? g_.apply(Op::log, x) : x; }

    Nodes read(const std::string& key) { return g_.replace(stated_.nodes(key), meanings_); }
    Nodes read(const std::string& key, Index size) {
      return g_.replace(stated_.nodes(key, size), meanings_);
    }
    Nodes read_or_zeros(const std::string& key, Index size) {
      return stated_.has(key) ? read(key, size) : Nodes(to_size(size));
    }

    void add(Formula which, const Nodes& given, const Nodes& results, std::string_view what) {
      to_.programs[which] = Program(g_, {given}, results, what);
    }

    /// Its second stage takes a direction. It gives the values, their slopes and their curvatures.
    void add_bent(Formula which, const Nodes& values, std::string_view what) {
      const Nodes direction = g_.slots(std::ssize(x_));
      const Nodes slopes = along(g_, values, x_, direction);
      const Nodes results = joined(joined(values, slopes), along(g_, slopes, x_, direction));
      to_.programs[which] = Program(g_, {x_, direction}, results, what);
    }

    void add_policy() {
      std::set<Index> firsts;
      std::set<std::pair<Index, Index>> seconds;
      for (const Operation& leaf : g_.leaves(stated_.nodes("policy"), Op::u)) {
        const auto [output, i, j] = leaf.of;
        check_derivatives(std::max(i, j) + 1, n_);
        if (i < 0 || output > 0) continue;
        firsts.insert({i, std::max(i, j)});
        Node own = g_.leaf(Op::u, 0, i, j);
        if (j >= 0) seconds.emplace(i, j);
        if (j == i && in_logs(i)) own = g_.sub(own, g_.leaf(Op::u, 0, i));
        meanings_[leaf] = g_.div(own, g_.mul(scale(i), j < 0 ? Graph::one : scale(j)));
      }
      Nodes v{g_.leaf(Op::u, 0)};
      for (Index i = 0; i < n_; ++i) v.push_back(g_.leaf(Op::u, 0, i));
      shape_.partials.resize(1);
      for (const Index i : firsts) shape_.partials.push_back({1 + i, i});
      for (const auto& [i, j] : seconds) {
        shape_.partials.push_back({std::ssize(v), i, j});
        v.push_back(g_.leaf(Op::u, 0, i, j));
      }
      const Nodes controls = read("policy");
      shape_.controls = std::ssize(controls);
      x_and_a_ = x_;
      for (Index c = 0; c < shape_.controls; ++c) x_and_a_.push_back(g_.leaf(Op::a, c));
      add(policy, joined(x_, v), controls, "the policy");
      add(at_limit, x_and_a_, read_or_zeros("at_limit", shape_.controls), "at_limit");
    }

    void add_settings() {
      Nodes all = joined(read("discount", 1), read_or_zeros("finite_horizon", 1));
      for (const double none : {-HUGE_VAL, HUGE_VAL}) {
        const char* key = none < 0 ? "lowest" : "highest";
        const Nodes limits = stated_.has(key) ? read(key, n_) : Nodes(to_size(n_), g_.number(none));
        for (Index i = 0; const Node limit : limits) {
          all.push_back(in_logs(i) ? inward(i, g_.apply(Op::max, Graph::zero, limit)) : limit), ++i;
        }
      }
      add(settings, {}, all, "the discount rate, the horizon or a limit");
    }

    void add_motion() {
      const Nodes drift = read("drift", n_), shocks = read("volatility");
      require(std::ssize(shocks) % n_ == 0, "the length of volatility", shocks.size(),
              "the model has ", n_, " states");
      shape_.shocks = checked_shocks(std::ssize(shocks) / n_);
      const Index size = shape_.coordinates();
      Nodes all(to_size((1 + shape_.shocks) * size));
      if (shape_.timed) all[to_size(shape_.time())] = Graph::one;
      for (Index i = 0; i < n_; ++i) {
        Node& own = all[to_size(i)] = g_.div(drift[to_size(i)], scale(i));
        for (Index k = 0; k < shape_.shocks; ++k) {
          const Node s = all[to_size((1 + k) * size + i)] =
              g_.div(shocks[to_size(k * n_ + i)], scale(i));
          if (in_logs(i)) own = g_.sub(own, g_.mul(g_.number(0.5), g_.mul(s, s)));
        }
      }
      add(motion, x_and_a_, all, "the drift or the volatility");
    }

    /// After the model's own come the switches to the next regime, to the one after that, and so
    /// on.
    void add_jumps() {
      const Nodes rates = read("jump_rate"), switches = read("switch_rate");
      const Index own = Count(std::ssize(rates)).checked("jumps", 0, 256), regimes = shape_.regimes;
      const Nodes ends = read("jump", own * n_);
      shape_.jumps = own + regimes - 1;
      for (Index j = 0; j < shape_.jumps; ++j) {
        Nodes after = joined(x_, {j < own ? rates[to_size(j)] : Graph::zero});
        for (Index i = 0; j < own && i < n_; ++i)
          after[to_size(i)] = inward(i, ends[to_size(j * n_ + i)]);
        for (Index from = 0; j >= own && from < regimes; ++from) {
          const Index target = (from + 1 + j - own) % regimes;
          const Node here = g_.apply(Op::equal, x_.back(), g_.number(static_cast<double>(from)));
          Node& regime = after[to_size(shape_.regime())];
          regime = g_.apply(Op::select, here, g_.number(static_cast<double>(target)), regime);
          after.back() = g_.apply(Op::select, here, switches[to_size(target)], after.back());
        }
        to_.programs.emplace_back(g_, std::vector<Nodes>{x_and_a_}, after, "a jump or its rate");
      }
    }

    Statement& stated_;
    Graph& g_;
    TracedControl& to_;
    hjb::ModelShape& shape_;
    Index n_;
    Nodes x_, x_and_a_;
    Nodes scales_;  // of each state, its derivative by the solver's coordinate
    std::map<Operation, Node> meanings_;
  };
};

}  // namespace manynets::inline MANYNETS_ISA::detail::traced
