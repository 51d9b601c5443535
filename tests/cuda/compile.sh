#!/usr/bin/env bash
# What nvcc can show without a device: the benchmark's kernels keep to registers on each architecture,
# and a project that links manynets::cuda builds without a warning.
# usage: compile.sh CHECKOUT OUT
set -euo pipefail
root=$1 out=$2
source "$root/cmake/setup.sh"
rm -rf "$out"
mkdir -p "$out"
cd "$root"

compilers=()
for architecture in $(gpu_architectures); do
  chip=sm_${architecture%-*}
  nvcc "${nvcc_flags[@]}" -Werror all-warnings -arch="$chip" -cubin -Xptxas -v -Iinclude -Isrc \
    -isystem /usr/include/eigen3 benchmarks/gpu/bench.cu -o "$out/$chip.cubin" 2>"$out/$chip.log" &
  compilers+=("$chip:$!")
done
for compiler in "${compilers[@]}"; do
  log=$out/${compiler%:*}.log
  wait "${compiler#*:}" || { cat "$log" && exit 1; }
  # A series has a second kernel, for a truncation above 1.
  awk -v chip="${compiler%:*}" '
    /Compiling entry/ { fits = /FitKernel/ }
    /stack frame/ && ($1 > 0 || $5 > 0 || $9 > 0) { print chip ":" $0; bad = 1 }
    /Used .* registers/ && fits { registers = registers " " $5; ++kernels }
    END {
      print chip ": the fit kernels use" registers " registers" (bad ? "" : " and no local memory")
      exit bad || kernels != 5
    }' "$log"
done

# The page begins with a whole program.
mkdir "$out/user"
awk '/^```cpp/ && !done { on = 1; next } /^```/ && on { on = 0; done = 1 } on' docs/gpu.md >"$out/user/main.cu"
cat >"$out/user/CMakeLists.txt" <<EOF
cmake_minimum_required(VERSION 3.21)
project(user CXX CUDA)
add_subdirectory("$root" manynets)
add_executable(user main.cu)
target_link_libraries(user PRIVATE manynets::cuda)
target_compile_options(user PRIVATE -Werror=all-warnings)
EOF
cmake -S "$out/user" -B "$out/user/build" -G Ninja -DCMAKE_CUDA_ARCHITECTURES=90 >/dev/null
cmake --build "$out/user/build" >"$out/user.log" || { cat "$out/user.log" && exit 1; }
if output=$(CUDA_VISIBLE_DEVICES='' "$out/user/build/user" 2>&1) ||
  ! grep -Eq 'no (NVIDIA driver|CUDA device)' <<<"$output"; then
  echo "Without a device, the program of docs/gpu.md did not say so: $output" >&2
  exit 1
fi
echo "The program of docs/gpu.md builds, and says when there is no device."
