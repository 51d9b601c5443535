// Wild values, such as -9999 for a missing reading. They would squeeze all the others together, so
// `Standardize::Auto` leaves them out of its means and spreads.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/data/table.hpp>
#include <manynets/packing/scaling.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// Values above this size are far from order 1.
inline constexpr double large = 10;

/// A value is wild if it is large, and lies more than `margin` times the width of the bulk beyond
/// that. The bulk leaves out a `share` of the values at either end.
struct Tail {
  double share = 0, margin = 0;
};

inline constexpr Tail usual_tail{0.2, 100}, absurd_tail{0.02, 1e9};

/// Whether `more` of a column that has varied holds absurd values.
inline bool adds_absurd(const ColumnSummary& known, const ColumnSummary& more) {
  const double margin = absurd_tail.margin * (known.high - known.low);
  return margin > 0 && more.count > 0 &&
         std::max(more.high - known.high, known.low - more.low) > margin;
}

struct Tails {
  Tail inputs, targets;
};

/// Where a fit follows its largest targets only an absurd one is wild. That one then makes the
/// model diverge, where a scale to match would hide it.
inline Tails tails_for(double ignored_share, Standardize option) {
  if (option != Standardize::Auto) return {};
  const double share = std::min(ignored_share / 2, usual_tail.share);
  return {usual_tail, share > 0 ? Tail{share, usual_tail.margin} : absurd_tail};
}

struct TameRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool holds(double x) const { return x >= low && x <= high; }
};

MANYNETS_NOINLINE inline TameRange tame_range(const Buffer<double>& values, Tail tail) {
  const auto outside = std::llround(tail.share * static_cast<double>(values.size()));
  if (outside == 0) return {};
  double low = values[0], high = low;
  for (const double x : values) low = std::min(low, x), high = std::max(high, x);
  if (std::max(-low, high) <= large) return {};

  // With a wild value the bulk is a sliver of the whole range, and so are many of the steps from
  // one value to the next. Most columns are spared the sorting by that.
  const double sliver = (high - low) / tail.margin;
  Index short_steps = 0;
  for (Index i = 1; i < values.size(); ++i)
    short_steps += std::abs(values[i] - values[i - 1]) <= sliver;
  if (short_steps < values.size() - 1 - 4 * outside) return {};

  Buffer<double> sorted = values;
  const auto ranked = [&](Index rank) {
    std::nth_element(sorted.begin(), sorted.begin() + rank, sorted.end());
    return sorted[rank];
  };
  low = ranked(outside);
  high = ranked(values.size() - 1 - outside);
  if (high == low) return {};
  const double margin = tail.margin * (high - low);
  return {std::min(low - margin, -large), std::max(high + margin, large)};
}

/// Whether the wild `targets`, which lie in these `rows`, go with an input, as a promotion's sales
/// do. The net can then learn them. The test is whether that input's mean over their rows is more
/// than four standard errors from its mean over all.
template <Real T>
bool inputs_explain(const Columns<T>& inputs, const Buffer<Index>& rows,
                    const Buffer<double>& targets, TameRange range) {
  const auto is_wild = [&](double y) { return !range.holds(y); };
  if (std::count_if(targets.begin(), targets.end(), is_wild) < 3) return false;
  for (Index j = 0; j < inputs.count; ++j) {
    ColumnSummary all, wild;
    for (Index i = 0; i < targets.size(); ++i) {
      all.add(inputs(rows[i], j));
      if (is_wild(targets[i])) wild.add(inputs(rows[i], j));
    }
    const double gap = wild.mean() - all.mean();
    if (gap * gap * wild.count > 16 * all.variance()) return true;
  }
  return false;
}

}  // namespace manynets::inline MANYNETS_ISA::detail
