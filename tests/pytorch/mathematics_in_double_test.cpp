// The mathematics in double. These tests share their nets, and so their time to compile.
using Scalar = double;

#include "loss/loss_tests.hpp"
#include "nn/layer_tests.hpp"
#include "optim/optimizer_tests.hpp"
#include "pytorch/parity_tests.hpp"
