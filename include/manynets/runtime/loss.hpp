// A built-in loss that is chosen at run time.
#pragma once

#include <manynets/loss/names.hpp>
#include <manynets/runtime/one_of.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// A loss that was stated at run time, as traced_loss.hpp makes it.
struct SharedLoss {
  struct Formula {
    Index outputs = 1;         // for each target
    std::string name;          // which tells it from any other
    double ignored_share = 0;  // this and the next two are as in loss/units.hpp

    virtual ~Formula() = default;
    virtual double gain(double divisor) const = 0;
    virtual Scaling output_scaling(Index i, Scaling of_target) const = 0;
    virtual Pack<float> score(const Pack<float>* y, Pack<float> target,
                              Pack<float>* slopes) const = 0;
    virtual Pack<double> score(const Pack<double>* y, Pack<double> target,
                               Pack<double>* slopes) const = 0;
  };

  std::shared_ptr<const Formula> formula;

  explicit SharedLoss(std::shared_ptr<const Formula> own) : formula(std::move(own)) {}

  Index group(Index /*outputs*/) const { return formula->outputs; }
  Scaling output_scaling(Index i, Scaling of_target) const {
    return formula->output_scaling(i, of_target);
  }

  template <Real T>
  Pack<T> score(std::span<const Pack<T>> outputs, Pack<T> target, std::span<Pack<T>> slopes) const {
    return formula->score(outputs.data(), target, slopes.data());
  }
};

template <class... L>
OneOf<L..., SoftmaxFromOne, SharedLoss> one_of_losses(const std::tuple<NamedLoss<L>...>&);

}  // namespace detail

namespace runtime {

/// Made from a built-in loss, or from the text that `summary()` prints.
class Loss : public decltype(detail::one_of_losses(detail::built_in_losses)) {
 public:
  using OneOf::OneOf;
  explicit Loss(std::string_view summary) : Loss(detail::Words(summary)) {}

  /// Such as "Mse", "Huber 0.5" or "Quantile 0.1 0.5 0.9".
  std::string summary() const {
    return visit([](const auto& loss) { return detail::describe_loss(loss, detail::Words::of); });
  }

  // What makes it a `GroupLoss`.

  void check() const {
    visit([](const auto& loss) {
      if constexpr (requires { loss.check(); }) loss.check();
    });
  }

  Index group(Index outputs) const {
    return visit([=](const auto& loss) -> Index { return detail::group_size(loss, outputs); });
  }

  Scaling output_scaling(Index i, Scaling of_target) const {
    return visit([=](const auto& loss) { return detail::output_scaling(loss, i, of_target); });
  }

  template <Real T>
  MANYNETS_NOINLINE Pack<T> score(std::span<const Pack<T>> outputs, Pack<T> target,
                                  std::span<Pack<T>> slopes) const {
    return visit([&](const auto& loss) MANYNETS_LAMBDA {
      return detail::score(loss, outputs.data(), std::ssize(outputs), target, slopes.data());
    });
  }

 private:
  explicit Loss(detail::Words words)
      : OneOf(words, "the loss", []<class L>(const L&) { return detail::loss_name<L>(); }) {
    visit([&]<class L>(L& loss) {
      detail::each_option<L>([&]<class F>(const char* name, F L::* field, const auto&... /*rest*/) {
        if (words.done()) return;
        const std::string whole = detail::text(detail::loss_name<L>(), '.', name);
        if constexpr (std::same_as<F, Numbers>) {
          detail::Buffer<double> list;
          while (!words.done()) list.push_back(words.number("a number in " + whole));
          loss.*field = list;
        } else {
          loss.*field = words.number(whole);
        }
      });
      detail::require(words.done(), "the rest of the loss", words.rest(), detail::loss_name<L>(),
                      " takes no more numbers");
    });
    check();
  }
};

}  // namespace runtime
}  // namespace manynets::inline MANYNETS_ISA
