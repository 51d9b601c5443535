#!/usr/bin/env bash
# Each likely mistake must give exactly one compile error, with these words in the message.
# usage: mistakes.sh COMPILER FLAG...
set -euo pipefail
compile=("$@" -std=c++20 -DMANYNETS_COMPILED) # nothing is linked
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp "$(dirname "$0")/../cuda/stand_in.hpp" "$work"
cat >"$work/start.hpp" <<'EOF'
#include "stand_in.hpp"
#include <manynets/cuda.hpp>
namespace mn = manynets;
using Mlp = mn::Sequential<2, mn::Dense<1>>;
using Rnn = mn::Sequential<2, mn::Rnn<1>>;
extern mn::Dataset<float> data;
extern mn::Fleet<Mlp> mlps;
extern mn::Fleet<Rnn> rnns;
EOF
"${compile[@]}" -x c++-header "$work/start.hpp" -o "$work/start.hpp.gch"

failures=0
# expect WORDS CODE [MOST]: only a mistake that the standard library reports may give more errors.
expect() {
  local output
  output=$(echo "void f() { $2 }" |
    LC_ALL=C "${compile[@]}" -include "$work/start.hpp" -fsyntax-only -x c++ - 2>&1) || true
  if [[ $(grep -c 'error:' <<<"$output") != [1-${3:-1}] || $output != *"$1"* ]]; then
    echo "Expected one error with '$1' from: $2"
    grep 'error:' <<<"$output" || true
    failures=$((failures + 1))
  fi
}

expect 'An activation goes inside its layer' \
  'mn::Fleet<mn::Sequential<2, mn::Dense<4>, mn::Tanh, mn::Dense<1>>> fleet(3);'
expect 'a recurrent net needs series(data)' 'mn::Trainer(rnns, mn::Mse{}, mn::Adam{}).fit(data);'
expect 'the same number type' 'mn::Dataset<double> d; mn::Trainer(mlps, mn::Mse{}, mn::Adam{}).fit(d);'
expect 'a net with Dynamic widths needs them all' \
  'mn::Fleet<mn::Sequential<mn::Dynamic, mn::Dense<1>>> fleet(3);'
expect 'Trainer takes (fleet, loss, optimizer)' 'mn::Trainer trainer(mlps, mn::Adam{}, mn::Mse{});'
expect 'a generic lambda' \
  'mn::Trainer trainer(mlps, [](float y, float t) { return y - t; }, mn::Adam{});'
expect 'a width must be at least 1' 'mn::Fleet<mn::Sequential<2, mn::Dense<0>>> fleet(3);'
expect 'temporary_fleet' 'mn::Trainer trainer(mn::Fleet<Mlp>(3), mn::Mse{}, mn::Adam{});'
expect 'temporary_dataset' 'mn::series(mn::Dataset<float>());'
expect 'deleted' 'mn::Fleet<Mlp>(3)[0];'
expect 'list each derivative that a residual uses' 'mn::polish(mlps, mn::Equations(mn::term(
  mn::Grid::point({0, 0}), [](auto, auto u, auto) { return u(mn::d<1>); }, mn::d<0>)));'
formula() { echo "mn::polish(mlps, mn::Equations(mn::term(mn::Grid::point({0, 0}), [](auto x, auto u, auto) { return $1; })));"; }
expect 'no matching function' "$(formula 'std::pow(u(), 2.0) + x[0]')" 9
expect 'no matching function' "$(formula 'u() - std::exp(x[0])')" 9
expect 'select(x > 0, a, b)' "$(formula 'x[0] > 0 ? u() : -u()')"
expect 'the generator is for a residual' "$(formula 'u(mn::generator)')"
expect 'must end at the width that it gets' \
  'mn::Fleet<mn::Sequential<2, mn::Residual<mn::Dense<3>>>> fleet(3);'

on_gpu() { echo "mn::Fleet<$1> fleet(3); mn::cuda::Trainer(fleet, $2, mn::Adam{}).fit($3);"; }
expect 'in float only' "$(on_gpu 'Mlp, double' 'mn::Mse{}' data)"
expect 'no Residual, LayerNorm' "$(on_gpu 'mn::Sequential<2, mn::LayerNorm>' 'mn::Mse{}' data)"
expect 'only the built-in losses' "$(on_gpu Mlp '[](auto y, auto t) { return y - t; }' data)"
expect 'It has no sequences' "$(on_gpu Rnn 'mn::Mse{}' 'mn::sequences(data)')"

output=$(echo '#include <manynets/cuda/runtime.hpp>' | "${compile[@]}" -fsyntax-only -x c++ - 2>&1) || true
[[ $output == *'needs nvcc'* ]] || { echo "cuda.hpp did not ask for nvcc"; exit 1; }
output=$(echo '#include <manynets/core/config.hpp>' |
  "${compile[@]}" -ffast-math -fsyntax-only -x c++ - 2>&1) || true
[[ $output == *'remove -ffast-math'* ]] || { echo "-ffast-math was accepted"; exit 1; }
exit $((failures > 0))
