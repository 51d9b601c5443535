#!/bin/bash
# Compares manynets with JAX and PyTorch. Usage: run.sh [--bench PROGRAM] [flags of compare.py]
# The frameworks go into build/peers, or into the folder that MANYNETS_PEERS_ENV names.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)
environment=${MANYNETS_PEERS_ENV:-$root/build/peers}
python=$environment/bin/python

has_frameworks='import sys, importlib.util as u
sys.exit(not all(u.find_spec(name) for name in ("jax", "optax", "torch")))'

if ! [[ -x $python ]] || ! "$python" -c "$has_frameworks"; then
  if ! command -v micromamba >/dev/null; then
    echo "The comparison installs JAX and PyTorch with micromamba, which is not on the PATH." >&2
    echo "Install it (https://mamba.readthedocs.io), or set MANYNETS_PEERS_ENV to a Python" >&2
    echo "environment that has jax, optax and torch." >&2
    exit 1
  fi
  # `create` would replace an environment that is already there.
  if [[ -d $environment/conda-meta ]]; then action=install; else action=create; fi
  micromamba "$action" --yes --prefix "$environment" --override-channels --channel conda-forge \
    python=3.12 jax=0.10 'jaxlib=0.10=cpu*' optax pytorch-cpu=2.10 >&2
fi

export JAX_PLATFORMS=cpu
exec "$python" "$here/compare.py" --bench "$root/build/bin/bench" "$@"
