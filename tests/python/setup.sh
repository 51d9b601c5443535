# What run.sh and wheel.sh share.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=cmake/setup.sh
source "$root/cmake/setup.sh"

for_tests=(pytest pandas polars narwhals scikit-learn pyarrow openpyxl matplotlib onnx onnxruntime
  distributed safetensors)
pytorch=pytorch-cpu=2.10 # from conda-forge, since PyPI's brings gigabytes of CUDA
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
unset PYTHONPATH MYPYPATH
export PYTHONDONTWRITEBYTECODE=1 CMAKE_BUILD_PARALLEL_LEVEL
CMAKE_BUILD_PARALLEL_LEVEL=$(jobs_count)
install "${program_packages[@]}"

# environment FOLDER PYTHON PACKAGE...: makes it, unless it is just that already. It also has the
# packages of that Python.
environment() {
  [[ $(cat "$1/packages" 2>/dev/null) == "${*:2}" && -x $1/bin/python ]] && return
  "$2" -m venv --clear --system-site-packages "$1"
  pip "$1" install "${@:3}"
  echo "${*:2}" >"$1/packages"
}

# run_tests ENVIRONMENT [ARGS]
run_tests() {
  (cd "$outside" && PATH=$1/bin:$PATH python -m pytest -q -rfEs -p no:cacheprovider \
    -c "$root/pyproject.toml" "$root/tests/python" "${@:2}")
}
