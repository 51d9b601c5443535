#!/usr/bin/env bash
# installed.sh BUILD PROGRAM.c: installs libmanynets, moves it, and builds the program against it
# with pkg-config and with CMake. The library exports only the header's functions.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --component c --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cp "$2" "$work/main.c"
cd "$work"

library=$(find prefix -name libmanynets.so)
diff <(nm -D --defined-only "$library" | awk '{print $3}' | sort) \
  <(grep '^MN_API' prefix/include/manynets.h | grep -o 'mn_[a-z_]*(' | tr -d '(' | sort)

read -ra flags < <(PKG_CONFIG_PATH=$(dirname "$library")/pkgconfig pkg-config --cflags --libs manynets)
cc -std=c99 main.c "${flags[@]}" -o by_pkg_config
LD_LIBRARY_PATH=$(dirname "$library") ./by_pkg_config | grep '100 of 100 finished'

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(consumer C)
find_package(manynets_c REQUIRED)
add_executable(by_cmake main.c)
target_link_libraries(by_cmake manynets::c)
END
cmake -S . -B build -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build build >/dev/null
build/by_cmake | grep '100 of 100 finished'
