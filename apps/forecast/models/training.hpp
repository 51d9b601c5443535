// From the user's tables and any saved models to every series' result.
#pragma once

#include "forecast/models/result.hpp"
#include "forecast/saved/folder.hpp"

namespace forecast {

/// `models.state` must have its shape, and the saved profiles if there are any.
std::vector<Result> train_and_forecast(const Settings& settings, const Input& input,
                                       const SavedFolder& folder, Models& models);

}  // namespace forecast
