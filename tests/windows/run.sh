#!/usr/bin/env bash
# Builds for 64-bit Windows with MinGW-w64, and runs the tests under Wine.
# usage: run.sh [TEST...]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup.sh"
cd "$root"

install "${build_packages[@]}" g++-mingw-w64-x86-64-posix wine wine64
out=$build_dir/windows
(($#)) || set -- core_simd_kernels promises io scale regularizers windows same_bytes library

# The libraries are headers only, but /usr/include also has Linux's own. So they get a prefix to
# themselves. Their CMake files are copies, since those find the headers from where they lie.
mkdir -p "$out"/packages/{include,lib/cmake,share/cmake,share/eigen3}
ln -sfn /usr/include/{eigen3,nlohmann,catch2,fast_float} "$out/packages/include"
for folder in lib/cmake/Catch2 share/cmake/nlohmann_json share/eigen3/cmake; do
  cp -au "/usr/$folder" "$out/packages/${folder%/*}"
done
cp -au /usr/lib/libCatch2*.a "$out/packages/lib" 2>/dev/null || true # named there, but not linked

# A Wine of our own, which offers to install nothing. In it, \\here\temp is the temporary folder.
export WINEPREFIX=$out/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
export LC_ALL=C.UTF-8 MANYNETS_TEST_SHARE='\\here\temp'
[[ -d $WINEPREFIX ]] || wineboot --init >/dev/null 2>&1
mkdir -p "$WINEPREFIX/dosdevices/unc/here"
ln -sfn "$(winepath --unix "$(wine cmd /c 'echo %TEMP%' | tr -d '\r')")" \
  "$WINEPREFIX/dosdevices/unc/here/temp"

cmake --preset windows --log-level=WARNING >/dev/null

# compile PRESET TARGET...
compile() { cmake --build "$build_dir/$1" --parallel "$(jobs_count)" --target "${@:2}"; }
check() { ctest --test-dir "$out" --output-on-failure --no-tests=error -R "^($1)\$"; }

# Fleets, checkpoints and stores that are trained under both systems, with the same instructions.
same_bytes() {
  local files=$out/files test
  cmake --preset avx2 --log-level=WARNING >/dev/null
  compile avx2 test_io test_scale
  compile windows test_io test_scale
  rm -rf "$files"
  mkdir -p "$files"/{linux,windows}
  for test in io scale; do
    MANYNETS_TEST_FOLDER=$files/linux "$build_dir/avx2/bin/test_$test" '[formats]'
    MANYNETS_TEST_FOLDER=$files/windows wine "$out/bin/test_$test.exe" '[formats]'
  done
  diff --recursive "$files"/{linux,windows}
  echo "Both systems wrote the same $(find "$files/windows" -type f | wc -l) files."
}

# libmanynets.dll must need nothing but Windows, and export its header's functions and no others.
library() {
  local tables set
  compile windows test_c test_c_manual test_unloading
  tables=$(x86_64-w64-mingw32-objdump -p "$out/bin/libmanynets.dll")
  diff <(printf '%s\n' KERNEL32.dll msvcrt.dll) <(sed -n 's/.*DLL Name: //p' <<<"$tables" | sort)
  diff <(sed -n 's/^MN_API [^(]*\(mn_[a-z_]*\)(.*/\1/p' src/c/include/manynets.h | sort) \
    <(sed -n '/Name Pointer\] Table/,/^$/s/^\t\[.*\] //p' <<<"$tables" | sort)
  for set in sse2 avx2 avx512; do # a CPU without one runs the best that it has
    MANYNETS_INSTRUCTION_SET=$set check 'c|c_manual|unloading'
  done
}

for name in "$@"; do
  case $name in
    same_bytes) same_bytes ;;
    library) library ;;
    *)
      compile windows "test_$name"
      check "$name"
      ;;
  esac
done
