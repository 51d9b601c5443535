// Lets a formula return `std::array{u() - 1, x[0], 2.0}`, whose numbers are of different kinds. The
// deduction guide must stand beside `std::array`, and is viable only for our own types.
#pragma once

#include <manynets/simd/dual.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <class X>
inline constexpr bool is_dual = false;
template <Real T, int N, class P>
inline constexpr bool is_dual<Dual<T, N, P>> = true;

template <class X>
concept InFormula = is_dual<X> || std::same_as<X, Pack<float>> || std::same_as<X, Pack<double>>;

/// Duals with packs or plain numbers, or packs with plain numbers.
template <class First, class... Others>
concept Mixed =
    (InFormula<First> || ... || InFormula<Others>) && !(std::same_as<First, Others> && ...);

template <class First, class... Others>
struct Widest : std::type_identity<First> {};
template <class First, class Second, class... Others>
struct Widest<First, Second, Others...>
    : Widest<std::conditional_t<is_dual<First> || !InFormula<Second>, First, Second>, Others...> {};

}  // namespace manynets::inline MANYNETS_ISA::detail

// NOLINTBEGIN(bugprone-std-namespace-modification)
#if defined(_LIBCPP_BEGIN_NAMESPACE_STD)
_LIBCPP_BEGIN_NAMESPACE_STD
#else
namespace std {
#endif
template <class First, class... Others>
  requires manynets::detail::Mixed<First, Others...>
array(First, Others...)
    -> array<typename manynets::detail::Widest<First, Others...>::type, 1 + sizeof...(Others)>;
#if defined(_LIBCPP_BEGIN_NAMESPACE_STD)
_LIBCPP_END_NAMESPACE_STD
#else
}
#endif
// NOLINTEND(bugprone-std-namespace-modification)
