// state.jsonl: a line of JSON for the whole job, one for each series, and a checksum of them all.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "forecast/saved/state.hpp"

namespace forecast {

namespace limits {
inline constexpr std::uint64_t state_bytes = std::uint64_t{16} << 30;
inline constexpr std::size_t state_line_bytes = std::size_t{64} << 20;
inline constexpr int state_depth = 16;
inline constexpr std::size_t nets_files = 128;  ///< a reader holds them all open
}  // namespace limits

/// Ties a nets file to the state.jsonl that was written with it.
struct Fingerprint {
  std::uint64_t bytes = 0;
  std::uint32_t crc32 = 0;
  bool operator==(const Fingerprint&) const = default;
};

using NetsFiles = std::map<std::string, Fingerprint>;

/// A state.jsonl may name no other files, since those that it names are read and later removed.
inline bool is_nets_file(std::string_view name) {
  const auto plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
  };
  return name == lag_file || name == feature_file ||
         (name.starts_with("pooled-") && name.ends_with(".safetensors") &&
          std::ranges::all_of(name, plain));
}

struct StateFile {
  State state;
  std::optional<NetsFiles> files;  ///< version 1 has no list
};

void write_state(const State& state, const NetsFiles& files, std::ostream& out);
/// `name` is for messages.
StateFile read_state(std::istream& in, const std::filesystem::path& name);
/// The files that the first line lists, or none if it cannot be read.
NetsFiles listed_files(std::istream& in);

}  // namespace forecast
