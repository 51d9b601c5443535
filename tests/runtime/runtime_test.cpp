#include "description_tests.hpp"
#include "twin_tests.hpp"
