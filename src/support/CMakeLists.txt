# The other files here are headers, which programs include as "support/NAME.hpp".
add_library(command_line STATIC command_line.cpp)
manynets_one_unit(command_line -Og)
target_link_libraries(command_line PUBLIC CLI11::CLI11 PRIVATE manynets_flags)
