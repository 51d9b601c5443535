"""FleetRegressor or FleetClassifier beside tuned LightGBM and CatBoost's defaults, on one thread.

The error is the root mean squared error or the log loss, as a mean over three folds.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import catboost
import lightgbm
import manynets as mn
import numpy as np
import pandas as pd
from manynets.sklearn import FleetClassifier, FleetRegressor
from sklearn import datasets
from sklearn.model_selection import KFold, StratifiedKFold

MOST_CLASSES = 10  # a target with more distinct numbers is taken for an amount
BAND = 0.05, 0.95


class Fold(NamedTuple):
    inputs: Any
    targets: Any
    new: Any
    classes: int  # 0 in a regression


Method = Callable[[Fold], tuple[Any, Any]]  # gives the predictions, and the fitted estimator


def texts_in(frame: Any) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def predicted_by(model: Any, fold: Fold, **options: Any) -> tuple[Any, Any]:
    model.fit(fold.inputs, fold.targets, **options)
    return (model.predict_proba if fold.classes else model.predict)(fold.new), model


def with_manynets(fold: Fold) -> tuple[Any, Any]:
    kind = FleetClassifier if fold.classes else FleetRegressor
    return predicted_by(kind(random_state=0, n_jobs=1), fold)


def with_catboost(fold: Fold) -> tuple[Any, Any]:
    texts = texts_in(fold.inputs)
    inputs, new = (part.fillna(dict.fromkeys(texts, "")) for part in (fold.inputs, fold.new))
    kind = catboost.CatBoostClassifier if fold.classes else catboost.CatBoostRegressor
    model = kind(thread_count=1, silent=True, allow_writing_files=False)
    return predicted_by(model, fold._replace(inputs=inputs, new=new), cat_features=texts)


def lightgbm_settings(classes: int) -> Iterator[dict[str, Any]]:
    task: dict[str, Any] = {"objective": "binary" if classes else "l2"}
    if classes > 2:
        task = {"objective": "multiclass", "num_class": classes}
    fixed = {"learning_rate": 0.06, "bagging_fraction": 0.8, "bagging_freq": 1}
    quiet = {"verbose": -1, "num_threads": 1, "force_col_wise": True, "feature_pre_filter": False}
    random = np.random.default_rng(0)
    for _ in range(6):
        drawn = {
            "num_leaves": random.choice([4, 8, 16, 32]),
            "min_data_in_leaf": random.choice([3, 10, 20]),
            "feature_fraction": random.uniform(0.4, 1),
            "lambda_l2": 10 ** random.uniform(-2, 1),
        }
        yield task | fixed | quiet | drawn


def with_lightgbm(fold: Fold) -> tuple[Any, Any]:
    """Six settings stop early on five folds, and the fold models of the best two are averaged."""
    inputs = fold.inputs.astype(dict.fromkeys(texts_in(fold.inputs), "category"))
    new = fold.new.astype(dict.fromkeys(texts_in(fold.inputs), "category"))
    data = lightgbm.Dataset(inputs, fold.targets, free_raw_data=False)
    tried: list[tuple[float, Any]] = []
    for settings in lightgbm_settings(fold.classes):
        curves: dict[str, Any] = lightgbm.cv(
            settings,
            data,
            num_boost_round=600,
            stratified=bool(fold.classes),
            callbacks=[lightgbm.early_stopping(25, verbose=False)],
            return_cvbooster=True,
        )
        (means,) = (curve for name, curve in curves.items() if name.endswith("-mean"))
        tried.append((means[-1], curves["cvbooster"]))
    tried.sort(key=lambda pair: pair[0])
    each = [models.predict(new, num_iteration=models.best_iteration) for _, models in tried[:2]]
    mean = np.mean(each, axis=(0, 1))
    return np.column_stack([1 - mean, mean]) if fold.classes == 2 else mean, None


def measure(method: Method, inputs: Any, targets: Any, classes: int) -> tuple[float, float, float]:
    """The error, the CPU seconds of one fit with its prediction, and the share within the band."""
    results = []
    splitter = (StratifiedKFold if classes else KFold)(3, shuffle=True, random_state=0)
    for training, test in splitter.split(inputs, targets):
        fold = Fold(inputs.iloc[training], targets[training], inputs.iloc[test], classes)
        began = time.process_time()
        predictions, model = method(fold)
        seconds, truth, covered = time.process_time() - began, targets[test], np.nan
        if classes:
            chances = np.take_along_axis(predictions, truth[:, None], axis=1)
            error = -np.log(np.maximum(chances, 1e-4)).mean()
        else:
            error = np.sqrt(np.square(predictions - truth).mean())
        if isinstance(model, FleetRegressor):
            low, high = model.predict_quantiles(fold.new, BAND).T
            covered = ((low <= truth) & (truth <= high)).mean()
        results.append((error, seconds, covered))
    error, seconds, covered = np.mean(results, axis=0)
    return error, seconds, covered


def problem(frame: Any, target: str | None, task: str | None) -> tuple[Any, Any, int]:
    target = frame.columns[-1] if target is None else target
    if target not in frame:
        raise ValueError(f"it has no column {target!r}")
    frame = frame.dropna(subset=[target])
    targets, inputs = frame[target], frame.drop(columns=target)
    inputs.columns = [f"x{i}" for i in range(inputs.shape[1])]  # LightGBM refuses some names
    inputs = inputs.astype(dict.fromkeys(texts_in(inputs), "str"))
    labels = target in texts_in(frame) or targets.nunique() <= MOST_CLASSES
    if task == "regression" or (task is None and not labels):
        return inputs, targets.to_numpy(float), 0
    classes, positions = np.unique(targets, return_inverse=True)
    return inputs, positions, len(classes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", type=Path, help="CSV files, or two of scikit-learn's")
    parser.add_argument("--target", help="its column; by default the last")
    parser.add_argument(
        "--task",
        choices=("regression", "classification"),
        help=f"by default, text or at most {MOST_CLASSES} distinct numbers are classes",
    )
    flags = parser.parse_args()
    problems = []
    for path in flags.tables:
        try:
            problems.append((path.stem, problem(pd.read_csv(path), flags.target, flags.task)))
        except (OSError, ValueError) as error:
            parser.error(f"{path}: {error}")
    for name in () if flags.tables else ("diabetes", "breast_cancer"):
        frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
        problems.append((name, problem(frame, None, None)))

    print(
        f"manynets with {mn.instruction_set()}, LightGBM {version('lightgbm')}, CatBoost "
        f"{version('catboost')}; the error, and the CPU time of a fit\n\n"
        "| table | rows | error | manynets | LightGBM | CatBoost | within the 90% band |\n"
        "|---|---|---|---|---|---|---|"
    )
    results = []
    for name, (inputs, targets, classes) in problems:
        methods = with_manynets, with_lightgbm, with_catboost
        results.append(row := [measure(method, inputs, targets, classes) for method in methods])
        cells = " | ".join(f"{error:.4g} in {seconds:.1f} s" for error, seconds, _ in row)
        kind, band = ("log loss", "") if classes else ("RMSE", f"{row[0][2]:.1%}")
        print(f"| {name} | {len(targets):,} | {kind} | {cells} | {band} |", flush=True)
    errors, times, _ = np.transpose(results)
    shares = np.exp(np.log(errors / errors[1]).mean(axis=1)), times.sum(axis=1) / times[1].sum()
    cells = " | ".join(f"{a:.3f} in {b:.2f}" for a, b in zip(*shares, strict=True))
    print(f"| over LightGBM | | | {cells} | |")


if __name__ == "__main__":
    main()
