if(MANYNETS_BUILD_EXAMPLES)
  manynets_test(forecast SOURCES bulk_test.cpp features_test.cpp forecast_test.cpp models_test.cpp
    pooled_test.cpp readings_test.cpp unrecorded_test.cpp validation_test.cpp
    LIBRARIES forecast_library OPTIMIZE -O0)
  manynets_test(forecast_tables SOURCES calendar_test.cpp input_test.cpp merging_test.cpp
    saved_test.cpp report_test.cpp LIBRARIES forecast_library OPTIMIZE -O0)
  if(TARGET test_forecast_tables)
    manynets_one_unit(test_forecast -O0)
    manynets_one_unit(test_forecast_tables -O0)  # the work is in the library
  endif()
  manynets_fuzzer(forecast_state SOURCES fuzz_state.cpp LIBRARIES forecast_library)

  set(flags --id id --time t --target y --horizon 2 --out out)
  file(CONFIGURE OUTPUT dates.csv CONTENT "id;t;y\na;01/02/2024;1,5\na;02/02/2024;2\n")
  add_test(NAME forecast_asks COMMAND forecast dates.csv ${flags})
  add_test(NAME forecast_flags COMMAND forecast dates.csv ${flags} --dates day-first --model gru)
  set_tests_properties(forecast_asks PROPERTIES PASS_REGULAR_EXPRESSION "line 2.*--dates day-first")
  set_tests_properties(forecast_flags PROPERTIES PASS_REGULAR_EXPRESSION "A step is 1 day")

  find_program(MANYNETS_CHROMIUM chromium)
  find_program(MANYNETS_PYTHON python3)
  if(MANYNETS_CHROMIUM AND MANYNETS_PYTHON)
    add_test(NAME forecast_report COMMAND ${MANYNETS_PYTHON} -B
      ${CMAKE_CURRENT_SOURCE_DIR}/report_in_browser.py $<TARGET_FILE:forecast> ${MANYNETS_CHROMIUM})
    set_tests_properties(forecast_report PROPERTIES TIMEOUT 120)
  endif()
endif()
