// A table of any length for each model.
#pragma once

#include <manynets/core/count.hpp>
#include <manynets/core/numbers.hpp>
#include <manynets/data/table.hpp>

#include <Eigen/Core>
#include <cmath>
#include <memory>

namespace manynets::inline MANYNETS_ISA {

struct TableOptions {
  Numbers weights{};  ///< one for each row of the targets; none means all ones
  Numbers lengths{};  ///< cuts the rows into independent sequences, for `sequences()`
};

namespace detail {

template <class D>
void take_dense(const Eigen::DenseBase<D>&);

template <class M>
concept EigenMatrix = requires(const M& matrix) { detail::take_dense(matrix); };

/// An Eigen object of T with an address, which outlives the call unless it owns its numbers.
template <class M, class T>
concept Borrowable =
    EigenMatrix<M> && std::same_as<typename std::remove_cvref_t<M>::Scalar, T> &&
    (std::remove_cvref_t<M>::Flags & Eigen::DirectAccessBit) != 0 &&
    (std::is_lvalue_reference_v<M> ||
     !std::derived_from<std::remove_cvref_t<M>, Eigen::PlainObjectBase<std::remove_cvref_t<M>>>);

template <Real T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <Real T>
using RowMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

}  // namespace detail

/// Table k belongs to the model at position k. A table has a row for each sample or time step.
/// Tables never change once added, so copying a dataset copies no numbers.
template <Real T = float>
class Dataset {
 public:
  using Scalar = T;

  /// One table, stored once, for each of `models` models.
  template <detail::EigenMatrix X, detail::EigenMatrix Y>
  static Dataset shared(Count models, const X& inputs, const Y& targets,
                        const TableOptions& options = {}) {
    const Index count = models.checked("models", 1);
    Dataset data;
    data.add(inputs, targets, options);
    data.repeat(0, count - 1);
    return data;
  }

  /// Copies a table. With `options.lengths`, the targets may have one row for each sequence.
  template <detail::EigenMatrix X, detail::EigenMatrix Y>
  void add(const X& inputs, const Y& targets, const TableOptions& options = {}) {
    auto entry = std::make_shared<Entry>();
    const Index rows = inputs.rows(), in = inputs.cols(), out = targets.cols();
    describe(*entry, rows, in, out, options);
    const bool per_sequence = !entry->ends.empty() && targets.rows() == entry->ends.size();
    if (!per_sequence) check_rows(targets.rows(), rows);
    set_weights(*entry, options.weights, per_sequence);

    entry->values.resize(rows * (in + out));
    T* const x = entry->values.data();
    T* const y = x + rows * in;
    copy(inputs, [&](Index i) { return x + i * in; });
    if (per_sequence) std::fill_n(y, rows * out, std::numeric_limits<T>::quiet_NaN());
    copy(targets, [&](Index i) { return y + (per_sequence ? entry->ends[i] - 1 : i) * out; });
    push(std::move(entry), {x, in, in}, {y, out, out});
  }

  /// Copies a table without targets, for prediction.
  template <detail::EigenMatrix X>
  void add(const X& inputs, const TableOptions& options = {}) {
    add(inputs, detail::Matrix<T>(inputs.rows(), 0), options);
  }

  /// Uses the caller's numbers where they lie, so they must outlive the dataset. Any strides will
  /// do; row-major is fastest.
  template <detail::Borrowable<T> X, detail::Borrowable<T> Y>
  void borrow(X&& inputs, Y&& targets, const TableOptions& options = {}) {
    auto entry = std::make_shared<Entry>();
    describe(*entry, inputs.rows(), inputs.cols(), targets.cols(), options);
    check_rows(targets.rows(), inputs.rows());
    set_weights(*entry, options.weights, false);
    push(std::move(entry), columns_of(inputs), columns_of(targets));
  }

  /// Gives table `position` to `count` more models, without a copy.
  void repeat(Count position, Count count) {
    detail::require_position(position, size());
    const auto entry = entries_[detail::to_size(position)];
    entries_.insert(entries_.end(), detail::to_size(count.checked("count")), entry);
  }

