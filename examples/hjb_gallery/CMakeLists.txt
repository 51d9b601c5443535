manynets_program(hjb_gallery SOURCES main.cpp policies.cpp trees.cpp LIBRARIES command_line)
target_compile_options(hjb_gallery PRIVATE $<$<CONFIG:Release>:-O2>)
