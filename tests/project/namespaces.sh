#!/usr/bin/env bash
# Targets with different vector instructions get different inline namespaces.
# usage: namespaces.sh COMPILER FLAG...
set -euo pipefail
names=$(for target in x86-64 nehalem sandybridge bdver1 bdver2 haswell bdver4 skylake-avx512 icelake-server; do
  printf '#include <manynets/core/config.hpp>\nMANYNETS_ISA\n' |
    "$@" -std=c++20 -march=$target -E -P -x c++ - | tail -n 1
done)
echo "$names"
[[ -z $(sort <<<"$names" | uniq -d) ]]
