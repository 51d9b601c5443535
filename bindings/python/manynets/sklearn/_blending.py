"""What an ensemble learns from its members' out-of-fold predictions."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import softmax

from ._tables import Array

# A loss maps the members' weights to the mean negative log-likelihood, and to its gradient.
Loss = Callable[[Array], tuple[float, Array]]
_TINY = 1e-7


def squared_error(errors: Array, shares: Array) -> Loss:
    """For members x rows. The likelihood is a normal one, whose variance is fitted too."""
    errors = errors / (np.abs(errors).max() or 1)
    products = (errors * shares) @ errors.T + 1e-30

    def loss(weights: Array) -> tuple[float, Array]:
        variance = weights @ products @ weights
        return float(np.log(variance)) / 2, products @ weights / variance

    return loss


def log_loss(chances: Array, shares: Array) -> Loss:
    """For members x rows of the probabilities that were given to the true classes."""

    def loss(weights: Array) -> tuple[float, Array]:
        mixed = weights @ chances + _TINY
        return -float(shares @ np.log(mixed)), -chances @ (shares / mixed)

    return loss


def blend(loss: Loss, members: int, rows: int) -> Array:
    """The weights with the least loss, drawn towards equal ones as far as the rows are few.

    The penalty is their negative entropy. Weights too small to matter become 0.
    """

    def objective(logits: Array) -> tuple[float, Array]:
        weights = softmax(logits)
        value, slopes = loss(weights)
        penalties = 3 / rows * np.log(weights + 1e-300)
        slopes = slopes + penalties
        return value + weights @ penalties, weights * (slopes - weights @ slopes)

    found = minimize(objective, np.zeros(members), jac=True, method="L-BFGS-B", tol=1e-7)
    weights = softmax(found.x)
    weights[weights < 0.01 * weights.max()] = 0
    return np.asarray(weights / weights.sum())


def tempered(probabilities: Array, power: float) -> Array:
    powers = np.maximum(probabilities, 1e-30) ** power
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def calibration(probabilities: Array, classes: Array, shares: Array) -> float:
    """The power for `tempered` with the least log loss, under a prior that its log is 0 ± 0.2."""

    def objective(log_power: float) -> float:
        chances = tempered(probabilities, np.exp(log_power))[np.arange(len(classes)), classes]
        prior = (log_power / 0.2) ** 2 / 2
        return float(prior / len(classes) - shares @ np.log(chances + _TINY))

    return float(np.exp(minimize_scalar(objective, bounds=(-1, 1), method="bounded").x))
