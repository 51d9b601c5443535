# The extension manynets._forecast: the targets of src/table and src/forecast, built for any CPU,
# around the libmanynets that the package has anyway.
include(needs.cmake)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# What those targets take from cmake/OwnBuilds.cmake in this project's own builds.
add_library(manynets_own INTERFACE)
target_include_directories(manynets_own INTERFACE ${root}/src)
target_include_directories(manynets_own SYSTEM INTERFACE ${MANYNETS_FAST_FLOAT})
target_link_libraries(manynets_own INTERFACE manynets::manynets)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  target_compile_options(manynets_own INTERFACE -march=x86-64) # even if CXXFLAGS has another
endif()

set(forecast_engine manynets::c)
add_subdirectory(${root}/src/table table EXCLUDE_FROM_ALL)
add_subdirectory(${root}/src/forecast library EXCLUDE_FROM_ALL)

nanobind_add_module(_forecast NOMINSIZE keywords.cpp labels.cpp module.cpp)
manynets_one_unit(_forecast -O1)
target_include_directories(_forecast SYSTEM PRIVATE ${NB_DIR}/include)
target_compile_options(_forecast PRIVATE -Wall -Wextra -Wconversion)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  target_compile_options(_forecast PRIVATE -Wno-restrict)  # GCC's bug 105651
endif()
target_link_libraries(_forecast PRIVATE forecast_command)
target_link_options(_forecast PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
install(TARGETS _forecast LIBRARY DESTINATION manynets)
