find_package(Threads REQUIRED)

manynets_test(double SOURCES double.cpp)
manynets_test(float SOURCES float.cpp LIBRARIES Threads::Threads)

# These take far longer to compile than to run.
foreach(program test_double test_float)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
