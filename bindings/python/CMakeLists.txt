# The compiled parts of the Python package. pip starts here, through the root's pyproject.toml.
cmake_minimum_required(VERSION 3.21)
project(manynets_python LANGUAGES C CXX)

option(MANYNETS_PYTHON_FORECAST "Build manynets.forecast and manynets-forecast" ON)

get_filename_component(root ${PROJECT_SOURCE_DIR}/../.. ABSOLUTE)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
# A RUNPATH would hide conda's C++ runtime and load the system's, and then its PyTorch cannot load.
add_link_options($<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

include(${root}/cmake/OwnRuntime.cmake)
include(fetch.cmake)
find_package(Eigen3 QUIET NO_MODULE)
if(NOT TARGET Eigen3::Eigen)
  manynets_fetch(eigen "Eigen 3.4 or later" libeigen3-dev
    https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
    8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72)
  manynets_header_target(Eigen3::Eigen ${eigen})
elseif(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "manynets needs Eigen 3.4 or later, and found ${Eigen3_VERSION}. To fetch "
    "one, give pip -C cmake.define.CMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON")
endif()
find_package(nlohmann_json 3.9 QUIET)
if(NOT TARGET nlohmann_json::nlohmann_json)
  manynets_fetch(json "nlohmann/json 3.9 or later" nlohmann-json3-dev
    https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
    d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
  manynets_header_target(nlohmann_json::nlohmann_json ${json}/single_include)
endif()

# Without OpenMP, whose runtime would have to travel in the wheel and hangs in a forked child.
set(MANYNETS_OPENMP OFF)
set(MANYNETS_WERROR OFF)  # a user's newer compiler may warn
set(MANYNETS_BUILD_C ON)
add_subdirectory(${root} manynets EXCLUDE_FROM_ALL)

# A wheel holds no links, so the library goes in once, under the name that the loader asks for.
set_property(TARGET manynets_c PROPERTY SOVERSION)
install(TARGETS manynets_c LIBRARY DESTINATION manynets RUNTIME DESTINATION manynets)

nanobind_add_module(_core core/fleets.cpp core/formulas.cpp core/groups.cpp core/rows.cpp
  core/training.cpp)
# These loop over a frame's rows, and nanobind builds for size.
set_source_files_properties(core/groups.cpp core/rows.cpp PROPERTIES COMPILE_OPTIONS "-O2;-funroll-loops")
target_compile_options(_core PRIVATE -Wall -Wextra -Wconversion)
target_include_directories(_core SYSTEM PRIVATE ${NB_DIR}/include)
target_include_directories(_core PRIVATE ${root}/include)  # for default_threads
find_package(Threads REQUIRED)
target_link_libraries(_core PRIVATE manynets::c Threads::Threads)
manynets_own_runtime(_core ${PROJECT_SOURCE_DIR}/exports.map)
install(TARGETS _core LIBRARY DESTINATION manynets)
add_custom_command(OUTPUT _options.py VERBATIM DEPENDS write_options.py $<TARGET_FILE:manynets::c>
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/write_options.py $<TARGET_FILE:manynets::c>
    _options.py)
add_custom_target(options ALL DEPENDS _options.py)
install(FILES ${PROJECT_BINARY_DIR}/_options.py DESTINATION manynets)
install(DIRECTORY ${root}/include/ ${root}/src/c/include/ DESTINATION manynets/include)

if(MANYNETS_PYTHON_FORECAST)
  add_subdirectory(forecast)
  manynets_own_runtime(_forecast ${PROJECT_SOURCE_DIR}/exports.map)
endif()
