# One binary for every x86-64 CPU: the same source, compiled once for each instruction set.
#
# Our own inline functions lie in a namespace for each set, but those of std:: and Eigen do not. Of
# such copies a linker keeps the first, so the objects go from the oldest set to the newest, and
# nothing built for a newer one may come before them. Eigen is told to be the same in all.
include_guard(GLOBAL)

set(MANYNETS_PORTABLE ON CACHE BOOL
  "libmanynets holds SSE2, AVX2 and AVX-512; otherwise just what MANYNETS_ARCH gives")
set(MANYNETS_X86_SETS "sse2;avx2;avx512" CACHE STRING "Which of those it holds; it needs the first")

# manynets_modules(OUT NAME SOURCES a.cpp ... [LIBRARIES ...]): sets OUT to the objects, in order.
# MANYNETS_MODULE is sse2, avx2 or avx512 in each, or `native` where there is only one. Each
# pair of sources is compiled as one, since neighbours in the list share most of their headers.
function(manynets_modules out name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  set(sets native)
  set(flags_native "")
  if(NOT MANYNETS_PORTABLE)
    separate_arguments(flags_native UNIX_COMMAND "${MANYNETS_ARCH}")
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    set(sets ${MANYNETS_X86_SETS})
    set(flags_sse2 "")
    set(flags_avx2 -mavx2 -mfma -mbmi -mbmi2)
    set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  endif()
  set(objects "")
  list(GET sets -1 newest)
  foreach(set IN LISTS sets)
    add_library(${name}_${set} OBJECT ${arg_SOURCES})
    manynets_shared_code(${name}_${set})
    set_target_properties(${name}_${set} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 2)
    target_compile_options(${name}_${set} PRIVATE ${flags_${set}})
    if(MANYNETS_TEST_QUICKLY AND NOT set STREQUAL newest)
      target_compile_options(${name}_${set} PRIVATE -Og -DMANYNETS_COMPILE_QUICKLY)
    endif()
    target_compile_definitions(${name}_${set} PRIVATE MANYNETS_MODULE=${set} MANYNETS_COMPILED
      MANYNETS_COMPILED_FILES)
    target_link_libraries(${name}_${set} PRIVATE ${arg_LIBRARIES})
    list(APPEND objects $<TARGET_OBJECTS:${name}_${set}>)
  endforeach()
  set(${out} ${objects} PARENT_SCOPE)
  set(${out}_SETS ${sets} PARENT_SCOPE)
endfunction()

# What all code beside those modules shares. It has no OpenMP, whose runtime would clash with the
# one that MATLAB or PyTorch brings, and so runs on our own threads.
function(manynets_shared_code target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INTERPROCEDURAL_OPTIMIZATION OFF
    CXX_SCAN_FOR_MODULES OFF)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../include
    ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../src)
  target_compile_definitions(${target} PRIVATE EIGEN_DONT_VECTORIZE EIGEN_MAX_ALIGN_BYTES=16)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O2> "${MANYNETS_MINGW_FLAGS}")
  if(MANYNETS_PORTABLE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    target_compile_options(${target} PRIVATE -march=x86-64) # even if CXXFLAGS has another
  endif()
  target_link_libraries(${target} PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json
    Threads::Threads $<TARGET_NAME_IF_EXISTS:manynets_warnings>)
endfunction()
