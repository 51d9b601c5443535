// Looks a model's table over before training.
#pragma once

#include <manynets/data/table.hpp>
#include <manynets/nn/architecture.hpp>
#include <manynets/supervised/any_loss.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Whether `size` numbers in a row are all at most `limit` in size, or NaN where that is allowed.
template <Real T>
MANYNETS_NOINLINE bool all_within(const T* data, Index size, T limit, bool nan_allowed) {
  using P = Pack<T>;
  P largest = 0, zero = 0;
  const auto take = [&](P x) MANYNETS_LAMBDA {
    largest = max(abs(x), largest);  // passes over NaN
    zero += x * 0;                   // does not
  };
  Index i = 0;
  for (; i + P::lanes <= size; i += P::lanes) take(P::load(data + i));
  if (i < size) take(P::load(data + i, size - i));
  return !any(largest > limit) && (nan_allowed || !any(zero != 0));
}

/// Scans a table's columns in the longest runs that their strides allow.
template <Real T>
MANYNETS_NOINLINE bool all_within(const Columns<T>& columns, Index rows, T limit,
                                  bool nan_allowed) {
  Index run = 1, row_runs = rows, column_runs = columns.count;
  if (columns.column_stride == 1 && columns.row_stride >= 0 &&
      columns.row_stride <= columns.count) {
    run = (rows - 1) * columns.row_stride + columns.count;  // the rows touch or overlap
    row_runs = column_runs = 1;
  } else if (columns.row_stride == 1) {
    std::swap(run, row_runs);
  } else if (columns.column_stride == 1) {
    std::swap(run, column_runs);
  }
  for (Index i = 0; i < row_runs; ++i) {
    for (Index j = 0; j < column_runs; ++j) {
      const T* first = columns.data + i * columns.row_stride + j * columns.column_stride;
      if (!all_within(first, run, limit, nan_allowed)) return false;
    }
  }
  return true;
}

/// The first cell that `wrong` is true of, as a flaw of this kind.
template <Real T, class Wrong>
Flaw first_cell(const Columns<T>& columns, Index rows, Flaw::Kind kind, const Wrong& wrong) {
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns.count; ++j) {
      if (wrong(columns(i, j), j)) return {kind, i, j, columns(i, j)};
    }
  }
  return {};
}

template <Real T>
MANYNETS_NOINLINE Flaw first_non_finite(const Columns<T>& columns, Index rows, Flaw::Kind kind,
                                        const std::uint8_t* mask = nullptr) {
  const bool nan_allowed = kind == Flaw::target;
  if (all_within(columns, rows, std::numeric_limits<T>::max(), nan_allowed)) return {};
  return first_cell(columns, rows, kind, [&](T x, Index j) {
    return nan_allowed ? std::isinf(x) : !std::isfinite(x) && (!mask || mask[j] != 0);
  });
}

/// The first input that the net's embedding has no vector for, unless `mask` hides it.
template <Real T>
MANYNETS_NOINLINE Flaw first_stray_category(const Table<T>& table, const Architecture& net,
                                            const std::uint8_t* mask) {
  const std::vector<Index>& categories = net.layers[0].encoding.categories;
  for (Index i = 0; !categories.empty() && i < table.rows; ++i) {
    for (Index j = number_inputs(net); const Index count : categories) {
      const T x = table.inputs(i, j);
      if (!is_category(x, count) && (!mask || mask[j] != 0))
        return {Flaw::category, i, j, x, count};
      ++j;
    }
  }
  return {};
}

/// A non-finite number, other than a NaN target or an input that `mask` hides, a stray category, or
/// a label that the loss refuses. The caller may know already that all `inputs_are_finite`.
template <Real T>
Flaw flaw_of_table(const Table<T>& table, const Architecture& net, const std::uint8_t* mask,
                   const AnyLoss<T>& loss, bool inputs_are_finite) {
  Flaw flaw;
  if (!inputs_are_finite) flaw = first_non_finite(table.inputs, table.rows, Flaw::input, mask);
  if (!flaw) flaw = first_stray_category(table, net, mask);
  if (!flaw) flaw = first_non_finite(table.targets, table.rows, Flaw::target);
  if (!flaw && table.weights) {
    flaw = first_non_finite(Columns<T>{table.weights, 1, 1}, table.rows, Flaw::weight);
  }
  if (flaw || loss.wrong_label == Flaw::none) return flaw;
  flaw = first_cell(table.targets, table.rows, loss.wrong_label,
                    [&](double x, Index /*j*/) { return !std::isnan(x) && !loss.is_label(x); });
  flaw.classes = loss.outputs_per_target;
  return flaw;
}

}  // namespace manynets::inline MANYNETS_ISA::detail
