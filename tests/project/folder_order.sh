#!/usr/bin/env bash
# A folder includes only from itself and those before it. Intrinsics stay in simd/.
set -euo pipefail
cd "$1"

status=0
allowed=
for folder in core simd kernels nn loss optim data fleet train io scale; do
  allowed+="${allowed:+|}$folder"
  if grep -rn '#include <manynets/' "$folder" | grep -Ev "<manynets/($allowed)(/|\.hpp)"; then status=1; fi
  if [[ $folder != simd ]] && grep -rnE '\b_mm[0-9]*_|intrin\.h|arm_neon' "$folder"; then status=1; fi
done
exit $status
