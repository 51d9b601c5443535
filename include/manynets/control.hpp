// Optimal control in continuous time: `Control`, `solve` and `solution`.
#pragma once

#include <manynets/control/solve.hpp>
#include <manynets/manynets.hpp>
