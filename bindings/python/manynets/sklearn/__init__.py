"""scikit-learn estimators that train on manynets. They need scikit-learn 1.6 or later."""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "manynets.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn"
    )

from ._grouped import GroupedRegressor
from ._mlp import MLPClassifier, MLPRegressor
from ._search import FleetSearchCV

__all__ = ["FleetSearchCV", "GroupedRegressor", "MLPClassifier", "MLPRegressor"]
