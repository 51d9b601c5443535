#!/usr/bin/env bash
# Examples and bindings use only what users can, and no .cpp includes another.
# usage: boundaries.sh CHECKOUT
cd "$1" || exit
sources=(--include='*.[ch]pp' --include='*.cu' -rnE)
! grep "${sources[@]}" '(mn|manynets)::detail' examples bindings &&
  ! grep "${sources[@]}" '#include .*\.cpp[">]' include src bindings examples benchmarks tests
