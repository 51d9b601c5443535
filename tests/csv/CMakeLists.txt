if(MANYNETS_BUILD_EXAMPLES)
  manynets_test(csv SOURCES csv_test.cpp LIBRARIES csv_reader)
  manynets_fuzzer(csv SOURCES fuzz.cpp LIBRARIES csv_reader)
endif()
