// The forecaster: from a table and any earlier models to forecasts, diagnostics and new models.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "forecast/report/report.hpp"
#include "forecast/report/sheets.hpp"
#include "forecast/saved/models.hpp"

namespace forecast {

/// A table, as a function that reads it from its file or frame. How to read it depends on the
/// earlier models, and for the future also on the history.
using TableSource = std::function<csv::Table(const csv::Columns&, const csv::Options&)>;

struct Answer {
  Sheet forecasts;  ///< a row for each of `input->sources` and each of its times to forecast
  Sheet series;     ///< a row for each of them, with its status and backtest
  CrossValidation validation;  ///< empty unless the settings have origins
  Remarks remarks;
  Models models;

  // What the sheets' keys and times, and the report, are made from.
  Settings settings;
  std::unique_ptr<const Input> input;
  std::vector<Result> results;

  Outcome outcome() const { return {settings, *input, models.state, results}; }
};

/// Trains and forecasts, and writes no file. `future` has the rows to forecast, or is empty for the
/// settings' horizon. The `earlier` models may be null, and do not change. Throws csv::Error for a
/// table or settings that it refuses, and `Interrupted`.
Answer run(Settings settings, const TableSource& history, const TableSource& future,
           const Models* earlier);

/// The cross-validation alone. It trains no models on the whole table, so the answer has none, and
/// no forecasts or results.
Answer validate(Settings settings, const TableSource& history);

}  // namespace forecast
