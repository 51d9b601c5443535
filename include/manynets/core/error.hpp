// The exceptions that the library throws.
#pragma once

#include <manynets/core/config.hpp>

#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace manynets::inline MANYNETS_ISA {

/// A wrong shape or option. It is thrown before any work is done.
class UsageError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A file that cannot be read or written. The message names the file and the cause.
class FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// The parts joined as text, whatever the caller's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

/// Throws "manynets: FIELD is VALUE, but RULE".
template <class Value, class... Rule>
[[noreturn, gnu::cold]] void refuse(std::string_view field, const Value& value,
                                    const Rule&... rule) {
  throw UsageError(text("manynets: ", field, " is ", value, ", but ", rule...));
}

template <class Value, class... Rule>
void require(bool holds, std::string_view field, const Value& value, const Rule&... rule) {
  if (!holds) refuse(field, value, rule...);
}

inline void require_position(Index position, Index size) {
  require(position >= 0 && position < size, "the model's position", position,
          "must be at least 0 and below ", size);
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
