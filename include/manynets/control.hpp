// Optimal control in continuous time: `Control`, `solve`, `solution` and `simulate`.
#pragma once

#include <manynets/control/solution.hpp>
#include <manynets/manynets.hpp>
