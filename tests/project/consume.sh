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

with_cmake() {
  cat >user/CMakeLists.txt <<EOF
cmake_minimum_required(VERSION 3.21)
project(user CXX)
$1
add_executable(user main.cpp)
target_link_libraries(user PRIVATE manynets::${2:-manynets})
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
    with_cmake 'find_package(manynets 0.1 REQUIRED COMPONENTS io)'
    ;;
  compiled)
    install_library
    with_cmake 'find_package(manynets 0.1 REQUIRED COMPONENTS compiled)' compiled
    nm -C build/CMakeFiles/user.dir/main.cpp.o | grep ' U .*run_fit' >/dev/null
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
    with_cmake "include(FetchContent)
FetchContent_Declare(manynets GIT_REPOSITORY file://$work/library GIT_TAG main)
FetchContent_MakeAvailable(manynets)"
    ;;
  include_path) # and without OpenMP
    mkdir build
    "$CXX" -std=c++20 -Ilibrary/include -isystem "$eigen" user/main.cpp -o build/user
    ;;
esac
build/user | tee output
grep -q '^5 of 5 finished' output
