#include "table/option.hpp"

namespace csv {

std::vector<Option> options_of(Columns& columns, Options& options) {
  using Choice = Option::Choice;
  const char* const ambiguous = "Where the file is ambiguous";
  return {
      {"id", &columns.keys, "Columns that name a series, such as store,brand"},
      {"time", &columns.time,
       "Column of whole numbers, dates or timestamps; or several, such as year,month"},
      {"target", &columns.target, "Column to forecast"},
      {"features", &columns.features, "Columns known in advance, such as price,promotion"},
      {"wide", &options.wide,
       "The table has a column for each time; the time and the target name the output's"},
      {"dates", Choice(options.dates, date_order_names),
       "How to read 01/02/24 or 010224; whether 202401 is a number, a month, a week or one of 13 "
       "periods; excel: 45292 is a day; unix: seconds or milliseconds since 1970",
       ambiguous},
      {"encoding", &options.encoding,
       "Such as windows-1252 or shift_jis; by default UTF-8, or what a byte-order mark says",
       ambiguous},
      {"timezone", &options.timezone, "Whose clock the series follow, such as Europe/Berlin",
       ambiguous},
      {"decimal", Choice(options.decimal, decimal_mark_names), "The decimal mark", ambiguous},
      {"duplicates", Choice(options.duplicates, duplicates_names),
       "How to merge rows of one key and time", ambiguous},
      {"text_as_missing", &options.text_as_missing,
       "Treat text in a number column as an empty cell", ambiguous},
      {"skip_undated", &options.skip_undated,
       "Leave out rows with no readable time, such as totals", ambiguous}};
}

}  // namespace csv
