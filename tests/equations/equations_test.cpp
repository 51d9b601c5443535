// What users bring of their own: equations, layers, losses, optimizers and sources.
#include "equations/equation_tests.hpp"
#include "train/extension_tests.hpp"
