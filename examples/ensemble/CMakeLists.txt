manynets_program(ensemble SOURCES main.cpp)

if(MANYNETS_BUILD_TESTS)
  # At x = 1 the mean is near the truth of 1.41, and the nets differ a little.
  add_test(NAME ensemble COMMAND ensemble)
  set_tests_properties(ensemble PROPERTIES
    PASS_REGULAR_EXPRESSION "128 of 128.* 1\\.00 +1\\.41 +1\\.[2-5][0-9] +0\\.(0[1-9]|1)")
endif()
