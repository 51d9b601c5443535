if(MANYNETS_BUILD_EXAMPLES)
  manynets_test(csv SOURCES csv_test.cpp LIBRARIES example_csv)
  manynets_fuzzer(csv SOURCES fuzz.cpp LIBRARIES example_csv)
endif()
