// One translation unit, since each costs a compile of Eigen, Catch2 and the JSON library.
#include "io/container_tests.hpp"
#include "io/fleet_tests.hpp"
#include "io/pytorch_tests.hpp"
