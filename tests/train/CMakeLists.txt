find_package(Threads REQUIRED)

manynets_test(promises SOURCES promises.cpp LIBRARIES Threads::Threads)
manynets_test(training SOURCES training.cpp)
manynets_test(extensions SOURCES extensions.cpp)

# These take far longer to compile than to run. The promises keep the usual optimisation.
foreach(program test_training test_extensions)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()
