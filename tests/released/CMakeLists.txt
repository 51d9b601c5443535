# What was written against a release keeps working. Each folder here is frozen.

if(CMAKE_CROSSCOMPILING)
  return()
endif()
set(release ${CMAKE_CURRENT_SOURCE_DIR}/version_1)

# As a user builds it: without our warnings, and here without optimisation.
add_executable(released_programs ${release}/programs.cpp)
target_link_libraries(released_programs PRIVATE manynets::io)
target_compile_options(released_programs PRIVATE -O0)
if(TARGET manynets::mpi)
  target_link_libraries(released_programs PRIVATE manynets::mpi)
  target_compile_definitions(released_programs PRIVATE RELEASED_MPI)
endif()
add_test(NAME released_programs COMMAND sh -c "rm -f *.safetensors && $<TARGET_FILE:released_programs>")

add_test(NAME released_headers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/headers.sh ${release}/headers.txt
  ${PROJECT_SOURCE_DIR}/include ${CMAKE_CXX_COMPILER}
  "-isystem$<JOIN:$<TARGET_PROPERTY:Eigen3::Eigen,INTERFACE_INCLUDE_DIRECTORIES>,;-isystem>"
  COMMAND_EXPAND_LISTS)

if(MANYNETS_BUILD_EXAMPLES AND MANYNETS_BUILD_BENCHMARKS)
  add_test(NAME released_flags COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/flags.sh ${release}/flags.txt
    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
