#!/usr/bin/env bash
# own_runtime.sh FILE PATTERN: the shared object needs no libstdc++ of its host's, shares the host's
# unwinder, and exports only names that match the pattern.
set -euo pipefail
fail() { echo "$1 $2" >&2 && exit 1; }

headers=$(readelf --wide --dynamic --version-info "$1")
! grep -E 'libstdc\+\+|GLIBCXX|CXXABI' <<<"$headers" || fail "$1" "needs the host's libstdc++"
grep -q libgcc_s <<<"$headers" || fail "$1" "has an unwinder of its own"
exports=$(nm --dynamic --defined-only --format=just-symbols "$1")
! grep -m 10 -Evx "$2" <<<"$exports" || fail "$1" "exports more than $2"
