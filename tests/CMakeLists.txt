find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)

add_library(manynets_test_main INTERFACE)
target_include_directories(manynets_test_main INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(manynets_test_main INTERFACE
  MANYNETS_CATCH_MAJOR=${Catch2_VERSION_MAJOR} MANYNETS_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")

# Catch2's own build of its runner serves where it has the same system and standard library.
if(TARGET Catch2::Catch2WithMain AND NOT CMAKE_CROSSCOMPILING AND NOT CMAKE_CXX_FLAGS MATCHES stdlib)
  target_link_libraries(manynets_test_main INTERFACE Catch2::Catch2WithMain)
else()
  add_library(manynets_test_runner STATIC support/main.cpp)
  target_compile_features(manynets_test_runner PUBLIC cxx_std_20)
  target_compile_options(manynets_test_runner PRIVATE -O0)
  target_link_libraries(manynets_test_runner PUBLIC Catch2::Catch2)
  target_link_libraries(manynets_test_main INTERFACE manynets_test_runner)
endif()

# GCC parses these headers once for all the tests that have the default flags.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CMAKE_CROSSCOMPILING AND TARGET manynets::io)
  file(CONFIGURE OUTPUT empty.cpp CONTENT "")
  add_library(manynets_test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
  set_target_properties(manynets_test_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(manynets_test_headers PRIVATE manynets_own manynets_test_main manynets::io)
  target_compile_options(manynets_test_headers PRIVATE $<$<CONFIG:Release>:-Og>)
  target_compile_definitions(manynets_test_headers PRIVATE MANYNETS_COMPILE_QUICKLY)
  target_precompile_headers(manynets_test_headers PRIVATE <manynets/manynets.hpp> support/catch.hpp
    <filesystem> <random> <nlohmann/json.hpp>)
endif()

manynets_add_folders()
