"""Times FleetSearchCV against GridSearchCV with scikit-learn's own MLP, on the same folds."""

import argparse
import math
import sys
import time
import warnings
from importlib.metadata import version
from typing import Any

import manynets as mn
from manynets import sklearn as ours
from sklearn import datasets, neural_network
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.preprocessing import scale

GRID = {
    "learning_rate_init": [1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2],
    "alpha": [1e-4, 1e-2, 1e-1, 1.0],
}
FOLDS = 5
LEAST_SPEEDUP, MOST_LOSS = 30, 0.01


def problem(name: str) -> tuple[Any, Any, str, Any]:
    """The inputs, the targets, the estimator's name and the splitter."""
    if name == "digits":
        X, y = datasets.load_digits(return_X_y=True)
        return X / 16, y, "MLPClassifier", StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    X, y = datasets.load_diabetes(return_X_y=True)
    return scale(X), scale(y), "MLPRegressor", KFold(FOLDS, shuffle=True, random_state=0)


def measure(name: str, epochs: int, jobs: int, rounds: int) -> list[tuple[float, float]]:
    """The seconds and the best score of scikit-learn's search, and then of ours."""
    X, y, estimator, folds = problem(name)
    results = []
    for search, module, repeats in (
        (GridSearchCV, neural_network, 1),
        (ours.FleetSearchCV, ours, rounds),
    ):
        # No fit stops early, so both sides run the same epochs.
        mlp = getattr(module, estimator)(
            hidden_layer_sizes=(32, 32), batch_size=32, n_iter_no_change=math.inf, random_state=0
        )
        # Starts the workers and lets them import, which the timed search is then spared.
        search(mlp.set_params(max_iter=1), {}, cv=folds, n_jobs=jobs).fit(X, y)
        timed = search(mlp.set_params(max_iter=epochs), GRID, cv=folds, n_jobs=jobs)
        seconds = []
        for _ in range(repeats):
            start = time.perf_counter()
            timed.fit(X, y)
            seconds.append(time.perf_counter() - start)
        results.append((sorted(seconds)[repeats // 2], timed.best_score_))
    return results


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", choices=("digits", "diabetes"), action="append", help="or both")
    parser.add_argument("--epochs", type=positive, default=80)
    parser.add_argument("--jobs", type=positive, default=2, help="n_jobs of both searches")
    parser.add_argument("--rounds", type=positive, default=3, help="of ours; the median is kept")
    flags = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)

    print(
        f"{math.prod(map(len, GRID.values()))} settings, {FOLDS} folds and the refit; "
        f"{flags.epochs} epochs, n_jobs={flags.jobs}; scikit-learn {version('scikit-learn')} in "
        f"float64, manynets in float32 with {mn.instruction_set()}\n\n"
        "| data | GridSearchCV, s | FleetSearchCV, s | times as fast | its best score | ours |\n"
        "|---|---|---|---|---|---|"
    )
    missed = []
    for name in flags.data or ("digits", "diabetes"):
        (slow, their_score), (fast, score) = measure(name, flags.epochs, flags.jobs, flags.rounds)
        times = f"{slow:.3g} | {fast:.3g} | {slow / fast:.1f}"
        print(f"| {name} | {times} | {their_score:.4f} | {score:.4f} |", flush=True)
        if slow / fast < LEAST_SPEEDUP:
            missed.append(f"{name}: less than {LEAST_SPEEDUP} times as fast")
        if not score >= their_score - MOST_LOSS:
            missed.append(f"{name}: the best score is more than {MOST_LOSS} lower")
    if missed:
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    main()
