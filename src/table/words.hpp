// Text in the target and the features. Only a whole column tells whether its words are truth
// values, categories or faults, so until the end a word is stored as a NaN that carries its number.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/header.hpp"
#include "table/number.hpp"
#include "table/table.hpp"

namespace csv {

/// The words of one column.
class Words {
 public:
  static constexpr std::size_t most = 1'000;

  std::optional<float> find(std::string_view cell) const {
    const auto known = spellings_.find(cell);
    return known == spellings_.end() ? std::nullopt : std::optional(known->second);
  }

  /// All words past the limit share a number.
  float add(const Field& field) {
    if (names.size() <= most) names.push_back(folded(content(field)));
    const auto value = std::bit_cast<float>(boxed + static_cast<std::uint32_t>(names.size() - 1));
    if (names.size() <= most) spellings_.emplace(field.text, value);
    return value;
  }

  /// The position in `names` of the word that `value` stands for.
  std::optional<std::size_t> word(float value) const {
    const std::size_t position = std::bit_cast<std::uint32_t>(value) - boxed;
    return position < names.size() ? std::optional(position) : std::nullopt;
  }

  std::vector<std::string> names;  ///< folded, one for each spelling
  Diagnostic first_place;
  bool percent = false;
  bool categories = false;  ///< known beforehand, so no word is a fault

 private:
  static constexpr std::uint32_t boxed = 0x7FD0'0000;
  std::map<std::string, float, std::less<>> spellings_;
};

/// Decides how one column is encoded, and then gives each of its cells' numbers.
class Encoder {
 public:
  Encoder(const Words& words, std::size_t column, const Options& options, Table& table)
      : words_(words), column_(column), table_(table) {
    const std::size_t targets = table.columns.target.empty() ? 0 : 1;
    const bool is_target = column < targets;
    name_ = shown(is_target ? table.columns.target : table.columns.features[column - targets]);
    const bool given = !is_target && !options.encodings.empty();
    if (given) encoding = options.encodings.at(column - targets);
    for (const std::string& name : words.names) {
      const auto truth = is_target ? std::nullopt : parse_boolean(name);
      numbers_.push_back(truth ? float(*truth) : missing);
    }
    if (!words.names.empty()) count();
    if (!words.names.empty() && !is_target && !given) choose_levels(options);
    if (encoding.levels.empty()) check_faults(options, is_target);
    if (is_target && words.percent)
      table.notes.emplace_back("Percentages in " + name_ + " are fractions: 5% is 0.05.");
    if (given && encoding.percent != words.percent) check_unit();
    if (!given) encoding.percent = words.percent;
    for (const std::string& name : words.names) levels_.push_back(level(name));
  }

  bool changes_cells() const { return !words_.names.empty() || !encoding.levels.empty(); }

  void append(float value, std::vector<float>& out) {
    const auto word = words_.word(value);
    if (encoding.levels.empty()) return out.push_back(word ? numbers_[*word] : value);
    const std::size_t found = word                ? levels_[*word]
                              : std::isnan(value) ? none
                                                  : level(spelled(value));
    out.insert(out.end(), encoding.columns(), found == unseen ? missing : 0);
    if (found < none)
      out[out.size() - encoding.columns() + std::min(found, encoding.columns() - 1)] = 1;
  }

  void warn_of_new_levels() {
    if (new_levels_.empty()) return;
    table_.warnings.emplace_back(
        "Column " + name_ + " has values that the models have not seen: " + listed(new_levels_) +
        ". They count as empty cells; it knows " + listed(encoding.levels) + '.');
  }

  Encoding encoding;

 private:
  static constexpr std::size_t unseen = ~std::size_t{0};
  static constexpr std::size_t none = unseen - 1;  ///< an empty cell, 0 in every column
  static constexpr std::size_t most_levels = Encoding::most_levels;
  /// The one level of a column that has only words for yes and empty cells.
  static constexpr const char* ticked = "true";

  static std::string spelled(float value) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  }

  template <class Visit>
  void for_each_value(const Visit& visit) const {
    for (const Series& series : table_.series) {
      for (std::size_t i = column_; i < series.values.size(); i += table_.width)
        visit(series.values[i]);
    }
  }

  void count() {
    uses_.resize(words_.names.size());
    for_each_value([&](float value) {
      if (const auto word = words_.word(value)) {
        ++uses_[*word];
        ++(std::isnan(numbers_[*word]) ? texts_ : truths_);
      } else if (!std::isnan(value)) {
        ++(value == 0 ? zeros_ : others_);
      }
    });
  }

