// Options as the flags of a command line.
#pragma once

#include <CLI/CLI.hpp>

#include <charconv>
#include <string>

#include "table/option.hpp"

namespace csv {

inline CLI::Option* add_flag(CLI::App& app, const Option& one) {
  const std::string flag = flag_of(one.name);
  const auto with_text = [&](const std::function<void(const std::string&)>& set) {
    return app.add_option_function<std::string>(flag, set, one.help);
  };
  const auto list = [&](auto* values) {
    return app.add_option(flag, *values, one.help)->delimiter(',')->allow_extra_args(false);
  };
  if (const auto* on = std::get_if<bool*>(&one.field)) return app.add_flag(flag, **on, one.help);
  if (const auto* texts = std::get_if<Option::Texts*>(&one.field)) return list(*texts);
  if (const auto* shares = std::get_if<Option::Shares*>(&one.field)) return list(*shares);
  if (const auto* text = std::get_if<std::string*>(&one.field))
    return app.add_option(flag, **text, one.help);
  if (const auto* choice = std::get_if<Option::Choice>(&one.field)) {
    const std::string names = alternatives(choice->names);
    const auto set = [flag, names, own = *choice](const std::string& name) {
      if (!own.choose(name)) throw CLI::ValidationError(flag, name + " is not " + names);
    };
    return with_text(set)->type_name(names);
  }
  const auto& whole = std::get<Option::Whole>(one.field);
  const std::string range = std::to_string(whole.least) + " to " + std::to_string(whole.most);
  const auto set = [flag, range, whole](const std::string& text) {
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || *end != '\0' || number < whole.least || number > whole.most)
      throw CLI::ValidationError(flag, text + " is not a whole number from " + range);
    whole.set(number);
  };
  return with_text(set)->type_name("N");
}

inline void add_flags(CLI::App& app, const std::vector<Option>& options) {
  for (const Option& one : options) add_flag(app, one)->group(one.group);
}

inline void add_flags(CLI::App& app, Columns& columns, Options& options) {
  add_flags(app, options_of(columns, options));
}

}  // namespace csv
