// A sampler that is chosen at run time: a built-in one, or a formula of random numbers.
#pragma once

#include <manynets/equations/samplers.hpp>
#include <manynets/runtime/graph_text.hpp>
#include <manynets/runtime/interpreter.hpp>

#include <variant>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// Each coordinate is a formula of some uniform and some normal numbers.
class Drawn {
 public:
  Drawn(Index count, Statement& stated, const Nodes& coordinates)
      : size_(count), constants_(stated.constants) {
    Nodes given;
    for (const Op kind : {Op::uniform, Op::normal}) {
      uniforms_ = std::ssize(given);
      for (const Operation& leaf : stated.graph.leaves(coordinates, kind))
        given.push_back(stated.graph.leaf(kind, leaf.of[0]));
    }
    program_ = Program(stated.graph, {given}, coordinates, "the points");
  }

  Index size() const { return size_; }
  void check(Index /*models*/, Index inputs) const {
    check_dimension(program_.outputs.size(), inputs);
  }

  void operator()(Index position, Index /*index*/, Random& random, std::span<double> x) const {
    run_once<double>(
        program_, constants_, position,
        [&](Pack<double>* inputs) {
          for (Index i = 0; i < program_.inputs; ++i)
            inputs[i] = i < uniforms_ ? random.uniform() : random.normal();
        },
        [&](const Pack<double>* registers) {
          for (Index i = 0; double& coordinate : x)
            coordinate = registers[program_.outputs[i++]][0];
        });
  }

 private:
  Index size_, uniforms_ = 0;
  Eigen::MatrixXd constants_;
  Program program_;
};

class AnyPoints {
 public:
  bool draws_together = false;
  bool fixed = false;  // all models and steps have the same points

  template <Sampler Own>
  explicit AnyPoints(Own own)
      : draws_together(std::same_as<Own, Sobol>),
        fixed(std::same_as<Own, Grid>),
        own_(std::move(own)) {}

  /// From the lists "points" and "numbers" that have this prefix.
  static AnyPoints of(Statement& stated, const std::string& prefix) {
    Words words = stated.words(prefix + "points");
    const std::string_view kind = words.word();
    const Index count = Statement::whole(words, "the number of points", 1, 1 << 24);
    const std::string key = prefix + "numbers";
    if (kind == "grid") return AnyPoints(grid(count, stated.words(key)));
    if (kind == "box") return AnyPoints(Box(count, pairs<Interval>(stated, key)));
    if (kind == "sobol") return AnyPoints(Sobol(count, pairs<Interval>(stated, key)));
    if (kind == "normal") return AnyPoints(Normal(count, pairs<Spread>(stated, key)));
    if (kind == "drawn") return AnyPoints(Drawn(count, stated, stated.nodes(key)));
    require(kind == "simplex", "the kind of points", in_quotes(kind),
            "must be grid, box, sobol, normal, simplex or drawn");
    return AnyPoints(Simplex(count));
  }

  /// Two numbers for each coordinate.
  template <class Pair>
  static std::vector<Pair> pairs(const Statement& stated, const std::string& key) {
    const Nodes nodes = stated.nodes(key);
    require(nodes.size() % 2 == 0, "the length of " + key, nodes.size(), "must be even");
    std::vector<Pair> all;
    for (std::size_t i = 0; i < nodes.size(); i += 2)
      all.push_back({stated.per_model(nodes[i], key), stated.per_model(nodes[i + 1], key)});
    return all;
  }

  Index size() const {
    return std::visit([](const auto& own) { return own.size(); }, own_);
  }

  void check(Index models, Index inputs) const {
    const auto check_own = [&](const auto& own) {
      if constexpr (requires { own.check(models, inputs); }) own.check(models, inputs);
    };
    std::visit(check_own, own_);
  }

  MANYNETS_NOINLINE void operator()(Index position, Index index, Random& random,
                                    std::span<double> x) const {
    std::visit([&](const auto& own) { own(position, index, random, x); }, own_);
  }

 private:
  static Grid grid(Index count, Words words) {
    Buffer<double> cells;
    while (!words.done()) cells.push_back(words.number("a coordinate in the grid"));
    require(cells.size() % count == 0, "the number of coordinates in the grid", cells.size(),
            "it has ", count, " points");
    return Grid(Eigen::Map<const RowMatrix<double>>(cells.data(), count, cells.size() / count));
  }

  std::variant<Grid, Box, Sobol, Normal, Simplex, Drawn> own_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::traced
