// Picks the module for this CPU. This file is built for the oldest one.

#include <cstdlib>

#include "arguments.hpp"
#include "objects.hpp"

#define MANYNETS_DECLARE(name) \
  namespace name {             \
  const Module& of_floats();   \
  const Module& of_doubles();  \
  }

namespace capi {

MANYNETS_DECLARE(for_native)
MANYNETS_DECLARE(for_sse2)
MANYNETS_DECLARE(for_avx2)
MANYNETS_DECLARE(for_avx512)

namespace {

struct Choice {
  const char* name;
  const Module& (*floats)();
  const Module& (*doubles)();
};

/// The modules that this CPU can run, oldest first. These are the flags in InstructionSets.cmake.
std::vector<Choice> possible() {
#if defined(MANYNETS_ONE_MODULE)
  return {
      {for_native::of_floats().instruction_set(), for_native::of_floats, for_native::of_doubles}};
#else
  __builtin_cpu_init();
  std::vector<Choice> list{{"sse2", for_sse2::of_floats, for_sse2::of_doubles}};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return list;
  }
#if defined(MANYNETS_HAS_AVX2)
  list.push_back({"avx2", for_avx2::of_floats, for_avx2::of_doubles});
#endif
#if defined(MANYNETS_HAS_AVX512)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    list.push_back({"avx512", for_avx512::of_floats, for_avx512::of_doubles});
  }
#endif
  return list;
#endif
}

/// The newest, unless the environment names another that can run.
Choice choose() {
  const std::vector<Choice> list = possible();
  const char* asked = std::getenv("MANYNETS_INSTRUCTION_SET");
  for (const Choice& choice : list) {
    if (asked != nullptr && std::strcmp(asked, choice.name) == 0) return choice;
  }
  return list.back();
}

}  // namespace

const Module& module_for(std::int64_t type) {
  static const Choice chosen = choose();
  return given_type(type, "the number type") == MN_FLOAT ? chosen.floats() : chosen.doubles();
}

}  // namespace capi
