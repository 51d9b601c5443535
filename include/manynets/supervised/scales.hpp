// The offsets and scales that a summary of the data calls for, and whether it calls for any.
#pragma once

#include <manynets/loss/loss.hpp>
#include <manynets/packing/rescaling.hpp>
#include <manynets/supervised/summary.hpp>
#include <manynets/supervised/validation.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

// A column is far from order 1 if it is large: its root mean square is above `large`, or its mean
// beyond `large_mean`. Or if it is narrow: its values all lie within a small range, or within their
// mean over `off_centre`. A column that is mostly zeros, such as a rare flag, may be narrower.
inline constexpr double large_mean = 5;
inline constexpr double narrow_input = 0.2, narrow_target = 0.4, narrow_if_sparse = 0.05,
                        off_centre = 3;
inline constexpr double rows_for_a_spread = 8;

// A new net's output moves by about the learning rate in each step, so a target must lie nearer to
// zero than an input: its mean within `near_mean`, or within what a few standard values may give.
inline constexpr double near_mean = 1, chance_mean = 4;

/// The values that a net's outputs can take.
enum class Reach : std::uint8_t { Unknown, ZeroToOne, WithinOne, Positive, Any };

inline Reach reach_of(const std::vector<LayerShape>& layers) {
  const LayerShape& last = layers.back();
  if (last.kind == "net") {
    const Reach reach = reach_of(last.layers);
    const auto alike = [&](const LayerShape& net) { return reach_of(net.layers) == reach; };
    return std::all_of(layers.begin(), layers.end(), alike) ? reach : Reach::Unknown;
  }
  if (last.kind == "residual" || last.kind == "layernorm") return Reach::Any;
  if (is_recurrent(last)) return Reach::WithinOne;
  const std::string f = last.kind == "dense" ? last.activation : "";
  return f == "none"                                     ? Reach::Any
         : f == "relu" || f == "softplus" || f == "silu" ? Reach::Positive
         : f == "tanh"                                   ? Reach::WithinOne
         : f == "sigmoid"                                ? Reach::ZeroToOne
                                                         : Reach::Unknown;
}

inline double furthest(const ColumnSummary& column) {
  return std::max(column.high - column.origin, column.origin - column.low);
}

/// A column that varies only in its last bits is a constant with rounding noise. That is 8 bits of
/// a float, or of a double that may have come from one, and otherwise 1,024.
template <Real T>
bool varies(const ColumnSummary& column) {
  const bool floats = std::same_as<T, float> || column.digits == 1;
  return furthest(column) > (floats ? 0x1p-20 : 0x1p-42) * std::abs(column.origin);
}

template <Real T>
double usable_scale(double scale) {
  const T narrowed = static_cast<T>(scale);
  return std::isnormal(narrowed) && std::isnormal(1 / narrowed) ? scale : 1;
}

/// The mean and standard deviation. A constant is centred, and scaled only as far as keeps its
/// rounding noise small.
template <Real T>
Scaling column_scaling(const ColumnSummary& column) {
  return {column.mean(),
          usable_scale<T>(varies<T>(column) ? std::sqrt(column.variance())
                                            : std::max(1.0, 1024 * furthest(column)))};
}

inline double mean_square(const ColumnSummary& column) {
  return multiply_add(column.mean(), column.mean(), column.variance());
}

inline bool is_large(const ColumnSummary& column) {
  return mean_square(column) > large * large || std::abs(column.mean()) > large_mean;
}

inline bool is_off_zero(const ColumnSummary& target) {
  const double mean = std::abs(target.mean());
  return mean > near_mean && mean * std::sqrt(target.count) > chance_mean;
}

template <Real T>
bool is_narrow(const ColumnSummary& column, double narrow) {
  const double least = std::max(2 * column.zeros > column.count ? narrow_if_sparse : narrow,
                                std::abs(column.mean()) / off_centre);
  return column.count >= rows_for_a_spread && varies<T>(column) && column.high - column.low < least;
}

/// A quick test that spares most well-scaled tables their summary. It looks at a few of the `rows`
/// that train, which must all have targets: a column with a wide range there is wide in all. No
/// input may be beyond `large_mean`.
template <Real T>
MANYNETS_NOINLINE bool plainly_well_scaled(const Table<T>& table, std::span<const Index> rows,
                                           bool scales_targets) {
  const auto wide = [&](const Columns<T>& values, Index j, double narrow) {
    double low = values(rows[0], j), high = low;
    return std::ranges::any_of(rows, [&](Index row) {
      low = std::min<double>(low, values(row, j));
      high = std::max<double>(high, values(row, j));
      return high - low >= std::max(narrow, std::max(-low, high) / off_centre);
    });
  };
  const auto all_wide = [&](const Columns<T>& values, Index count, double narrow) {
    for (Index j = 0; j < count; ++j) {
      if (!wide(values, j, narrow)) return false;
    }
    return true;
  };
  const auto counts = [&](Index row) {
    return !std::isnan(table.targets(row, 0)) && (!table.weights || table.weights[row] > 0);
  };
  return std::ranges::all_of(rows, counts) &&
         all_wide(table.inputs, table.inputs.count, narrow_input) &&
         all_wide(table.targets, scales_targets ? table.targets.count : 1, narrow_target) &&
         (!scales_targets || all_within(table.targets, table.rows, T(large_mean), true));
}

