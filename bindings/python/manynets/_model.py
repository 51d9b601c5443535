"""A view of one model of a fleet."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from . import _checks as check
from . import _core
from ._checks import Floats
from ._derivatives import Derivative
from ._keys import Key

if TYPE_CHECKING:
    import onnx
    import torch

    from ._fleet import Fleet


class Model:
    """One model of a fleet, as `fleet[k]` gives it. It is a view, and keeps the fleet alive."""

    def __init__(self, fleet: "Fleet", position: int) -> None:
        from ._fleet import Fleet

        self._fleet = check.instance("fleet", fleet, Fleet)
        self._position = check.position("position", position, len(fleet))

    def _facts(self) -> tuple[list[int], list[int], list[int]]:
        return _core.fleet_models(self._fleet._handle, self._position, 1)

    @property
    def id(self) -> int:
        """With the seed, it decides the model's random choices."""
        return self._facts()[0][0]

    @property
    def key(self) -> Key:
        """Its key, if the fleet has keys."""
        return self._fleet.keys[self._position]

    @property
    def seed(self) -> int:
        """That of the fleet in which the model was made."""
        return self._facts()[1][0]

    @property
    def standardized(self) -> bool:
        """Whether a `fit` has given the model its standardisation."""
        return bool(self._facts()[2][0])

    @property
    def failed(self) -> bool:
        """Whether it has failed without one sound epoch, and so predicts NaN."""
        return bool(_core.fleet_failed(self._fleet._handle, self._position, 1)[0])

    @property
    def parameters(self) -> Floats:
        """A view of the weights: layer by layer, with each tensor row-major."""
        row: Floats = self._fleet.parameters[self._position]
        return row

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        check.assign("parameters", self.parameters, values)

    def tensor(self, layer: int, name: str | None = None) -> Floats:
        """A view of one tensor, by PyTorch's name; by default the layer's first."""
        tensor: Floats = self._fleet.tensor(layer, name)[self._position]
        return tensor

    def copy_from(self, other: "Model") -> None:
        """Takes another model's weights, standardisation and mask, and keeps its id and seed."""
        other = check.instance("other", other, Model)
        _core.model_copy(self._fleet._handle, self._position, other._fleet._handle, other._position)

    def initial_state(self) -> Floats:
        """A recurrent state of zeros."""
        return np.zeros(self._fleet._state, self._fleet.dtype)

    def predict(self, inputs: ArrayLike, state: Floats | None = None) -> Floats:
        """A row of outputs for each row of inputs, which a recurrent net takes as one series.

        That starts from `state` if given, and leaves its last state there.
        """
        fleet = self._fleet
        rows = check.matrix("inputs", fleet._inputs(inputs), fleet.dtype)
        if state is not None:
            state = check.carried("state", state, (fleet._state,))
        outputs = np.empty((len(rows), fleet.net.outputs), fleet.dtype)
        _core.model_predict(fleet._handle, self._position, rows, state, outputs)
        return outputs

    def derivative(self, inputs: ArrayLike, which: Derivative) -> Floats:
        """A derivative of each output by the inputs, such as `d(0)` or `d(0, 1)`, at each row."""
        fleet = self._fleet
        first, second = (*Derivative.checked(which, fleet.net.inputs), -1)[:2]
        rows = check.matrix("inputs", fleet._inputs(inputs), fleet.dtype)
        outputs = np.empty((len(rows), fleet.net.outputs), fleet.dtype)
        _core.model_derivative(fleet._handle, self._position, rows, first, second, outputs)
        return outputs

    def to_torch(self) -> "torch.nn.Sequential":
        """A module with a copy of the weights, and the standardisation and mask folded in.

        A recurrent one takes steps x inputs, or batch x steps x inputs. A model that has `failed`
        is refused.
        """
        from ._torch import to_torch

        return to_torch(self)

    def to_onnx(self, path: check.Path | None = None) -> "onnx.ModelProto":
        """An ONNX model that does what `predict` does, also written to `path` if that is given.

        It takes "inputs" of rows x inputs, and gives "outputs" of rows x outputs, with the
        standardisation and the mask inside. It needs the package `onnx`.
        """
        return self._fleet.select([self._position]).to_onnx(path)

    def __repr__(self) -> str:
        key = f" {self.key!r}" if self._fleet._keys else ""
        return f"<Model{key} at position {self._position}: {self._fleet.net}>"
