#!/usr/bin/env bash
# Installs the Python package beside PyTorch, and tests it from outside the checkout.
# usage: run.sh [install | check] [ARGS]. Without either word it does both. ARGS go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
env=$build_dir/python/env

install_package() {
  conda_install python/torch python=3.11 "$pytorch"
  environment "$env" "$build_dir/python/torch/bin/python" "${for_tests[@]}" 'mypy==1.20.*' \
    'scikit-build-core>=1.2' "$nanobind"
  # CI installs as a user does. Elsewhere the build is kept, so the next compiles only what changed.
  local keep=(--no-build-isolation --config-settings "build-dir=$build_dir/python/cmake")
  [[ -z ${CI:-} ]] || keep=()
  pip "$env" install "${keep[@]}" "$root"
}

check_package() {
  echo mypy
  local mypy=("$env/bin/mypy" --config-file "$root/pyproject.toml" --no-error-summary
    --cache-dir "$build_dir/python/mypy")
  (cd "$outside" && "${mypy[@]}" --package manynets &&
    "${mypy[@]}" "$root"/{tests,examples}/python "$root"/benchmarks/peers/{frames,frame_costs,from_python,search}.py)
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