  /// The number of tables.
  Index size() const { return static_cast<Index>(entries_.size()); }

  const Table<T>& table(Count position) const {
    detail::require_position(position, size());
    return entries_[detail::to_size(position)]->table;
  }

 private:
  struct Entry {
    Table<T> table;
    detail::Buffer<T> values, weights;
    detail::Buffer<Index> ends;
  };

  /// Row i of an Eigen expression goes to `row(i)`.
  template <class M, class Row>
  static void copy(const M& expression, const Row& row) {
    const auto& matrix = expression.eval();
    for (Index i = 0; i < matrix.rows(); ++i) {
      T* to = row(i);
      for (Index j = 0; j < matrix.cols(); ++j) to[j] = static_cast<T>(matrix.coeff(i, j));
    }
  }

  template <class M>
  static Columns<T> columns_of(const M& matrix) {
    return {matrix.data(), matrix.cols(), matrix.rowStride(),
            matrix.cols() > 1 ? matrix.colStride() : 1};
  }

  MANYNETS_NOINLINE std::string field(const char* what) const {
    return detail::text(what, " of table ", size());
  }

  void check_rows(Index target_rows, Index rows) const {
    if (target_rows == rows) return;
    detail::refuse(field("the number of target rows"), target_rows, "the inputs have ", rows,
                   " (a row is a sample)");
  }

  MANYNETS_NOINLINE void describe(Entry& entry, Index rows, Index in, Index out,
                                  const TableOptions& options) const {
    if (rows > 0 && inputs_ >= 0 && (in != inputs_ || out != targets_)) {
      const bool of_inputs = in != inputs_;
      detail::refuse(
          field(of_inputs ? "the number of input columns" : "the number of target columns"),
          of_inputs ? in : out, "earlier tables have ", of_inputs ? inputs_ : targets_);
    }
    double end = 0;
    for (const double length : options.lengths) {
      if (!(length >= 1 && length == std::floor(length))) {
        detail::refuse(field("a sequence length"), length, "must be a whole number from 1 up");
      }
      end += length;
      entry.ends.push_back(static_cast<Index>(std::min(end, static_cast<double>(rows))));
    }
    if (!options.lengths.empty() && end != static_cast<double>(rows)) {
      detail::refuse(field("the sum of the lengths"), end, "must be the number of rows, ", rows);
    }
    entry.table.rows = rows;
    entry.table.ends = {entry.ends.data(), detail::to_size(entry.ends.size())};
  }

  MANYNETS_NOINLINE void set_weights(Entry& entry, const Numbers& weights,
                                     bool per_sequence) const {
    if (weights.empty()) return;
    const Index wanted = per_sequence ? entry.ends.size() : entry.table.rows;
    if (weights.size() != wanted) {
      detail::refuse(field("the number of weights"), weights.size(), "the targets have ", wanted,
                     " rows");
    }
    entry.weights.resize(entry.table.rows);
    for (Index i = 0; i < wanted; ++i) {
      if (weights[i] < 0) detail::refuse(field("a weight"), weights[i], "must be at least 0");
      entry.weights[per_sequence ? entry.ends[i] - 1 : i] = static_cast<T>(weights[i]);
    }
    entry.table.weights = entry.weights.data();
  }

  MANYNETS_NOINLINE void push(std::shared_ptr<Entry> entry, Columns<T> inputs, Columns<T> targets) {
    entry->table.inputs = inputs;
    entry->table.targets = targets;
    const bool has_rows = entry->table.rows > 0;
    entries_.push_back(std::move(entry));
    if (has_rows) {
      inputs_ = inputs.count;
      targets_ = targets.count;
    }
  }

  std::vector<std::shared_ptr<const Entry>> entries_;
  Index inputs_ = -1;  // unknown until a table has rows
  Index targets_ = -1;
};

}  // namespace manynets::inline MANYNETS_ISA
