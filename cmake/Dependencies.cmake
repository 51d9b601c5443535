# Finds what the headers need and completes the targets. The installed package runs this same
# file, so a consumer gets the OpenMP, JSON and MPI of its own compiler and machine. Nothing here is
# fatal: `manynets_lacks` names what the core misses, and a part whose needs are not met has no target.

# Eigen 5 refuses a request for 3.4, so ask for no version and check it afterwards.
set(manynets_lacks "")
if(NOT TARGET Eigen3::Eigen)
  find_package(Eigen3 QUIET NO_MODULE)
  if(NOT TARGET Eigen3::Eigen)
    set(manynets_lacks "manynets needs Eigen 3.4 or later, and found none. Set Eigen3_DIR")
  elseif(Eigen3_VERSION VERSION_LESS 3.4)
    set(manynets_lacks "manynets needs Eigen 3.4 or later, and found ${Eigen3_VERSION}")
  endif()
endif()
if(manynets_lacks)
  return()
endif()

if(NOT TARGET manynets::manynets)
  include(${CMAKE_CURRENT_LIST_DIR}/manynetsTargets.cmake)
endif()
get_target_property(manynets_core manynets::manynets ALIASED_TARGET)
if(NOT manynets_core)
  set(manynets_core manynets::manynets)
endif()
target_link_libraries(${manynets_core} INTERFACE $<BUILD_INTERFACE:Eigen3::Eigen>)

find_package(Threads QUIET)
if(TARGET Threads::Threads)
  target_link_libraries(${manynets_core} INTERFACE $<BUILD_INTERFACE:Threads::Threads>)
endif()
if(NOT DEFINED MANYNETS_OPENMP OR MANYNETS_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${manynets_core} INTERFACE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  endif()
endif()

# Templates make more sections than a plain Windows object file holds. And GCC cannot align the
# stack there for the AVX registers that it spills (bug 54412), so the assembler must not rely on it.
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  include(CheckCXXCompilerFlag)
  set(manynets_mingw -Wa,-mbig-obj)
  check_cxx_compiler_flag(-Wa,-muse-unaligned-vector-move MANYNETS_HAS_UNALIGNED_MOVES)
  if(MANYNETS_HAS_UNALIGNED_MOVES)
    list(APPEND manynets_mingw -Wa,-muse-unaligned-vector-move)
  else()
    message(WARNING "manynets: with binutils before 2.38, MinGW's code for AVX may crash")
  endif()
  set(MANYNETS_MINGW_FLAGS "$<$<COMPILE_LANGUAGE:CXX>:${manynets_mingw}>" CACHE INTERNAL "")
  target_compile_options(${manynets_core} INTERFACE "$<BUILD_INTERFACE:${MANYNETS_MINGW_FLAGS}>")
endif()

function(manynets_optional_target name)
  add_library(manynets_${name} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(manynets_${name} INTERFACE ${ARGN})
  add_library(manynets::${name} ALIAS manynets_${name})
endfunction()

# Only flags for nvcc, so it needs nothing until a project that has enabled CUDA links it. Eigen's
# own annotations set off warning 20012, and CMake knows nvcc's C++20 only from 3.25.2.
if(NOT TARGET manynets::cuda)
  manynets_optional_target(cuda manynets::manynets)
  set(manynets_nvcc --expt-relaxed-constexpr -diag-suppress=20012)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    list(APPEND manynets_nvcc -std=c++20)
  else()
    target_compile_features(manynets_cuda INTERFACE cuda_std_20)
  endif()
  if(OpenMP_CXX_FOUND AND (NOT DEFINED MANYNETS_OPENMP OR MANYNETS_OPENMP))
    list(APPEND manynets_nvcc -Xcompiler=${OpenMP_CXX_FLAGS})
  endif()
  target_compile_options(manynets_cuda INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${manynets_nvcc}>")
endif()

if(NOT TARGET nlohmann_json::nlohmann_json)
  find_package(nlohmann_json 3.9 QUIET)
endif()
if(TARGET nlohmann_json::nlohmann_json AND NOT TARGET manynets::io)
  manynets_optional_target(io manynets::manynets nlohmann_json::nlohmann_json)
endif()

# The engine is built within the consumer's project, so that it has that compiler and those flags.
if(NOT TARGET manynets::compiled AND (manynets_SOURCE_DIR OR "compiled" IN_LIST manynets_FIND_COMPONENTS))
  add_library(manynets_compiled STATIC EXCLUDE_FROM_ALL ${manynets_engine}/training.cpp
    ${manynets_engine}/nets.cpp ${manynets_engine}/polishing.cpp)
  add_library(manynets::compiled ALIAS manynets_compiled)
  set_target_properties(manynets_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(manynets_compiled PUBLIC MANYNETS_COMPILED)
  target_link_libraries(manynets_compiled PUBLIC manynets::manynets)
  if(TARGET manynets::io)
    target_sources(manynets_compiled PRIVATE ${manynets_engine}/files.cpp)
    target_link_libraries(manynets_compiled PUBLIC manynets::io)
  endif()
endif()

if(TARGET manynets::io AND NOT TARGET manynets::mpi
   AND (MANYNETS_MPI OR "mpi" IN_LIST manynets_FIND_COMPONENTS))
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    manynets_optional_target(mpi manynets::io MPI::MPI_CXX)
  endif()
endif()
