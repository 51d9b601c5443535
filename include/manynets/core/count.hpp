// Option fields that take any integer type, so that `{.epochs = v.size()}` does not narrow.
#pragma once

#include <manynets/core/error.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <class I>
concept Integer = std::integral<I> && !std::same_as<I, bool>;

}  // namespace detail

/// A number of things. Its range is checked where it is used, so that errors name the field.
class Count {
 public:
  /// The largest count. It leaves room to add and multiply counts without overflow.
  static constexpr Index largest = Index{1} << (sizeof(Index) == 8 ? 48 : 30);

  constexpr Count() = default;
  template <detail::Integer I>
  constexpr Count(I value)
      : value_(std::in_range<Index>(+value) ? static_cast<Index>(value)
                                            : std::numeric_limits<Index>::max()) {}

  constexpr operator Index() const { return value_; }

  /// The value, or a `UsageError` about `field` if it lies outside [least, most].
  MANYNETS_NOINLINE Index checked(std::string_view field, Index least = 0,
                                  Index most = largest) const {
    detail::require(value_ >= least, field, value_, "must be at least ", least);
    detail::require(value_ <= most, field, value_, "must be at most ", most);
    return value_;
  }

 private:
  Index value_ = 0;
};

/// A seed or a model's id: any integer from 0 to 2^64 - 1.
class Id {
 public:
  constexpr Id() = default;
  template <detail::Integer I>
  constexpr Id(I value)
      : value_(static_cast<std::uint64_t>(value)), negative_(std::cmp_less(+value, 0)) {}

  /// The value, or a `UsageError` about `field` if it was negative.
  std::uint64_t checked(std::string_view field) const {
    detail::require(!negative_, field, static_cast<std::int64_t>(value_), "must be at least 0");
    return value_;
  }

 private:
  std::uint64_t value_ = 0;
  bool negative_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA
