// What a loss and an optimizer that are chosen at run time have in common.
#pragma once

#include <manynets/core/choice.hpp>
#include <manynets/runtime/words.hpp>

#include <variant>

namespace manynets::inline MANYNETS_ISA::detail {

template <class X, class... List>
concept Among = (std::same_as<X, List> || ...);

template <class... Alternatives>
class OneOf : public ChoiceTag {
 public:
  template <Among<Alternatives...> X>
  OneOf(X chosen) : chosen_(std::move(chosen)) {}

  /// Calls `body` with the one that this stands for.
  template <class Body>
  MANYNETS_INLINE decltype(auto) visit(const Body& body) const {
    return std::visit(body, chosen_);
  }
  template <class Body>
  MANYNETS_INLINE decltype(auto) visit(const Body& body) {
    return std::visit(body, chosen_);
  }

 protected:
  /// The first whose `name_of` is the next word, with its defaults.
  template <class NameOf>
  OneOf(Words& words, std::string_view field, const NameOf& name_of) {
    const std::string_view wanted = words.word();
    std::string names;
    const auto matches = [&]<class X>(X* /*kind*/) {
      if constexpr (std::default_initializable<X>) {
        const std::string name = text(' ', name_of(X{}));
        if (names.find(name) == std::string::npos) names += name;
        chosen_ = X{};
        return same_name(name_of(X{}), wanted);
      }
      return false;
    };
    if (!(matches(static_cast<Alternatives*>(nullptr)) || ...))
      refuse(field, in_quotes(wanted), "must be one of:", names);
  }

 private:
  std::variant<Alternatives...> chosen_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail
