#!/usr/bin/env bash
# The tests of bindings/julia. JULIA may name a julia to use, and MANYNETS_LIBRARY a built library.
# The arguments name test files to run, such as `fleets`; none means all.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=cmake/setup.sh
source "$root/cmake/setup.sh"

install g++ libeigen3-dev
if [[ -z ${JULIA:-} ]]; then
  conda_install julia julia=1.12
  JULIA=$build_dir/julia/bin/julia
fi
[[ -n ${MANYNETS_LIBRARY:-} ]] || build_library

# The colon keeps Julia's own depots, which hold the compiled standard library.
export JULIA_DEPOT_PATH=$build_dir/julia-depot:
exec "$JULIA" --startup-file=no --threads=2 --depwarn=error --project="$root/bindings/julia" \
  "$root/bindings/julia/test/runtests.jl" "$@"
