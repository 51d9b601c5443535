manynets_test(io SOURCES io_test.cpp LIBRARIES manynets::io)
manynets_fuzzer(model_file SOURCES fuzz_model_file.cpp LIBRARIES manynets::io)
target_include_directories(fuzz_model_file PRIVATE ..)
