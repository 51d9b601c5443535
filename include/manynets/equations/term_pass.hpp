// Evaluates one term's residuals, and their slopes by the net's outputs, on a microbatch of points.
#pragma once

#include <manynets/engine/flaw.hpp>
#include <manynets/equations/equations.hpp>
#include <manynets/equations/point_workspace.hpp>
#include <manynets/fleet/derivative.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Whether equations with these constants can train the fleet.
template <Real T>
void check_fleet(const Eigen::MatrixXd& constants, const FleetStorage<T>& fleet) {
  const Index models = fleet.size();
  require(constants.cols() == 0 || constants.rows() == models, "the number of rows of constants",
          constants.rows(), "must be the number of models, ", models);
  for (Index k = 0; k < models; ++k) {
    require(!fleet.standardized(k), "the position of a standardised model", k,
            "equations need models without standardisation: fit its data with Standardize::None");
  }
  require(!fleet.hides_inputs(), "the fleet", "masked", "equations need every input");
}

template <Real T, class E>
void check_equations(const E& equations, const FleetStorage<T>& fleet) {
  const Index models = fleet.size();
  check_fleet(equations.constants, fleet);
  each_of(equations.terms, [&]<class Part>(const Part& part) {
    Index inputs = fleet.architecture.inputs();
    if constexpr (HasOwnPass<Part>) inputs = part.dimension(fleet.architecture);
    Count(part.points.size()).checked("a term's number of points", 1);
    if constexpr (requires { part.points.check(models, inputs); })
      part.points.check(models, inputs);
    part.weight.check("a term's weight", models, range::non_negative);
    check_derivatives(Part::Jet::inputs_needed, inputs);
  });
}

template <Real T>
Flaw flaw_of_constants(const Eigen::MatrixXd& constants, Index k) {
  for (Index j = 0; j < constants.cols(); ++j) {
    const T value = static_cast<T>(constants(k, j));
    if (!std::isfinite(value)) return {.kind = Flaw::constant, .column = j, .value = value};
  }
  return {};
}

/// The points, constants and weights of one term, for one crew.
template <Real T, class W, class Part>
class TermPoints {
  using P = Pack<T>;
  static constexpr LaneUse<T> use = lane_use<T, W>;
  static constexpr bool model_lanes = use.share() == 1;

 public:
  /// Whether all models and steps have the same points.
  static constexpr bool on_grid = std::same_as<decltype(Part::points), Grid>;

  TermPoints(const Part& part, Index inputs) : part_(part), point_(inputs) {}

  Index size() const { return part_.points.size(); }
  Index dimension() const { return point_.size(); }
  Index points() const { return points_; }
  Index slots() const { return use.packs(points_); }

  void bind(const Crew<T>& crew, const Eigen::MatrixXd& constants) {
    crew_ = crew;
    constants_.resize(constants.cols());
    for (Index j = 0; j < constants.cols(); ++j) {
      constants_[j] = crew.pack([&](Index k) { return constants(k, j); });
    }
    weight_ = crew.pack([&](Index k) { return part_.weight[k] / static_cast<double>(size()); });
  }

  /// The weight of each point in a slot, which is 0 for padding.
  P weight(Index slot) const {
    if constexpr (model_lanes) return weight_;
    return select(lane_numbers<T>() < points_ - slot * lanes<T>, weight_, 0);
  }

  /// Puts `count` points from `first` on into rows of `x`. Member m draws from `streams[m]`.
  MANYNETS_NOINLINE void draw(const Random* streams, Index first, Index count, P* x) {
    const Index inputs = point_.size();
    points_ = count;
    for (Index s = 0; s < slots(); ++s, x += inputs) {
      for (Index lane = 0; lane < (on_grid && model_lanes ? 1 : lanes<T>); ++lane) {
        const Index index = first + (model_lanes ? s : std::min(s * lanes<T> + lane, count - 1));
        Random random =
            streams[crew_.member(lane)].branch(draws_together(part_.points) ? 0 : index);
        part_.points(crew_.position(lane), index, random,
                     std::span(point_.data(), to_size(inputs)));
        for (Index i = 0; i < inputs; ++i) {
          if constexpr (on_grid && model_lanes) {
            x[i] = point_[i];
          } else {
            scalars(x + i)[lane] = static_cast<T>(point_[i]);
          }
        }
      }
    }
  }

  Values<T> constants() const {
    return {constants_.data(), constants_.size(), "a constant's number"};
  }

  Values<T> point(const P* x, Index slot) const {
    return {x + slot * point_.size(), point_.size(), "a coordinate's number"};
  }

 protected:
  const Part& part() const { return part_; }
  void set_points(Index count) { points_ = count; }

