# The extension manynets._forecast, which holds the forecast program.

set(MANYNETS_FORECAST_BUILD "" CACHE PATH
  "A build of this project whose forecast libraries to link, in place of compiling them")

include(needs.cmake)
include(${root}/cmake/InstructionSets.cmake)

nanobind_add_module(_forecast NOMINSIZE answer.cpp fitted.cpp frame.cpp keywords.cpp module.cpp)
manynets_shared_code(_forecast)
target_include_directories(_forecast SYSTEM PRIVATE ${NB_DIR}/include)
target_compile_options(_forecast PRIVATE -Wall -Wextra -Wconversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(_forecast PRIVATE -Wno-restrict)  # GCC's bug 105651
endif()
target_link_options(_forecast PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
install(TARGETS _forecast LIBRARY DESTINATION manynets)

if(MANYNETS_FORECAST_BUILD)
  # Quick, but only for the CPU that the build was for.
  set(built ${MANYNETS_FORECAST_BUILD}/src)
  find_package(OpenMP QUIET COMPONENTS CXX)
  target_link_libraries(_forecast PRIVATE ${built}/forecast/libforecast_command.a
    ${built}/forecast/libforecast_job.a ${built}/forecast/libforecast_input.a
    ${built}/table/libcsv_reader.a forecast_needs ${OpenMP_CXX_LIBRARIES})
  return()
endif()

# Only the nets are compiled for each instruction set, and the rest for the oldest.
set(app ${root}/src/forecast)
manynets_modules(nets forecast_nets SOURCES ${app}/models/nets.cpp LIBRARIES forecast_needs)
list(LENGTH nets count)

add_library(forecast_job OBJECT dispatch.cpp ${root}/src/table/table.cpp
  ${root}/src/table/zones.cpp
  ${app}/calendar/calendar.cpp ${app}/command.cpp ${app}/job.cpp ${app}/models/models.cpp
  ${app}/reading/files.cpp ${app}/reading/input.cpp ${app}/saved/folder.cpp ${app}/saved/state.cpp)
include(${app}/report/report.cmake)
manynets_shared_code(forecast_job)
target_compile_definitions(forecast_job PRIVATE MANYNETS_MODULE_COUNT=${count})
target_link_libraries(forecast_job PRIVATE forecast_needs CLI11::CLI11 manynets::c)
# -O2 leaves the statistics' loops scalar.
set_source_files_properties(${app}/models/models.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

# Objects that are named as libraries follow the target's own, as their order requires.
target_link_libraries(_forecast PRIVATE forecast_job ${nets} forecast_needs manynets::c)
