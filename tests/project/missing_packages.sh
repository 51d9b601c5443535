#!/usr/bin/env bash
# What is missing stops only those who need it.
# usage: missing_packages.sh CHECKOUT
set -euo pipefail
checkout=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cmake -S "$checkout" -B library -G Ninja -DMANYNETS_BUILD_{TESTS,EXAMPLES,BENCHMARKS}=OFF >/dev/null
cmake --install library --prefix prefix >/dev/null

# without PACKAGE ARGUMENTS CONDITION: the condition holds after find_package(manynets ARGUMENTS).
mkdir user
without() {
  cat >user/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.21)
project(user CXX)
find_package(manynets $2)
if(NOT ($3))
  message(FATAL_ERROR "without $1 this is false: $3")
endif()
END
  cmake -S user -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -U 'CMAKE_DISABLE_FIND*' \
    "-DCMAKE_DISABLE_FIND_PACKAGE_$1=ON" >/dev/null
}
without Eigen3 QUIET 'NOT manynets_FOUND AND NOT TARGET manynets::manynets'
without MPI 'QUIET COMPONENTS mpi' 'NOT manynets_FOUND'
without MPI 'REQUIRED COMPONENTS io OPTIONAL_COMPONENTS mpi' 'manynets_io_FOUND AND NOT manynets_mpi_FOUND'
without nlohmann_json 'REQUIRED OPTIONAL_COMPONENTS io mpi' 'manynets_FOUND AND NOT manynets_io_FOUND'

# ./run's first step for the demo, where the packages of the tests and benchmarks are absent.
cmake() {
  command cmake "$@" -B "$build_dir" -DCMAKE_DISABLE_FIND_PACKAGE_{Catch2,benchmark,nlohmann_json,MPI}=ON \
    -DMANYNETS_MPI=OFF 2>"$work/log" || { cat "$work/log" && false; }
}
root=$checkout
source "$root/cmake/setup.sh"
build_dir=$work/programs
install() { [[ $* != *catch2* && $* != *benchmark* ]]; }
configure
grep -q '^build demo:' "$build_dir/build.ninja"
