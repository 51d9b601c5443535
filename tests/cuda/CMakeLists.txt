# The kernels' own source and the host's code, against the stand-in for CUDA's runtime. `./run gpu`
# builds the same files with nvcc.
if(TARGET manynets::io)
  manynets_test(cuda_on_cpu SOURCES layers_test.cpp recurrent_test.cpp losses_test.cpp fit_test.cpp
    LIBRARIES manynets::io)
  manynets_one_unit(test_cuda_on_cpu -Og)
endif()

if(CMAKE_HOST_SYSTEM_NAME STREQUAL Linux)
  add_test(NAME gpu_steps COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/steps.sh ${PROJECT_SOURCE_DIR})
endif()
