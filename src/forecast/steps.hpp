// The steps of `run`, for a caller whose tables and models are in memory. They open none of the
// settings' paths, and ask only whether `resume` and `future` are empty.
#pragma once

#include <vector>

#include "forecast/models/training.hpp"
#include "forecast/saved/folder.hpp"

namespace forecast {

/// Completes the settings from the `saved` state, if they resume one, and checks them.
void settle(Settings& settings, const State& saved);

/// Trains and forecasts. `models.state` is the saved one if the settings resume.
std::vector<Result> solve(const Settings& settings, const Input& input, const Restore& restore,
                          Models& models);

/// `folder` must outlive the result.
Restore restore_from(const SavedFolder& folder);

std::vector<NamedNets> nets_of(const Models& models);

}  // namespace forecast
