// What is known of a series besides its values: its keys, and the features that never change in it.
#pragma once

#include <string>
#include <vector>

#include "forecast/models/scale.hpp"
#include "forecast/reading/input.hpp"

namespace forecast {

struct Identities {
  /// For each key column, its commonest values that several series share, sorted.
  std::vector<std::vector<std::string>> shared = {};
  std::vector<Scale> features = {};        ///< over the whole table
  std::vector<std::size_t> constant = {};  ///< the features that tell series apart

  static Identities of(const Input& input);

  std::size_t width() const;
  /// A 1 for each of its keys that is a shared one, then its constant features, standardised.
  std::vector<float> code(const Input& input, const Source& source) const;
};

}  // namespace forecast
