// The mathematics in float. These tests share their nets, and so their time to compile.
using Scalar = float;

#include "engine/shape_tests.hpp"
#include "optim/optimizer_tests.hpp"
#include "pytorch/parity_tests.hpp"
