// Looks a model's table over before training: is it sound, and how is it scaled?
#pragma once

#include <manynets/data/source.hpp>
#include <manynets/data/split.hpp>
#include <manynets/loss/loss.hpp>
#include <manynets/packing/storage.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Whether `size` numbers in a row are all finite, or NaN where that is allowed.
template <Real T>
MANYNETS_NOINLINE bool all_finite(const T* data, Index size, bool nan_allowed) {
  using P = Pack<T>;
  P largest = 0, zero = 0;
  const auto take = [&](P x) MANYNETS_LAMBDA {
    largest = max(abs(x), largest);  // passes over NaN
    zero += x * 0;                   // does not
  };
  Index i = 0;
  for (; i + P::lanes <= size; i += P::lanes) take(P::load(data + i));
  if (i < size) take(P::load(data + i, size - i));
  return !any(nan_allowed ? largest > std::numeric_limits<T>::max() : zero != 0);
}

/// Scans a table's columns in the longest runs that their strides allow.
template <Real T>
MANYNETS_NOINLINE bool all_finite(const Columns<T>& columns, Index rows, bool nan_allowed) {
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
      if (!all_finite(first, run, nan_allowed)) return false;
    }
  }
  return true;
}

/// False for a non-finite number, other than a NaN target, or a label that the loss refuses.
template <Real T, class L>
bool sound(const Table<T>& table, [[maybe_unused]] const L& loss, [[maybe_unused]] Index group) {
  if (!all_finite(table.inputs, table.rows, false) ||
      !all_finite(table.targets, table.rows, true) ||
      (table.weights && !all_finite(table.weights, table.rows, false))) {
    return false;
  }
  if constexpr (TakesLabels<L>) {
    for (Index i = 0; i < table.rows; ++i) {
      for (Index j = 0; j < table.targets.count; ++j) {
        const double label = table.targets(i, j);
        if (!std::isnan(label) && !loss.accepts(label, group)) return false;
      }
    }
  }
  return true;
}

enum RowUse : std::uint8_t { unused_row, input_row, scored_row };

/// How the training samples use each row.
template <Source S, Real T>
Buffer<RowUse> training_rows(const S& source, const Table<T>& table, const Selection& selection) {
  const bool every = source.reading().targets == Targets::Every;
  Buffer<RowUse> uses(table.rows);
  for (Index i = 0; i < selection.training(); ++i) {
    const Span span = source.sample(table, selection[i]);
    for (Index t = 0; t < span.length; ++t) {
      RowUse& use = uses[span.first + t];
      use = std::max(use, every || t + 1 == span.length ? scored_row : input_row);
    }
  }
  return uses;
}

/// The mean and standard deviation of a column over the rows with at least that use. Sums are
/// taken about the first value, so a constant column has exactly no spread, and keeps its scale.
template <Real T>
Scaling column_scaling(const Columns<T>& columns, Index column, const Buffer<RowUse>& uses,
                       RowUse least) {
  double origin = 0, count = 0, sum = 0, squares = 0;
  for (Index i = 0; i < uses.size(); ++i) {
    const double x = columns(i, column);
    if (uses[i] < least || std::isnan(x)) continue;
    if (count++ == 0) origin = x;
    sum += x - origin;
    squares += (x - origin) * (x - origin);
  }
  if (count == 0) return {};
  const double mean = sum / count;
  const double spread = std::sqrt(std::max(squares / count - mean * mean, 0.0));
  const T narrowed = static_cast<T>(spread);
  return {origin + mean, std::isnormal(narrowed) && std::isnormal(1 / narrowed) ? spread : 1};
}

/// Fits model k's standardisation. `output_scaling(i, of_target)` gives that of a group's i-th
/// output, and `group` is 0 to leave the outputs alone.
template <Real T, class OutputScaling>
MANYNETS_NOINLINE void fit_scaling(FleetStorage<T>& fleet, Index k, const Table<T>& table,
                                   const Buffer<RowUse>& uses, Index group,
                                   const OutputScaling& output_scaling) {
  const ScalingRow row = fleet.scaling_row();
  const auto set = [entries = &fleet.scaling[k * row.size()]](Index offset, Index scale,
                                                              Scaling s) {
    entries[offset] = static_cast<T>(s.offset);
    entries[scale] = static_cast<T>(s.scale);
  };
  for (Index i = 0; i < row.inputs; ++i) {
    set(row.input_offset(i), row.input_scale(i), column_scaling(table.inputs, i, uses, input_row));
  }
  for (Index j = 0; group > 0 && j < table.targets.count; ++j) {
    const Scaling target = column_scaling(table.targets, j, uses, scored_row);
    for (Index i = 0, o = j * group; i < group; ++i, ++o) {
      set(row.output_offset(o), row.output_scale(o), output_scaling(i, target));
    }
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail
