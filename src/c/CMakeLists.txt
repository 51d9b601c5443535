if(NOT TARGET nlohmann_json::nlohmann_json)
  message(FATAL_ERROR "libmanynets needs nlohmann/json 3.9 or later, and found none")
endif()
include(${PROJECT_SOURCE_DIR}/cmake/InstructionSets.cmake)

add_library(manynets_c_header INTERFACE)
target_include_directories(manynets_c_header INTERFACE include)
set(front choose.cpp fleets.cpp handles.cpp interface.cpp options.cpp problems.cpp session.cpp trainers.cpp)
set(front_definitions MN_BUILDING MANYNETS_VERSION="${PROJECT_VERSION}")

# For our own programs: this CPU alone, on the engine that the tests link too.
if(TARGET manynets_own)
  add_library(manynets_c_static STATIC EXCLUDE_FROM_ALL ${front} ${manynets_engine}/module.cpp
    ${manynets_engine}/formulas.cpp)
  add_library(manynets::c_static ALIAS manynets_c_static)
  set_target_properties(manynets_c_static PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden)
  target_compile_options(manynets_c_static PRIVATE $<$<CONFIG:Release>:-O1>)  # it only passes calls on
  set_source_files_properties(${manynets_engine}/formulas.cpp PROPERTIES
    COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
  target_compile_definitions(manynets_c_static PRIVATE ${front_definitions} MANYNETS_ONE_MODULE
    MANYNETS_MODULE=native)
  target_link_libraries(manynets_c_static PUBLIC manynets_c_header PRIVATE manynets_flags manynets::compiled)
endif()
if(NOT MANYNETS_BUILD_C)
  return()
endif()

# `./run test` saves a second build of the engine this way. Such a library has OpenMP, so it is not
# one to ship.
if(MANYNETS_C_ON_TEST_ENGINE AND TARGET manynets_c_static)
  add_library(manynets_c SHARED $<TARGET_OBJECTS:manynets_c_static>)
  target_link_libraries(manynets_c PRIVATE manynets::compiled)
else()
  set(engine training.cpp nets.cpp files.cpp module.cpp solving.cpp formulas.cpp)
  list(TRANSFORM engine PREPEND ${manynets_engine}/)
  manynets_modules(modules manynets_module SOURCES ${engine} LIBRARIES manynets_c_header)
  add_library(manynets_front OBJECT ${front})
  manynets_shared_code(manynets_front)
  set_target_properties(manynets_front PROPERTIES UNITY_BUILD ON)
  target_link_libraries(manynets_front PRIVATE manynets_c_header)
  target_compile_definitions(manynets_front PRIVATE ${front_definitions}
    "$<$<STREQUAL:${modules_SETS},native>:MANYNETS_ONE_MODULE>"
    "$<$<IN_LIST:avx2,${modules_SETS}>:MANYNETS_HAS_AVX2>"
    "$<$<IN_LIST:avx512,${modules_SETS}>:MANYNETS_HAS_AVX512>")
  add_library(manynets_c SHARED $<TARGET_OBJECTS:manynets_front> ${modules})
endif()
add_library(manynets::c ALIAS manynets_c)
target_include_directories(manynets_c INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(manynets_c PRIVATE Threads::Threads)
set_target_properties(manynets_c PROPERTIES OUTPUT_NAME manynets EXPORT_NAME c SOVERSION 1
  LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include(${PROJECT_SOURCE_DIR}/cmake/OwnRuntime.cmake)
manynets_own_runtime(manynets_c ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  # Idle threads outlive a call, so the code that they wait in must outlive `dlclose`.
  target_link_options(manynets_c PRIVATE LINKER:-z,nodelete)
elseif(MINGW)
  # With MinGW's runtime inside, since MATLAB, Julia and Octave each bring their own version or none.
  target_link_options(manynets_c PRIVATE -static)
  if(NOT CMAKE_RUNTIME_OUTPUT_DIRECTORY)
    set_target_properties(manynets_c PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endif()
endif()

file(RELATIVE_PATH pkg_config_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH prefix_to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(manynets.pc.in manynets.pc @ONLY)
install(TARGETS manynets_c EXPORT manynets_cTargets COMPONENT c)
install(FILES include/manynets.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT c)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/manynets.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
  COMPONENT c)
install(EXPORT manynets_cTargets NAMESPACE manynets:: FILE manynets_cConfig.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/manynets_c COMPONENT c)
