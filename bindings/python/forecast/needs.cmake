# Finds or fetches what src/table and src/forecast need beyond the library, and sets the variables
# that they would otherwise search for.

find_path(MANYNETS_FAST_FLOAT fast_float/fast_float.h)
if(NOT MANYNETS_FAST_FLOAT)
  manynets_fetch(fast_float fast_float libfast-float-dev
    https://github.com/fastfloat/fast_float/archive/refs/tags/v6.1.6.tar.gz
    4458aae4b0eb55717968edda42987cabf5f7fc737aee8fede87a70035dba9ab0)
  set(MANYNETS_FAST_FLOAT ${fast_float}/include)
endif()

# The static library comes first, so that the wheel needs no other.
find_path(MANYNETS_UTF8PROC_INCLUDE utf8proc.h)
find_library(MANYNETS_UTF8PROC NAMES libutf8proc.a utf8proc)
if(NOT MANYNETS_UTF8PROC_INCLUDE OR NOT MANYNETS_UTF8PROC)
  manynets_fetch(MANYNETS_UTF8PROC_INCLUDE utf8proc libutf8proc-dev
    https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.9.0.tar.gz
    18c1626e9fc5a2e192311e36b3010bfc698078f692888940f1fa150547abb0c1)
  add_library(forecast_utf8proc STATIC ${MANYNETS_UTF8PROC_INCLUDE}/utf8proc.c)
  set_target_properties(forecast_utf8proc PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_definitions(forecast_utf8proc PUBLIC UTF8PROC_STATIC)
  set(MANYNETS_UTF8PROC forecast_utf8proc)
endif()

find_path(MANYNETS_CCTZ_INCLUDE cctz/time_zone.h)
find_library(MANYNETS_CCTZ NAMES libcctz.a cctz)
if(NOT MANYNETS_CCTZ_INCLUDE OR NOT MANYNETS_CCTZ)
  manynets_fetch(cctz cctz libcctz-dev
    https://github.com/google/cctz/archive/refs/tags/v2.4.tar.gz
    e1a00957d472044808a24a26f1ba020f36dc26949a69c214562d96b74093adb3)
  file(GLOB sources ${cctz}/src/*.cc)
  list(FILTER sources EXCLUDE REGEX "_(test|benchmark|tool)\\.cc$")
  set(MANYNETS_CCTZ_INCLUDE ${cctz}/include)
  add_library(forecast_cctz STATIC ${sources})
  set_target_properties(forecast_cctz PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_STANDARD 17)
  target_include_directories(forecast_cctz PRIVATE ${MANYNETS_CCTZ_INCLUDE})
  target_link_libraries(forecast_cctz PRIVATE "$<$<PLATFORM_ID:Darwin>:-framework CoreFoundation>")
  set(MANYNETS_CCTZ forecast_cctz)
endif()

find_package(CLI11 QUIET)
if(NOT TARGET CLI11::CLI11)
  manynets_fetch(cli11 CLI11 libcli11-dev
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
    f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
  manynets_header_target(CLI11::CLI11 ${cli11}/include)
endif()
