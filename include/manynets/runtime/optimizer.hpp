// A built-in optimizer that is chosen at run time.
#pragma once

#include <manynets/engine/updater.hpp>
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

namespace detail {

/// Hands whole ranges of parameters to the chosen optimizer's own updater.
template <Real T, class W>
class Updater<runtime::Optimizer, T, W> {
  using P = Pack<T>;
  using Members = Crew<T, W>;

  template <Optimizer O>
  struct Own {
    explicit Own(const UpdateContext<O, T>& context) : updater(context) {}

    Updater<O, T, W> updater;
    std::optional<decltype(updater.fused(updater.next_step(P(0) == 0)))> step;
  };
  using Chosen = std::variant<Own<Adam>, Own<AdamW>, Own<Sgd>>;

  template <class Body>
  MANYNETS_INLINE decltype(auto) with(const Body& body) {
    return std::visit(
        [&](auto& own) MANYNETS_LAMBDA -> decltype(auto) { return body(own.updater); }, chosen_);
  }

 public:
  /// The step itself stays in the updater.
  struct Step {};

  explicit Updater(const UpdateContext<runtime::Optimizer, T>& all)
      : chosen_(all.optimizer.visit([&]<class O>(const O& optimizer) {
          return Chosen(
              std::in_place_type<Own<O>>,
              UpdateContext<O, T>{optimizer, all.options, all.state, all.weights, all.net});
        })),
        size_(with([](auto& own) { return own.size(); })),
        weights_(with([](auto& own) { return own.weights(); })) {}

  Index size() const { return size_; }
  W* weights() { return weights_; }
  bool clips() const { return clips_; }
  bool staggered() const { return staggered_; }
  Buffer<P>& values() {
    return *with([](auto& own) { return &own.values(); });
  }
  std::int64_t steps(Index lane) {
    return with([=](auto& own) { return own.steps(lane); });
  }

  MANYNETS_NOINLINE void load(const Members& crew) {
    clips_ = with([&](auto& own) { return own.load(crew), own.clips(); });
    staggered_ = with([](auto& own) { return own.staggered(); });
  }
  MANYNETS_NOINLINE Mask<T> finite() {
    return with([](auto& own) { return own.finite(); });
  }
  MANYNETS_NOINLINE void store(const Members& crew, Mask<T> wanted) {
    with([&](auto& own) { own.store(crew, wanted); });
  }
  MANYNETS_NOINLINE P clipped(const P* gradient, P scale) {
    return with([&](auto& own) { return own.clipped(gradient, scale); });
  }
  MANYNETS_NOINLINE void restore_frozen(Index position) {
    with([=](auto& own) { own.restore_frozen(position); });
  }
  void penalize(Mask<T> active) {
    with([&](auto& own) { own.penalize(active); });
  }

  MANYNETS_NOINLINE Step next_step(Mask<T> active) {
    std::visit(
        [&](auto& own) { own.step.emplace(own.updater.fused(own.updater.next_step(active))); },
        chosen_);
    return {};
  }

  AnySink<T> fused(Step /*step*/) const {
    return std::visit([](const auto& own) { return AnySink<T>::of(*own.step); }, chosen_);
  }

  MANYNETS_NOINLINE void apply(Step /*step*/, const P* gradient, P scale, Mask<T> active,
                               Index first, Index end) const {
    std::visit(
        [&](auto& own) {
          own.updater.apply(own.step->update, gradient, scale, active, first, end);
        },
        chosen_);
  }

 private:
  Chosen chosen_;
  Index size_;
  W* weights_;
  bool clips_ = false, staggered_ = false;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
