// The table of a struct's options. Range checks, a store's manifest, the C interface and the
// bindings all read it, so that an option is stated once.
#pragma once

#include <manynets/core/count.hpp>
#include <manynets/core/numbers.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// What an option may be. Its kind is its field's type, and its default the field's first value.
struct OptionRule {
  Index least = 0, most = Count::largest;        ///< of a `Count`
  Range range = manynets::range::finite;         ///< of a `double` or a `PerModel`
  std::initializer_list<const char*> choices{};  ///< an enum's values from 0, as stores spell them
  bool layers = false;                           ///< `Numbers` that are positions of layers
  bool decides_weights = true;                   ///< a store then refuses a job with another value
};

/// Calls `visit(name, &Owner::field, help, rule)` for each of `Owner::settings()`, and then for
/// each row of `Owner::options`. A struct may have either, both or neither.
template <class Owner, class Visit>
void each_option(const Visit& visit) {
  if constexpr (requires { Owner::settings(); }) {
    for (const Setting<Owner>& setting : Owner::settings()) {
      visit(setting.name, setting.field, setting.help, OptionRule{.range = setting.range});
    }
  }
  const auto row = [&](const char* name, auto field, const char* help,
                       const OptionRule& rule = {}) { visit(name, field, help, rule); };
  if constexpr (requires { Owner::options(row); }) Owner::options(row);
}

template <class F>
void check_option(const F& value, const std::string& name, const OptionRule& rule, Index models) {
  if constexpr (std::same_as<F, Count>) {
    value.checked(name, rule.least, rule.most);
  } else if constexpr (std::same_as<F, PerModel>) {
    value.check(name, models, rule.range);
  } else if constexpr (std::same_as<F, double>) {
    require(rule.range.holds(value), name, value, rule.range.rule);
  } else if constexpr (requires { value.has_value(); }) {
    if (value) check_option(*value, name, rule, models);
  }
}

/// Throws a `UsageError` about the first option that is out of its range, as `prefix`.name.
template <class Owner>
void check_settings(const Owner& owner, std::string_view prefix, Index models) {
  each_option<Owner>(
      [&](const char* name, auto field, const char* /*help*/, const OptionRule& rule) {
        check_option(owner.*field, text(prefix, prefix.empty() ? "" : ".", name), rule, models);
      });
}

}  // namespace manynets::inline MANYNETS_ISA::detail
