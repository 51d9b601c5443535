#!/usr/bin/env bash
# Builds and runs the README's program in a project outside the checkout.
# usage: consume.sh installed|fetched|include_path|compiled CHECKOUT PROGRAM EIGEN_FOLDER
set -euo pipefail
way=$1 checkout=$2 program=$3 eigen=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir library user
cp -r "$checkout"/{CMakeLists.txt,cmake,include,src} library
# Fewer models, since this builds without optimisation.
sed 's/products = [0-9]*/products = 5/' "$program" >user/main.cpp

# The CMake block of docs/building.md that holds this text. Its compiler flags become harmless
# ones, so that any real ones must come from the library.
from_the_manual() {
  awk -v part="$1" '/^```/ { if (inside && index(block, part)) { printf "%s", block; found = 1; exit }
      inside = $0 == "```cmake"; block = ""; next }
    { block = block $0 "\n" } END { exit !found }' "$checkout/docs/building.md" |
    sed -E "s/-march=native|-O2/-DUSERS_FLAG/g; s|<this repository's URL>|file://$work/library|"
}

with_cmake() {
  cat >user/CMakeLists.txt <<EOF
cmake_minimum_required(VERSION 3.21)
project(user CXX)
add_executable(app main.cpp)
$1
if(NOT TARGET manynets::io)
  message(FATAL_ERROR "manynets::io is missing")
endif()
EOF
  cmake -S user -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  cmake --build build
  if grep -E -- ' -(W|march|O[0-9]|ffast)' build/compile_commands.json; then
    echo "the library exports flags of its own" >&2
    exit 1
  fi
  grep -q -- -fopenmp build/compile_commands.json
}

install_library() {
  cmake -S library -B library/build -G Ninja -DMANYNETS_BUILD_{TESTS,EXAMPLES,BENCHMARKS}=OFF
  cmake --install library/build --prefix prefix >/dev/null
  rm -r library
}

case $way in
  installed)
    install_library
    block=$(from_the_manual 'REQUIRED)')
    with_cmake "$block
find_package(manynets 0.1 REQUIRED COMPONENTS io)
target_link_libraries(app PRIVATE manynets::manynets)"
    ;;
  compiled)
    install_library
    block=$(from_the_manual manynets::compiled)
    with_cmake "$block"
    nm -C build/CMakeFiles/app.dir/main.cpp.o | grep ' U .*run_fit' >/dev/null
    if c++ -std=c++20 -fopenmp -DMANYNETS_COMPILED -DEIGEN_MAX_ALIGN_BYTES=64 -Iprefix/include -isystem "$eigen" \
      user/main.cpp build/libmanynets_compiled.a 2>errors; then
      echo "a program whose Eigen allocates otherwise was linked" >&2
      exit 1
    fi
    grep -q 'the_same_march_sanitizers_and_eigen_macros' errors
    ;;
  fetched)
    git -C library init -q -b main
    git -C library add .
    git -C library -c user.name=test -c user.email=test@example.com commit -qm Library
    block=$(from_the_manual FetchContent)
    with_cmake "$block"
    ;;
  include_path) # and without OpenMP
    mkdir build
    "$CXX" -std=c++20 -Ilibrary/include -isystem "$eigen" user/main.cpp -o build/app
    ;;
esac
build/app | tee output
grep -q '^5 of 5 finished' output
