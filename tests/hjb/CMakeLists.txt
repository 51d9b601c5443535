if(NOT MANYNETS_BUILD_EXAMPLES)
  return()
endif()

manynets_test(hjb SOURCES hjb.cpp LIBRARIES hjb_economics OPTIMIZE -O1)

add_test(NAME hjb_program COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:hjb_growth>
  -DOUT=${CMAKE_CURRENT_BINARY_DIR}/out -P ${CMAKE_CURRENT_SOURCE_DIR}/program.cmake)
