#!/usr/bin/env bash
# Each released flag, choice and subcommand must still be offered. A line of LIST is a program and
# its words.
# usage: flags.sh LIST PROGRAM_FOLDER
set -euo pipefail
status=0
while read -r program words; do
  help=$("$2/$program" --help)
  for word in $words; do
    grep -qE -- "(^|[^-[:alnum:]])$word([^-[:alnum:]]|$)" <<<"$help" ||
      { echo "FAILED: $program has lost $word" && status=1; }
  done
done <"$1"
exit $status
