find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

# Both sides compile slowly, so the program and the test share one build of them.
add_library(bench_sides STATIC sequential.cpp batched.cpp)
target_link_libraries(bench_sides PUBLIC manynets_own)

manynets_program(bench SOURCES main.cpp variants.cpp
  LIBRARIES bench_sides benchmark::benchmark CLI11::CLI11)
manynets_test(baselines SOURCES test_baselines.cpp LIBRARIES bench_sides)

# It times nothing but a few loops on registers, and compiles much sooner this way.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
