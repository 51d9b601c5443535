// A built-in optimizer that is chosen at run time.
#pragma once

#include <manynets/optim/adam.hpp>
#include <manynets/optim/sgd.hpp>
#include <manynets/runtime/one_of.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace runtime {

/// Made from a built-in optimizer, or from the text that `summary()` prints.
class Optimizer : public detail::OneOf<Adam, AdamW, Sgd> {
 public:
  using OneOf::OneOf;
  /// Settings that the text leaves out keep their defaults.
  explicit Optimizer(std::string_view summary) : Optimizer(detail::Words(summary)) {}

  /// One of its fields, such as "learning_rate".
  PerModel& setting(std::string_view name) {
    return visit([&]<class O>(O& optimizer) -> PerModel& {
      std::string names;
      for (const Setting<O>& setting : O::settings()) {
        if (setting.name == name) return optimizer.*setting.field;
        names += detail::text(' ', setting.name);
      }
      detail::refuse("the setting's name", detail::in_quotes(name), O::name, " has only", names);
    });
  }

  /// Such as "Sgd learning_rate=[0.1 0.2] momentum=0.9 weight_decay=0".
  std::string summary() const {
    return visit([]<class O>(const O& optimizer) {
      std::string words(O::name);
      for (const Setting<O>& setting : O::settings()) {
        const PerModel& value = optimizer.*setting.field;
        std::string list;
        for (const double x : detail::NumbersAccess::list(value))
          list += (list.empty() ? "" : " ") + detail::Words::of(x);
        words += detail::text(' ', setting.name, '=',
                              value.common() ? detail::Words::of(value[0]) : '[' + list + ']');
      }
      return words;
    });
  }

 private:
  explicit Optimizer(detail::Words words)
      : OneOf(words, "the optimizer", []<class O>(const O&) { return O::name; }) {
    while (!words.done()) {
      const std::string_view name = words.word();
      PerModel& value = setting(name);
      detail::require(words.take('='), detail::text("what follows ", name), words.rest(),
                      "must be = and a number");
      if (words.take('[')) {
        detail::Buffer<double> list;
        while (!words.take(']')) list.push_back(words.number(name));
        value = list;
      } else {
        value = words.number(name);
      }
    }
  }
};

}  // namespace runtime
}  // namespace manynets::inline MANYNETS_ISA
