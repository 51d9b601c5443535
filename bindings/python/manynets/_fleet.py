"""Fleets of models with one shape."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _checks as check
from . import _core, _frames, _html, _nets
from ._checks import Floats
from ._data import Dataset
from ._keyed import Keyed
from ._keys import Key, Keys
from ._model import Model
from ._native import Cut
from ._nets import Sequential
from ._pickles import read_from, written_by
from ._states import States
from ._views import View, series, unpack

if TYPE_CHECKING:
    import onnx
    import torch


def fleet_options(dtype: DTypeLike, seed: int, first_id: int) -> tuple[int, int, int]:
    size = check.float_type(dtype).itemsize
    return size, check.unsigned("seed", seed), check.unsigned("first_id", first_id)


class Fleet(Keyed):
    """Models of one `net`, each with its own weights. `models` is their number, or their keys.

    A model's id is a hash of its key, or else `first_id` plus its position. Its first weights, and
    every random choice in its training, follow from `seed` and its id. `dtype` is float32 or
    float64. `fleet[k]` is one model, and a slice, a list or a mask gives a new fleet.
    """

    def __init__(
        self,
        net: Sequential | str,
        models: int | Iterable[Key],
        *,
        seed: int = 0,
        first_id: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        options = fleet_options(dtype, seed, first_id)
        if isinstance(models, str | bytes) or not np.iterable(models):
            count = check.integer("models", models)
            self._take(_core.fleet_create(_nets.text_of(net), count, options))
            self._keys = None
            return
        keys = Keys(models)  # type: ignore[arg-type]
        self._take(_core.fleet_create_keyed(_nets.text_of(net), keys.texts(), options))
        self._keys = keys if keys.all else None

    def _take(self, handle: _core.Handle) -> Self:
        self._handle = handle
        inputs, layers, self._state, self._parameters, self._tensors = _core.fleet_describe(handle)
        self._net = Sequential(inputs, *_nets.layers_from(layers))
        return self

    @classmethod
    def _around(cls, handle: _core.Handle) -> Self:
        return cls.__new__(cls)._take(handle)

    @staticmethod
    def join(fleets: Iterable["Fleet"]) -> "Fleet":
        """A new fleet of all these fleets' models, whose ids must differ. It takes one pass."""
        each = enumerate(check.listed("fleets", fleets))
        handles = [check.instance(f"fleets[{i}]", one, Fleet)._handle for i, one in each]
        return Fleet._around(_core.fleet_join(handles))

    @staticmethod
    def from_torch(
        module: "torch.nn.Module",
        net: Sequential | str | None = None,
        *,
        seed: int = 0,
        first_id: int = 0,
        dtype: DTypeLike = np.float32,
    ) -> "Fleet":
        """A fleet of one model with this module's weights.

        It reads the net from an `nn.Sequential`. For a module with a `forward` of its own, give
        the `net` that it computes: its layers are then taken in the order of `module.modules()`.
        """
        from ._torch import from_torch

        return from_torch(module, net, seed, first_id, dtype)

    @property
    def net(self) -> Sequential:
        """The shape that all models have."""
        return self._net

    @property
    def dtype(self) -> check.FloatType:
        """float32 or float64."""
        return self._parameters.dtype

    @property
    def parameters(self) -> Floats:
        """The weights themselves, with a row for each model. The view keeps them alive."""
        return self._parameters.view()

    @parameters.setter
    def parameters(self, values: ArrayLike) -> None:
        check.assign("parameters", self._parameters, values)

    @property
    def ids(self) -> NDArray[np.uint64]:
        """Each model's id, which stays with it when it is selected, appended or saved."""
        return np.array(_core.fleet_models(self._handle, 0, len(self))[0], np.uint64)

    @property
    def failed(self) -> NDArray[np.bool_]:
        """Which models have failed without one sound epoch, and so predict NaN."""
        return np.array(_core.fleet_failed(self._handle, 0, len(self)), np.bool_)

    @property
    def input_names(self) -> tuple[str, ...] | None:
        """The columns that it takes from a frame: those of its first fit, unless you set them."""
        return self._names()[0] or None

    @input_names.setter
    def input_names(self, names: Iterable[str] | None) -> None:
        self._name((_given_names("input_names", names), self._names()[1]))

    @property
    def target_names(self) -> tuple[str, ...] | None:
        """The same for the targets."""
        return self._names()[1] or None

    @target_names.setter
    def target_names(self, names: Iterable[str] | None) -> None:
        self._name((self._names()[0], _given_names("target_names", names)))

    def tensor(self, layer: int, name: str | None = None) -> Floats:
        """A view of one tensor of all models, by PyTorch's name; by default the layer's first."""
        layer = check.position("layer", layer, len(self._net.layers))
        found = {tensor[0]: tensor[2:] for tensor in self._tensors if tensor[1] == layer}
        index = 0 if name is None else check.choice("name", name, list(found))
        offset, rows, columns = list(found.values())[index]
        block = self._parameters[:, offset : offset + rows * max(columns, 1)]
        return block.reshape(len(self), rows, columns) if columns else block

    def find(self, id: int) -> int | None:
        """The position of the model with this id."""
        position = _core.fleet_find(self._handle, check.unsigned("id", id))
        return position if position >= 0 else None

    def select(self, positions: Iterable[int] | Iterable[bool]) -> "Fleet":
        """A new fleet of the models at these positions, or where a mask of K booleans is true.

        A pandas mask whose index has the keys, as one from `report.to_frame()` does, goes by key.
        """
        chosen = check.listed("positions", self._by_key(positions))
        if chosen and all(isinstance(value, bool | np.bool_) for value in chosen):
            if len(chosen) != len(self):
                rule = f"be {len(self)}, the number of models"
                raise ValueError(check.complaint("the length of the mask", len(chosen), rule))
            chosen = np.flatnonzero(chosen).tolist()
        chosen = [check.position(f"positions[{i}]", k, len(self)) for i, k in enumerate(chosen)]
        return Fleet._around(_core.fleet_select(self._handle, chosen))

    def append(self, other: "Fleet") -> "Fleet":
        """A new fleet of both fleets' models, whose ids must differ. Neither is changed."""
        return Fleet.join([self, check.instance("other", other, Fleet)])

    def first_layers(self, count: int) -> "Fleet":
        """A new fleet that predicts the outputs of layer `count - 1`, such as an encoder's."""
        return Fleet._around(_core.fleet_first_layers(self._handle, check.integer("count", count)))

    def replicate(self, position: int, count: int, first_id: int = 0) -> "Fleet":
        """A new fleet of copies of one model, with new ids."""
        position = check.position("position", position, len(self))
        count, first_id = check.integer("count", count), check.unsigned("first_id", first_id)
        return Fleet._around(_core.fleet_replicate(self._handle, position, count, first_id))

    def mask_inputs(self, mask: ArrayLike) -> None:
        """Hides an input from a model wherever this K x inputs matrix has 0 or False."""
        _core.fleet_mask_inputs(self._handle, check.matrix("mask", mask))

    def input_mask(self) -> NDArray[np.bool_]:
        """Which inputs each model sees."""
        mask = np.empty((len(self), self._net.inputs))
        _core.fleet_input_mask(self._handle, mask)
        return mask.astype(np.bool_)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self,
        data: Dataset | View,
        states: States | Floats | None = None,
        *,
        threads: int = 0,
        dropout: float = 0,
        draw: int = 0,
    ) -> list[Floats]: ...

    @overload
    def predict(
        self,
        data: ArrayLike,
        states: States | Floats | None = None,
        *,
        threads: int = 0,
        dropout: float = 0,
        draw: int = 0,
    ) -> Floats: ...

    def predict(
        self,
        data: Dataset | View | ArrayLike,
        states: States | Floats | None = None,
        *,
        threads: int = 0,
        dropout: float = 0,
        draw: int = 0,
    ) -> list[Floats] | Floats:
        """Every model's predictions.

        A dataset or its view gives a list, with a matrix for each model's own table. One matrix
        for all models, or an array of K x rows x inputs, gives an array of K x rows x outputs.
        Each series starts from its own of `states` if given, and leaves its last state there.
        With `dropout` above 0 the predictions are random, and `draw` picks the draw. A frame gives
        the columns of `input_names`, and a model that has `failed` predicts NaN.
        """
        if isinstance(data, Dataset | View):
            samples = self._tables(data, False)
        else:
            samples = self._tables(series(self._as_dataset(data)), False)
        with self._carried(states) as own:
            found = self._predict(samples, own, threads, dropout, draw)
        bounds = np.empty(len(self) + 1, np.int64)
        _core.predictions_bounds(found, bounds)
        outputs = np.empty((bounds[-1], self._net.outputs), self.dtype, "F")
        _core.predictions_copy(found, bounds[:-1], outputs)
        if isinstance(data, Dataset | View):
            return [outputs[first:end] for first, end in itertools.pairwise(bounds.tolist())]
        return outputs.reshape(len(self), len(outputs) // max(len(self), 1), self._net.outputs)

    def to_onnx(self, path: check.Path | None = None) -> "onnx.ModelProto":
        """The mean of the models that have not failed, as `Model.to_onnx` gives one model."""
        import onnx

        from ._onnx import to_onnx

        model = to_onnx(self)
        if path is not None:
            onnx.save(model, os.fsdecode(check.path("path", path)))
        return model

    def _predict(
        self,
        samples: tuple[Dataset, Cut],
        states: Floats | None,
        threads: int,
        dropout: float = 0,
        draw: int = 0,
    ) -> _core.Handle:
        return _core.fleet_predict(
            self._handle,
            samples[0]._handle,
            samples[1],
            check.integer("threads", threads),
            check.number("dropout", dropout),
            check.unsigned("draw", draw),
            states,
        )

    def _names(self) -> _frames.BothNames:
        return _core.fleet_names(self._handle)

    def _name(self, names: _frames.BothNames) -> None:
        _core.fleet_name_columns(self._handle, _frames.encoded(names))

    def _inputs(self, given: ArrayLike) -> ArrayLike:
        """With the columns of frames in the fleet's order."""
        if isinstance(given, np.ndarray):
            return given
        ordered: ArrayLike = _frames.each_in_order("inputs", given, self._names()[0])
        return ordered

    def _as_dataset(self, given: ArrayLike) -> Dataset:
        """Of one matrix for all models, or of matrices of one shape."""
        inputs = self._inputs(given)
        if isinstance(inputs, list | tuple):
            shapes = sorted({getattr(table, "shape", ()) for table in inputs} - {()})
            if len(shapes) > 1:
                rule = "be one shape: give tables that differ as series(Dataset(inputs))"
                raise ValueError(check.complaint("the shape of inputs", shapes, rule))
        return Dataset._of_inputs(check.array("inputs", inputs, self.dtype), len(self))

    def _tables(self, data: Dataset | View, with_targets: bool = True) -> tuple[Dataset, Cut]:
        """This data, with its keys and the columns of its frames in the fleet's order."""
        tables, cut = unpack(data, self.dtype)
        if tables._has_names():
            tables = tables._ordered(self._names(), with_targets)
        return tables._for_keys(self._keys), cut

    def __len__(self) -> int:
        return len(self._parameters)

    @overload
    def __getitem__(self, which: slice | Iterable[Any]) -> "Fleet": ...  # type: ignore[overload-overlap]

    @overload
    def __getitem__(self, which: SupportsIndex) -> Model: ...

    def __getitem__(self, which: Any) -> "Model | Fleet":
        if isinstance(which, slice):
            return self.select(range(len(self))[which])
        if isinstance(which, str):
            raise TypeError(check.complaint("position", which, "be an integer: loc takes a key"))
        return self.select(which) if np.iterable(which) else Model(self, which)

    def __iter__(self) -> Iterator[Model]:
        return (Model(self, k) for k in range(len(self)))

    def __repr__(self) -> str:
        by = failed = ""
        with contextlib.suppress(RuntimeError):  # another thread is training it
            by = f" by {', '.join(form.by)}" if (form := self._form()) and self._keys else ""
            failed = f"; {count} failed" if (count := self.failed.sum()) else ""
        return f"<Fleet of {len(self)} models{by}: {self._net}; {self.dtype}{failed}>"

    def _repr_html_(self) -> str | None:
        with contextlib.suppress(RuntimeError):
            return _html.of_fleet(self)
        return None

    def __getstate__(self) -> dict[str, Any]:
        return {"file": written_by(lambda path: _core.fleet_save(self._handle, path))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._take(read_from(state["file"], lambda path: _core.fleet_load(path, None)))


def _given_names(field: str, names: Iterable[str] | None) -> _frames.Names:
    return () if names is None else _frames.checked_names(field, check.iterable(field, names))
