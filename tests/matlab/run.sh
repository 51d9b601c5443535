#!/usr/bin/env bash
# Builds a copy of the MATLAB package in build/octave, and tests it in Octave.
# usage: run.sh [TEST...], such as `run.sh page errors`. MANYNETS_LIBRARY may name a built library.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/cmake/setup.sh"
install "${program_packages[@]}" "${octave_packages[@]}"
if [[ -z ${MANYNETS_LIBRARY:-} ]]; then
  build_library
  MANYNETS_LIBRARY=$build_dir/library
fi
MANYNETS_LIBRARY=$(realpath "$MANYNETS_LIBRARY")
export MANYNETS_LIBRARY

tests=$root/tests/matlab
work=$build_dir/octave
copy="$work/a user's copy" # `mex` must cope with such a name
rm -rf "$copy" "$work/scratch" "$work/expected"
mkdir -p "$copy"/{bindings,src/c} "$work/scratch" "$work/expected"
cp -R "$root/bindings/matlab" "$copy/bindings"
cp -R "$root/src/c/include" "$copy/src/c"
in_octave() { octave-cli --quiet --norc --path "$copy/bindings/matlab" --path "$tests" --eval "$1"; }

echo "Building the gateway"
cd "$copy"
CXXFLAGS="-std=c++11 -O2 -Wall -Wextra -Wconversion -Werror" \
  octave-cli --quiet --norc --path "$tests" --eval "eval(blocks_of('matlab.md'){3})"
cd "$work/scratch"
"$root/tests/c/own_runtime.sh" "$copy/bindings/matlab/+manynets/+internal/gateway.mex" mexFunction

if (($# == 0)) || [[ " $* " =~ \ (page|twins)\  ]]; then
  echo "Building and running the C++ twin"
  if [[ ! -x $work/twin || -n $(find "$root/include" "$tests/twin.cpp" -newer "$work/twin") ]]; then
    instructions=(-march=native)
    # libmanynets serves every maker's CPUs, so it does not divide as a build for AMD's does.
    [[ $(uname -m) != x86_64 ]] || instructions+=(-mno-sse4a)
    g++ -std=c++20 -O2 "${instructions[@]}" -fopenmp -I"$root/include" -isystem /usr/include/eigen3 \
      "$tests/twin.cpp" -o "$work/twin"
  fi
  (cd "$work/expected" && ../twin)
fi

in_octave "run_tests $*"
rm -rf "$work/scratch" "$work/expected"
