// `Pack<T>`: one SIMD register of numbers, with the arithmetic of one number.
#pragma once

#include <manynets/simd/native.hpp>

#include <utility>

namespace manynets::inline MANYNETS_ISA {

/// One truth value for each lane of a `Pack<T>`: the result of a comparison.
template <Real T>
struct Mask {
  using Native = decltype(detail::native::Vector<T>{} < detail::native::Vector<T>{});
  Native native;

  MANYNETS_FORMULA bool operator[](Index lane) const {
    return detail::native::lane(native, lane) != 0;
  }
  MANYNETS_FORMULA friend Mask operator&&(Mask a, Mask b) { return {Native(a.native & b.native)}; }
  MANYNETS_FORMULA friend Mask operator||(Mask a, Mask b) { return {Native(a.native | b.native)}; }
  MANYNETS_FORMULA friend Mask operator!(Mask a) { return {detail::native::opposite(a.native)}; }

  template <bool Allowed = false>
  explicit operator bool() const {
    static_assert(Allowed,
                  "manynets: lanes differ, so a formula has no if, ?:, std::min or std::max. Write "
                  "select(x > 0, a, b), min(a, b) or max(a, b)");
    return false;
  }

  MANYNETS_FORMULA friend bool any(Mask mask) { return detail::native::any(mask.native); }
};

/// As many floats or doubles as a register holds. A plain number converts to a pack of copies.
/// Each operation rounds once, exactly as written: `a * b + c` is never fused, `fma` always is
/// where the CPU can. So a formula gives the same bits wherever it is inlined.
template <Real T>
struct Pack {
  using Scalar = T;
  using Native = detail::native::Vector<T>;
  static constexpr Index lanes = detail::native::lanes<T>;

  Native native;

  Pack() = default;
  MANYNETS_FORMULA explicit Pack(Native x)
    requires(lanes > 1)
      : native(x) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  MANYNETS_FORMULA Pack(Number x) : native(static_cast<T>(x) - Native{}) {}

  /// Reads `count` numbers from any address. The other lanes are zero.
  MANYNETS_FORMULA static Pack load(const T* from, Index count = lanes) {
    if (count != lanes) return Pack(detail::native::load_first(from, count));
    Native x;
    std::memcpy(&x, from, sizeof x);
    return Pack(x);
  }

  MANYNETS_FORMULA void store(T* to, Index count = lanes) const {
    if (count != lanes) return detail::native::store_first(to, native, count);
    std::memcpy(to, &native, sizeof native);
  }

  MANYNETS_FORMULA T operator[](Index lane) const { return detail::native::lane(native, lane); }
  MANYNETS_FORMULA void set(Index lane, T x) { detail::native::set_lane(native, lane, x); }

  MANYNETS_FORMULA friend Pack operator-(Pack a) { return Pack(-a.native); }
  MANYNETS_FORMULA friend Pack operator+(Pack a, Pack b) { return Pack(a.native + b.native); }
  MANYNETS_FORMULA friend Pack operator-(Pack a, Pack b) { return Pack(a.native - b.native); }
  MANYNETS_FORMULA friend Pack operator*(Pack a, Pack b) {
    return Pack(detail::native::product(a.native, b.native));
  }
  MANYNETS_FORMULA friend Pack operator/(Pack a, Pack b) {
    return Pack(detail::native::opaque(a.native / b.native));  // x / 2 may become a product
  }
  MANYNETS_FORMULA Pack& operator+=(Pack b) { return *this = *this + b; }
  MANYNETS_FORMULA Pack& operator-=(Pack b) { return *this = *this - b; }
  MANYNETS_FORMULA Pack& operator*=(Pack b) { return *this = *this * b; }
  MANYNETS_FORMULA Pack& operator/=(Pack b) { return *this = *this / b; }

  MANYNETS_FORMULA friend Mask<T> operator<(Pack a, Pack b) { return {a.native < b.native}; }
  MANYNETS_FORMULA friend Mask<T> operator<=(Pack a, Pack b) { return {a.native <= b.native}; }
  MANYNETS_FORMULA friend Mask<T> operator>(Pack a, Pack b) { return b < a; }
  MANYNETS_FORMULA friend Mask<T> operator>=(Pack a, Pack b) { return b <= a; }
  MANYNETS_FORMULA friend Mask<T> operator==(Pack a, Pack b) { return {a.native == b.native}; }
  MANYNETS_FORMULA friend Mask<T> operator!=(Pack a, Pack b) { return {a.native != b.native}; }

  /// a * b + c.
  MANYNETS_FORMULA friend Pack fma(Pack a, Pack b, Pack c) {
    return Pack(detail::native::fma(a.native, b.native, c.native));
  }
  /// The smaller and the larger. Both give `b` if either is NaN, so put a constant first.
  MANYNETS_FORMULA friend Pack min(Pack a, Pack b) {
    return Pack(detail::native::min(a.native, b.native));
  }
  MANYNETS_FORMULA friend Pack max(Pack a, Pack b) {
    return Pack(detail::native::max(a.native, b.native));
  }
};

/// `a` where the mask is true and `b` elsewhere. A NaN in the side not taken does no harm.
template <Real T>
MANYNETS_FORMULA Pack<T> select(Mask<T> mask, std::type_identity_t<Pack<T>> a,
                                std::type_identity_t<Pack<T>> b) {
  return Pack<T>(mask.native ? a.native : b.native);
}

namespace detail {

template <Real T>
inline constexpr Index lanes = Pack<T>::lanes;

/// The numbers in an array of packs, lane fastest.
template <Real T>
T* scalars(Pack<T>* packs) {
  return reinterpret_cast<T*>(packs);
}
template <Real T>
const T* scalars(const Pack<T>* packs) {
  return reinterpret_cast<const T*>(packs);
}

template <Real T, class Value, int... Lane>
MANYNETS_INLINE Pack<T> pack_of(const Value& value, std::integer_sequence<int, Lane...> /*lanes*/) {
  return Pack<T>(native::Vector<T>{static_cast<T>(value(Index{Lane}))...});
}

/// `value(lane)` in each lane. It is put together in registers, since loading a pack that was just
/// stored lane by lane stalls.
template <Real T, class Value>
MANYNETS_INLINE Pack<T> pack_of(const Value& value) {
  return pack_of<T>(value, std::make_integer_sequence<int, lanes<T>>{});
}

/// 0, 1, 2, ... in the lanes.
template <Real T>
MANYNETS_INLINE Pack<T> lane_numbers() {
  return pack_of<T>([](Index lane) MANYNETS_LAMBDA { return lane; });
}

template <Index Distance, Real T, int... Lane>
MANYNETS_INLINE Pack<T> swap_lanes(Pack<T> x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return Pack<T>(native::shuffle<(Lane ^ int{Distance})...>(x.native, x.native));
}

/// The sum of the lanes, in every lane.
template <Real T, Index Distance = lanes<T> / 2>
MANYNETS_INLINE Pack<T> sum_lanes(Pack<T> x) {
  if constexpr (Distance == 0) {
    return x;
  } else {
    return sum_lanes<T, Distance / 2>(
        x + swap_lanes<Distance>(x, std::make_integer_sequence<int, lanes<T>>{}));
  }
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
