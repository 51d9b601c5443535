#include "forecast/reading/format.hpp"

#include "table/number_times.hpp"

namespace forecast {

void note_padding(const csv::Key& key, csv::Options& options) {
  const auto padded = [](const std::string& part) { return csv::trim(part) != part; };
  if (std::ranges::any_of(key, padded)) options.padded_keys.insert(key);
}

csv::Options future_options(csv::Options options, const csv::Table& history) {
  options.keep_time_text = true;
  options.wide = options.likely_wide = false;
  options.likely_decimal = history.decimal;
  options.likely_dates = history.dates;
  options.likely_weeks = history.time_style.is_weekly();
  options.likely_year =
      history.time_style.is_calendar() ? csv::year_of(history.time_style.start) : 0;
  options.encodings = history.encodings;
  for (const csv::Series& series : history.series) note_padding(series.key, options);
  return options;
}

void inherit_format(Settings& settings, const Format& saved) {
  Layout& layout = settings.layout;
  if (layout.step.empty()) layout.step = saved.layout.step;
  if (layout.absent == Absent::Default) layout.absent = saved.layout.absent;
  if (layout.origin == Origin::Default) layout.origin = saved.layout.origin;
  layout.count_closed_hours = !saved.skips_hours;
  csv::Options& options = settings.reading;
  options.likely_dates = saved.dates;
  options.likely_decimal = saved.decimal;
  options.likely_wide = saved.wide;
  if (options.duplicates == csv::Duplicates::Refuse) options.duplicates = saved.duplicates;
  options.text_as_missing |= saved.text_as_missing;
  options.skip_undated |= saved.skip_undated;
  options.encodings = saved.encodings;
  if (options.timezone.empty()) options.timezone = saved.timezone;
}

Format format_of(const Settings& settings, const Input& input, bool resumed) {
  using csv::DateOrder;
  const csv::Table& table = input.history;
  const csv::Options& options = settings.reading;
  DateOrder dates = table.dates;
  if (table.time_style.is_weekly())
    dates = input.calendars.periods ? DateOrder::Periods : DateOrder::Weeks;
  if (dates == DateOrder::Detect || (dates == DateOrder::Numbers && options.dates != dates))
    dates = options.likely_dates;
  // Where commas separate the cells, the point goes without saying.
  const bool told = table.decimal == csv::DecimalMark::Comma ||
                    (table.decimal == csv::DecimalMark::Point && table.separator != ',');
  Layout layout = settings.layout;
  layout.absent = input.layout.absent;  // models that learnt from zeros go on with them
  return {
      .layout = layout,
      .dates = dates,
      .decimal = told ? table.decimal : options.likely_decimal,
      .duplicates = options.duplicates,
      .wide = table.wide || options.likely_wide,
      .text_as_missing = options.text_as_missing,
      .skip_undated = options.skip_undated,
      .skips_hours = resumed ? !settings.layout.count_closed_hours : input.calendar().skips_hours(),
      .encodings = table.encodings,
      .timezone = options.timezone};
}

std::optional<std::int64_t> as_date(std::int64_t time, const Input& input) {
  const csv::TimeStyle& style = input.history.time_style;
  if (!style.is_calendar() || time < 0) return {};
  const std::string cell = style.format(style.start);
  if (cell.size() > 15 || !std::ranges::all_of(cell, csv::is_digit)) return {};
  if (std::abs(time - std::stoll(cell)) >= std::abs(time - style.start) ||
      std::to_string(time).size() != cell.size())
    return {};
  csv::NumberTimes column(style.is_weekly() ? csv::DateOrder::Weeks : input.history.dates);
  const auto read = column.read(std::to_string(time));
  if (!read) return {};
  csv::TimeStyle found;
  csv::Diagnostics doubts;
  column.settle(found, doubts);
  return found.is_calendar() ? std::optional(column.resolve(*read)) : std::nullopt;
}

}  // namespace forecast
