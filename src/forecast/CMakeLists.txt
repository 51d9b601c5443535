# The Python package's tests link these libraries into an extension.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options(-fno-semantic-interposition)  # or -fPIC would stop inlining
endif()

add_library(forecast_calendar OBJECT calendar/calendar.cpp)  # the examples use it too
add_library(forecast_input STATIC reading/files.cpp reading/input.cpp
  $<TARGET_OBJECTS:forecast_calendar>)
foreach(library forecast_calendar forecast_input)
  target_link_libraries(${library} PUBLIC csv_reader)
  # Little of a run's time is spent here, and -O3 would double the time to compile it.
  target_compile_options(${library} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

if(NOT TARGET manynets::io)
  message(WARNING "forecast is left out, since it needs nlohmann/json")
  return()
endif()

add_library(forecast_job STATIC job.cpp models/models.cpp models/nets.cpp saved/folder.cpp
  saved/state.cpp)
target_link_libraries(forecast_job PUBLIC forecast_input PRIVATE manynets::io)

include(report/report.cmake)

add_library(forecast_command STATIC command.cpp)
target_link_libraries(forecast_command PUBLIC forecast_job)

manynets_program(forecast SOURCES main.cpp LIBRARIES forecast_command)
install(PROGRAMS $<TARGET_FILE:forecast> DESTINATION ${CMAKE_INSTALL_BINDIR}
  RENAME manynets-forecast COMPONENT forecast OPTIONAL)
