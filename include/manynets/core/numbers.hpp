// Owning lists of numbers for option structs.
#pragma once

#include <manynets/core/buffer.hpp>
#include <manynets/core/error.hpp>

#include <initializer_list>
#include <iterator>
#include <limits>
#include <vector>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

struct NumbersAccess;

template <class N>
concept Number = std::is_arithmetic_v<N> && !std::same_as<N, bool>;

/// Looser than `std::ranges::range`, which not all of Eigen's vector expressions satisfy.
template <class R>
concept NumberRange = requires(const R& range) {
  requires Number<std::remove_cvref_t<decltype(*std::begin(range))>>;
  std::end(range);
};

}  // namespace detail

/// A copy of a braced list, or of any range of numbers such as a `std::vector` or an Eigen vector.
class Numbers {
  struct Item {
    template <detail::Number N>
    Item(N x) : value(static_cast<double>(x)) {}
    double value;
  };

 public:
  Numbers() = default;
  Numbers(std::initializer_list<Item> list) {
    for (const Item& item : list) values_.push_back(item.value);
  }
  template <detail::NumberRange R>
  Numbers(const R& range) {
    for (const auto x : range) values_.push_back(static_cast<double>(x));
  }

  Index size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  double operator[](Index i) const { return values_[i]; }
  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }
  bool operator==(const Numbers&) const = default;

 private:
  friend class PerModel;
  detail::Buffer<double> values_;
};

/// The values that a setting may take, ends included, and the same in words.
struct Range {
  double least;
  double most;
  const char* rule;

  bool holds(double x) const { return x >= least && x <= most; }
};

namespace detail {
inline constexpr double largest_setting = std::numeric_limits<float>::max();
}

/// Common ranges. Their ends hold in float too.
namespace range {
inline constexpr Range finite{-detail::largest_setting, detail::largest_setting, "must be finite"};
inline constexpr Range non_negative{0, detail::largest_setting, "must be finite and at least 0"};
inline constexpr Range positive{1e-37, detail::largest_setting,
                                "must be finite and above 0 (at least 1e-37)"};
inline constexpr Range fraction{0, 1, "must be from 0 to 1"};
inline constexpr Range below_one{0, 1 - 0x1p-53, "must be at least 0 and below 1"};
}  // namespace range

/// A setting that is one number for all models, or a list with one for each position.
class PerModel {
 public:
  PerModel() = default;
  template <detail::Number N>
  PerModel(N value) : common_(static_cast<double>(value)) {}
  PerModel(std::initializer_list<Numbers::Item> list) : list_(list), listed_(true) {}
  template <detail::NumberRange R>
  PerModel(const R& range) : list_(range), listed_(true) {}

  /// The value of the model at `position`.
  double operator[](Index position) const { return listed_ ? list_[position] : common_; }

  /// Whether all models share one value.
  bool common() const { return !listed_; }

  /// Throws a `UsageError` about `field` unless this gives `models` values within `range`.
  MANYNETS_NOINLINE void check(std::string_view field, Index models, const Range& range) const {
    if (!listed_) return detail::require(range.holds(common_), field, common_, range.rule);
    detail::require(list_.size() == models, detail::text("the length of ", field), list_.size(),
                    "must be the number of models, ", models);
    for (Index k = 0; k < models; ++k) {
      if (!range.holds(list_[k])) {
        detail::refuse(detail::text(field, '[', k, ']'), list_[k], range.rule);
      }
    }
  }

  bool operator==(const PerModel&) const = default;

 private:
  friend struct detail::NumbersAccess;

  double common_ = 0;
  Numbers list_;
  bool listed_ = false;
};

/// Names one `PerModel` field of an options struct, so that it can be checked, saved and sliced.
template <class Owner>
struct Setting {
  const char* name;
  PerModel Owner::* field;
  Range range;
  const char* help = "";  ///< one line, which the bindings show
};

namespace detail {

struct NumbersAccess {
  static const Numbers& list(const PerModel& setting) { return setting.list_; }
};

inline bool contains(const Numbers& numbers, Index wanted) {
  return std::find(numbers.begin(), numbers.end(), static_cast<double>(wanted)) != numbers.end();
}

inline bool any_above_zero(const PerModel& setting, Index models) {
  for (Index k = 0; k < (setting.common() ? 1 : models); ++k) {
    if (setting[k] > 0) return true;
  }
  return false;
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
