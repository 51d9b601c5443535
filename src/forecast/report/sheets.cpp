#include "forecast/report/sheets.hpp"

#include "support/text.hpp"
#include "table/writer.hpp"

namespace forecast {
namespace {

void add_number(SheetColumn& column, double value) {
  const auto number = static_cast<float>(value);
  column.numbers.push_back(std::isfinite(number) ? number + 0.0F : gap);  // no -0
}

/// The spreadsheet that saved the history is taken to be the one that opens the output.
csv::Writer with_header(const Outcome& outcome, const csv::Key& time_columns, const Sheet& sheet,
                        std::ostream& out) {
  const csv::Table& history = outcome.input.history;
  const bool comma = history.decimal == csv::DecimalMark::Comma;
  const csv::Dialect excel{comma || history.separator == ';' ? ';' : ',', comma ? ',' : '.', true};
  csv::Writer writer(out, outcome.settings.excel ? excel : csv::Dialect());
  for (const std::string& column : history.columns.keys) writer.text(column);
  for (const std::string& column : time_columns) writer.text(column);
  for (const SheetColumn& column : sheet) writer.text(column.name);
  writer.end_row();
  return writer;
}

void finish_row(const Sheet& sheet, std::size_t row, csv::Writer& writer) {
  for (const SheetColumn& column : sheet) {
    !column.numbers.empty() ? writer.number(column.numbers[row])
    : !column.texts.empty() ? writer.cell(column.texts[row])
                            : writer.cell(std::to_string(column.counts[row]));
  }
  writer.end_row();
}

/// A spreadsheet would take the week 2024-05 for a month, and round 202405011200.
void write_time(const Input& input, const std::string& text, csv::Writer& writer) {
  const std::string& pattern = input.history.time_style.pattern;
  const bool as_text = pattern == "%Y-%V" || pattern == "%Y/%V" || pattern == "%V/%Y" ||
                       pattern == "%Y-%N" || pattern.starts_with("%Y%m%d%H%M") || pattern == "%Q";
  for (const std::string& cell : csv::time_cells(text))
    as_text ? writer.text(cell) : writer.cell(cell);
}

}  // namespace

csv::Key origin_columns(const csv::Table& history) {
  csv::Key names = history.time_columns;
  for (std::string& name : names) {
    name = names.size() == 1 ? "origin" : name.insert(0, "origin_");
    while (name == history.columns.target || name == history.columns.time ||
           std::ranges::count(history.columns.keys, name) > 0)
      name += '_';
  }
  return names;
}

Sheet forecasts_sheet(std::span<const double> levels, std::span<const Result> results) {
  Sheet sheet{{"forecast"}, {"lower"}, {"upper"}};
  for (const double level : levels) sheet.push_back({'q' + apps::exact(level)});
  sheet.push_back({"mean"});
  for (const Result& result : results) {
    auto quantile = result.quantiles.begin();
    for (const Forecast& one : result.forecasts) {
      auto column = sheet.begin();
      for (const float value : {one.value, one.lower, one.upper}) add_number(*column++, value);
      while (column + 1 != sheet.end()) add_number(*column++, *quantile++);
      add_number(*column, one.mean);
    }
  }
  return sheet;
}

Sheet series_sheet(const Outcome& outcome) {
  const bool pooled = outcome.settings.pooled || outcome.blends_pooled() || outcome.tried_pooled();
  const Metric metric = outcome.state.shape.metric;
  Sheet sheet;
  for (const Result& result : outcome.results) {
    const Backtest& test = tested(result).backtest;
    const PerMethod<double>& weights = tested(result).weights;
    auto next = [&, position = std::size_t{0}](const char* name) mutable -> SheetColumn& {
      if (position == sheet.size()) sheet.push_back({name});
      return sheet[position++];
    };
    const auto error = [&](std::size_t m) { return score(metric, test.error[m]); };
    next("rows").counts.push_back(static_cast<std::int64_t>(result.rows));
    next("epochs").counts.push_back(static_cast<std::int64_t>(result.epochs));
    next("status").texts.emplace_back(name(result.status));
    add_number(next("backtest_error"), score(metric, test.blend_error));
    add_number(next("nets_error"), result.status == Status::Ok ? error(method::nets) : gap);
    add_number(next("naive_error"), error(method::naive));
    add_number(next("seasonal_naive_error"), error(method::seasonal_naive));
    add_number(next("naive_share"),
               std::round(100 * (weights[method::naive] + weights[method::seasonal_naive])) / 100);
    if (pooled) add_number(next("pooled_error"), error(method::pooled));
    add_number(next("recent_average_error"), error(method::recent_average));
    add_number(next("coverage"), test.covered.value());
    add_number(next("bias"), relative_bias(test));
    next("metric").texts.emplace_back(name(metric));
  }
  return sheet;
}

void write_forecasts(const Outcome& outcome, const Sheet& sheet, std::ostream& out) {
  const Input& input = outcome.input;
  csv::Writer writer = with_header(outcome, input.history.time_columns, sheet, out);
  for (std::size_t k = 0, written = 0; k < input.sources.size(); ++k) {
    for (std::size_t row = 0; row < outcome.results[k].forecasts.size(); ++row) {
      for (const std::string& part : input.sources[k].key()) writer.text(part);
      write_time(input, input.time_text(input.sources[k], row), writer);
      finish_row(sheet, written++, writer);
    }
  }
}

void write_cross_validation(const Outcome& outcome, const CrossValidation& validation,
                            std::ostream& out) {
  const Input& input = outcome.input;
  csv::Key times = input.history.time_columns;
  std::ranges::copy(origin_columns(input.history), std::back_inserter(times));
  csv::Writer writer = with_header(outcome, times, validation.sheet, out);
  for (std::size_t written = 0; const CrossValidation::Row& row : validation.rows) {
    const Source& source = input.sources[row.source];
    for (const std::string& part : source.key()) writer.text(part);
    for (const std::int64_t step : {row.step, row.origin})
      write_time(input, source.calendar->spell(step, input.history.time_style), writer);
    finish_row(validation.sheet, written++, writer);
  }
}

void write_series(const Outcome& outcome, const Sheet& sheet, std::ostream& out) {
  csv::Writer writer = with_header(outcome, {}, sheet, out);
  for (std::size_t k = 0; k < outcome.results.size(); ++k) {
    for (const std::string& part : outcome.input.sources[k].key()) writer.text(part);
    finish_row(sheet, k, writer);
  }
}

}  // namespace forecast