/// The rest of that test: no target is off zero. `uses()` gives the `training_rows`.
template <Real T, class Uses>
bool plainly_centred(const Table<T>& table, const Uses& uses) {
  if (all_within(table.targets, table.rows, T(near_mean), true)) return true;
  const Buffer<RowUse> use = uses();
  for (Index j = 0; j < table.targets.count; ++j) {
    double sum = 0, count = 0;
    for (Index row = 0; row < table.rows; ++row) {
      const T target = table.targets(row, j);
      if (use[row] == scored_row && !std::isnan(target)) sum += target, ++count;
    }
    if (std::abs(sum) > 0.99 * near_mean * count) return false;  // the summary rounds otherwise
  }
  return true;
}

/// `seen` is null, or the model's mask.
template <Real T>
bool inputs_are_far(const Summary& summary, Index inputs, const std::uint8_t* seen) {
  for (Index i = 0; i < inputs; ++i) {
    const ColumnSummary& column = summary.input(i);
    if ((!seen || seen[i]) && (is_large(column) || is_narrow<T>(column, narrow_input))) return true;
  }
  return false;
}

/// Targets share one divisor, so narrow ones count only if no other is wide. A tiny constant is
/// narrow too. A bounded output is meant for its targets as they are, unless those are large.
template <Real T>
bool targets_are_far(const Summary& summary, Index targets, Reach reach) {
  bool any_narrow = false, any_wide = false;
  for (Index j = 0; j < targets && reach != Reach::Unknown; ++j) {
    const ColumnSummary& column = summary.target(j);
    if (is_large(column) || (reach >= Reach::Positive && is_off_zero(column))) return true;
    const bool tiny = column.count >= rows_for_a_spread && mean_square(column) > 0 &&
                      std::max(-column.low, column.high) < narrow_if_sparse;
    const bool small = tiny || is_narrow<T>(column, narrow_target);
    any_narrow = any_narrow || small;
    any_wide = any_wide || (!small && varies<T>(column));
  }
  return reach >= Reach::Positive && any_narrow && !any_wide;
}

/// Brings the targets within the net's reach. They get one divisor, which keeps their weights in
/// the loss as the user has them. Empty if they are to stay as they are.
template <Real T>
Buffer<Scaling> joint_scaling(const Summary& summary, Index targets, Reach reach) {
  const bool bounded = reach < Reach::Positive;
  if (bounded && !targets_are_far<T>(summary, targets, reach)) return {};
  // A positive output starts from 0, or from well below targets that are far from it.
  const auto floor = [](const ColumnSummary& c) {
    return c.high > c.low ? std::max(2 * c.low - c.high, 0.0) : 0;
  };
  double squares = 0, widest = 0, largest = 0, noise = 0;
  for (Index j = 0; j < targets; ++j) {
    const ColumnSummary& column = summary.target(j);
    const bool moves = varies<T>(column);
    const double level = reach == Reach::Positive ? column.mean() - floor(column) : 0;
    squares += multiply_add(level, level, moves ? column.variance() : 0);
    widest = std::max(widest, moves ? column.high - column.low : 0);
    largest = std::max(largest, std::abs(column.mean()));
    noise = std::max(noise, furthest(column));
  }
  // A bounded output gets them in the middle four fifths of its range.
  const double spread = !bounded ? std::sqrt(squares / static_cast<double>(targets))
                        : reach == Reach::WithinOne ? widest / 1.6
                                                    : widest / 0.8;
  const double divisor =
      usable_scale<T>(spread > 0 ? spread : std::max(std::min(largest, 1.0), noise));
  Buffer<Scaling> all;
  for (Index j = 0; j < targets; ++j) {
    const ColumnSummary& column = summary.target(j);
    const double middle = (column.low + column.high) / 2;
    all.push_back({reach == Reach::Any         ? column.mean()
                   : reach == Reach::Positive  ? floor(column)
                   : reach == Reach::WithinOne ? middle
                                               : middle - divisor / 2,
                   divisor});
  }
  return all;
}

}  // namespace manynets::inline MANYNETS_ISA::detail
