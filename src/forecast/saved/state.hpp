// Everything that a run learns, and its files.
#pragma once

#include <filesystem>
#include <iosfwd>
#include <memory>
#include <vector>

#include "forecast/models/consensus.hpp"
#include "forecast/models/pool.hpp"
#include "forecast/models/profile.hpp"
#include "forecast/reading/format.hpp"

namespace forecast {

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
};

struct Models {
  State state;
  std::unique_ptr<Nets> lag_nets;
  std::unique_ptr<Nets> feature_nets;  ///< null if there are no features
  std::unique_ptr<Pool> pool;          ///< null if `state.pool` has no lookbacks
};

}  // namespace forecast
