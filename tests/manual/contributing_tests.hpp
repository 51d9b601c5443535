// CONTRIBUTING.md, whose second block is the test of its first.
#pragma once

#include "support/fleets.hpp"

namespace manual::contributing_page {

#include "CONTRIBUTING/adding-a-layer.inc"

#include "CONTRIBUTING/adding-a-layer-2.inc"

}  // namespace manual::contributing_page