 private:
  const Part& part_;
  Crew<T> crew_;
  Buffer<double> point_;
  Buffer<P> constants_;
  P weight_ = 0;
  Index points_ = 0;
};

/// One number, or an array or tuple of any kinds of number, as a `std::array` of one kind.
template <class Value, class Result>
MANYNETS_INLINE auto as_array(const Result& result) {
  if constexpr (std::convertible_to<Result, Value>) {
    return std::array<Value, 1>{result};
  } else {
    return std::apply([](const auto&... each)
                          MANYNETS_LAMBDA { return std::array<Value, sizeof...(each)>{each...}; },
                      result);
  }
}

template <class Net, Real T, class W, class Part>
class TermPass : public TermPoints<T, W, Part> {
  using P = Pack<T>;
  using J = typename Part::Jet;
  using Base = TermPoints<T, W, Part>;

 public:
  using Base::slots;
  static constexpr bool differentiates = J::size > 1;  // then the net has only `Dense` layers

  TermPass(const Architecture& architecture, const Part& part, Index most_points)
      : Base(part, architecture.inputs()), net_(architecture) {
    net_.reserve(1, lane_use<T, W>.packs(std::min(most_points, this->size())));
  }

  PointWorkspace<Net, T, W, J>& net() { return net_; }

  void bind(const Crew<T>& crew, const Eigen::MatrixXd& constants) {
    Base::bind(crew, constants);
    first_ = -1;  // a callback may have replaced a grid
  }

  /// Runs `count` points from `first` on through the net.
  MANYNETS_NOINLINE void forward(const WeightOf<T, W>* weights, const Random* streams, Index first,
                                 Index count) {
    const bool resized = count != this->points();
    const bool moved = std::exchange(first_, first) != first;
    if (!Base::on_grid || resized || moved) this->draw(streams, first, count, net_.input());
    if (resized) J::seed(net_.input(), slots(), net_.inputs());
    net_.begin({1, slots()});
    net_.forward(weights);
  }

  /// A `std::array` of the residuals in a slot, with their slopes by the planes of one output.
  MANYNETS_INLINE auto residuals(Index slot, Index output) {
    const Index outputs = net_.outputs();
    return as_array<Dual<T, J::size>>(this->part().residual(
        this->point(net_.input(), slot),
        Outputs<T, J>(net_.output() + slot * outputs, slots() * outputs, outputs, output),
        this->constants()));
  }

  /// Sets the slopes by one output's planes in a slot, for the backward pass.
  MANYNETS_INLINE void set_slopes(Index slot, Index output, const Array<P, J::size>& slopes) {
    const Mask<T> counts = this->weight(slot) > 0;
    MANYNETS_UNROLL
    for (Index p = 0; p < J::size; ++p) {
      net_.output_slopes()[(p * slots() + slot) * net_.outputs() + output] =
          select(counts, slopes[p], 0);
    }
  }

 private:
  PointWorkspace<Net, T, W, J> net_;
  Index first_ = -1;  // of the points in the net's input
};

/// A term may bring a pass of its own with the same members, whose `net()` stands for its nets.
template <class Net, Real T, class W, class Part>
struct PassType : std::type_identity<TermPass<Net, T, W, Part>> {};
template <class Net, Real T, class W, HasOwnPass Part>
struct PassType<Net, T, W, Part>
    : std::type_identity<typename Part::OwnPass::template For<Net, T, W>> {};

template <class Net, Real T, class W, class Part>
using PassOf = typename PassType<Net, T, W, Part>::type;

/// A pass for each term.
template <class Net, Real T, class W, class... Terms>
auto passes_of(const std::tuple<Terms...>& terms, const Architecture& net, Index most_points) {
  return std::apply(
      [&](const Terms&... parts) {
        return std::tuple{PassOf<Net, T, W, Terms>(net, parts, most_points)...};
      },
      terms);
}
template <class Net, Real T, class W, class Part>
auto passes_of(const std::vector<Part>& terms, const Architecture& net, Index most_points) {
  std::vector<PassOf<Net, T, W, Part>> passes;
  passes.reserve(terms.size());
  for (const Part& part : terms) passes.emplace_back(net, part, most_points);
  return passes;
}

template <class Net, Real T, class W, class E>
using PassesOf = decltype(passes_of<Net, T, W>(std::declval<E>().terms, Architecture(), 0));

/// Such a pass takes the slopes by its residuals, and differentiates them backwards. The others
/// give each residual with its slopes by one output's planes.
template <class Pass>
concept TakesResidualSlopes = requires(Pass& pass) { pass.by_residual(0, 0); };

/// The rows that each of a term's points takes in the net.
template <class Part>
Index planes_of([[maybe_unused]] const Part& part) {
  if constexpr (HasOwnPass<Part>) {
    return part.planes();
  } else {
    return Part::Jet::size;
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail
