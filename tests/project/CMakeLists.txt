# Tests of the project as others meet it: the README's program, the three ways to use the
# library, compile errors, the order of the folders, and the manual's commands.

set(readme ${PROJECT_SOURCE_DIR}/README.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${readme})
file(READ ${readme} text)
string(REGEX MATCH "```cpp\n([^`]*)```" found "${text}")
file(GENERATE OUTPUT readme.cpp CONTENT "${CMAKE_MATCH_1}")

if(CMAKE_CROSSCOMPILING)
  return()
endif()
get_target_property(eigen_folders Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(GET eigen_folders 0 eigen)

foreach(way installed fetched include_path)
  add_test(NAME consumer_${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${way}
    ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/readme.cpp ${eigen})
  set_tests_properties(consumer_${way} PROPERTIES ENVIRONMENT
    "CXX=${CMAKE_CXX_COMPILER};CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}")
endforeach()

add_test(NAME mistakes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.sh ${CMAKE_CXX_COMPILER}
  -I${PROJECT_SOURCE_DIR}/include -isystem ${eigen})
add_test(NAME folder_order COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/folder_order.sh
  ${PROJECT_SOURCE_DIR}/include/manynets)
add_test(NAME boundaries COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/boundaries.sh ${PROJECT_SOURCE_DIR})
add_test(NAME missing_packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/missing_packages.sh
  ${PROJECT_SOURCE_DIR})
add_test(NAME manual_field_order COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/field_order.py)
if(MANYNETS_BUILD_EXAMPLES AND MANYNETS_BUILD_BENCHMARKS)
  add_test(NAME manual_commands COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/commands.py
    $<TARGET_FILE_DIR:demo>)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_test(NAME namespaces COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/namespaces.sh ${CMAKE_CXX_COMPILER}
    -I${PROJECT_SOURCE_DIR}/include)
endif()
