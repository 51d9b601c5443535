// Finds the features and the places in a season that bring one exact value, as a closed day brings
// 0.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "forecast/models/common.hpp"
#include "forecast/models/seasons.hpp"

namespace forecast {

/// The share of a closer's steps that must have the value.
inline constexpr double nearly_always = 0.95;

class Causes {
 public:
  /// Those of the table count unless the series' own rows say otherwise.
  Causes(const Timeline& timeline, const Seasons& seasons, float value,
         std::span<const FeatureValue> of_table = {});

  /// For every step to the last forecast: the chance that a cause brings the value, or 0.
  std::vector<float> chance;
  std::vector<FeatureValue> closers;

 private:
  bool is_open(std::size_t t) const { return known(target_[t]) && chance[t] == 0; }
  void try_features(const Rows& features);
  /// `needed` is the evidence that it takes, unless it is trusted.
  void try_feature(std::span<const float> column, FeatureValue closer,
                   std::optional<double> needed);
  void try_season(const Season& season);
  void try_slots(const Season& season);
  template <class Holds>
  void accept(const Mean& hits, const Holds& holds);

  std::span<const float> target_;
  float value_;
};

}  // namespace forecast
