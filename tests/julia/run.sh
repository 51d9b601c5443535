#!/usr/bin/env bash
# The tests of bindings/julia. They run on the long-term release and on the newest, unless JULIA names
# a julia to use. MANYNETS_LIBRARY may name a built library.
# The arguments name test files to run, such as `fleets`; none means all.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=cmake/setup.sh
source "$root/cmake/setup.sh"

install g++ libeigen3-dev
[[ -n ${MANYNETS_LIBRARY:-} ]] || build_library

# The colon keeps Julia's own depots, which hold the compiled standard library.
export JULIA_DEPOT_PATH=$build_dir/julia-depot:
# A few files run sooner if the package compiles only what they call.
(($# == 0)) || export MANYNETS_PRECOMPILE=0
test_with() {
  "$1" --version
  "$1" --startup-file=no --threads=2 --depwarn=error --project="$root/bindings/julia" \
    "$root/bindings/julia/test/runtests.jl" "${@:2}"
}
if [[ -n ${JULIA:-} ]]; then
  test_with "$JULIA" "$@"
else
  for version in 1.10 1.12; do
    conda_install "julia-$version" "julia=$version"
    test_with "$build_dir/julia-$version/bin/julia" "$@"
  done
fi
