// The flags that the reader's messages refer to.
#pragma once

#include <CLI/CLI.hpp>

#include <map>
#include <string>

#include "table/options.hpp"

namespace csv {

/// Adds a flag that takes one of the names in `choices`.
template <class Value>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Value& value,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto set = [&value, choices](const std::string& name) { value = choices.at(name); };
  return app.add_option_function<std::string>(flag, set, help)->check(CLI::IsMember(names));
}

inline void add_flags(CLI::App& app, Columns& columns, Options& options) {
  const auto list = [&](const char* flag, std::vector<std::string>& names, const char* help) {
    app.add_option(flag, names, help)->delimiter(',')->allow_extra_args(false);
  };
  list("--id", columns.keys, "Columns that name a series, such as store,brand");
  app.add_option("--time", columns.time,
                 "Column of whole numbers, dates or timestamps; or several, such as year,month");
  app.add_option("--target", columns.target, "Column to forecast");
  list("--features", columns.features, "Columns known in advance, such as price,promotion");
  app.add_flag("--wide", options.wide,
               "The table has a column for each time; --time and --target name the output's");

  const std::string group = "Where the file is ambiguous";
  add_choice(app, "--dates", options.dates,
             {{"day-first", DateOrder::DayFirst},
              {"month-first", DateOrder::MonthFirst},
              {"year-first", DateOrder::YearFirst},
              {"numbers", DateOrder::Numbers},
              {"months", DateOrder::Months},
              {"weeks", DateOrder::Weeks},
              {"periods", DateOrder::Periods},
              {"excel", DateOrder::Serial},
              {"unix", DateOrder::Unix}},
             "How to read 01/02/24 or 010224; whether 202401 is a number, a month, a week or one "
             "of 13 periods; "
             "excel: 45292 is a day; unix: seconds or milliseconds since 1970")
      ->group(group);
  app.add_option(
         "--encoding", options.encoding,
         "Such as windows-1252 or shift_jis; by default UTF-8, or what a byte-order mark says")
      ->group(group);
  app.add_option("--timezone", options.timezone,
                 "Whose clock the series follow, such as Europe/Berlin")
      ->group(group);
  add_choice(app, "--decimal", options.decimal,
             {{"point", DecimalMark::Point}, {"comma", DecimalMark::Comma}}, "The decimal mark")
      ->group(group);
  add_choice(app, "--duplicates", options.duplicates,
             {{"sum", Duplicates::Sum},
              {"mean", Duplicates::Mean},
              {"first", Duplicates::First},
              {"last", Duplicates::Last}},
             "How to merge rows of one key and time")
      ->group(group);
  app.add_flag("--text-as-missing", options.text_as_missing,
               "Treat text in a number column as an empty cell")
      ->group(group);
  app.add_flag("--skip-undated", options.skip_undated,
               "Leave out rows with no readable time, such as totals")
      ->group(group);
}

}  // namespace csv
