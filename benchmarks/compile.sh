#!/usr/bin/env bash
# Times the compilation of the README's C++ program with these headers and with a commit's, and
# of the same program with a `runtime::Net` on the engine that `./run` has built.
set -euo pipefail
export LC_ALL=C # for the decimal point

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
first_release=aaa870f
rounds=3
compile=(g++ -std=c++20 -O2 -march=native -fopenmp)

usage() {
  echo "usage: ./run bench compile [COMMIT]    (default: $first_release, the first release)"
}
fail() { echo "bench compile: $*" >&2 && exit 1; }

case $#:${1:-} in
  1:-h | 1:--help) usage && exit ;;
  1:-* | [2-9]*) usage >&2 && exit 2 ;;
esac
commit=${1:-$first_release}

command -v git >/dev/null || fail "git is not on the PATH, and the older headers come from it"
git -C "$root" rev-parse --git-dir &>/dev/null ||
  fail "$root is not a git checkout, and the older headers come from its history"
git -C "$root" rev-parse --verify --quiet "$commit^{commit}" >/dev/null ||
  fail "there is no commit '$commit' here. A shallow clone needs: git fetch --unshallow"
read -ra eigen < <(pkg-config --cflags eigen3 2>/dev/null || echo -I/usr/include/eigen3)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git -C "$root" archive --output "$work/old.tar" "$commit" include 2>/dev/null ||
  fail "$commit has no include/"
tar -xf "$work/old.tar" -C "$work"
awk '/^```/ { if (inside) exit; inside = $0 == "```cpp"; next } inside' "$root/README.md" \
  >"$work/main.cpp"

sed -E -e 's/manynets\.hpp/runtime.hpp/' -e 's/Net = .*;/Net = mn::runtime::Net;/' \
  -e 's/fleet\(data.size\(\),/& Net("14, rnn 7, rnn 7, dense 1"),/' "$work/main.cpp" >"$work/runtime.cpp"

# seconds FOLDER NAME ARGUMENT...: the user and system time of one compilation with that folder's
# include/.
seconds() {
  local TIMEFORMAT='%U %S' times
  times=$({ time "${compile[@]}" "${eigen[@]}" -I"$1/include" "${@:3}" -o "$work/main" \
    &>"$work/log"; } 2>&1) || {
    head -n 20 "$work/log" >&2
    fail "the README's program does not compile with the headers of $2"
  }
  awk '{ print $1 + $2 }' <<<"$times"
}

for ((round = 0; round < rounds; ++round)); do
  seconds "$work" "$commit" "$work/main.cpp" >>"$work/old"
  seconds "$root" "the working tree" "$work/main.cpp" >>"$work/new"
  seconds "$root" "the engine" -DMANYNETS_COMPILED "$work/runtime.cpp" \
    "$root/build/libmanynets_compiled.a" >>"$work/engine"
  printf . >&2
done
echo >&2

best() { sort -g "$work/$1" | head -n 1; }
echo "Seconds of CPU time for the README's program, best of $rounds; ${compile[*]}"
awk -v commit="$commit" -v old="$(best old)" -v new="$(best new)" -v engine="$(best engine)" 'BEGIN {
  printf "\n%-36s %6.2f\n", commit, old
  printf "%-36s %6.2f  %.2f of that\n", "working tree", new, new / old
  printf "%-36s %6.2f  %.2f of that\n", "runtime::Net on manynets::compiled", engine, engine / new
}'
