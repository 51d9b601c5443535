// The gateway's errors. Only `mexFunction` raises them in the interpreter.
#pragma once

#include <cstdint>
#include <string>

namespace gateway {

struct Error {
  const char* id;
  std::string message;
};

[[noreturn]] inline void refuse(const std::string& field, const std::string& value,
                                const std::string& rule) {
  throw Error{"manynets:usage", field + " is " + value + ", but " + rule};
}

inline std::size_t to_size(std::int64_t count) { return static_cast<std::size_t>(count); }

}  // namespace gateway
