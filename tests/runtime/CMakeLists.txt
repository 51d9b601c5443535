if(TARGET manynets::io)
  manynets_test(runtime SOURCES runtime_test.cpp
    LIBRARIES manynets::io $<TARGET_NAME_IF_EXISTS:manynets_c>)
endif()
if(TARGET test_runtime AND TARGET manynets_c)
  target_compile_definitions(test_runtime PRIVATE MANYNETS_TEST_C)
endif()
manynets_fuzzer(description SOURCES fuzz_description.cpp)
manynets_fuzzer(formulas SOURCES fuzz_formulas.cpp)
