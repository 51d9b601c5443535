"""What the wheel holds and needs, its build's advice, and the programs in the manual."""

import hashlib
import importlib.metadata
import inspect
import os
import platform
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import manynets as mn
import pytest
from support import ROOT, command, output_of, python_blocks

PACKAGE = Path(mn.__file__).parent


def test_the_package_is_the_installed_one_and_needs_only_numpy() -> None:
    assert not PACKAGE.is_relative_to(ROOT / "bindings")
    assert importlib.metadata.version("manynets") == mn.__version__
    needs = importlib.metadata.requires("manynets") or []
    assert [re.split(r"\W", need)[0] for need in needs if "extra" not in need] == ["numpy"]
    program = """
        mn.Trainer(mn.Fleet(MLP, 5)).fit(mn.Dataset(*tables()))
        from manynets import *
        others = "pandas polars narwhals sklearn torch onnx matplotlib".split()
        print(set(others) & set(sys.modules))
    """
    assert output_of(command(program)) == "set()\n"


def test_it_carries_types_docstrings_and_every_header() -> None:
    assert (PACKAGE / "py.typed").exists()
    stubbed = set(re.findall(r"^(?:def|class) (\w+)", (PACKAGE / "_core.pyi").read_text(), re.M))
    assert stubbed == {name for name in dir(mn._core) if not name.startswith("_")}
    for name in mn.__all__:
        value = getattr(mn, name)
        if inspect.isclass(value) or inspect.isfunction(value):
            assert value.__doc__ and not value.__doc__.startswith(f"{name}("), name
            for member, method in vars(value).items():
                if member[0] != "_" and (inspect.isfunction(method) or type(method) is property):
                    assert method.__doc__, f"{name}.{member}"
    headers = list((ROOT / "include").rglob("*.hpp"))
    assert headers
    for header in headers:
        copy = Path(mn.get_include(), header.relative_to(ROOT / "include"))
        assert copy.read_bytes() == header.read_bytes()


def test_it_carries_a_notice_for_each_library_that_the_build_takes() -> None:
    folder = ROOT / "bindings/python"
    build = "".join(
        f.read_text() for f in (folder / "CMakeLists.txt", folder / "forecast/needs.cmake")
    )
    fetched = re.findall(r'manynets_fetch\(\w+ "?([\w/]+)', build)
    assert len(fetched) >= 5
    for name in ["nanobind", *fetched]:
        assert f"\n{name}: " in (PACKAGE / "NOTICES.txt").read_text()


def test_the_instruction_set_is_one_that_the_cpu_has() -> None:
    flags = {"sse2": "sse2", "avx2": "avx2", "avx512": "avx512f", "neon": "asimd"}
    if sys.platform == "linux":
        assert flags[mn.instruction_set()] in Path("/proc/cpuinfo").read_text().split()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have one C++ runtime")
def test_each_compiled_part_carries_its_own_cpp_runtime() -> None:
    parts = {file.name.split(".")[0]: str(file) for file in PACKAGE.glob("*.so")}
    exports = {"libmanynets": "mn_.*", "_core": "PyInit__core", "_forecast": "PyInit__forecast"}
    assert parts.keys() == exports.keys()
    for name, file in parts.items():
        output_of([str(ROOT / "tests/c/own_runtime.sh"), file, exports[name]])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other CPUs have one instruction set")
def test_it_holds_several_instruction_sets_and_takes_the_newest(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    flags = Path("/proc/cpuinfo").read_text().split()
    needs = {"sse2": "sse2", "avx2": "avx2", "avx512": "avx512vl"}
    usable = [name for name, flag in needs.items() if flag in flags]
    usable = [name for name in usable if name in os.environ.get("MANYNETS_X86_SETS", name)]
    program = command("trained(mn.Dataset(*tables())); print(mn.instruction_set())")
    monkeypatch.delenv("MANYNETS_INSTRUCTION_SET", raising=False)
    assert output_of(program).strip() == usable[-1]
    for name in usable:
        monkeypatch.setenv("MANYNETS_INSTRUCTION_SET", name)
        assert output_of(program).strip() == name


def test_the_build_fetches_or_names_what_it_lacks(tmp_path: Path) -> None:
    (tmp_path / "thing.h").write_text("contents")
    with tarfile.open(archive := tmp_path / "thing.tar.gz", "w:gz") as file:
        file.add(tmp_path / "thing.h", "thing-1.0/thing.h")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()

    def fetch(source: Path, digest: str, *flags: str) -> str:
        (tmp_path / "try.cmake").write_text(f"""
            include("{ROOT}/bindings/python/fetch.cmake")
            manynets_fetch(folder "Thing 1" libthing-dev "{source.as_uri()}" {digest})
            file(READ "${{folder}}/thing.h" text)
            message("${{text}}")""")
        arguments = ["cmake", *flags, "-P", "try.cmake"]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        return " ".join(done.stderr.split())

    advice = "apt-get install libthing-dev"
    assert advice in fetch(archive, digest, "-DMANYNETS_FETCH=OFF")
    assert re.search(f"{advice}.*could not be fetched", fetch(tmp_path / "absent", digest))
    assert re.search(f"{advice}.*another checksum", fetch(archive, "0" * 64))
    assert fetch(archive, digest) == "contents"


def test_the_readmes_programs_run(tmp_path: Path) -> None:
    sales, growth = (
        output_of([sys.executable, "-c", block], tmp_path) for block in python_blocks("README.md")
    )
    assert "1000 finished" in sales and "100 converged" in growth


def test_the_manuals_programs_run(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Those on the library, each after the one before."""
    monkeypatch.chdir(tmp_path)
    others = re.compile("sklearn|[Ff]orecast|torch|FleetSearchCV|GroupedRegressor")
    blocks = [block for block in python_blocks("docs/python.md") if not others.search(block)]
    assert len(blocks) >= 3
    output_of([sys.executable, "-c", "\n".join(blocks)], tmp_path)


def test_the_guide_to_frames_runs(tmp_path: Path) -> None:
    blocks = [block for block in python_blocks("docs/frames.md") if "client" not in block]
    assert len(blocks) >= 5
    output_of([sys.executable, "-W", "error::UserWarning", "-c", "\n".join(blocks)], tmp_path)


def test_the_sales_example_beats_last_weeks_sales(tmp_path: Path) -> None:
    example = os.fspath(ROOT / "examples/python/sales.py")
    printed = output_of([sys.executable, example, "--products", "50"], tmp_path)
    nets, last_week = map(float, re.findall(r"error of [^:]*: +([\d.]+)", printed))
    assert "50 finished" in printed and nets < 0.7 * last_week
