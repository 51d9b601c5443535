// Lets a test change saved files, by mending their checksums afterwards.
#pragma once

#include <manynets/io/checksum.hpp>

#include "forecast/harness.hpp"

namespace testing {

inline std::string crc_text(const std::string& bytes) {
  return std::to_string(manynets::detail::crc32_of(0, bytes.data(), std::ssize(bytes)));
}

inline void reseal(const std::filesystem::path& folder) {
  std::string state = slurp(folder / "state.jsonl");
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::size_t name = state.find('"' + entry.path().filename().string() + "\":{");
    if (name == std::string::npos) continue;
    const std::string bytes = slurp(entry.path());
    const std::size_t first = state.find('{', name) + 1;
    state.replace(first, state.find('}', first) - first,
                  "\"bytes\":" + std::to_string(bytes.size()) + ",\"crc32\":" + crc_text(bytes));
  }
  state.erase(state.rfind("{\"crc32\""));
  std::ofstream(folder / "state.jsonl") << state << "{\"crc32\":" << crc_text(state) << "}\n";
}

}  // namespace testing
