# run.sh builds and runs these. Here they are declared only so that clang-tidy reads them.
add_library(matlab_twin OBJECT EXCLUDE_FROM_ALL twin.cpp)
target_link_libraries(matlab_twin PRIVATE manynets_own manynets::io)

file(GLOB octave_folders /usr/include/octave-*/octave)
find_path(MANYNETS_MEX_HEADERS mex.h HINTS ${octave_folders})
if(MANYNETS_MEX_HEADERS)
  file(GLOB gateway_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bindings/matlab/src/*.cpp)
  add_library(matlab_gateway OBJECT EXCLUDE_FROM_ALL ${gateway_sources})
  target_link_libraries(matlab_gateway PRIVATE manynets_own)
  target_include_directories(matlab_gateway PRIVATE ${PROJECT_SOURCE_DIR}/src/c/include)
  target_include_directories(matlab_gateway SYSTEM PRIVATE ${MANYNETS_MEX_HEADERS})
endif()
