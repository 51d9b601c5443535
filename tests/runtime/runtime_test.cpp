#include "bfloat16_tests.hpp"
#include "description_tests.hpp"
#include "twin_tests.hpp"
#include "unit_lane_tests.hpp"
