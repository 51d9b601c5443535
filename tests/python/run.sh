#!/usr/bin/env bash
# Installs the Python package beside PyTorch, and tests it from outside the checkout.
# usage: run.sh [install | check] [ARGS]. Without either word it does both. ARGS go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
env=$build_dir/python/env

# Two instruction sets are enough to test the choice between them.
export MANYNETS_X86_SETS='sse2;avx2;avx512'
if [[ ${MANYNETS_TEST_QUICKLY:-} == ON ]]; then
  grep -qs avx512vl /proc/cpuinfo && MANYNETS_X86_SETS='sse2;avx512' || MANYNETS_X86_SETS='sse2;avx2'
fi

install_package() {
  conda_install python/torch python=3.11 "$pytorch"
  environment "$env" "$build_dir/python/torch/bin/python" "${for_tests[@]}" 'mypy==1.20.*' \
    'scikit-build-core>=1.2' "$nanobind"
  # CI installs as a user does. Elsewhere the build is kept, so the next compiles only what changed.
  local keep=(--no-build-isolation --config-settings "build-dir=$build_dir/python/cmake")
  [[ -z ${CI:-} ]] || keep=()
  [[ $MANYNETS_X86_SETS == *avx2*avx512 ]] || keep+=(--config-settings cmake.define.MANYNETS_TEST_QUICKLY=ON
    --config-settings "cmake.define.MANYNETS_X86_SETS=$MANYNETS_X86_SETS")
  pip "$env" install "${keep[@]}" "$root"
}

check_package() {
  echo mypy
  local mypy=("$env/bin/mypy" --config-file "$root/pyproject.toml" --no-error-summary
    --cache-dir "$build_dir/python/mypy")
  (cd "$outside" && "${mypy[@]}" --package manynets &&
    "${mypy[@]}" "$root"/{tests,examples}/python "$root"/benchmarks/peers/{frames,frame_costs,from_python,growth,search,tables,traced}.py)
  run_tests "$env" "$@"
}

case ${1:-} in
  install) install_package ;;
  check) check_package "${@:2}" ;;
  *)
    install_package
    check_package "$@"
    ;;
esac
