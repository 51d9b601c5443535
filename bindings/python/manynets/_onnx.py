"""A model, or the mean of several, as an ONNX graph. Only this call imports `onnx`."""

import itertools
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from . import _core
from ._checks import Floats
from ._fleet import Fleet
from ._nets import (
    Dense,
    Embedding,
    Gru,
    Layer,
    LayerNorm,
    Lstm,
    Net,
    Periodic,
    Residual,
    Rnn,
    width_after,
)

_OPSET = helper.make_opsetid("", 17)
# ONNX's operator, and where it has PyTorch's gates.
_RECURRENT = {Rnn: ("RNN", [0]), Gru: ("GRU", [1, 0, 2]), Lstm: ("LSTM", [0, 3, 1, 2])}
Take = Callable[..., Floats]  # the model's next tensor, of this shape


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names = (f"t{i}" for i in itertools.count())

    def add(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """An input is a name or a constant. It returns the name of the first output."""
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        results = [next(self._names) for _ in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return results[0]

    def _constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), next(self._names)))
        return self.constants[-1].name

    def layers(self, layers: tuple[Layer, ...], x: str, width: int, take: Take) -> str:
        if isinstance(layers[0], Net):
            nets = [one.layers for one in layers if isinstance(one, Net)]
            return self.add("Concat", *(self.layers(one, x, width, take) for one in nets), axis=1)
        for layer in layers:
            if isinstance(layer, Residual):
                x = self.add("Add", x, self.layers(layer.layers, x, width, take))
            elif isinstance(layer, LayerNorm):
                x = self.add("LayerNormalization", x, take(width), take(width), epsilon=1e-5)
            elif isinstance(layer, Dense):
                x = self.add("Gemm", x, take(layer.width, width), take(layer.width), transB=1)
                x = self._activation(layer.activation, x)
            elif isinstance(layer, Rnn | Gru | Lstm):
                x = self._recurrent(layer, x, width, take)
            elif isinstance(layer, Embedding):
                x = self._embedding(layer, x, width, take)
            elif isinstance(layer, Periodic):
                x = self._periodic(layer, x, width, take)
            width = width_after(layer, width)
        return x

    def _columns(self, x: str, first: int, end: int) -> list[str]:
        """A list for `Concat`, which is empty if there are none."""
        return [self.add("Slice", x, [first], [end], [1])] if first < end else []

    def _embedding(self, layer: Embedding, x: str, width: int, take: Take) -> str:
        """A value that is no category picks a further row, of NaN."""
        counts, numbers = np.array(layer.categories), width - len(layer.categories)
        table = np.vstack([take(counts.sum(), layer.size), np.full(layer.size, np.nan, np.float32)])
        (codes,) = self._columns(x, numbers, width)
        whole = self.add("Equal", codes, self.add("Floor", self.add("Abs", codes)))
        known = self.add("And", whole, self.add("Less", codes, counts.astype(np.float32)))
        rows = self.add(
            "Cast", self.add("Where", known, codes, np.float32(0)), to=onnx.TensorProto.INT64
        )
        rows = self.add(
            "Where", known, self.add("Add", rows, counts.cumsum() - counts), counts.sum()
        )
        vectors = self.add("Flatten", self.add("Gather", table, rows))
        return self.add("Concat", *self._columns(x, 0, numbers), vectors, axis=1)

    def _periodic(self, layer: Periodic, x: str, width: int, take: Take) -> str:
        columns = layer.columns or width
        numbers = self.add("Unsqueeze", *self._columns(x, 0, columns), [2])
        turns = self.add("Flatten", self.add("Mul", numbers, take(columns, layer.frequencies)))
        angles = self.add("Mul", turns, np.float32(2 * np.pi))
        waves = self.add("Sin", angles), self.add("Cos", angles)
        return self.add("Concat", *waves, *self._columns(x, columns, width), axis=1)

    def _activation(self, name: str, x: str) -> str:
        if name == "silu":
            return self.add("Mul", x, self.add("Sigmoid", x))
        return x if name == "none" else self.add(name.capitalize(), x)

    def _recurrent(self, layer: Rnn | Gru | Lstm, x: str, width: int, take: Take) -> str:
        """The rows are one series, in a batch of one."""
        operator, gates = _RECURRENT[type(layer)]

        def tensor(*columns: int) -> Floats:
            return take(len(gates), layer.width, *columns)[gates].reshape(1, -1, *columns)

        weights, bias = (tensor(width), tensor(layer.width)), tensor()
        gru = isinstance(layer, Gru)
        biases = np.hstack([bias, tensor() if gru else np.zeros_like(bias)])
        attributes: Any = {"hidden_size": layer.width} | ({"linear_before_reset": 1} if gru else {})
        y = self.add(operator, self.add("Unsqueeze", x, [1]), *weights, biases, **attributes)
        return self.add("Squeeze", y, [1, 2])

    def in_order(self, y: str, ranks: Floats) -> str:
        """Sorts each target's quantiles, as `predict` does."""
        levels = int(ranks.max())
        y = self.add("Reshape", y, [0, len(ranks) // levels, levels])
        y = self.add("TopK", y, [levels], outputs=2, largest=0)
        y = self.add("Gather", y, ranks[:levels].astype(np.int64) - 1, axis=2)
        return self.add("Reshape", y, [0, len(ranks)])


def to_onnx(fleet: Fleet) -> onnx.ModelProto:
    """The nets run in float32, the only type in which runtimes have recurrent layers."""
    if fleet.failed.all():
        raise ValueError("no model has had a sound epoch, so there is nothing to export")
    fleet = fleet.select(~fleet.failed)
    net, graph = fleet.net, _Graph()
    fleet.predict(np.zeros((1, net.inputs)))  # refuses a net that is only a part of its model
    scaling = np.empty((len(fleet), 2 * (net.inputs + net.outputs)), fleet.dtype)
    ranks = np.empty((len(fleet), net.outputs))
    _core.fleet_scaling(fleet._handle, scaling)
    _core.fleet_ranks(fleet._handle, ranks)
    kind = helper.np_dtype_to_tensor_dtype(fleet.dtype)

    results = []
    for k, seen in enumerate(fleet.input_mask()):
        cuts = np.cumsum([net.inputs, net.inputs, net.outputs])
        x_offset, x_scale, y_offset, y_scale = np.split(scaling[k], cuts)
        x = graph.add("Div", graph.add("Sub", "inputs", x_offset), x_scale)
        x = graph.add("Cast", x, to=onnx.TensorProto.FLOAT)
        if not seen.all():
            x = graph.add("Where", seen, x, np.float32(0))
        y = graph.add("Cast", graph.layers(net.layers, x, net.inputs, _taker(fleet, k)), to=kind)
        y = graph.add("Add", graph.add("Mul", y, y_scale), y_offset)
        results.append(graph.in_order(y, ranks[k]) if ranks[k].any() else y)
    total = graph.add("Sum", *results)
    graph.add("Div", total, fleet.dtype.type(len(fleet)))
    graph.nodes[-1].output[0] = "outputs"

    inputs, outputs = (
        [helper.make_tensor_value_info(name, kind, ["rows", width])]
        for name, width in (("inputs", net.inputs), ("outputs", net.outputs))
    )
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, str(net), inputs, outputs, graph.constants),
        opset_imports=[_OPSET],
        producer_name="manynets",
    )
    names = zip(("input_names", "target_names"), fleet._names(), strict=True)
    helper.set_model_props(model, {key: json.dumps(own) for key, own in names if own})
    return model


def _taker(fleet: Fleet, position: int) -> Take:
    rest = fleet.parameters[position].astype(np.float32)

    def take(*shape: int) -> Floats:
        nonlocal rest
        tensor, rest = np.split(rest, [np.prod(shape)])
        return tensor.reshape(shape)

    return take
