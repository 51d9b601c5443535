// Moves numbers between separate rows and the lanes of packs.
#pragma once

#include <manynets/simd/pack.hpp>

#include <algorithm>

namespace manynets::inline MANYNETS_ISA::detail {

/// Within each span of lanes, the even or the odd runs of `a` and then those of `b`.
template <int Run, int Span, int Odd, class V, int... Lane>
MANYNETS_INLINE V unzip(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr auto source = [](int lane) {
    const int at = lane % (Span / 2);
    return lane % Span / (Span / 2) * int{sizeof...(Lane)} + lane / Span * Span +
           (at / Run * 2 + Odd) * Run + at % Run;
  };
  return native::shuffle<source(Lane)...>(a, b);
}

/// The rounds that transpose a square whose elements are `Width` lanes each: first its blocks of
/// 16 bytes, and then within those, since every CPU has a quick instruction for either. Calls
/// `put(i, j, even, odd)` with what takes the place of packs i and j, but not for an i that has a
/// bit of `Merged`. With `Merges`, each round adds its own bit to those.
template <int Width, bool Merges, int Span, int Apart, int Merged = 0, Real T, class Put>
MANYNETS_INLINE void unzip_square(Pack<T>* square, const Put& put) {
  constexpr int block = std::max(Width, std::min<int>(lanes<T>, 16 / sizeof(T)));
  constexpr int run = Span > block ? block : Width, step = Apart * run / Width;
  if constexpr (Apart * run < Span) {
    constexpr auto each_lane = std::make_integer_sequence<int, lanes<T>>{};
    MANYNETS_UNROLL
    for (int i = 0; i < lanes<T> / Width; ++i) {
      if ((i & (step | Merged)) != 0) continue;
      const auto a = square[i].native, b = square[i + step].native;
      put(i, i + step, Pack<T>(unzip<run, Span, 0>(a, b, each_lane)),
          Pack<T>(unzip<run, Span, 1>(a, b, each_lane)));
    }
    unzip_square<Width, Merges, Span, 2 * Apart, Merged | (Merges ? step : 0)>(square, put);
  } else if constexpr (Span > block) {
    unzip_square<Width, Merges, block, 1, Merged>(square, put);
  }
}

/// Transposes a square whose elements are `Width` lanes each.
template <int Width = 1, Real T>
MANYNETS_INLINE void transpose(Pack<T>* square) {
  unzip_square<Width, false, lanes<T>, 1>(
      square, [square](int i, int j, Pack<T> even, Pack<T> odd)
                  MANYNETS_LAMBDA { square[i] = even, square[j] = odd; });
}

/// Lane i of the result is the sum of the lanes of `square[i]`, which is overwritten.
template <Real T>
MANYNETS_INLINE Pack<T> sum_each(Pack<T>* square) {
  unzip_square<1, true, lanes<T>, 1>(square, [square](int i, int /*j*/, Pack<T> even, Pack<T> odd)
                                                 MANYNETS_LAMBDA { square[i] = even + odd; });
  return square[0];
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
  for (; !sparse && size - first > few<T>; first += side) {
    const Index count = std::min(side, size - first);
    Pack<T> square[side];
    MANYNETS_UNROLL
    for (Index j = 0; j < side; ++j) square[j] = packs[first + std::min(j, count - 1)];
    transpose(square);
    MANYNETS_UNROLL
    for (Index lane = 0; lane < side; ++lane) {
      if (rows[lane]) square[lane].store(rows[lane] + first, count);
    }
  }
  for (Index lane = 0; first < size && lane < side; ++lane) {
    for (Index j = first; rows[lane] && j < size; ++j) rows[lane][j] = scalars(packs + j)[lane];
  }
}

}  // namespace manynets::inline MANYNETS_ISA::detail
