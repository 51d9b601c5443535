"""The parameters that both MLPs take, and the rules for any estimator's."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

ACTIVATIONS = {"identity": "none", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu"}

Rule = tuple[Callable[[Any], bool], str]


def _whole(x: Any) -> bool:
    return type(x) is int or isinstance(x, Integral)  # the first test is ten times as fast


def _real(x: Any) -> bool:
    return (type(x) is float or isinstance(x, Real)) and -1e30 < float(x) < 1e30


def _count(x: Any) -> bool:
    return _whole(x) and 1 <= x < 2**31


def _among(x: Any, names: Collection[str]) -> bool:
    return isinstance(x, str) and x in names


def _widths(x: Any) -> bool:
    listed = isinstance(x, list | tuple | range) or (isinstance(x, np.ndarray) and x.ndim == 1)
    return all(map(_count, x)) if listed else _count(x)


def _seed(x: Any) -> bool:
    return x is None or isinstance(x, np.random.RandomState) or (_whole(x) and 0 <= x < 2**32)


def _folds(x: Any) -> bool:
    splits = not isinstance(x, str) and (hasattr(x, "split") or np.iterable(x))
    return splits or (_count(x) and x >= 2)


def _dtype(x: Any) -> bool:
    try:
        return _among(x, ["auto"]) or x is not None and np.dtype(x) in (np.float32, np.float64)
    except TypeError:
        return False


def one_of(*names: str) -> Rule:
    return lambda x: _among(x, names), "one of " + ", ".join(map(repr, names))


FLAG: Rule = lambda x: isinstance(x, bool | np.bool_), "True or False"
JOBS: Rule = lambda x: x is None or (_whole(x) and x != 0), "None or a whole number other than 0"
COUNT: Rule = _count, "a whole number from 1 and below 2**31"
SEED: Rule = _seed, "None, a RandomState, or a whole number from 0 and below 2**32"
FOLDS: Rule = _folds, "a whole number from 2, a splitter or a list of splits"
_POSITIVE: Rule = lambda x: _real(x) and x > 0, "a number above 0 and below 1e30"
_NON_NEGATIVE: Rule = lambda x: _real(x) and x >= 0, "a number from 0 and below 1e30"
_BELOW_ONE: Rule = lambda x: _real(x) and 0 <= x < 1, "a number from 0 and below 1"

_RULES: dict[str, Rule] = {
    "hidden_layer_sizes": (_widths, "a whole number from 1, or a sequence of them"),
    "activation": one_of(*ACTIVATIONS),
    "solver": one_of("adam", "sgd"),
    "alpha": _NON_NEGATIVE,
    "batch_size": (lambda x: _count(x) or _among(x, ["auto"]), f"'auto' or {COUNT[1]}"),
    "learning_rate": one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": _POSITIVE,
    "power_t": _NON_NEGATIVE,
    "max_iter": COUNT,
    "shuffle": FLAG,
    "random_state": SEED,
    "tol": _NON_NEGATIVE,
    "verbose": (lambda x: FLAG[0](x) or (_whole(x) and x >= 0), "True, False or a number from 0"),
    "warm_start": FLAG,
    "momentum": _BELOW_ONE,
    "nesterovs_momentum": FLAG,
    "early_stopping": FLAG,
    "validation_fraction": _BELOW_ONE,
    "beta_1": _BELOW_ONE,
    "beta_2": _BELOW_ONE,
    "epsilon": _POSITIVE,
    "n_iter_no_change": (
        lambda x: isinstance(x, Real) and (x == math.inf or (_whole(x) and not x < 1)),
        "a whole number from 1, or numpy.inf",
    ),
    "n_models": COUNT,
    "standardize": one_of("auto", "none"),
    "dtype": (_dtype, "'auto', 'float32' or 'float64'"),
    "n_jobs": JOBS,
}


def require(name: str, value: Any, rule: Rule) -> None:
    if not rule[0](value):
        raise ValueError(f"{name} is {value!r}, but must be {rule[1]}")


class Parameters(BaseEstimator):  # type: ignore[misc]
    standardize = "auto"  # for a pickle that lacks it

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: str = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float = 1e-4,
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = False,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float = 10,
        n_models: int = 1,
        standardize: str = "auto",
        dtype: Any = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.n_models = n_models
        self.standardize = standardize
        self.dtype = dtype
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        for name, rule in _RULES.items():
            require(name, getattr(self, name), rule)
        if self.solver == "sgd" and self.nesterovs_momentum and self.momentum > 0:
            raise ValueError(
                "nesterovs_momentum is True, but must be False: manynets has only plain momentum"
            )
        if self.early_stopping and self.validation_fraction == 0:
            raise ValueError("validation_fraction is 0, but early_stopping needs it above 0")

    def _hidden(self) -> tuple[int, ...]:
        sizes = self.hidden_layer_sizes
        return (int(sizes),) if not hasattr(sizes, "__iter__") else tuple(map(int, sizes))

    def _dtype(self) -> str:
        return "auto" if _among(self.dtype, ["auto"]) else np.dtype(self.dtype).name

    def _batch(self) -> int:
        return 200 if isinstance(self.batch_size, str) else int(self.batch_size)

    def _schedule(self) -> str:
        return self.learning_rate if self.solver == "sgd" else "constant"
