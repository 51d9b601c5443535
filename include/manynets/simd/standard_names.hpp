// What becomes of `std::pow` and `std::array` in a formula. A qualified name is looked up in `std`
// alone, so these stand there. Each is viable only for our own types.
#pragma once

#include <manynets/simd/dual.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

template <class X>
inline constexpr bool is_dual = false;
template <Real T, int N, class P>
inline constexpr bool is_dual<Dual<T, N, P>> = true;

template <class X>
concept InFormula = is_dual<X> || std::same_as<X, Pack<float>> || std::same_as<X, Pack<double>>;

/// It takes a conversion, so our own functions win wherever a bare call finds both.
struct NotForStd {
  template <InFormula X>
  NotForStd(const X& /*x*/) {
    static_assert(!InFormula<X>,
                  "manynets: in a formula, leave out std:: and write pow(x, p), exp(x) and so on");
  }
};

struct AnyOperand {
  template <class X>
  AnyOperand(const X& /*x*/) {}
};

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
namespace std {

double pow(manynets::detail::NotForStd, manynets::detail::AnyOperand);
double abs(manynets::detail::NotForStd);
double sqrt(manynets::detail::NotForStd);
double exp(manynets::detail::NotForStd);
double expm1(manynets::detail::NotForStd);
double log(manynets::detail::NotForStd);
double log1p(manynets::detail::NotForStd);
double tanh(manynets::detail::NotForStd);
double erf(manynets::detail::NotForStd);
double sin(manynets::detail::NotForStd);
double cos(manynets::detail::NotForStd);

}  // namespace std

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
