manynets_test(control SOURCES control_test.cpp LIBRARIES manynets::io)

# Many models and seeds. It takes too long for every build, so `./run matrix hjb` runs it.
manynets_program(hjb_sweep SOURCES sweep/main.cpp sweep/saving.cpp sweep/investing.cpp
  sweep/steering.cpp sweep/others.cpp)
target_include_directories(hjb_sweep PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(hjb_sweep PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(hjb_sweep PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)

if(MANYNETS_BUILD_EXAMPLES)
  add_test(NAME hjb_gallery COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:hjb_gallery>
    -DOUT=${CMAKE_CURRENT_BINARY_DIR}/out -P ${CMAKE_CURRENT_SOURCE_DIR}/program.cmake)
endif()
