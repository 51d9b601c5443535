# Settings for this project's own programs. None of them reaches a consumer.

set(MANYNETS_ARCH "-march=native" CACHE STRING "Instruction-set flags of our own programs")
option(MANYNETS_WERROR "Treat warnings as errors in our own programs" ON)

include(${CMAKE_CURRENT_LIST_DIR}/OneUnit.cmake)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(manynets_warnings INTERFACE)
target_compile_options(manynets_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wconversion>"
  $<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${MANYNETS_WERROR}>>:-Werror>)

add_library(manynets_flags INTERFACE)
separate_arguments(manynets_arch_flags UNIX_COMMAND "${MANYNETS_ARCH}")
list(JOIN manynets_arch_flags "," manynets_host_flags)
target_compile_options(manynets_flags INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${manynets_arch_flags}>"
  $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${MANYNETS_ARCH}>>:-Xcompiler=${manynets_host_flags}>)
target_include_directories(manynets_flags INTERFACE
  ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(manynets_flags INTERFACE manynets::manynets manynets_warnings)

# Not every standard library has from_chars for floating point.
find_path(MANYNETS_FAST_FLOAT fast_float/fast_float.h REQUIRED)
target_include_directories(manynets_flags SYSTEM INTERFACE ${MANYNETS_FAST_FLOAT})

# GCC 12 warns falsely about the undefined operands inside its own AVX-512 intrinsics, which
# Eigen uses (bug 105593), and about overlap when strings are joined (bug 105651).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(manynets_warnings INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-maybe-uninitialized;-Wno-uninitialized;-Wno-restrict>")
endif()

target_link_libraries(manynets_compiled PRIVATE manynets_flags)
target_compile_options(manynets_compiled PRIVATE $<$<CONFIG:Release>:-O2>)
set_target_properties(manynets_compiled PROPERTIES CXX_VISIBILITY_PRESET hidden CXX_EXTENSIONS OFF
  CXX_SCAN_FOR_MODULES OFF EXPORT_COMPILE_COMMANDS ON)

# Where the tests need the compiled engine anyway, every program links it.
add_library(manynets_own INTERFACE)
target_link_libraries(manynets_own INTERFACE manynets_flags)
if(MANYNETS_BUILD_TESTS AND NOT MANYNETS_CUDA)
  target_link_libraries(manynets_own INTERFACE manynets::compiled)
endif()

# What links this is built for speed, unless it is only to be tested.
add_library(manynets_tuning INTERFACE)
if(MANYNETS_TEST_QUICKLY)
  target_compile_options(manynets_tuning INTERFACE -O1 -DMANYNETS_COMPILE_QUICKLY)
endif()

# manynets_program(NAME SOURCES a.cpp ... [LIBRARIES ...])
function(manynets_program name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE manynets_own manynets_tuning ${arg_LIBRARIES})
endfunction()

# manynets_may_use_gpu(NAME SOURCE): with MANYNETS_CUDA, nvcc compiles this source of the program.
if(MANYNETS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # One without -real is also kept as PTX, which other GPUs from that one on compile as they load it.
    file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/gpu_architectures.txt CMAKE_CUDA_ARCHITECTURES)
  endif()
  enable_language(CUDA)
endif()
function(manynets_may_use_gpu name source)
  if(MANYNETS_CUDA)
    set_source_files_properties(${source} PROPERTIES LANGUAGE CUDA)
    target_link_libraries(${name} PRIVATE manynets::cuda)
  endif()
endfunction()

# manynets_test(NAME SOURCES a.cpp ... [LIBRARIES ...] [OPTIMIZE -O2] [HEADERS_ONLY]): a Catch2 program
# test_NAME, if tests are on. Most take far longer to compile than to run, so the default is -Og.
function(manynets_test name)
  if(NOT MANYNETS_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(arg HEADERS_ONLY OPTIMIZE "SOURCES;LIBRARIES" ${ARGN})
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE manynets_test_main ${arg_LIBRARIES}
    $<IF:$<BOOL:${arg_HEADERS_ONLY}>,manynets_flags,manynets_own>)
  if(NOT arg_OPTIMIZE)
    set(arg_OPTIMIZE -Og)
    target_compile_definitions(test_${name} PRIVATE MANYNETS_COMPILE_QUICKLY)
    if(TARGET manynets_test_headers)
      target_precompile_headers(test_${name} REUSE_FROM manynets_test_headers)
    endif()
  endif()
  target_compile_options(test_${name} PRIVATE $<$<CONFIG:Release>:${arg_OPTIMIZE}>)
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# manynets_fuzzer(NAME SOURCES a.cpp ... [LIBRARIES ...]): a libFuzzer program fuzz_NAME. Other
# builds know it as an object library outside `all`, which lets clang-tidy read it.
function(manynets_fuzzer name)
  cmake_parse_arguments(arg "" "" "SOURCES;LIBRARIES" ${ARGN})
  if(MANYNETS_BUILD_FUZZERS)
    manynets_program(fuzz_${name} ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    target_link_libraries(fuzz_${name} PRIVATE manynets_own ${arg_LIBRARIES})
  endif()
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
macro(manynets_add_folders)
  file(GLOB manynets_lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(manynets_list IN LISTS manynets_lists)
    cmake_path(GET manynets_list PARENT_PATH manynets_folder)
    add_subdirectory(${manynets_folder})
  endforeach()
endmacro()
