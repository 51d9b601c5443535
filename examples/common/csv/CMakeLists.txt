add_library(example_csv STATIC table.cpp)
target_link_libraries(example_csv PUBLIC manynets_own)
