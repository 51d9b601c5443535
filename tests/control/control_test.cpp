// The generator, nets side by side, samplers, and control problems.
#include "control/control_tests.hpp"
#include "control/search_tests.hpp"
#include "equations/generator_tests.hpp"
#include "equations/sampler_tests.hpp"
