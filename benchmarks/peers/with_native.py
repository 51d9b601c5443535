"""RLtools and LIBXSMM, which are programs of their own, built from native/."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from problem import Contender, Problem, Server, serving

RLTOOLS_WORKLOADS = ("rnn_online", "mlp_small", "mlp_wide")
# Its fast tanh is up to 0.024 from tanh, so it trains a slightly different net.
FAST_TANH_TOLERANCE = 0.25


def contenders(
    problem: Problem, threads: int, programs: Path, running: ExitStack
) -> dict[str, Contender]:
    """The programs end with `running`."""

    def start(name: str) -> Server:
        command = [str(programs / name), problem.name, str(problem.models), str(threads)]
        return running.enter_context(serving(command, OPENBLAS_NUM_THREADS="1"))

    sides = {"LIBXSMM": start("with_libxsmm").contender("libxsmm")}
    if problem.name in RLTOOLS_WORKLOADS:
        rltools = start("with_rltools")
        sides["RLtools"] = rltools.contender("tanh")
        sides["RLtools, fast tanh"] = replace(
            rltools.contender("fast tanh"), tolerance=FAST_TANH_TOLERANCE
        )
    return sides
