# Set-up shared by ./run and the scripts in .ci/. The caller sets $root.
# Everything here writes to standard error, so that a program's own output stays clean.

build_dir=$root/build
program_packages=(g++ cmake ninja-build libeigen3-dev nlohmann-json3-dev libcli11-dev
  libfast-float-dev libutf8proc-dev libcctz-dev tzdata)
build_packages=("${program_packages[@]}" catch2 libbenchmark-dev)
mpi_packages=(libopenmpi-dev openmpi-bin)
test_packages=("${mpi_packages[@]}" git pkg-config chromium python3) # a browser reads report.html
octave_packages=(octave octave-dev)
nanobind='nanobind>=3.1,<4'
# One LLVM version for all of these: the OpenMP runtimes of two versions conflict.
llvm=19
clang_packages=("clang-$llvm" "libomp-$llvm-dev" "libclang-rt-$llvm-dev")

jobs_count() { echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)}"; }

# Installs the Debian packages that are missing. Where it cannot, it names them and carries on,
# since they may be there in another form.
install() {
  local package missing=() sudo=()
  if ! command -v dpkg-query >/dev/null; then
    [[ -e $build_dir/build.ninja ]] || echo "This needs what Debian calls: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *'ok installed' ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2 || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >&2 ||
    echo "Could not install them. Please run: sudo apt-get install ${missing[*]}" >&2
}

# conda_install NAME PACKAGE...: puts what Debian lacks into build/NAME, from conda-forge.
conda_install() {
  local prefix=$build_dir/$1
  shift
  [[ $(cat "$prefix/.complete" 2>/dev/null) == "$*" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "This needs $* from conda-forge. Please install micromamba, which fetches them." >&2
    exit 1
  fi
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.complete"
}

# pip ENVIRONMENT COMMAND...
pip() { PIP_ROOT_USER_ACTION=ignore "$1/bin/python" -m pip --quiet --disable-pip-version-check "${@:2}" >&2; }

cached() { grep -qsx "$1:BOOL=$2" "$build_dir/CMakeCache.txt"; }

# arrived PROGRAM VARIABLE: whether it came after the last configuration, which found no VARIABLE.
arrived() { command -v "$1" >/dev/null && grep -qs "=$2-NOTFOUND" "$build_dir/CMakeCache.txt"; }

# configure [TESTS] [BENCHMARKS]: the programs, those parts, and the parts that were on before.
configure() {
  local mpi=OFF tests=OFF benchmarks=OFF packages=("${program_packages[@]}")
  command -v mpicxx >/dev/null && mpi=ON
  if [[ $* == *TESTS* ]] || { [[ -e $build_dir/build.ninja ]] && cached MANYNETS_BUILD_TESTS ON; }; then
    tests=ON packages+=(catch2)
  fi
  if [[ $* == *BENCHMARKS* ]] || { [[ -e $build_dir/build.ninja ]] && cached MANYNETS_BUILD_BENCHMARKS ON; }; then
    benchmarks=ON packages+=(libbenchmark-dev)
  fi
  install "${packages[@]}"
  [[ -e $build_dir/build.ninja ]] && cached MANYNETS_MPI $mpi && cached MANYNETS_BUILD_TESTS $tests &&
    cached MANYNETS_BUILD_BENCHMARKS $benchmarks && cached MANYNETS_BUILD_C $tests &&
    cached MANYNETS_TEST_QUICKLY "${MANYNETS_TEST_QUICKLY:-OFF}" &&
    ! arrived chromium MANYNETS_CHROMIUM && ! arrived mkoctfile MANYNETS_MEX_HEADERS && return
  cmake -S "$root" --preset native -DMANYNETS_MPI=$mpi -DMANYNETS_BUILD_TESTS=$tests \
    -DMANYNETS_BUILD_BENCHMARKS=$benchmarks -DMANYNETS_BUILD_C=$tests \
    -DMANYNETS_TEST_QUICKLY="${MANYNETS_TEST_QUICKLY:-OFF}" --log-level=WARNING >&2
}

# build TARGET [TESTS] [BENCHMARKS]. The lock lets every rank of `mpirun ./run ...` call this at once.
build() {
  mkdir -p "$build_dir"
  (
    ! command -v flock >/dev/null || flock 9
    configure "${@:2}"
    cmake --build "$build_dir" --parallel "$(jobs_count)" --target "$1" >&2
  ) 9>"$build_dir/.lock"
}

# libmanynets for every CPU of this architecture, in build/library.
build_library() {
  install g++ cmake ninja-build libeigen3-dev nlohmann-json3-dev
  [[ -e $build_dir/library/build.ninja ]] || cmake -S "$root" --preset library --log-level=WARNING >&2
  cmake --build "$build_dir/library" --parallel "$(jobs_count)" >&2
}

nvcc_flags=(-std=c++20 --expt-relaxed-constexpr -diag-suppress=20012 -Xcompiler=-fopenmp)

# The GPUs to build for, one a line, as CMake writes them: 90 is machine code and PTX, and 90-real is
# machine code alone. CUDAARCHS overrules our list, as it does in CMake.
gpu_architectures() { tr ';' '\n' <<<"${CUDAARCHS:-$(<"$root/cmake/gpu_architectures.txt")}"; }

# Puts nvcc on the path, or ends the script. Debian's is too old for C++20.
require_nvcc() {
  command -v nvcc >/dev/null || PATH+=:/usr/local/cuda/bin
  command -v nvcc >/dev/null && return
  echo "This needs nvcc on the PATH, from NVIDIA's CUDA toolkit (13.0 was tested)." >&2
  exit 1
}

# build_for_gpu TARGET...: the programs that have --gpu, in build/cuda.
build_for_gpu() {
  local mpi=OFF
  command -v mpicxx >/dev/null && mpi=ON
  require_nvcc
  mkdir -p "$build_dir"
  (
    ! command -v flock >/dev/null || flock 9
    install "${program_packages[@]}"
    cmake -S "$root" --preset cuda -DMANYNETS_MPI=$mpi --log-level=WARNING >/dev/null
    cmake --build "$build_dir/cuda" --parallel "$(jobs_count)" --target "$@" >&2
  ) 9>"$build_dir/.lock"
}
