// From the parameters as typed, each one value or LOW:HIGH, to one economy a model.
#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "hjb_growth/economy.hpp"
#include "support/text.hpp"

namespace growth {

struct Parameter {
  const char* name;
  double Economy::* field;
  const char* meaning;
};

inline constexpr std::array<Parameter, 5> parameters{{
    {"gamma", &Economy::gamma, "Relative risk aversion; 1 is log utility"},
    {"alpha", &Economy::alpha, "Capital's share of output"},
    {"rho", &Economy::rho, "Discount rate"},
    {"delta", &Economy::delta, "Depreciation rate"},
    {"tfp", &Economy::tfp, "Total factor productivity"},
}};

/// The text of each of `parameters`.
using Sweeps = std::array<std::string, parameters.size()>;

inline Sweeps default_sweeps() {
  Sweeps out;
  for (std::size_t i = 0; i < out.size(); ++i) {
    out[i] = apps::exact(Economy{}.*parameters[i].field);
  }
  return out;
}

/// NaN unless all of `text` is one number.
inline double parse_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? value : std::nan("");
}

/// Sweeps go in even steps from the first model to the last, and several move together.
inline std::vector<Economy> make_economies(const Sweeps& sweeps, std::size_t models) {
  std::vector<Economy> out(models);
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    const std::string_view text = sweeps[i];
    const std::string flag =
        std::string("--") + parameters[i].name + " is \"" + apps::printable(text) + '"';
    const std::size_t colon = text.find(':');
    const double low = parse_number(text.substr(0, colon));
    const double high = colon == text.npos ? low : parse_number(text.substr(colon + 1));
    if (!std::isfinite(low) || !std::isfinite(high)) {
      throw std::invalid_argument(flag + ", but must be a number such as 0.3, or LOW:HIGH");
    }
    if (low != high && models < 2) {
      throw std::invalid_argument(flag + ", but a sweep needs --models of at least 2");
    }
    for (std::size_t m = 0; m < models; ++m) {
      double value = m == 0 ? low : high;
      if (low != high && m > 0 && m + 1 < models) {
        // Rounded, so that a sweep through gamma = 1 meets log utility and not 1 + 2e-16.
        const double share = static_cast<double>(m) / static_cast<double>(models - 1);
        value = parse_number(apps::number(std::lerp(low, high, share), 14));
      }
      out[m].*parameters[i].field = value;
    }
  }
  for (const Economy& economy : out) economy.check();
  return out;
}

}  // namespace growth
