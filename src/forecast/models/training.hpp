// From the user's tables and any saved models to every series' result.
#pragma once

#include "forecast/models/result.hpp"
#include "forecast/saved/models.hpp"

namespace forecast {

/// The state that new models start from.
State first_state(const Settings& settings, const Input& input);

/// `models.state` must have its shape, and the profiles of the `earlier` models if those are not
/// null.
std::vector<Result> train_and_forecast(const Settings& settings, const Input& input,
                                       const Models* earlier, Models& models);

}  // namespace forecast
