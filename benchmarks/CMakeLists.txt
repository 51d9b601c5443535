find_package(benchmark REQUIRED)

# Both sides compile slowly, so the program and the test share one build of them. Ours is timed as
# headers only.
add_library(bench_sides STATIC sequential.cpp batched.cpp
  predict_sequential.cpp predict_batched.cpp)
target_link_libraries(bench_sides PUBLIC manynets_flags PRIVATE manynets_tuning)

manynets_program(bench SOURCES main.cpp variants.cpp
  LIBRARIES bench_sides benchmark::benchmark command_line)
manynets_test(baselines SOURCES test_baselines.cpp LIBRARIES bench_sides OPTIMIZE -O2)

if(MANYNETS_TEST_QUICKLY)  # no test runs these
  set_source_files_properties(main.cpp variants.cpp PROPERTIES COMPILE_OPTIONS -O0)
else()  # it times nothing but a few loops on registers, and compiles much sooner this way
  set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endif()

# `./run gpu` builds this with nvcc. Against the tests' stand-in for CUDA, clang-tidy can read it.
if(MANYNETS_BUILD_TESTS)
  add_library(gpu_bench OBJECT EXCLUDE_FROM_ALL gpu/bench.cu)
  set_source_files_properties(gpu/bench.cu PROPERTIES LANGUAGE CXX)
  target_compile_options(gpu_bench PRIVATE "SHELL:-include ${PROJECT_SOURCE_DIR}/tests/cuda/stand_in.hpp")
  target_link_libraries(gpu_bench PRIVATE manynets_own command_line)
endif()
