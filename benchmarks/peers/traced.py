"""Times traced formulas beside compiled ones, on one thread: a loss, an equation and the gallery.

The gallery's models are stated here as in examples/hjb_gallery, with the same constants and ranges.
Only the regulator's random matrices are other ones of the same kind.
"""

import argparse
import itertools
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

import hjb_models
import manynets as mn
import numpy as np
from from_python import from_python
from problem import LOSS_TOLERANCE, Contender, Outcome, Problem, race, serving


def traced_equation(problem: Problem) -> Contender:
    def residual(k: Any, v: Any, c: Any) -> Any:
        price = mn.softplus(v(mn.d(0)))
        return problem.rho * v() + 2 * np.sqrt(price) - price * (k[0] ** 0.3 - 0.05 * k[0])

    equations = mn.Equations(mn.term(mn.Grid(problem.inputs[0, 0]), residual))

    def fit() -> Outcome:
        fleet = mn.Fleet("1, dense 20 tanh, dense 20 tanh, dense 1", problem.models)
        fleet.parameters = np.hstack([own.reshape(problem.models, -1) for own in problem.weights])
        trainer = mn.Trainer(fleet, optimizer=mn.Adam(problem.learning_rate))
        start, steps = time.perf_counter(), problem.inputs.shape[1]
        report = trainer.fit(equations, epochs=problem.epochs, steps_per_epoch=steps, threads=1)
        return Outcome(time.perf_counter() - start, report.loss.astype(np.float32))

    return Contender(fit)


def workload_share(bench: str, name: str, rounds: int) -> float:
    """`mlp_small` is compared with Python's built-in loss, and `hjb` with static C++."""
    with serving([bench, "serve", "--workload", name, "--threads", "1", "--out"]) as server:
        problem, folder = server.problem, server.folder
        if name == "hjb":
            sides = [server.contender("batched"), traced_equation(problem)]
        else:
            losses = mn.Mse(), mn.loss(lambda y, t: (y - t) ** 2)
            sides = [from_python(problem, folder, 1, loss) for loss in losses]
        rates = race(problem, {"manynets": sides[0], "traced": sides[1]}, rounds, LOSS_TOLERANCE)
    return rates["traced"] / rates["manynets"]


def crossed(**lists: list[float]) -> dict[str, Any]:
    return dict(zip(lists, np.array(list(itertools.product(*lists.values()))).T, strict=True))


def utility(c: Any, p: Any) -> Any:
    return c ** (1 - p.gamma) / (1 - p.gamma)


def investor(reach: float, constants: dict[str, Any], **more: Any) -> mn.Hjb:
    def policy(x: Any, v: Any, p: Any) -> Any:
        risky = -(p.mu - 0.02) * v.d("w") / (p.sigma**2 * x.w * v.d("w", "w"))
        return {"spent": v.d("w") ** (-1 / p.gamma) / x.w, "risky": risky}

    return mn.Hjb(
        states={"w": mn.LogRange(np.exp(-reach), np.exp(reach))},
        constants=constants,
        discount=0.05,
        policy=policy,
        reward=lambda x, a, p: utility(a.spent * x.w, p),
        drift=lambda x, a, p: {"w": (0.02 + a.risky * (p.mu - 0.02) - a.spent) * x.w},
        volatility=lambda x, a, p: {"w": a.risky * p.sigma * x.w},
        **more,
    )


def merton() -> mn.Solved:
    sets = crossed(gamma=[2, 3, 4, 5], mu=[0.05, 0.06, 0.07, 0.08], sigma=[0.15, 0.25])
    return mn.solve(
        investor(3, sets, guess=lambda x, p: utility(0.05 * x.w, p) / 0.05), seed=1, threads=1
    )


def life_cycle() -> mn.Solved:
    sets = crossed(gamma=[0.5, 2, 5], mu=[0.06], sigma=[0.2], years=[10, 40], bequest=[1, 20])
    horizon = {
        "finite_horizon": lambda p: p.years,
        "terminal_value": lambda x, p: p.bequest * utility(x.w, p),
    }
    return mn.solve(investor(2, sets, **horizon), seed=1, threads=1)


def cara() -> mn.Solved:
    model = mn.Hjb(
        states={"w": mn.Range(-40, 40), "y": mn.Range(0, 2)},
        constants=crossed(
            a=[1, 3], theta=[0.2, 0.5], sigma=[0.1, 0.2], r=[0.03, 0.04], rho=[0.04, 0.05]
        ),
        discount=lambda p: p.rho,
        policy=lambda x, v, p: {"c": -np.log(v.d("w")) / p.a},
        reward=lambda x, a, p: -np.exp(-p.a * a.c) / p.a,
        drift=lambda x, a, p: {"w": p.r * x.w + x.y - a.c, "y": p.theta * (1 - x.y)},
        volatility=lambda x, a, p: {"y": p.sigma},
        guess=lambda x, p: -np.exp(-p.a * (p.r * x.w + 1)) / p.a / p.rho,
    )
    return mn.solve(model, seed=1, threads=1)


