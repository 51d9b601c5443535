add_library(forecast_calendar STATIC calendar/calendar.cpp)  # the examples use it too
manynets_one_unit(forecast_calendar -O1)
target_link_libraries(forecast_calendar PUBLIC csv_reader)

if(NOT TARGET manynets::io)
  message(WARNING "forecast is left out, since it needs nlohmann/json")
  return()
endif()
if(NOT DEFINED forecast_engine)  # the Python package has the shared library
  set(forecast_engine manynets::c_static)
endif()

# The statistics take most of a run's time, and below -O3 their loops stay scalar.
set(models batch bulk_orders causes codes common consensus defaults distribution forecaster identity
  methods one_offs pauses pool regression seasons series shifts smoothing training uncertainty
  unrecorded volatility)
list(TRANSFORM models REPLACE .+ models/\\0.cpp)
add_library(forecast_models OBJECT ${models})
manynets_one_unit(forecast_models -O3)
target_link_libraries(forecast_models PRIVATE csv_reader)

add_library(forecast_library STATIC cross_validation.cpp files.cpp run.cpp settings.cpp models/nets.cpp
  reading/format.cpp reading/input.cpp report/report.cpp report/sheets.cpp saved/folder.cpp
  saved/state.cpp $<TARGET_OBJECTS:forecast_models>)
manynets_one_unit(forecast_library -O1)
target_link_libraries(forecast_library PUBLIC forecast_calendar
  PRIVATE manynets::io ${forecast_engine})
include(report/report.cmake)

# Not -O0: the linker would give the whole program its slow copies of std::string's members.
add_library(forecast_command STATIC command.cpp)
manynets_one_unit(forecast_command -Og)
target_link_libraries(forecast_command PUBLIC forecast_library PRIVATE CLI11::CLI11)

if(COMMAND manynets_program)
  manynets_program(forecast SOURCES main.cpp LIBRARIES forecast_command)
  install(PROGRAMS $<TARGET_FILE:forecast> DESTINATION ${CMAKE_INSTALL_BINDIR}
    RENAME manynets-forecast COMPONENT forecast OPTIONAL)
endif()
