manynets_test(scale SOURCES scale_test.cpp LIBRARIES manynets::io)
manynets_fuzzer(manifest SOURCES fuzz_manifest.cpp LIBRARIES manynets::io)
target_include_directories(fuzz_manifest PRIVATE ..)

if(TARGET manynets::mpi)
  manynets_program(test_ranks SOURCES ranks_test.cpp LIBRARIES manynets::mpi)
  foreach(transport memory tcp)
    add_test(NAME ranks_${transport} COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/on_loopback.sh
      ${transport} 3 $<TARGET_FILE:test_ranks>)
    set_tests_properties(ranks_${transport} PROPERTIES TIMEOUT 120)
  endforeach()
endif()
