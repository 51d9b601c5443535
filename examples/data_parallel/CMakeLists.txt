manynets_program(data_parallel SOURCES main.cpp LIBRARIES command_line)

if(MANYNETS_BUILD_TESTS)
  add_test(NAME data_parallel
    COMMAND data_parallel --rows 2048 --epochs 3 --out ${CMAKE_CURRENT_BINARY_DIR}/out)
  set_tests_properties(data_parallel PROPERTIES
    PASS_REGULAR_EXPRESSION "gets there soonest.*report.html"
    FAIL_REGULAR_EXPRESSION "summed gradients[ 0-9.]*different")
endif()
