// forecasts.csv and models.csv.
#pragma once

#include <ostream>

#include "forecast/report/outcome.hpp"
#include "support/text.hpp"
#include "table/writer.hpp"

namespace forecast {

/// The spreadsheet that saved the history is taken to be the one that opens the output.
inline csv::Dialect dialect(const Outcome& outcome) {
  const csv::Table& history = outcome.input.history;
  if (!outcome.settings.excel) return {};
  const bool comma = history.decimal == csv::DecimalMark::Comma;
  return {comma || history.separator == ';' ? ';' : ',', comma ? ',' : '.', true};
}

inline void write_forecasts(const Outcome& outcome, std::ostream& out) {
  const Input& input = outcome.input;
  csv::Writer writer(out, dialect(outcome));
  for (const std::string& column : input.history.columns.keys) writer.text(column);
  for (const std::string& column : input.history.time_columns) writer.text(column);
  writer.cell("forecast").cell("lower").cell("upper");
  const std::size_t levels = outcome.settings.quantiles.size();
  for (const double level : outcome.settings.quantiles) writer.cell('q' + apps::exact(level));
  writer.cell("mean").end_row();
  const std::string& pattern = input.history.time_style.pattern;
  const bool as_text = pattern == "%Y-%V" || pattern == "%Y/%V" || pattern == "%V/%Y" ||
                       pattern == "%Y-%N" || pattern.starts_with("%Y%m%d%H%M") || pattern == "%Q";
  for (std::size_t k = 0; k < input.sources.size(); ++k) {
    const auto& forecasts = outcome.results[k].forecasts;
    for (std::size_t row = 0; row < forecasts.size(); ++row) {
      for (const std::string& part : input.sources[k].key()) writer.text(part);
      for (const std::string& cell : csv::time_cells(input.time_text(input.sources[k], row))) {
        // A spreadsheet would take the week 2024-05 for a month, and round 202405011200.
        as_text ? writer.text(cell) : writer.cell(cell);
      }
      writer.number(forecasts[row].value);
      writer.number(forecasts[row].lower).number(forecasts[row].upper);
      for (std::size_t i = 0; i < levels; ++i)
        writer.number(outcome.results[k].quantiles[row * levels + i]);
      writer.number(forecasts[row].mean).end_row();
    }
  }
}

/// `writer` is a csv::Writer, or like one.
void tabulate_models(const Outcome& outcome, auto& writer) {
  for (const std::string& column : outcome.input.history.columns.keys) writer.text(column);
  for (const char* column : {"rows", "epochs", "status", "backtest_error", "nets_error",
                             "naive_error", "seasonal_naive_error", "naive_share"}) {
    writer.cell(column);
  }
  const bool pooled = outcome.settings.pooled || outcome.blends_pooled() || outcome.tried_pooled();
  if (pooled) writer.cell("pooled_error");
  writer.cell("recent_average_error").cell("coverage").cell("bias").cell("metric").end_row();
  const Metric metric = outcome.state.shape.metric;
  for (std::size_t k = 0; k < outcome.results.size(); ++k) {
    const Result& result = outcome.results[k];
    const Backtest& test = tested(result).backtest;
    const PerMethod<double>& weights = tested(result).weights;
    const auto write = [&](double value) { writer.number(static_cast<float>(value)); };
    const auto error = [&](std::size_t m) { return score(metric, test.error[m]); };
    for (const std::string& part : outcome.input.sources[k].key()) writer.text(part);
    writer.count(result.rows).count(result.epochs);
    writer.cell(name(result.status));
    write(score(metric, test.blend_error));
    write(result.status == Status::Ok ? error(method::nets) : gap);
    write(error(method::naive));
    write(error(method::seasonal_naive));
    write(std::round(100 * (weights[method::naive] + weights[method::seasonal_naive])) / 100);
    if (pooled) write(error(method::pooled));
    write(error(method::recent_average));
    write(test.covered.value());
    write(relative_bias(test));
    writer.cell(name(metric)).end_row();
  }
}

inline void write_models(const Outcome& outcome, std::ostream& out) {
  csv::Writer writer(out, dialect(outcome));
  tabulate_models(outcome, writer);
}

}  // namespace forecast
