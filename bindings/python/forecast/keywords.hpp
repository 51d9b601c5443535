// The forecaster's options as Python's keywords, and its diagnostics in Python's words.
#pragma once

#include <nanobind/nanobind.h>

#include "forecast/settings.hpp"

namespace forecast::python {

extern const csv::Wording wording;

/// A keyword that is absent or None keeps its default. Throws TypeError or ValueError.
Settings settings_of(const nanobind::dict& keywords);

}  // namespace forecast::python
