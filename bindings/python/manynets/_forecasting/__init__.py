"""The forecast program, for data frames and as the command `manynets-forecast`."""

from ._command import main
from ._forecaster import Forecaster, cross_validate, forecast

__all__ = ["Forecaster", "cross_validate", "forecast", "main"]

# Pickles then name `manynets.Forecaster`.
Forecaster.__module__ = forecast.__module__ = cross_validate.__module__ = "manynets"
