// What users bring of their own: equations, layers, losses, optimizers and sources.
#include "train/equation_tests.hpp"
#include "train/extension_tests.hpp"
