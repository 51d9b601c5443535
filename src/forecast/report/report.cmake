# The report's code, with its script and style sheet as constants in explorer_script.hpp.
foreach(kind js css)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/explorer.${kind} ${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${CMAKE_CURRENT_LIST_DIR}/explorer.${kind})
endforeach()

# A page's policy wants the hash in base 64, where three hexadecimal digits make two.
string(SHA256 hex "${js}")
set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
set(hash "")
foreach(at RANGE 0 63 3)
  string(SUBSTRING ${hex}00 ${at} 3 bits)
  foreach(shift 6 0)
    math(EXPR value "(0x${bits} >> ${shift}) & 63")
    string(SUBSTRING ${digits} ${value} 1 digit)
    string(APPEND hash ${digit})
  endforeach()
endforeach()
string(SUBSTRING ${hash} 0 43 hash)

file(CONFIGURE OUTPUT generated/explorer_script.hpp @ONLY CONTENT [[
#pragma once
#include "support/page.hpp"
namespace forecast {
inline constexpr apps::Script explorer_script{R"embedded(@js@)embedded", "@hash@=",
                                              R"embedded(@css@)embedded"};
}
]])

target_include_directories(forecast_library PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
