if(MANYNETS_BUILD_EXAMPLES)
  manynets_test(csv SOURCES csv_test.cpp time_test.cpp LIBRARIES csv_reader OPTIMIZE -O0)
  if(TARGET test_csv)
    manynets_one_unit(test_csv -O0)  # the work is in the library
  endif()
  manynets_fuzzer(csv SOURCES fuzz.cpp LIBRARIES forecast_library)
endif()
