if(NOT TARGET manynets::io)
  message(WARNING "forecast is left out, since it needs nlohmann/json")
  return()
endif()

add_library(forecast_job STATIC job.cpp models/nets.cpp saved/state.cpp)
target_link_libraries(forecast_job PUBLIC csv_reader PRIVATE manynets::io)

manynets_program(forecast SOURCES main.cpp LIBRARIES forecast_job)
install(PROGRAMS $<TARGET_FILE:forecast> DESTINATION ${CMAKE_INSTALL_BINDIR}
  RENAME manynets-forecast COMPONENT forecast OPTIONAL)
