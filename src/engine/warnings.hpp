// The sentence that a binding shows after a fit in which models failed.
#pragma once

#include "options.hpp"

namespace capi::inline MANYNETS_ISA {

/// Such as "The first is id 7 (bad data): row 2 has ...". A `key` replaces the id.
inline std::string first_failure(const mn_outcome& outcome, const std::string& key = {}) {
  const std::string_view reason = outcome.reason;
  return text(" The first is ", key.empty() ? text("id ", outcome.id) : "key " + key, " (",
              to_string(static_cast<mn::Status>(outcome.status)), ')', reason.empty() ? "." : ": ",
              reason);
}

/// `failures` are the models that failed in this call, of which `unusable` predict NaN. `key` is
/// the first one's, if it has one.
inline std::string warning_of_fit(const std::vector<mn_outcome>& failures, const std::string& key,
                                  Index unusable, Index models) {
  if (failures.empty()) return {};
  std::map<std::int64_t, Index> counts;
  for (const mn_outcome& outcome : failures) ++counts[outcome.status];
  std::string kinds;
  for (const auto& [status, count] : counts) {
    kinds +=
        text(kinds.empty() ? "" : ", ", count, ' ', to_string(static_cast<mn::Status>(status)));
  }
  return text(failures.size(), " of ", models, " models failed (", kinds, ").",
              unusable > 0 ? text(' ', unusable, " had no sound epoch, and will predict NaN.") : "",
              first_failure(failures[0], key));
}

/// `failures` are the first of those that the report counts.
inline std::string warning_of_stream(const mn::StreamReport& report,
                                     const std::vector<mn_outcome>& failures) {
  std::string words;
  if (report.unchecked > 0) {
    words = text("The data of ", report.unchecked,
                 " stored models could not be checked for changes: "
                 "the store has no record of it, or the loader failed.");
  }
  if (failures.empty()) return words;
  return text(words, words.empty() ? "" : " ", report.failed, " of ", report.trained + report.kept,
              " models failed.",
              first_failure(*std::ranges::min_element(failures, {}, &mn_outcome::id)));
}

}  // namespace capi::inline MANYNETS_ISA
