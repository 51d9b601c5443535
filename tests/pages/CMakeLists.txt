manynets_test(pages_and_output SOURCES pages_and_output_test.cpp OPTIMIZE -O0)