  void choose_levels(const Options& options) {
    const std::size_t numbers = zeros_ + others_;
    if (texts_ == 0) {
      if (numbers == 0 && std::ranges::count(numbers_, 0.0F) == 0) encoding.levels = {ticked};
      return;
    }
    // A few words among numbers or truth values are faults, but 0 often stands for no category.
    if (others_ + truths_ > texts_ && (others_ > 0 || options.text_as_missing)) return;
    if (options.text_as_missing && numbers > 0) return;
    std::map<std::string, std::size_t> uses;
    for (std::size_t i = 0; i < uses_.size(); ++i) uses[words_.names[i]] += uses_[i];
    const auto no_name = [](const auto& use) {
      return use.first.starts_with('#') || is_digit(use.first[0]);
    };
    const bool few = uses.size() <= 12 && others_ == 0;
    if (!words_.categories && std::ranges::all_of(uses, no_name) &&
        (!few || uses.begin()->first.starts_with('#')))
      return;
    for_each_value([&](float value) {
      if (!std::isnan(value) && uses.size() <= most_levels) ++uses[spelled(value)];
    });
    if (uses.size() > most_levels || words_.names.size() > Words::most) {
      if (options.text_as_missing) return;
      throw Error("column " + name_ + " has more than " + std::to_string(most_levels) +
                  " different texts, too many for categories. Leave it out of " +
                  option("features"));
    }
    std::multimap<std::size_t, std::string, std::greater<>> ranked;
    for (const auto& [name, count] : uses) ranked.emplace(count, name);
    for (const auto& entry : ranked) encoding.levels.push_back(entry.second);
    table_.notes.emplace_back("Column " + name_ +
                              " was read as categories: " + listed(encoding.levels) + '.');
  }

  void check_faults(const Options& options, bool is_target) {
    if (texts_ == 0) return;
    const std::size_t sound = zeros_ + others_ + truths_;
    const std::string share =
        std::to_string(texts_) + " of the " + counted(texts_ + sound, "cell") + " of " + name_;
    if (options.text_as_missing && (sound > 0 || !is_target)) {
      table_.text_cells += texts_;
      if (texts_ <= sound) return;
      return table_.warnings.push_back(option("text_as_missing") + " blanked " + share +
                                       ", such as " + words_.first_place + ".");
    }
    const Diagnostic fault = words_.first_place + " is not a number between -3e38 and 3e38. ";
    if (texts_ > sound)
      throw Error(fault + "Text fills " + share +
                  ". Write them as bare numbers, or name another column");
    throw Error(fault + (words_.names[0] == "-" ? "Write 0 if it means that" : "Correct it") +
                &Wording::or_blank_text);
  }

  /// 15 is not 15%, though 0.15 is.
  void check_unit() {
    bool large = false;
    for_each_value([&](float value) { large |= std::abs(value) > 1; });
    if (encoding.percent && !large) return;
    table_.warnings.emplace_back(
        "Column " + name_ +
        " has percent signs in only one of the tables. 15% is read as 0.15, and 15 as 15.");
  }

  std::size_t level(const std::string& name) {
    const auto& levels = encoding.levels;
    if (levels.empty()) return none;
    if (levels.size() == 1 && levels[0] == ticked) {
      if (name == "0" || name == "1") return name == "1" ? 0 : none;
      if (const auto truth = parse_boolean(name)) return *truth ? 0 : none;
    }
    const auto found = std::ranges::find(levels, name);
    if (found != levels.end()) return static_cast<std::size_t>(found - levels.begin());
    if (new_levels_.size() < most_levels && std::ranges::count(new_levels_, name) == 0)
      new_levels_.push_back(name);
    return unseen;
  }

  const Words& words_;
  std::size_t column_;
  Table& table_;
  std::string name_;
  std::vector<float> numbers_;              ///< for each word, in a column of numbers
  std::vector<std::size_t> levels_, uses_;  ///< for each word
  std::size_t texts_ = 0, truths_ = 0, zeros_ = 0, others_ = 0;
  std::vector<std::string> new_levels_;
};

/// Replaces the words in the table's values, which may make its rows wider.
inline void encode(const std::vector<Words>& words, const Options& options, Table& table) {
  std::vector<Encoder> encoders;
  encoders.reserve(words.size());
  std::size_t width = 0;
  for (std::size_t column = 0; column < words.size(); ++column) {
    const Encoding& encoding =
        encoders.emplace_back(words[column], column, options, table).encoding;
    if (column > 0 || table.columns.target.empty()) table.encodings.push_back(encoding);
    width += encoding.columns();
  }
  if (std::ranges::none_of(encoders, &Encoder::changes_cells)) return;
  if (table.rows * (width + 1) > options.limits.cells) {
    throw Error("the categories take the table past the limit of " +
                std::to_string(options.limits.cells) + " cells. Split it by key");
  }
  for (Series& series : table.series) {
    std::vector<float> values;
    values.reserve(series.times.size() * width);
    for (auto cell = series.values.begin(); cell != series.values.end();) {
      for (Encoder& encoder : encoders) encoder.append(*cell++, values);
    }
    series.values = std::move(values);
  }
  for (Encoder& encoder : encoders) encoder.warn_of_new_levels();
  table.width = width;
}

}  // namespace csv
