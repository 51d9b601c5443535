if(NOT TARGET manynets::io)
  message(WARNING "forecast is left out, since it needs nlohmann/json")
  return()
endif()

add_library(forecast_job STATIC job.cpp calendar/calendar.cpp reading/files.cpp reading/input.cpp
  models/nets.cpp saved/state.cpp)
target_link_libraries(forecast_job PUBLIC csv_reader PRIVATE manynets::io)

# These run once for each series, so they gain nothing from a slower compile.
set_source_files_properties(calendar/calendar.cpp reading/files.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

manynets_program(forecast SOURCES main.cpp LIBRARIES forecast_job)
install(PROGRAMS $<TARGET_FILE:forecast> DESTINATION ${CMAKE_INSTALL_BINDIR}
  RENAME manynets-forecast COMPONENT forecast OPTIONAL)
