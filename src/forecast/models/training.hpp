// From the user's tables and any saved models to every series' result.
#pragma once

#include <functional>

#include "forecast/models/result.hpp"
#include "forecast/saved/state.hpp"

namespace forecast {

/// Gives the earlier nets whose file has that name, as `Nets::make` does with the other arguments.
using Restore = std::function<std::unique_ptr<Nets>(
    const std::string& file, const Design&, const Settings&, std::size_t slots, std::size_t saved)>;

/// `models.state` must have its shape, and the saved profiles if there are any.
std::vector<Result> train_and_forecast(const Settings& settings, const Input& input,
                                       const Restore& restore, Models& models);

}  // namespace forecast
