"""The forecast program, for data frames and as the command `manynets-forecast`."""

import os
import sys
from collections.abc import Sequence

from .. import _forecast
from ._forecaster import Forecaster, forecast

__all__ = ["Forecaster", "forecast", "main"]

# Pickles then name `manynets.Forecaster`.
Forecaster.__module__ = forecast.__module__ = "manynets"


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the program with these arguments, or the command line's. Returns its exit status."""
    words = sys.argv[1:] if arguments is None else arguments
    return _forecast.main([os.fsencode(word) for word in words])