def huggett() -> mn.Solved:
    def income(x: Any, p: Any) -> Any:
        return (0.1, 0.2)[x.regime] + p.r * (p.limit + x.above)

    model = mn.Hjb(
        states={"above": mn.Range(0, 3)},
        constants=crossed(
            gamma=[1.5, 3], rate=[0.5, 1.2], limit=[-0.15, 0], r=[0.01, 0.02, 0.03, 0.04]
        ),
        discount=0.05,
        regimes=2,
        switch_rate=lambda x, a, p: p.rate,
        policy=lambda x, v, p: {"c": v.d("above") ** (-1 / p.gamma)},
        reward=lambda x, a, p: utility(a.c, p),
        drift=lambda x, a, p: {"above": income(x, p) - a.c},
        lowest={"above": 0},
        at_limit=lambda x, a, p: {"c": np.minimum(a.c, income(x, p))},
        guess=lambda x, p: utility(0.15 + 0.05 * (p.limit + x.above), p) / 0.05,
    )
    return mn.solve(model, seed=1, threads=1)


def put() -> mn.Solved:
    return mn.solve(
        hjb_models.put(**crossed(r=[0.03, 0.06], sigma=[0.15, 0.25, 0.4])), seed=1, threads=1
    )


def regulator() -> mn.Solved:
    (motion, root), one = np.random.default_rng(0).normal(0, 5**-0.5, (2, 2, 5, 5)), np.eye(5)
    motion = motion / 2 + [0.2 * one, -one]
    return mn.solve(
        hjb_models.regulator(motion, (one + root @ root.transpose(0, 2, 1)) / 2), threads=1
    )


def orchard(trees: int = 10, rho: float = 0.04, sigma: float = 0.2) -> mn.Solved:
    def roots(x: Any) -> Any:  # of each tree's share of the dividends
        own = np.exp((x.logs - x.logs[0]) / 2)
        return own * (1 / np.sqrt(own @ own))

    def point(random: Any, p: Any) -> Any:
        return np.sqrt(1 - sigma**2 * np.log(1 - random.uniform()) / rho) * random.normal(
            size=trees
        )

    model = mn.Hjb(
        states={"logs": mn.Range(-4, 4, size=trees)},
        discount=rho,
        reward=lambda x, a, p: roots(x)[0] ** 2,
        drift={"logs": 0},
        volatility={"logs": sigma},
        guess=lambda x, p: roots(x)[0] ** 2 / rho,
        unit=lambda x, p: roots(x)[0] / (trees**0.5 * rho),
        features=lambda x, p: 3 * roots(x),
        yardstick=1 / (rho * trees),
        points=mn.Drawn(256, point),
    )
    fleet = mn.Fleet(f"{trees}, dense 32 silu, dense 16 silu, dense 16 silu, dense 1", 1, seed=1)
    starts = np.random.default_rng(0).normal(size=(32, trees))
    adam: dict[str, Any] = {"adam_steps": 500, "learning_rate": 0.01, "iterations": 0, "paths": 32}
    return mn.solve(
        model, fleet, starts=starts, tolerance=5e-3, residual_tolerance=0.05, threads=1, **adam
    )


def static_seconds(program: str, name: str) -> float:
    """Of the solver and its checks, without the program's own scoring."""
    with tempfile.TemporaryDirectory() as folder:
        more = ["--trees", "10", "--steps", "500"] * (name == "orchard")
        command = [program, name, "--threads", "1", "--out", folder, *more]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return sum(map(float, re.findall(r"([\d.]+) s\b", said)))


GALLERY: list[Callable[[], mn.Solved]] = [
    merton,
    cara,
    huggett,
    life_cycle,
    put,
    regulator,
    orchard,
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", required=True, help="the folder of bench and hjb_gallery")
    parser.add_argument("--rounds", type=int, default=9, help="of a workload; the best is kept")
    parser.add_argument("--solves", type=int, default=3, help="the same for a model of the gallery")
    names = ["mlp_small", "hjb", *(solve.__name__ for solve in GALLERY)]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    flags = parser.parse_args()
    print("| problem | traced rate over compiled | seconds | converged |\n|---|---|---|---|")
    for name in filter(flags.only.__contains__, names[:2]):
        share = workload_share(f"{flags.programs}/bench", name, flags.rounds)
        print(f"| `{name}` | {share:.2f} | | |")
    for solve in (own for own in GALLERY if own.__name__ in flags.only):
        static = seconds = np.inf
        for _ in range(flags.solves):
            static = min(static, static_seconds(f"{flags.programs}/hjb_gallery", solve.__name__))
            start = time.perf_counter()
            status = solve().status
            seconds = min(seconds, time.perf_counter() - start)
        sound = f"{sum(status == 'converged')} of {len(status)}"
        print(f"| `{solve.__name__}` | {static / seconds:.2f} | {seconds:.1f} | {sound} |")


if __name__ == "__main__":
    main()
