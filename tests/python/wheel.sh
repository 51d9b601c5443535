#!/usr/bin/env bash
# Builds the source archive, and from it a wheel for glibc 2.28, in build/wheel/dist. Then tests that
# wheel and an install from a git URL. The arguments go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
tools=$build_dir/wheel/manylinux dist=$build_dir/wheel/dist env=$outside/from-wheel
machine=$(uname -m)
tag=manylinux_2_28_$machine
install git qemu-user

platform=linux-${machine/x86_64/64}
conda_install wheel/manylinux "gxx_$platform=12" "sysroot_$platform=2.28" python=3.11 pip \
  eigen=3.4 nlohmann_json cli11 fast_float
pip "$tools" install build auditwheel patchelf wheel
# conda-forge has no cctz, and no static utf8proc. Debian's use nothing newer than glibc 2.28 has,
# which auditwheel checks. They are linked here since /usr/include also holds a newer glibc's headers.
ln -sfn /usr/include/{cctz,utf8proc.h} "$tools/include"
ln -sfn "/usr/lib/$machine-linux-gnu"/{libcctz.so,libutf8proc.a} "$tools/lib"

echo "The source archive, and a wheel from it"
rm -rf "$dist"
(cd "$outside" && "$tools/bin/python" -m build --sdist --outdir "$dist" "$root" >/dev/null)
compiler=$tools/bin/$machine-conda-linux-gnu
CC=$compiler-gcc CXX=$compiler-g++ CMAKE_PREFIX_PATH=$tools \
  pip "$tools" wheel --no-deps --no-cache-dir --wheel-dir "$outside/raw" "$dist"/*.tar.gz
# That compiler adds its own folder to the search path of whatever it links.
"$tools/bin/wheel" unpack --dest "$outside/files" "$outside"/raw/*.whl >/dev/null
"$tools/bin/patchelf" --force-rpath --set-rpath '$ORIGIN' "$outside"/files/*/manynets/*.so
"$tools/bin/wheel" pack --dest-dir "$outside" "$outside"/files/* >/dev/null
PATH=$tools/bin:$PATH auditwheel repair --plat "$tag" --only-plat --wheel-dir "$dist" "$outside"/*.whl
wheel=$(ls "$dist"/*"$tag".whl)
"$tools/bin/auditwheel" show "$wheel"

echo "The wheel with nothing but NumPy"
"$tools/bin/python" -m venv "$env"
pip "$env" install "$wheel"
[[ $("$env/bin/python" -m pip freeze | grep -o '^[a-z]*' | xargs) == "manynets numpy" ]] ||
  { echo "The wheel brought more than NumPy with it." >&2 && exit 1; }
if readelf --dynamic "$env"/lib/python3.*/site-packages/manynets/*.so | grep -E 'R(UN)?PATH.*(\[|:)/'; then
  echo "The wheel looks for libraries in a folder of this machine." >&2 && exit 1
fi
program='import manynets as mn
assert mn.Trainer(mn.Fleet("1, dense 1", 1)).fit(mn.Dataset([[1]], [[2]]))[0].status == "finished"
print(mn.instruction_set())'
(cd "$outside" && "$env/bin/python" -c "$program" && "$env/bin/manynets-forecast" --help >/dev/null)
if [[ $machine == x86_64 ]]; then
  [[ $(cd "$outside" && qemu-x86_64 -cpu Nehalem "$env/bin/python" -c "$program") == sse2 ]] ||
    { echo "The wheel does not run on a CPU without AVX." >&2 && exit 1; }
fi
pip "$env" install "${for_tests[@]}"
CI='' run_tests "$env" "$@" # which has no PyTorch

echo "From a git URL, which takes the last commit, with another Python and with PyTorch"
env=$outside/from-git
conda_install wheel/torch python=3.12 "$pytorch"
environment "$env" "$build_dir/wheel/torch/bin/python" "${for_tests[@]}"
pip "$env" install --no-cache-dir "git+file://$root@$(git -C "$root" rev-parse HEAD)"
run_tests "$env" "$@"
echo "The source archive and the wheel are in $dist."
