"""scikit-learn estimators that train on manynets. They need scikit-learn 1.6 or later."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(
        "manynets.sklearn needs scikit-learn: pip install scikit-learn", name="sklearn"
    )

from ._ensemble import FleetClassifier, FleetRegressor
from ._grouped import GroupedRegressor
from ._mlp import MLPClassifier, MLPRegressor

if TYPE_CHECKING:
    from ._search import FleetSearchCV
else:

    def __getattr__(name: str) -> type:
        """Only the search uses private names of scikit-learn, so only it fails if one goes."""
        if name != "FleetSearchCV":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        try:
            from ._search import FleetSearchCV
        except ImportError as error:
            raise ImportError(
                f"FleetSearchCV does not work with this version of scikit-learn ({error}). "
                "GridSearchCV takes the same arguments"
            ) from error
        return FleetSearchCV


__all__ = [
    "FleetClassifier", "FleetRegressor", "FleetSearchCV", "GroupedRegressor", "MLPClassifier",
    "MLPRegressor",
]  # fmt: skip
