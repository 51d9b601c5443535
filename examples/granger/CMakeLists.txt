manynets_program(granger SOURCES main.cpp LIBRARIES command_line)

if(MANYNETS_BUILD_TESTS)
  add_test(NAME granger COMMAND granger)
  set_tests_properties(granger PROPERTIES PASS_REGULAR_EXPRESSION "AUROC of (1\\.000|0\\.9[5-9])")
endif()
