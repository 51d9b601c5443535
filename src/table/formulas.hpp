// The apostrophe that keeps a spreadsheet from running text, and its removal.
#pragma once

#include <algorithm>
#include <string_view>

#include "table/text.hpp"

namespace csv {

/// Negative whole numbers are harmless.
inline bool is_formula(std::string_view text) {
  text = trim(text);
  if (text.empty() || std::string_view("=+-@").find(text[0]) == std::string_view::npos) {
    return false;
  }
  return text[0] != '-' || !std::ranges::all_of(text.substr(1), is_digit);
}

/// Text that looks guarded already gets one more apostrophe, so that =A and '=A stay apart.
inline bool needs_guard(std::string_view text) {
  return is_formula(text.substr(std::min(text.find_first_not_of('\''), text.size())));
}

inline std::string_view unguarded(std::string_view text) {
  return text.starts_with('\'') && needs_guard(text) ? text.substr(1) : text;
}

}  // namespace csv
