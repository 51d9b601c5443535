// Forecasts from earlier origins beside what happened. Each origin gets models of its own, which
// never see the targets after it.
#pragma once

#include "forecast/report/sheets.hpp"

namespace forecast {

/// `input` is as it was afterwards.
CrossValidation cross_validate(Settings settings, Input& input);

}  // namespace forecast
