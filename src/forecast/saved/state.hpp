// Everything that a run learns, and its files.
#pragma once

#include <array>
#include <vector>

#include "forecast/models/consensus.hpp"
#include "forecast/models/pool.hpp"
#include "forecast/models/profile.hpp"
#include "forecast/reading/format.hpp"

namespace forecast {

inline constexpr const char* forecasts_file = "forecasts.csv";
inline constexpr const char* series_file = "models.csv";
inline constexpr const char* page_file = "report.html";
inline constexpr const char* validation_file = "cross-validation.csv";
inline constexpr std::array report_files{forecasts_file, series_file, page_file, validation_file};
inline constexpr const char* state_file = "state.jsonl";
inline constexpr const char* lag_file = "lag-nets.safetensors";
inline constexpr const char* feature_file = "feature-nets.safetensors";

/// What is saved beside the nets' weights.
struct State {
  csv::Columns columns = {};
  Shape shape = {};
  std::size_t horizon = 0;
  std::int64_t step = 0;               ///< Calendar::step
  std::vector<Profile> profiles = {};  ///< by slot
  Format format = {};
  Consensus consensus = {};
  PoolShape pool = {};
  Common common = {};
};

}  // namespace forecast
