#!/usr/bin/env bash
# Each released header path must still give its public names. A line of LIST is a path and its names.
# usage: headers.sh LIST INCLUDE_FOLDER COMPILER FLAG...
set -euo pipefail
list=$1 include=$2
shift 2

declare -A programs
while read -r path names; do
  # A header that still declares them all is compiled by the rest of the build.
  declared=true
  for name in $names; do
    grep -qE "^((class|struct|enum class|concept|using) $name\b|[A-Za-z].* $name( =|\())" \
      "$include/manynets/$path" || declared=false
  done
  $declared && continue
  # Headers with the same text are compiled once.
  text=$(cksum <"$include/manynets/$path")
  programs[$text]=${programs[$text]:-"#include <manynets/$path>"$'\n'}
  # shellcheck disable=SC2086
  programs[$text]+=$(printf 'using manynets::%s;' $names)
done <"$list"

for program in "${programs[@]}"; do
  "$@" -std=c++20 -fsyntax-only -I"$include" -x c++ - <<<"$program"
done
