// Reads formulas from the text that docs/formula-text.md describes.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/core/numbers.hpp>
#include <manynets/core/random.hpp>
#include <manynets/data/dataset.hpp>
#include <manynets/runtime/graph.hpp>
#include <manynets/runtime/words.hpp>

namespace manynets::inline MANYNETS_ISA::detail::traced {

/// A graph, and the named lists that say what its nodes are for.
class Statement {
 public:
  static constexpr Index most_nodes = 1 << 20, most_depth = 1 << 16, most_index = (1 << 16) - 1;

  Graph graph;
  Eigen::MatrixXd constants;  // a row for each model, and a column for each node `each`

  explicit Statement(std::string_view source) {
    const WorkingFloatMode mode;
    const Index parts = std::ranges::count(source, ';');
    require(parts <= most_nodes, "the number of operations in the formulas", parts,
            "must be at most ", most_nodes);
    require(std::ranges::all_of(source, [](char c) { return c >= ' ' && c <= '~'; }),
            "the text of the formulas", in_quotes(source), "must be one line of printable ASCII");
    const auto next = [&] {
      const std::string_view part = source.substr(0, source.find(';'));
      source.remove_prefix(std::min(part.size() + 1, source.size()));
      return part;
    };
    const std::string_view version = next();
    require(version == "formulas 1", "the start of the formulas", in_quotes(version),
            "this release reads \"formulas 1\"");
    while (!source.empty()) read(next());
    constants = Eigen::Map<const Eigen::MatrixXd>(cells_.data(), models_,
                                                  models_ > 0 ? cells_.size() / models_ : 0);
  }

  bool has(const std::string& key) const { return lists_.contains(key); }

  Words words(const std::string& key) const {
    require(has(key), key, "missing from the formulas", "must be given");
    return Words(lists_.at(key));
  }

  static Index whole(Words& words, std::string_view field, Index least, Index most) {
    const double x = words.number(field);
    require(x >= static_cast<double>(least) && x <= static_cast<double>(most) && x == std::floor(x),
            field, x, "must be a whole number from ", least, " to ", most);
    return static_cast<Index>(x);
  }

  Index count(const std::string& key, Index least, Index most) const {
    Words list = words(key);
    return whole(list, key, least, most);
  }

  /// None if there is no such list.
  Nodes nodes(const std::string& key) const {
    Nodes all;
    for (Words list = has(key) ? words(key) : Words(""); !list.done();)
      all.push_back(earlier(list, key).node);
    return all;
  }

  Nodes nodes(const std::string& key, Index size) const {
    Nodes all = nodes(key);
    require(std::ssize(all) == size, "the length of " + key, all.size(), "must be ", size);
    return all;
  }

  /// Of a node that is a number, or one for each model.
  PerModel per_model(Node node, std::string_view field) const {
    if (graph.is_number(node)) return graph.value(node);
    require(graph[node].op == Op::each, field, "a formula",
            "must be a number, or one for each model");
    return Numbers(std::span(&constants(0, graph[node].of[0]), to_size(models_)));
  }

  /// Tells one formula from another. It follows from the operations as they were written, and not
  /// from their order in the text or from how the graph simplifies them, so stores can keep it.
  std::uint64_t fingerprint(const std::string& key) const {
    Words list = words(key);
    return earlier(list, key).hash;
  }

 private:
  struct Written {
    Node node = 0;
    Index depth = 0;
    std::uint64_t hash = 0;
  };

  Written earlier(Words& words, std::string_view field) const {
    return written_[whole(words, field, 0, written_.size() - 1)];
  }

  static double number(Words& words) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const std::string_view word = words.peek();
    if (word != "inf" && word != "-inf" && word != "nan") return words.number("a formula's number");
    words.word();
    return word == "inf" ? infinity : word == "-inf" ? -infinity : std::nan("");
  }

  void read(std::string_view part) {
    Words words(part);
    const std::string_view name = words.word();
    if (words.take('=')) return void(lists_[std::string(name)] = part.substr(part.find('=') + 1));
    const auto op = static_cast<Op>(std::ranges::find(op_names, name) - op_names);
    require(op <= Op::select && op != Op::slot && op != Op::chain, "an operation in the formulas",
            in_quotes(name), "there is none of that name");
    Written own;
    const auto note = [&](std::uint64_t bits) { own.hash = mix(own.hash ^ bits) + 1; };
    for (const char letter : name) note(static_cast<std::uint64_t>(letter));
    std::array<Index, 3> of{-1, -1, -1};
    if (op == Op::number) {
      const double x = number(words);
      note(std::bit_cast<std::uint64_t>(x));
      own.node = graph.number(x);
    } else if (op == Op::each) {
      own.node = graph.leaf(op, column(words));
    } else if (arity(op) == 0) {
      const bool indexed = op != Op::time && op != Op::regime && op != Op::target;
      for (std::size_t i = 0; i == 0 ? indexed : op == Op::u && i < 3 && !words.done(); ++i)
        note(to_size(of[i] = whole(words, "an index in the formulas", 0, most_index)));
      if (of[2] >= 0 && of[2] < of[1]) std::swap(of[1], of[2]);
      own.node = graph.leaf(op, of[0], of[1], of[2]);
    } else {
      for (std::size_t i = 0; i < arity(op); ++i) {
        const Written argument = earlier(words, "an argument in the formulas");
        of[i] = argument.node, own.depth = std::max(own.depth, argument.depth + 1);
        note(argument.hash);
      }
      require(own.depth <= most_depth, "the depth of a formula", own.depth, "must be at most ",
              most_depth);
      own.node = graph.apply(op, of[0], of[1], of[2]);
    }
    require(words.done(), "an operation in the formulas", in_quotes(part), "that is too long");
    written_.push_back(own);
  }

  Index column(Words& words) {
    const Index before = cells_.size();
    do cells_.push_back(number(words));
    while (!words.done());
    const Index count = cells_.size() - before;
    require(before == 0 || count == models_, "the length of a list with a number for each model",
            count, "another has ", models_);
    models_ = count;
    return before / count;
  }

  Buffer<Written> written_;
  Buffer<double> cells_;
  Index models_ = 0;
  std::map<std::string, std::string> lists_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::traced
