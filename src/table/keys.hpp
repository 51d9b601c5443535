// Finds each row's series by its key.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/header.hpp"
#include "table/table.hpp"

namespace csv {

inline void append_part(std::string& out, std::string_view text, bool escaped) {
  out.append(std::to_string(text.size())).append(1, escaped ? '"' : ':').append(text);
}

inline std::string joined(const Key& key) {
  std::string out;
  for (const std::string& part : key) append_part(out, part, false);
  return out;
}

/// Drops the spaces around keys, unless they alone tell one from another.
inline void trim_keys(std::vector<Series>& all, const Options& options) {
  const auto trimmed = [](Key key) {
    for (std::string& part : key) part = std::string(trim(part));
    return key;
  };
  std::unordered_map<std::string, std::size_t> counts;
  for (const Series& series : all) ++counts[joined(trimmed(series.key))];
  for (Series& series : all) {
    Key key = trimmed(series.key);
    const bool known = options.padded_keys.contains(series.key);
    if (counts[joined(key)] == 1 && !known) series.key = std::move(key);
  }
}

inline void unguard_keys(std::vector<Series>& all) {
  for (Series& series : all) {
    for (std::string& part : series.key) part.erase(0, part.size() - unguarded(part).size());
  }
}

/// A warning about keys that look alike, or nothing.
inline std::string lookalikes(const std::vector<Series>& all) {
  const auto look = [&](std::size_t k) {
    std::string out;
    for (const std::string& part : all[k].key) append_part(out, folded(unguarded(part)), false);
    return out;
  };
  // Hashes take less memory than the texts, and there may be millions.
  std::vector<std::pair<std::size_t, std::size_t>> hashes;
  hashes.reserve(all.size());
  for (std::size_t k = 0; k < all.size(); ++k)
    hashes.emplace_back(std::hash<std::string>()(look(k)), k);
  std::ranges::sort(hashes);
  std::string pairs;
  std::size_t count = 0;
  for (std::size_t i = 1; i < hashes.size(); ++i) {
    const std::size_t a = hashes[i - 1].second;
    const std::size_t b = hashes[i].second;
    if (hashes[i - 1].first != hashes[i].first || look(a) != look(b) || ++count > 3) continue;
    pairs +=
        (count > 1 ? ", " : "") + shown(label(all[a].key)) + " and " + shown(label(all[b].key));
  }
  if (count == 0) return {};
  return "Keys that differ only in case, width, spaces or an apostrophe were kept apart: " + pairs +
         (count > 3 ? ", and " + std::to_string(count - 3) + " more" : "") +
         ". If they are one series, write them alike.";
}

class Keys {
 public:
  /// The header's first `count` wanted columns are the key. New series are added to `series`.
  Keys(const Cells& cells, std::size_t count, const Options& options, std::vector<Series>& series)
      : cells_(cells),
        positions_(cells.header.positions.data(), count),
        options_(options),
        series_(series) {}

  /// In a table sorted by key or by time, a row's series is the last row's or the one after it.
  std::size_t find() {
    for (const std::size_t k : {current_, current_ + 1}) {
      if (k >= series_.size()) break;
      const auto matches = [&](const std::string& part, std::size_t position) {
        const Field& field = cells_[position];
        return padded(field) == part && (!any_quote_ || part.find('"') == std::string::npos);
      };
      if (std::ranges::equal(series_[k].key, positions_, matches)) return current_ = k;
    }
    return current_ = look_up();
  }

  /// Settles the keys' apostrophes and the spaces inside their quotes, and returns lookalikes().
  std::string finish() {
    index_ = {};
    if (!any_formula_) unguard_keys(series_);
    if (any_padded_) trim_keys(series_, options_);
    return lookalikes(series_);
  }

 private:
  /// A quoted field's text with the spaces that lie between it and its quotes.
  static std::string_view padded(const Field& field) {
    if (!field.quoted) return field.text;
    const char* first = field.text.data();
    const char* last = first + field.text.size();
    while (first[-1] == ' ') --first;
    while (*last == ' ') ++last;
    return {first, last};
  }

  /// Looks the key up by its bytes, so that each spelling of it is decoded only once.
  std::size_t look_up() {
    spelling_.clear();
    for (const std::size_t position : positions_) {
      const Field& field = cells_[position];
      if (field.text.size() > options_.limits.key_bytes) {
        throw Error(cells_.place(position) + " is longer than the limit of " +
                    std::to_string(options_.limits.key_bytes) + " bytes for a key");
      }
      append_part(spelling_, padded(field),
                  field.quoted && field.text.find('"') != std::string::npos);
    }
    if (const auto known = index_.find(spelling_); known != index_.end()) return known->second;

    Key key;
    for (const std::size_t position : positions_) {
      require_utf8(cells_, position);
      key.push_back(decoded(cells_[position]));
    }
    if (!key.empty() && std::ranges::all_of(key, &std::string::empty)) {
      throw Error(cells_.place(positions_[0]) +
                  " is empty, but every row needs a key. Fill in merged cells");
    }
    const auto [entry, is_new] = index_.try_emplace(joined(key), series_.size());
    const std::size_t k = entry->second;
    if (is_new) {
      if (k == options_.limits.series) {
        cells_.records.fail("takes the table past the limit of " + std::to_string(k) +
                            " series. Check " + option("id"));
      }
      series_.emplace_back().key = std::move(key);
    }
    index_.try_emplace(spelling_, k);
    return k;
  }

  std::string decoded(const Field& field) {
    std::string part = normal_key(content(field));
    const bool wrapped = field.text.starts_with("=\"") && !part.starts_with("=\"");
    any_formula_ |= is_formula(part) && !wrapped;
    any_quote_ |= part.find('"') != std::string::npos;
    const std::string_view whole = padded(field);
    if (part.empty() || whole.size() == field.text.size() ||
        whole.size() > options_.limits.key_bytes)
      return part;
    any_padded_ = true;
    const auto before = static_cast<std::size_t>(field.text.data() - whole.data());
    return part.insert(0, before, ' ').append(whole.size() - field.text.size() - before, ' ');
  }

  const Cells& cells_;
  std::span<const std::size_t> positions_;
  const Options& options_;
  std::vector<Series>& series_;
  std::unordered_map<std::string, std::size_t> index_;
  std::string spelling_;
  std::size_t current_ = 0;
  bool any_padded_ = false;
  /// Writer leaves no formula bare, so the apostrophes in such a table belong to its keys.
  bool any_formula_ = false;
  bool any_quote_ =
      false;  ///< a key's quote is doubled in the file, so the texts are not comparable
};

}  // namespace csv
