// Tables with dates that the C library makes, and the input that the program makes of them.
#pragma once

#include <array>
#include <ctime>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "forecast/reading/timeline.hpp"

namespace testing {

using Texts = std::vector<std::string>;

/// Fields out of range carry over, so day 0 is the last of the month before.
inline std::tm moment(int year, int month, int day, int minute = 0) {
  std::tm fields{};
  fields.tm_year = year - 1900;
  fields.tm_mon = month - 1;
  fields.tm_mday = day;
  fields.tm_min = minute;
  timegm(&fields);
  return fields;
}

inline std::string spelled(const std::tm& time, const char* format = "%F") {
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &time)};
}

inline Texts sequence(int count, const std::function<std::string(int)>& make) {
  Texts out;
  for (int i = 0; i < count; ++i) {
    if (std::string text = make(i); !text.empty()) out.push_back(std::move(text));
  }
  return out;
}

/// From Monday, 1 January 2024.
inline Texts days(int count, int apart = 1) {
  return sequence(count, [&](int i) { return spelled(moment(2024, 1, 1 + i * apart)); });
}

inline std::string rows(const std::string& id, const Texts& times) {
  std::string out;
  for (std::size_t i = 0; i < times.size(); ++i)
    out += id + ',' + times[i] + ',' + std::to_string(10 + i % 7) + '\n';
  return out;
}

inline forecast::Input input(const std::string& lines,
                             const forecast::Settings& settings = {.horizon = 2}) {
  std::istringstream in("id,t,y\n" + lines);
  return {csv::read_table(in, {{"id"}, "t", "y"}, settings.reading), {}, settings};
}

inline Texts times_ahead(const forecast::Input& input, std::size_t series = 0) {
  return sequence(static_cast<int>(input.horizon), [&](int row) {
    return input.time_text(input.sources.at(series), static_cast<std::size_t>(row));
  });
}

inline std::vector<float> targets(const forecast::Input& table, std::size_t series = 0) {
  return forecast::Timeline(table, table.sources.at(series)).target;
}

inline std::string warnings(const forecast::Input& input) {
  std::string all;
  for (const auto& warning : input.warnings) all += warning.words() + '\n';
  return all;
}

}  // namespace testing
