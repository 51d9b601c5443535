# A shared library that MATLAB, Julia or Python loads gets the host's libstdc++, which may be older
# than the compiler's. So it carries its own, where no other code can see it.
#
# libgcc_s stays shared. A private unwinder aborts when the host's passes through our frames, as it
# does when Python ends a thread inside a callback.
include_guard(GLOBAL)
include(CheckLinkerFlag)

# manynets_own_runtime(TARGET VERSION_SCRIPT): on ELF systems, exports only what the script names.
function(manynets_own_runtime target version_script)
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    return()
  endif()
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script})
  # Sanitizers have to intercept the runtime's functions, and no host brings an older libc++.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize|-stdlib=libc\\+\\+")
    return()
  endif()
  check_linker_flag(CXX -static-libstdc++ MANYNETS_HAS_STATIC_LIBSTDCXX)
  if(MANYNETS_HAS_STATIC_LIBSTDCXX)
    target_link_options(${target} PRIVATE -static-libstdc++)
  else()
    message(WARNING "manynets: there is no libstdc++.a (Fedora's and RHEL's libstdc++-static), so "
      "${target} will not load in a program that brings an older libstdc++, such as MATLAB")
  endif()
endfunction()
