add_library(forecast_job STATIC job.cpp nets.cpp state.cpp)
target_link_libraries(forecast_job PUBLIC example_csv PRIVATE manynets::io)

manynets_program(forecast SOURCES main.cpp LIBRARIES forecast_job)
install(PROGRAMS $<TARGET_FILE:forecast> DESTINATION ${CMAKE_INSTALL_BINDIR}
  RENAME manynets-forecast COMPONENT forecast OPTIONAL)
