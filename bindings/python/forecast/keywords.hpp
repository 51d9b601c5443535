// The program's flags as Python's keywords.
#pragma once

#include <nanobind/nanobind.h>

#include "forecast/settings.hpp"

namespace forecast::python {

/// A keyword that is absent or None keeps its default. Throws TypeError or ValueError.
Settings settings_of(const nanobind::dict& keywords);

}  // namespace forecast::python
