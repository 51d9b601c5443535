// Moves numbers between separate rows and the lanes of packs.
#pragma once

#include <manynets/simd/pack.hpp>

#include <algorithm>

namespace manynets::inline MANYNETS_ISA::detail {

/// Swaps the odd runs of `Run` lanes in `a` with the even ones in `b`.
template <int Run, class V, int... Lane>
MANYNETS_INLINE void swap_runs(V& a, V& b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int size = sizeof...(Lane);
  const V even = native::shuffle<((Lane & Run) ? size + Lane - Run : Lane)...>(a, b);
  b = native::shuffle<((Lane & Run) ? size + Lane : Lane + Run)...>(a, b);
  a = even;
}

/// Transposes a square of packs, by swapping ever smaller off-diagonal blocks.
template <Real T, int Run = lanes<T> / 2>
MANYNETS_INLINE void transpose(Pack<T>* square) {
  if constexpr (Run > 0) {
    MANYNETS_UNROLL
    for (int i = 0; i < lanes<T>; ++i) {
      if ((i & Run) == 0) {
        swap_runs<Run>(square[i].native, square[i + Run].native,
                       std::make_integer_sequence<int, lanes<T>>{});
      }
    }
    transpose<T, Run / 2>(square);
  }
}

/// Lane i of the result is the sum of the lanes of `square[i]`, which is overwritten.
template <Real T, int Run = lanes<T> / 2>
MANYNETS_INLINE Pack<T> sum_each(Pack<T>* square) {
  if constexpr (Run == 0) {
    return square[0];
  } else {
    MANYNETS_UNROLL
    for (int i = 0; i < Run; ++i) {
      swap_runs<Run>(square[i].native, square[i + Run].native,
                     std::make_integer_sequence<int, lanes<T>>{});
      square[i] += square[i + Run];
    }
    return sum_each<T, Run / 2>(square);
  }
}

/// Up to this many rows or columns, moving single numbers beats transposing a whole square.
template <Real T>
inline constexpr Index few = lanes<T> / 8;

/// packs[j][lane] = rows[lane][first + j], for `count` columns, which are at most `Most`.
template <Index Most, Real T, class Size>
MANYNETS_NOINLINE void interleave_part(const T* const* rows, Index first, Size count,
                                       Pack<T>* packs) {
  if constexpr (Most <= few<T>) {
    for (Index j = 0; j < count; ++j) {
      const T* const* own = native::opaque_address(rows);  // or all are loaded first, and spilt
      packs[j] = pack_of<T>([&](Index lane) MANYNETS_LAMBDA { return own[lane][first + j]; });
    }
  } else {
    Pack<T> square[lanes<T>];
    MANYNETS_UNROLL
    for (Index lane = 0; lane < lanes<T>; ++lane) {
      square[lane] = Pack<T>(native::load_first(rows[lane] + first, count));
    }
    transpose(square);
    MANYNETS_UNROLL
    for (Index j = 0; j < Most; ++j) {
      if (j < count) packs[j] = square[j];
    }
  }
}

/// packs[j][lane] = rows[lane][j], for `size` columns.
template <Real T, class Size>
MANYNETS_INLINE void interleave(const T* const* rows, Size size, Pack<T>* packs) {
  constexpr Index side = lanes<T>;
  const Index whole = size - size % side;
  for (Index first = 0; first < whole; first += side) {
    interleave_part<side>(rows, first, Fixed<side>{}, packs + first);
  }
  if constexpr (IsFixed<Size>) {
    constexpr Index rest = Size::value % side;
    if constexpr (rest > 0) interleave_part<rest>(rows, whole, Fixed<rest>{}, packs + whole);
  } else if (const Index rest = size - whole; rest > side / 2) {
    interleave_part<side>(rows, whole, rest, packs + whole);
  } else if (rest > few<T>) {
    interleave_part<side / 2>(rows, whole, rest, packs + whole);  // half the shuffles
  } else if (rest > 0) {
    interleave_part<few<T>>(rows, whole, rest, packs + whole);
  }
}

/// rows[lane][j] = packs[j][lane], for `size` columns. A null row is left out.
template <Real T>
MANYNETS_NOINLINE void deinterleave(const Pack<T>* packs, Index size, T* const* rows) {
  constexpr Index side = lanes<T>;
  const bool sparse = side - std::count(rows, rows + side, nullptr) <= few<T>;
  Index first = 0;
  for (; !sparse && first + side <= size; first += side) {
    Pack<T> square[side];
    MANYNETS_UNROLL
    for (Index j = 0; j < side; ++j) square[j] = packs[first + j];
    transpose(square);
    MANYNETS_UNROLL
    for (Index lane = 0; lane < side; ++lane) {
      if (rows[lane]) square[lane].store(rows[lane] + first);
    }
  }
  for (Index lane = 0; lane < side; ++lane) {
    for (Index j = first; rows[lane] && j < size; ++j) rows[lane][j] = scalars(packs + j)[lane];
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail
