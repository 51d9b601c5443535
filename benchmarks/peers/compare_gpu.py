"""Times manynets, JAX and PyTorch in turn on one GPU, with the same data and weights.

Each is timed twice: on data that lies on the device, and from the host's memory back to it. All
multiply in float, since TF32 would take their losses away from ours.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import jax
import numpy as np
import torch
import with_jax
import with_torch
from problem import LOSS_TOLERANCE, Contender, Outcome, Problem, positive, race, serving

WORKLOADS = ("rnn_online", "mlp_small", "mlp_wide", "lstm")


def jax_sides(problem: Problem) -> dict[str, Contender]:
    """jit(vmap(scan)), in the fastest of several styles."""
    arrays = (problem.weights, problem.inputs, problem.targets)
    resident = jax.device_put(arrays)

    def compiled(style: with_jax.Style) -> Any:
        return jax.jit(jax.vmap(with_jax.one_model(problem, style))).lower(*resident).compile()

    def on_device(train: Any) -> Outcome:
        start = time.perf_counter()
        losses = np.asarray(train(*resident)[1])
        return Outcome(time.perf_counter() - start, losses)

    def whole(train: Any) -> Outcome:
        start = time.perf_counter()
        losses = jax.device_get(train(*jax.device_put(arrays)))[1]
        return Outcome(time.perf_counter() - start, losses)

    styles = [
        with_jax.Style(flat_adam, elementwise, unroll)
        for flat_adam, unroll in ((False, 1), (False, 5), (True, 5))
        for elementwise in (False, True)
    ]
    with ThreadPoolExecutor() as pool:
        trains = dict(zip(styles, pool.map(compiled, styles), strict=True))
    best = min(styles * 2, key=lambda style: on_device(trains[style]).seconds)
    return {
        "JAX": Contender(lambda: on_device(trains[best]), str(best)),
        "JAX, with copies": Contender(lambda: whole(trains[best])),
    }


class TorchGraph:
    """All models stacked, with fused Adam, and a whole epoch in one CUDA graph."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.first = with_torch.first_weights(problem, slice(None))
        self.host = [torch.from_numpy(array) for array in (problem.inputs, problem.targets)]
        self.data = [array.cuda().movedim(1, 0).contiguous() for array in self.host]
        self.w = [tensor.cuda().requires_grad_() for tensor in self.first]
        self.adam = torch.optim.Adam(self.w, problem.learning_rate, fused=True, capturable=True)
        inputs, targets = self.data
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):  # a capture needs Adam's state and cuBLAS's to exist
            with_torch.epoch(problem, self.w, self.adam, inputs[:3], targets[:3])
        torch.cuda.synchronize()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.losses = with_torch.epoch(problem, self.w, self.adam, inputs, targets)

    def fit(self, copies: bool) -> Outcome:
        start = time.perf_counter()
        with torch.no_grad():
            for tensor, first in zip(self.w, self.first, strict=True):
                tensor.copy_(first)
                for value in self.adam.state[tensor].values():
                    value.zero_()
        if copies:
            for there, here in zip(self.data, self.host, strict=True):
                there.copy_(here.cuda().movedim(1, 0))
        else:
            torch.cuda.synchronize()
            start = time.perf_counter()
        for _ in range(self.problem.epochs):
            self.graph.replay()
        results = [tensor.detach().cpu() for tensor in [self.losses, *(self.w if copies else [])]]
        return Outcome(time.perf_counter() - start, results[0].numpy())


def torch_sides(problem: Problem) -> dict[str, Contender]:
    graph = TorchGraph(problem)
    return {
        "PyTorch": Contender(lambda: graph.fit(False)),
        "PyTorch, with copies": Contender(lambda: graph.fit(True)),
    }


def measure(workload: str, flags: argparse.Namespace) -> dict[str, float]:
    command = [flags.bench, "--workload", workload, "--models", str(flags.models), "--serve"]
    with serving(command) as server:
        ours = {
            "manynets": server.contender("kernel"),
            "manynets, with copies": server.contender("whole"),
        }
        sides = torch_sides(server.problem) | jax_sides(server.problem) | ours
        return race(server.problem, sides, flags.rounds, LOSS_TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", required=True, help="path of the built GPU benchmark")
    parser.add_argument("--workload", choices=WORKLOADS, action="append", help="default: all")
    parser.add_argument("--models", type=positive, default=10_000)
    parser.add_argument("--rounds", type=positive, default=4, help="the best of these is kept")
    flags = parser.parse_args()
    if jax.default_backend() != "gpu" or not torch.cuda.is_available():
        raise SystemExit("JAX or PyTorch sees no GPU, or was built without CUDA")
    jax.config.update("jax_default_matmul_precision", "highest")  # type: ignore[no-untyped-call]
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False

    print(
        f"Million samples a second for {flags.models} models on {torch.cuda.get_device_name()}, "
        f"best of {flags.rounds}; JAX {version('jax')}, PyTorch {version('torch')}\n"
    )
    print("| workload | timed | PyTorch | JAX | manynets | over the faster |")
    print("|---" * 6 + "|", flush=True)
    failed = []
    for workload in flags.workload or WORKLOADS:
        try:
            rates = measure(workload, flags)
        except (SystemExit, RuntimeError) as error:  # such as a device that is out of memory
            print(f"{workload}: {error}", file=sys.stderr)
            failed.append(workload)
            continue
        for timed, suffix in (("on the device", ""), ("with copies", ", with copies")):
            *peers, ours = (rates[name + suffix] for name in ("PyTorch", "JAX", "manynets"))
            figures = " | ".join(f"{rate:.0f}" for rate in (*peers, ours))
            print(f"| `{workload}` | {timed} | {figures} | {ours / max(peers):.1f} |", flush=True)
    if failed:
        raise SystemExit(f"no comparison for {', '.join(failed)}")


if __name__ == "__main__":
    main()
