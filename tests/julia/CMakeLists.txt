# The Julia tests compile this themselves. It is a target so that clang-tidy reads it.
add_library(julia_twin OBJECT EXCLUDE_FROM_ALL twin.cpp)
target_link_libraries(julia_twin PRIVATE manynets_own)
