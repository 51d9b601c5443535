find_package(Catch2 REQUIRED)
find_package(Threads REQUIRED)

add_library(manynets_test_main STATIC support/main.cpp)
target_compile_features(manynets_test_main PUBLIC cxx_std_20)
target_include_directories(manynets_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(manynets_test_main PUBLIC
  MANYNETS_CATCH_MAJOR=${Catch2_VERSION_MAJOR} MANYNETS_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(manynets_test_main PRIVATE -O0)
target_link_libraries(manynets_test_main PUBLIC Catch2::Catch2)

manynets_add_folders()
