add_library(csv_reader STATIC table.cpp)
target_link_libraries(csv_reader PUBLIC manynets_own)
