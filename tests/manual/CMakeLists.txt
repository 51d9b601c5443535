# Builds and runs the C++ of the manual, as it stands on the pages.

if(CMAKE_CROSSCOMPILING)
  return()
endif()

include(extract.cmake)
set(extracted ${PROJECT_BINARY_DIR}/manual)
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md
  ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(blocks)
foreach(page IN LISTS pages)
  manynets_extract(${page} ${extracted})
endforeach()
add_test(NAME manual_covered COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/covered.sh ${blocks})

# Snippets. One program has them all, so that pages share what is compiled for a net.
manynets_test(manual SOURCES manual_test.cpp LIBRARIES manynets::io OPTIMIZE -O0)
target_include_directories(test_manual PRIVATE ${extracted})
target_compile_options(test_manual PRIVATE -Wno-unused-variable)
if(TARGET manynets::mpi)
  target_link_libraries(test_manual PRIVATE manynets::mpi)
  target_compile_definitions(test_manual PRIVATE MANUAL_MPI)
  add_test(NAME manual_mpi COMMAND bash ${PROJECT_SOURCE_DIR}/tests/scale/on_loopback.sh memory 1
    $<TARGET_FILE:test_manual> [mpi])
endif()

# A whole program. It trains for too long to go without optimisation.
manynets_program(test_first_fleet SOURCES first_fleet.cpp)
target_include_directories(test_first_fleet PRIVATE ${extracted})
target_compile_options(test_first_fleet PRIVATE -Og -DMANYNETS_COMPILE_QUICKLY)
set_target_properties(test_first_fleet PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # not for clang-tidy
add_test(NAME manual_first_fleet COMMAND test_first_fleet)
set_tests_properties(manual_first_fleet PROPERTIES PASS_REGULAR_EXPRESSION "^[1-9][0-9]+ converged"
  FAIL_REGULAR_EXPRESSION nan)
