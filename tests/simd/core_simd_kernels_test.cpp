#include "core/core_tests.hpp"
#include "kernels/kernel_tests.hpp"
#include "simd/math_tests.hpp"
#include "simd/pack_tests.hpp"
