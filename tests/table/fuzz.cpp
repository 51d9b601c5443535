// Any bytes either give a sound table, which survives being written and read again, or an Error.
// A sound table either lies on calendars whose steps rise, or is refused.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>

#include "forecast/reading/timeline.hpp"
#include "table/table.hpp"
#include "table/text.hpp"
#include "table/writer.hpp"

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void check_round_trip(const csv::Table& table, const csv::Series& series) {
  std::stringstream file;
  file << "id,t,y\n";
  csv::Writer writer(file);
  for (std::size_t row = 0; row < series.times.size(); ++row) {
    writer.text(series.key[0] + 'k').cell(std::to_string(series.times[row]));
    writer.number(series.values[row * table.width]).end_row();
  }
  const auto again = csv::read_table(file, {{"id"}, "t", "y"}, {.dates = csv::DateOrder::Numbers});
  require(again.series.size() == 1 && again.series[0].times == series.times);
  for (std::size_t row = 0; row < series.times.size(); ++row) {
    const float before = series.values[row * table.width];
    const float after = again.series[0].values[row];
    require(before == after || (std::isnan(before) && std::isnan(after)));
  }
}

void check(const csv::Table& table) {
  require(std::ranges::is_sorted(table.series, csv::key_less, &csv::Series::key));
  for (const csv::Series& series : table.series) {
    require(!series.times.empty() && series.values.size() == series.times.size() * table.width);
    require(std::ranges::adjacent_find(series.times, std::greater_equal()) == series.times.end());
    require(std::ranges::all_of(series.key, csv::is_utf8));
    require(std::ranges::none_of(series.values, [](float value) { return std::isinf(value); }));
    require(!table.time_style.format(series.times.back()).empty());
  }
  check_round_trip(table, table.series.front());
}

void check_calendars(csv::Table table, const forecast::Settings& settings) {
  const forecast::Input input(std::move(table), {}, settings);
  for (const forecast::Source& source : input.sources) {
    const forecast::Timeline timeline(input, source);
    require(!input.time_text(source, 0).empty() && !source.calendar->describe().empty());
    if (timeline.target.empty()) continue;
    require(forecast::known(timeline.target.back()));
    require(std::ranges::adjacent_find(timeline.ahead, std::greater_equal()) ==
            timeline.ahead.end());
    require(timeline.times.back() > timeline.last_time());
    for (const forecast::Cycle& cycle : source.calendar->cycles()) {
      for (const std::int64_t time : {timeline.times.front(), timeline.times.back()}) {
        require(source.calendar->slot(cycle, time) < cycle.slots);
      }
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // The length and the header pick the options, so that the seeds stay ordinary files.
  constexpr auto steps =
      std::to_array({"", "", "", "", "", "", "", "2", "15min", "1h", "1d", "2w", "1mo"});
  const bool wide = size > 3 && data[3] >= '0' && data[3] <= '9';
  const bool joined = size > 4 && data[4] == '1';
  const csv::Options options{.dates = static_cast<csv::DateOrder>(size % 17 < 10 ? size % 17 : 0),
                             .duplicates = static_cast<csv::Duplicates>(size % 5),
                             .text_as_missing = size % 2 == 0,
                             .skip_undated = size % 3 == 0,
                             .keep_time_text = size % 7 == 0,
                             .limits = {.line_bytes = 200,
                                        .columns = 12,
                                        .key_bytes = 40,
                                        .series = 20,
                                        .cells = 300,
                                        .lines_above_header = 4},
                             .wide = wide};
  std::istringstream file(std::string(data, data + size));
  csv::Table table;
  try {
    table = csv::read_table(
        file, {{"id"}, joined ? "t1,t2" : "t", "y", wide ? csv::Key() : csv::Key{"x"}}, options);
  } catch (const csv::Error& error) {
    const std::string_view message = error.what();
    require(csv::is_utf8(message) && message.find_first_of("\n\x1B") == std::string_view::npos);
    return 0;
  }
  check(table);
  const forecast::Layout layout{.step = steps[size % steps.size()],
                                .absent = static_cast<forecast::Absent>(size / 2 % 3),
                                .origin = static_cast<forecast::Origin>(size / 3 % 4),
                                .count_closed_hours = size % 11 == 0};
  try {
    check_calendars(std::move(table), {.reading = options, .layout = layout, .horizon = 3});
  } catch (const std::runtime_error& error) {
    require(csv::is_utf8(error.what()));
  }
  return 0;
}
