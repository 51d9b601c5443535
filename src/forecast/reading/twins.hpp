// Keys that are another of the history's, but were rewritten on the way.
#pragma once

#include <algorithm>
#include <map>
#include <sstream>

#include <string>
#include <vector>

#include "forecast/reading/input.hpp"
#include "table/decoder.hpp"
#include "table/formulas.hpp"

namespace forecast {

/// What is left of a key after a spreadsheet has had it: 003, 3 and 3.0 are alike, as are Ab and
/// AB.
inline csv::Key worn(const csv::Key& key) {
  csv::Key out;
  for (const std::string& part : key) {
    std::string& text = out.emplace_back(csv::folded(csv::unguarded(part)));
    if (text.starts_with('+')) text.erase(0, 1);
    if (text.empty() || text.find_first_not_of("0123456789.") != std::string::npos) continue;
    if (std::ranges::count(text, '.') == 1) {
      text.erase(text.find_last_not_of('0') + 1);
      if (text.ends_with('.')) text.pop_back();
    }
    text.erase(0, text.find_first_not_of('0'));
  }
  return out;
}

/// Such as 4.00638E+12, which is how a spreadsheet saves a barcode.
inline bool is_rounded(const std::string& part) {
  return part.find("E+") != std::string::npos && csv::is_digit(part[0]) &&
         part.find_first_not_of("0123456789.,E+") == std::string::npos;
}

/// The key as that encoding would read it from a file in UTF-8, such as this program's output.
inline csv::Key misread(const csv::Key& key, const std::string& encoding) {
  const auto is_ascii = [](char c) { return static_cast<unsigned char>(c) < 128; };
  if (std::ranges::all_of(csv::label(key), is_ascii)) return key;
  csv::Key out;
  try {
    for (const std::string& part : key) {
      std::istringstream in(part);
      csv::Decoder(in, {.encoding = encoding}).append_to(out.emplace_back());
    }
  } catch (const csv::Error&) {
    return key;  // the reader would have refused that file
  }
  return out;
}

/// Of joined exports, one may be in UTF-8, and its series would then be split from their others.
inline void refuse_mixed_encodings(const csv::Table& table, const std::string& encoding) {
  for (std::size_t k = 0; k < table.series.size() && !encoding.empty(); ++k) {
    const csv::Key &key = table.series[k].key, other = misread(key, encoding);
    if (other == key ||
        !std::ranges::binary_search(table.series, other, csv::key_less, &csv::Series::key))
      continue;
    throw csv::Error("the history has both " + csv::shown(csv::label(key)) + " and " +
                     csv::shown(csv::label(other)) +
                     ", so part of it is UTF-8. Save all of it as "
                     "UTF-8, and leave out " +
                     csv::option("encoding"));
  }
}

/// Such a key would be forecast as a new series. It is really new if the file also has its twin.
inline void refuse_twins(const std::vector<Source>& sources, const std::string& encoding) {
  if (sources.back().history != nullptr) return;  // new series come last
  std::map<csv::Key, const csv::Key*> unplanned;
  for (const Source& source : sources) {
    const csv::Key& key = source.key();
    if (source.future == nullptr) {
      unplanned.emplace(worn(key), &key);
      if (!encoding.empty()) unplanned.emplace(worn(misread(key, encoding)), &key);
    }
    if (source.history != nullptr) continue;
    const csv::Diagnostic fault = csv::Diagnostic("the ") + &csv::Wording::future +
                                  " has the key " + csv::shown(csv::label(key));
    if (const auto twin = unplanned.find(worn(key)); twin != unplanned.end()) {
      throw csv::Error(fault + " where the history has " + csv::shown(csv::label(*twin->second)) +
                       ". Write them alike, with the same zeros, letter case, spaces and encoding. "
                       "If they are two series, list both");
    }
    if (std::ranges::any_of(key, is_rounded))
      throw csv::Error(fault + ", which has lost digits. Save that column as text");
  }
}

}  // namespace forecast
