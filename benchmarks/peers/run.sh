#!/bin/bash
# Compares manynets with JAX, PyTorch, RLtools and LIBXSMM.
# Usage: run.sh [--bench PROGRAM] [flags of compare.py]
# Or `forecast` with statsforecast and mlforecast: run.sh forecast [flags of forecasters.py]
# Or FleetSearchCV with GridSearchCV: run.sh search [flags of search.py]
# Or the ensembles with LightGBM and CatBoost: run.sh tables [flags of tables.py]
# Or the Python package with C++: run.sh python [flags of from_python.py]
# Or the sales example, from frame to frame: run.sh frames [flags of frames.py]
# Or what frames, ticks and Dask cost beside training: run.sh costs [flags of frame_costs.py]
# Or predictions with JAX's: run.sh predict [flags of predict.py]
# Or a step of the orchard with the same in JAX: run.sh orchard [flags of orchard.py]
# Or traced formulas with compiled ones: run.sh traced [flags of traced.py]
# Or 100 growth models from Python with the same in JAX: run.sh growth [flags of growth.py]
# The peers go into build/peers, build/peers-forecast and build/peers-python, or into the folder
# that MANYNETS_PEERS_ENV names. Those in C++ go into build/peers-native.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
root=$(cd "$here/../.." && pwd)

# The package takes minutes to build, so that waits for a change in its sources.
install_manynets() {
  local stamp=$environment/.manynets
  local sources=("$root"/{pyproject.toml,CMakeLists.txt,cmake,include,src,bindings/python})
  [[ ! -e $stamp || $(find "${sources[@]}" -type f ! -name '*.pyc' -newer "$stamp") ]] || return 0
  echo "Building the Python package" >&2
  touch "$stamp.new"
  "$python" -m pip install --quiet "${root}[sklearn]" pandas pyarrow distributed >&2
  mv "$stamp.new" "$stamp"
}

# These come from PyPI, since conda-forge's mlforecast is a major version behind.
if [[ ${1:-} == forecast ]]; then
  environment=${MANYNETS_PEERS_ENV:-$root/build/peers-forecast}
  python=$environment/bin/python
  has_forecasters='import sys, importlib.util as u
sys.exit(not all(u.find_spec(name) for name in ("statsforecast", "mlforecast", "lightgbm")))'
  if ! [[ -x $python ]] || ! "$python" -c "$has_forecasters"; then
    "$python" -m pip --version &>/dev/null || python3 -m venv "$environment" >&2
    "$python" -m pip install --quiet 'statsforecast~=2.1' 'mlforecast~=1.1' 'lightgbm~=4.7' >&2
  fi
  # A thread that waits for work spins, which would count as a peer's time.
  export OPENBLAS_NUM_THREADS=1 PYTHONPATH=$root/src/forecast PYTHONDONTWRITEBYTECODE=1
  exec "$python" "$here/forecasters.py" --program "$root/build/bin/forecast" "${@:2}"
fi

if [[ ${1:-} =~ ^(search|tables|python|costs|traced)$ ]]; then
  environment=${MANYNETS_PEERS_ENV:-$root/build/peers-python}
  python=$environment/bin/python
  "$python" -m pip --version &>/dev/null || python3 -m venv "$environment" >&2
  install_manynets
  export PYTHONDONTWRITEBYTECODE=1
  if [[ $1 == costs ]]; then
    PYTHONPATH=$root/examples/python exec "$python" "$here/frame_costs.py" "${@:2}"
  fi
  if [[ $1 == traced ]]; then
    PYTHONPATH=$root/examples/python exec "$python" "$here/traced.py" --programs "$root/build/bin" "${@:2}"
  fi
  if [[ $1 == tables ]]; then
    "$python" -m pip install --quiet 'lightgbm~=4.7' 'catboost~=1.2' 'pandas>=3' >&2
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 exec "$python" "$here/tables.py" "${@:2}"
  fi
  if [[ $1 == search ]]; then exec "$python" "$here/search.py" "${@:2}"; fi
  exec "$python" "$here/from_python.py" --bench "$root/build/bin/bench" "${@:2}"
fi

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
    python=3.12 jax=0.10 'jaxlib=0.10=cpu*' optax pytorch-cpu=2.10 pip >&2
fi

export JAX_PLATFORMS=cpu
if [[ ${1:-} == frames || ${1:-} == growth ]]; then
  install_manynets
  PYTHONPATH=$root/examples/python PYTHONDONTWRITEBYTECODE=1 exec "$python" "$here/$1.py" "${@:2}"
fi
if [[ ${1:-} == orchard ]]; then
  exec "$python" "$here/orchard.py" --program "$root/build/bin/hjb_gallery" "${@:2}"
fi
if [[ ${1:-} == predict ]]; then
  exec "$python" "$here/predict.py" --bench "$root/build/bin/bench" "${@:2}"
fi

# OpenBLAS chooses its kernels by the CPU, and Debian 12's is older than many of those.
source "$root/cmake/setup.sh"
install g++ cmake ninja-build libeigen3-dev libxsmm-dev
conda_install peers-native/libraries 'libopenblas>=0.3.30=*pthreads*'
native=$build_dir/peers-native
[[ -d $native/libraries/rltools ]] ||
  pip "$environment" install --no-deps --no-compile --target "$native/libraries" rltools==2.2.1
[[ -e $native/build.ninja ]] || cmake -S "$here/native" -B "$native" -G Ninja --log-level=WARNING \
  -DCMAKE_BUILD_TYPE=Release -DLIBRARIES="$native/libraries" >&2
cmake --build "$native" --parallel "$(jobs_count)" >&2
unset OPENBLAS_CORETYPE # which would force one kind of kernels on it
exec "$python" "$here/compare.py" --bench "$root/build/bin/bench" --native "$native" "$@"
