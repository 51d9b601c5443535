include(${CMAKE_CURRENT_LIST_DIR}/manynetsTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)

foreach(manynets_part IN LISTS manynets_FIND_COMPONENTS)
  if(manynets_FIND_REQUIRED_${manynets_part} AND NOT TARGET manynets::${manynets_part})
    set(manynets_FOUND FALSE)
    set(manynets_NOT_FOUND_MESSAGE
      "no component '${manynets_part}': there are 'io' and 'mpi', and both need nlohmann/json")
  endif()
endforeach()
