// Gives an `mn_setting` to the option of that name.
#pragma once

#include <manynets/engine/options.hpp>
#include <manynets/runtime/words.hpp>

#include "c/arguments.hpp"

namespace capi::inline MANYNETS_ISA {

inline mn::Numbers list_of(const mn_numbers& numbers, std::string_view name) {
  return given_list(numbers.list, numbers.count, name);
}

/// Offer it each struct that may have the option, and then finish. The library checks the ranges.
class Assignment {
 public:
  Assignment(const mn_setting& setting, Index first_layer)
      : name_(given_text(setting.name, "a setting's name")),
        given_(setting.numbers),
        first_layer_(first_layer) {}

  template <class Owner>
  void offer(Owner& owner) {
    mn::detail::each_option<Owner>(
        [&](const char* name, auto field, const char* /*help*/, const Rule& rule) {
          if (!done_) names_.append(" ").append(name);
          if (!done_ && name == name_) done_ = true, read(owner.*field, rule);
        });
  }

  void finish(const char* rule) const {
    if (!done_) refuse("a setting's name", mn::detail::in_quotes(name_), rule, names_);
  }

 private:
  using Rule = mn::detail::OptionRule;

  bool listed() const { return given_.list != nullptr || given_.count != 0; }

  double number() const {
    require(!listed(), name_, "a list", "must be one number");
    return given_.value;
  }

  static Index whole(double x, std::string_view name) {
    require(x == std::floor(x), name, x, "must be a whole number");
    require(std::abs(x) <= static_cast<double>(mn::Count::largest), name, x,
            x < 0 ? "must be at least 0" : text("must be at most ", mn::Count::largest));
    return static_cast<Index>(x);
  }

  template <class Enum>
  Enum choice(double x, const Rule& rule) const {
    return static_cast<Enum>(
        mn::Count(whole(x, name_)).checked(name_, 0, std::ssize(rule.choices) - 1));
  }

  template <class F>
  void read(std::optional<F>& field, const Rule& rule) const {
    read(field.emplace(), rule);
  }

  void read(double& field, const Rule& /*rule*/) const { field = number(); }
  void read(mn::Count& field, const Rule& /*rule*/) const { field = whole(number(), name_); }
  void read(bool& field, const Rule& /*rule*/) const {
    field = mn::Count(whole(number(), name_)).checked(name_, 0, 1) == 1;
  }
  void read(mn::PerModel& field, const Rule& /*rule*/) const {
    field = listed() ? mn::PerModel(list_of(given_, name_)) : given_.value;
  }

  template <class Enum>
    requires std::is_enum_v<Enum>
  void read(Enum& field, const Rule& rule) const {
    field = choice<Enum>(number(), rule);
  }

  void read(mn::Numbers& field, const Rule& rule) const {
    require(given_.list != nullptr || given_.value == 0, name_, given_.value, "must be a list");
    const mn::Numbers numbers = list_of(given_, name_);
    std::vector<double> list(numbers.begin(), numbers.end());
    for (double& x : list) x -= rule.layers ? static_cast<double>(first_layer_) : 0;
    field = list;
  }

  void read(mn::Split& field, const Rule& rule) const {
    const mn::Numbers parts = list_of(given_, name_);
    require(parts.size() == 2, text("the length of ", name_), parts.size(), "must be 2");
    const auto count = [&] { return whole(parts[1], "the split's count"); };
    const int kind = choice<int>(parts[0], rule);
    field = kind == MN_SPLIT_LAST           ? mn::Split::last(parts[1])
            : kind == MN_SPLIT_LAST_SAMPLES ? mn::Split::last_samples(count())
            : kind == MN_SPLIT_FOLDS        ? mn::Split::folds(count())
            : kind == MN_SPLIT_BOOTSTRAP    ? mn::Split::bootstrap()
                                            : mn::Split();
  }

  std::string_view name_;
  mn_numbers given_;
  Index first_layer_;
  std::string names_;  // of the options that it was offered
  bool done_ = false;
};

/// Gives each setting to `options`. `rule` introduces their names in a message.
template <class Options>
void assign(Options& options, std::span<const mn_setting> settings, const char* rule) {
  for (const mn_setting& setting : settings) {
    Assignment assignment(setting, 0);
    assignment.offer(options);
    assignment.finish(rule);
  }
}

}  // namespace capi::inline MANYNETS_ISA
