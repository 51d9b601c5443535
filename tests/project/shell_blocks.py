"""Runs the manual's shell blocks in this checkout.

It leaves their files there, so `./run matrix manual` gives it a clone.
"""

import argparse
import datetime
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pages import PAGES, ROOT, shell_blocks

OUTSIDE = ROOT / "build/outside"  # stands for every place outside the checkout
REPLACED = {
    "~/.local": str(OUTSIDE / "local"),
    "/shared/": f"{OUTSIDE}/shared-",
    "--models 500000": "--models 50000",  # four such stores would take 11 GB
}
NEVER = {  # a part of a line, and why that cannot run
    "-Wa,-mbig-obj": "it is for Windows",
    "orange-juice.csv": "that table is not ours to include",
    "./run gpu --programs": "it needs a GPU",
}
NEEDS = {"nvcc ": "nvcc", "./run gpu --build": "nvcc", "julia ": "julia"}
ENVIRONMENT = {
    "PATH": f"{OUTSIDE}/python/bin:{os.environ['PATH']}",
    "SCRATCH": str(OUTSIDE),
    "SLURM_ARRAY_TASK_ID": "0",
    "SLURM_CPUS_PER_TASK": "2",
    # Open MPI, kept to this machine.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def write_table(name: str, weeks: range, with_sales: bool = True) -> None:
    """Sales of four products, with the columns that any page names."""
    lines = ["store,brand,shop,product,id,week,day,date,t,price,deal,promotion"]
    lines[0] += ",units,y" * with_sales
    for product in range(4):
        for week in weeks:
            draw = random.Random(1000 * product + week)
            price, deal = round(draw.uniform(1, 2), 2), int(draw.random() < 0.2)
            date = datetime.date(2018, 1, 1) + datetime.timedelta(weeks=week)
            units = round(100 / price + 30 * deal + draw.gauss(0, 3))
            row = [*divmod(product, 2), *[product] * 3, *[date] * 3, week, price, deal, deal]
            lines.append(",".join(map(str, row + [units] * 2 * with_sales)))
    (ROOT / name).write_text("\n".join(lines) + "\n")


def write_the_readers_files() -> None:
    write_table("sales.csv", range(300))
    write_table("sales-a-week-later.csv", range(301))
    write_table("plan.csv", range(300, 303), with_sales=False)
    write_table("train.csv", range(282))
    write_table("test.csv", range(282, 300))
    for name, page in {
        "main.cpp": "README.md",
        "first.cpp": "docs/tutorial.md",
        "main.cu": "docs/gpu.md",
        "main.c": "docs/c.md",
        "program.jl": "docs/julia.md",
    }.items():
        programs = re.findall(r"```(?:cpp|c|julia)\n(.*?)```", (ROOT / page).read_text(), re.S)
        (ROOT / name).write_text(programs[0])
    shutil.copytree(ROOT / "include", ROOT / "manynets/include", dirs_exist_ok=True)
    (ROOT / "app").write_text("#!/bin/sh\nexec ./run demo --products 100\n")
    (ROOT / "app").chmod(0o755)


def as_it_runs_here(line: str, skipped: list[str]) -> str:
    missing = {part: f"it needs {tool}" for part, tool in NEEDS.items() if not shutil.which(tool)}
    for part, reason in (NEVER | missing | dict.fromkeys(skipped, "--skip names it")).items():
        if part in line:
            print(f"Left out, since {reason}: {line}", flush=True)
            return ""
    for written, here in REPLACED.items():
        line = line.replace(written, here)
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES, help="by default all")
    parser.add_argument("--skip", action="append", default=[], help="lines that hold this text")
    flags = parser.parse_args()

    write_the_readers_files()
    subprocess.run([sys.executable, "-m", "venv", OUTSIDE / "python"], check=True)
    failed = []
    for page in map(Path.resolve, flags.pages):
        for number, block in enumerate(shell_blocks(page), 1):
            name = f"{page.relative_to(ROOT)}, block {number}"
            print(f"== {name}", flush=True)
            script = "\n".join(as_it_runs_here(line, flags.skip) for line in block.splitlines())
            shell = ["bash", "-exo", "pipefail", "-c", script]
            if subprocess.run(shell, cwd=ROOT, env=os.environ | ENVIRONMENT).returncode != 0:
                failed.append(name)
    if failed:
        sys.exit("Failed: " + "; ".join(failed))


if __name__ == "__main__":
    main()
