// Sums up the columns of a model's training rows.
#pragma once

#include <manynets/data/any_source.hpp>
#include <manynets/data/split.hpp>
#include <manynets/supervised/wild_values.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

enum RowUse : std::uint8_t { unused_row, input_row, scored_row };

/// How the training samples use each row. A row of weight 0
/// counts only on the way to later ones, and so does one without a target unless `all_rows`.
template <Real T>
Buffer<RowUse> training_rows(const AnySource<T>& source, const Table<T>& table,
                             const Selection& selection, bool all_rows) {
  const bool every = source.reading.targets == Targets::Every;
  Buffer<RowUse> uses(table.rows);
  for (Index i = 0; i < selection.training(); ++i) {
    const Span span = source.sample(table, selection[i]);
    for (Index t = 0, row = span.first; t < span.length; ++t, ++row) {
      bool weighs = all_rows;
      for (Index j = 0; !weighs && j < table.targets.count; ++j)
        weighs = !std::isnan(table.targets(row, j));
      weighs = weighs && (!table.weights || table.weights[row] > 0);
      if (!weighs && source.order == Order::Rows) continue;
      const bool scored = weighs && (every || t + 1 == span.length);
      uses[row] = std::max(uses[row], scored ? scored_row : input_row);
    }
  }
  return uses;
}

/// A `ColumnSummary` for each input, and then for each target.
class Summary {
 public:
  Summary() = default;
  /// It has room for as many targets as there are outputs.
  explicit Summary(ScalingRow row) : inputs_(row.inputs), columns_(row.inputs + row.outputs) {}
  Summary(ScalingRow row, const ColumnSummary* columns) : Summary(row) {
    std::copy_n(columns, columns_.size(), columns_.data());
  }

  const Buffer<ColumnSummary>& columns() const { return columns_; }
  const ColumnSummary& input(Index i) const { return columns_[i]; }
  const ColumnSummary& target(Index j) const { return columns_[inputs_ + j]; }

  /// The rows that have a target.
  double rows() const {
    double most = 0;
    for (Index i = inputs_; i < columns_.size(); ++i) most = std::max(most, columns_[i].count);
    return most;
  }

  template <Real T>
  MANYNETS_NOINLINE void add(const Table<T>& table, const Buffer<RowUse>& uses, Tails tails) {
    Buffer<double> values;
    Buffer<Index> rows;
    for (Index i = 0; i < table.inputs.count; ++i) {
      gather(table.inputs, i, uses, input_row, values, rows);
      add_within(tame_range(values, tails.inputs), values, columns_[i]);
    }
    for (Index j = 0; j < table.targets.count; ++j) {
      gather(table.targets, j, uses, scored_row, values, rows);
      TameRange range = tame_range(values, tails.targets);
      if (inputs_explain(table.inputs, rows, values, range)) range = {};
      add_within(range, values, columns_[inputs_ + j]);
    }
  }

  /// Takes in more rows. False if they are the ones that it took last.
  bool merge(const Summary& more) {
    const auto again = [](const ColumnSummary& own, const ColumnSummary& other) {
      return own.latest == other.signature();
    };
    if (std::equal(columns_.begin(), columns_.end(), more.columns_.begin(), again)) return false;
    for (Index i = 0; i < columns_.size(); ++i) columns_[i].merge(more.columns_[i]);
    return true;
  }

 private:
  /// The finite values in rows of at least that use, and those rows. A hidden input may have
  /// others.
  template <Real T>
  static void gather(const Columns<T>& columns, Index j, const Buffer<RowUse>& uses, RowUse least,
                     Buffer<double>& values, Buffer<Index>& rows) {
    values.resize(uses.size());
    rows.resize(uses.size());
    Index count = 0;
    for (Index i = 0; i < uses.size(); ++i) {
      values[count] = columns(i, j);
      rows[count] = i;
      count += uses[i] >= least && std::isfinite(values[count]);
    }
    values.resize(count);
  }

  static void add_within(TameRange range, const Buffer<double>& values, ColumnSummary& to) {
    ColumnSummary sums = to;  // a copy stays in registers
    for (const double x : values) {
      if (range.holds(x)) sums.add(x);
    }
    to = sums;
  }

  Index inputs_ = 0;
  Buffer<ColumnSummary> columns_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail
