if(NOT WIN32)
  return()
endif()

target_sources(manynets_test_runner PRIVATE support.cpp)
target_include_directories(manynets_test_runner PRIVATE ..)
target_link_options(manynets_test_main INTERFACE LINKER:--wrap=WriteFile)

manynets_test(windows SOURCES windows_test.cpp LIBRARIES manynets::io)
target_link_options(test_windows PRIVATE LINKER:--wrap=SetFileInformationByHandle)

foreach(place FIRST LAST)
  add_library(windows_h_${place} OBJECT declarations.cpp)
  target_link_libraries(windows_h_${place} PRIVATE manynets_own manynets::io)
  target_compile_definitions(windows_h_${place} PRIVATE WINDOWS_${place})
  add_dependencies(test_windows windows_h_${place})
endforeach()

if(TARGET manynets::c)
  manynets_test(unloading SOURCES unloading_test.cpp LIBRARIES manynets_c_header)
  add_dependencies(test_unloading manynets_c)
endif()
