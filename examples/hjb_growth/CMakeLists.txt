# The economics is a library so that the program and its tests compile it once.
add_library(hjb_economics STATIC growth.cpp)
target_link_libraries(hjb_economics PUBLIC manynets_own PRIVATE manynets_tuning)

manynets_program(hjb_growth SOURCES main.cpp LIBRARIES hjb_economics command_line)
