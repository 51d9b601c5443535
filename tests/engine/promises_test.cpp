// What must hold under every compiler, instruction set and sanitizer. Keep it quick to compile.
#include "engine/company_tests.hpp"
#include "engine/process_tests.hpp"
#include "engine/reference_tests.hpp"
#include "engine/sharing_tests.hpp"
#include "supervised/long_sequence_tests.hpp"
