manynets_program(scaling SOURCES main.cpp LIBRARIES command_line)

if(MANYNETS_BUILD_TESTS)
  add_test(NAME scaling COMMAND scaling --widths 3,8,2 --models 5 --batch 7 --threads 2 --rounds 1)
  set_tests_properties(scaling PROPERTIES PASS_REGULAR_EXPRESSION "at [1-9][0-9]*% of the best")
endif()
