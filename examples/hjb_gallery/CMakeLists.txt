manynets_program(hjb_gallery SOURCES main.cpp policies.cpp trees.cpp LIBRARIES CLI11::CLI11)
target_compile_options(hjb_gallery PRIVATE $<$<CONFIG:Release>:-O2>)
