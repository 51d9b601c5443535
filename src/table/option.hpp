// An option as a front end sees it: a name, a line of help, and the field that takes its value.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "table/options.hpp"

namespace csv {

struct Option {
  struct Whole {
    template <class T>
    Whole(T& field, std::uint64_t from, std::uint64_t to)
        : least(from), most(to), set([&field](std::uint64_t n) { field = static_cast<T>(n); }) {}

    std::uint64_t least, most;
    std::function<void(std::uint64_t)> set;
  };

  /// One of an enumeration's values, by its position in `all`. The first is the default, which
  /// cannot be asked for.
  struct Choice {
    template <class T>
    Choice(T& field, std::span<const char* const> all)
        : names(all.begin() + 1, all.end()),
          set([&field](std::size_t i) { field = static_cast<T>(i + 1); }) {}

    /// False if there is no such name.
    bool choose(const std::string& name) const {
      const auto found = std::ranges::find(names, name);
      if (found != names.end()) set(static_cast<std::size_t>(found - names.begin()));
      return found != names.end();
    }

    std::vector<std::string> names;
    std::function<void(std::size_t)> set;
  };

  using Texts = std::vector<std::string>;
  using Shares = std::vector<double>;  ///< each above 0 and below 1

  const char* name;  ///< as Python's keyword
  std::variant<bool*, std::string*, Texts*, Shares*, Whole, Choice> field;
  const char* help;
  const char* group = "Options";
};

inline std::string flag_of(std::string name) {
  std::ranges::replace(name, '_', '-');
  return "--" + name;
}

/// The options of the readers, which write to `columns` and `options`.
std::vector<Option> options_of(Columns& columns, Options& options);

}  // namespace csv
