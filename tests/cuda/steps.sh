#!/usr/bin/env bash
# `./run gpu` with scripts in place of the programs and tools: no step may stop or hide another.
# usage: steps.sh CHECKOUT
set -euo pipefail
root=$1 fakes=$(mktemp -d)
trap 'rm -rf "$fakes"' EXIT

# fake NAME COMMAND
fake() { printf '#!/bin/sh\necho "%s ran"\n%s\n' "$1" "$2" >"$fakes/$1" && chmod +x "$fakes/$1"; }

# expect STATUS PATTERN ARGS...: the output's lines, joined by spaces, must match.
expect() {
  local status=0 output
  output=$(PATH=$fakes:$PATH "$root/run" gpu --programs "$fakes" "${@:3}" 2>&1) || status=$?
  # shellcheck disable=SC2053
  [[ $status == "$1" && ${output//$'\n'/ } == $2 ]] && return
  printf 'Expected status %s and "%s", but got %s and:\n%s\n' "$1" "$2" $status "$output" >&2
  exit 1
}

for name in bench tests python3 compute-sanitizer; do fake $name true; done
expect 0 '*bench ran*tests ran*python3 ran*racecheck: compute-sanitizer ran*sanitizer: done in * s'
expect 0 '== tests tests ran == tests: done in * s' tests

fake compute-sanitizer 'test "$2" != racecheck'
expect 1 '*sanitizer: FAILED*bench ran*rates: done*Failed: sanitizer' sanitizer rates

fake bench 'exec sleep 600'
expect 1 '*rates: FAILED*== tests*Failed: rates*' --seconds 1 rates tests

rm "$fakes/bench"
expect 1 "*has no program 'bench'*tests: done*Failed: rates" rates tests
expect 2 "*no step or option 'rate'" rate
expect 2 '*--seconds needs a value' --seconds
