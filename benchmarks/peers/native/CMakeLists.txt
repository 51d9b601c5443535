# The peers in C++. Only ../run.sh builds them, with OpenBLAS and RLtools in the folder LIBRARIES.
cmake_minimum_required(VERSION 3.21)
project(peers CXX)

set(root ${PROJECT_SOURCE_DIR}/../../..)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED)
add_compile_options(-march=native)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_compile_options(-mprefer-vector-width=512) # or compilers leave half of AVX-512 unused
endif()
include_directories(${root}/include ${root}/src)
link_libraries(Eigen3::Eigen OpenMP::OpenMP_CXX)

add_library(server OBJECT main.cpp)

# GCC warns falsely about a loop in Eigen's product of a matrix and a vector.
add_executable(with_libxsmm with_libxsmm.cpp)
target_compile_options(with_libxsmm PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-aggressive-loop-optimizations>)
target_link_libraries(with_libxsmm PRIVATE server xsmm xsmmnoblas ${CMAKE_DL_LIBS})

# RLtools leaves its loops to the compiler, and its own builds use -ffast-math. If GCC unrolls a
# row of 16 before it vectorises, tanh stays scalar.
add_executable(with_rltools with_rltools.cpp)
target_compile_options(with_rltools PRIVATE -ffast-math
  $<$<CXX_COMPILER_ID:GNU>:--param=max-completely-peel-times=6>)
target_link_options(with_rltools PRIVATE -ffast-math)
target_include_directories(with_rltools SYSTEM PRIVATE ${LIBRARIES}/rltools/external/rl_tools/include)
target_link_libraries(with_rltools PRIVATE server ${LIBRARIES}/lib/libopenblas.so.0)
