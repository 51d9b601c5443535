manynets_test(control SOURCES control_test.cpp)

if(MANYNETS_BUILD_EXAMPLES)
  add_test(NAME hjb_gallery COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:hjb_gallery>
    -DOUT=${CMAKE_CURRENT_BINARY_DIR}/out -P ${CMAKE_CURRENT_SOURCE_DIR}/program.cmake)
endif()
