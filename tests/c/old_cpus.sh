#!/usr/bin/env bash
# old_cpus.sh LIBRARY_FOLDER: the library picks the newest module that a CPU can run, and that
# module passes the C tests. qemu ends a program at an instruction that its CPU model lacks.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc -std=c99 "$here/interface_test.c" -I"$here/../../src/c/include" -DMANYNETS_TESTS_DIR="\"$here/..\"" \
  -L"$1" -lmanynets -Wl,-rpath,"$1" -o "$work/test"

expect() { # expect SET COMMAND...
  rm -rf "$work/scratch"
  "${@:2}" "$work/test" "$work/scratch" 2> >(grep -v "TCG doesn't support" >&2) | grep -x "All passed with $1."
}
expect sse2 qemu-x86_64 -cpu Opteron_G1
expect sse2 qemu-x86_64 -cpu SandyBridge
expect avx2 qemu-x86_64 -cpu Haswell
expect avx2 env MANYNETS_INSTRUCTION_SET=avx512 qemu-x86_64 -cpu Haswell
expect sse2 env MANYNETS_INSTRUCTION_SET=sse2
if grep -qw avx512vl /proc/cpuinfo; then expect avx512 env; fi
