// What must hold under every compiler, instruction set and sanitizer. Keep it quick to compile.
#include "train/company_tests.hpp"
#include "train/process_tests.hpp"
#include "train/reference_tests.hpp"
#include "train/sharing_tests.hpp"
