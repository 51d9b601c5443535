find_path(MANYNETS_UTF8PROC_INCLUDE utf8proc.h REQUIRED)
find_library(MANYNETS_UTF8PROC utf8proc REQUIRED)
find_path(MANYNETS_CCTZ_INCLUDE cctz/time_zone.h REQUIRED)
find_library(MANYNETS_CCTZ cctz REQUIRED)
find_package(Iconv REQUIRED)  # part of the C library, except on a Mac

add_library(csv_reader STATIC table.cpp zones.cpp)
set_target_properties(csv_reader PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(csv_reader SYSTEM PUBLIC ${MANYNETS_UTF8PROC_INCLUDE}
  PRIVATE ${MANYNETS_CCTZ_INCLUDE})
target_link_libraries(csv_reader PUBLIC manynets_own ${MANYNETS_UTF8PROC} ${MANYNETS_CCTZ} Iconv::Iconv)
