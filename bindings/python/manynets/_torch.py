"""One model to and from a `torch.nn.Module`. Only these two calls import PyTorch."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import nn

from . import _checks as check
from . import _core
from ._fleet import Fleet, fleet_options
from ._model import Model
from ._nets import (
    Activation,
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
    Sequential,
    width_after,
)
from ._pickles import read_from, written_by

_ACTIVATIONS: dict[Activation, Any] = {
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
    "silu": nn.SiLU,
}
_RECURRENT: dict[Any, Any] = {Rnn: nn.RNN, Gru: nn.GRU, Lstm: nn.LSTM}
# The only values that manynets has for these attributes of PyTorch's modules.
_FIXED = {
    "bidirectional": False, "proj_size": 0, "nonlinearity": "tanh", "eps": 1e-5, "beta": 1,
}  # fmt: skip

# A layer without others within, its number of inputs, and its tensors in the order of a model's.
Leaf = tuple[Layer, int, list[check.Floats]]


class TorchRecurrent(nn.Module):  # type: ignore[misc]
    """Gives a recurrent module's outputs without its state, so that it fits in a Sequential."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.module(inputs)[0]


class TorchResidual(nn.Sequential):  # type: ignore[misc]
    """Adds its input to its modules' output."""

    def forward(self, inputs: torch.Tensor) -> Any:
        return inputs + super().forward(inputs)


class TorchEmbedding(nn.Module):  # type: ignore[misc]
    """An `Embedding` that takes this many inputs. A value that is no category gives NaN."""

    def __init__(self, inputs: int, layer: Embedding) -> None:
        super().__init__()
        self.inputs, self.layer = inputs, layer
        self.weight = nn.Parameter(torch.zeros(sum(layer.categories), layer.size))

    def forward(self, inputs: torch.Tensor) -> Any:
        counts = torch.tensor(self.layer.categories, device=inputs.device)
        numbers, codes = inputs[..., : -len(counts)], inputs[..., -len(counts) :]
        known = (codes == codes.abs().floor()) & (codes < counts)
        rows = torch.where(known, codes, 0).long() + counts.cumsum(0) - counts
        vectors = torch.where(known[..., None], self.weight[rows], torch.nan)
        return torch.cat([numbers, vectors.flatten(-2)], -1)


class TorchPeriodic(nn.Module):  # type: ignore[misc]
    """A `Periodic` that takes this many inputs."""

    def __init__(self, inputs: int, layer: Periodic) -> None:
        super().__init__()
        self.inputs, self.layer = inputs, layer
        self.weight = nn.Parameter(torch.zeros(layer.columns or inputs, layer.frequencies))

    def forward(self, inputs: torch.Tensor) -> Any:
        columns = len(self.weight)
        angles = 2 * torch.pi * (inputs[..., :columns, None] * self.weight).flatten(-2)
        return torch.cat([angles.sin(), angles.cos(), inputs[..., columns:]], -1)


def to_torch(model: Model) -> nn.Sequential:
    fleet = model._fleet
    _check_single(fleet.net)
    folded = np.empty((1, model.parameters.size), fleet.dtype)
    _core.model_fold(fleet._handle, model._position, folded)
    rest = torch.from_numpy(folded[0])
    with torch.random.fork_rng(devices=[]):  # new modules draw weights
        module = nn.Sequential(*_modules(fleet.net.layers, fleet.net.inputs))
    module.to(device="cpu", dtype=rest.dtype)
    with torch.no_grad():
        for leaf in module.modules():
            for name, tensor in leaf.named_parameters(recurse=False):
                if name == "bias_hh_l0" and not isinstance(leaf, nn.GRU):
                    tensor.zero_()
                else:
                    tensor.copy_(rest[: tensor.numel()].view_as(tensor))
                    rest = rest[tensor.numel() :]
    return module


def _check_single(net: Sequential) -> None:
    if isinstance(net.layers[0], Net):
        rule = "be one net: PyTorch has no module for nets side by side"
        raise ValueError(check.complaint("the net", str(net), rule))


def _modules(layers: tuple[Layer, ...], width: int) -> Iterator[nn.Module]:
    for layer in layers:
        if isinstance(layer, Residual):
            yield TorchResidual(*_modules(layer.layers, width))
        elif isinstance(layer, LayerNorm):
            yield nn.LayerNorm(width)
        elif isinstance(layer, Dense):
            yield nn.Linear(width, layer.width)
            if layer.activation != "none":
                yield _ACTIVATIONS[layer.activation]()
        elif isinstance(layer, Rnn | Gru | Lstm):
            yield TorchRecurrent(_RECURRENT[type(layer)](width, layer.width, batch_first=True))
        elif isinstance(layer, Embedding):
            yield TorchEmbedding(width, layer)
        elif isinstance(layer, Periodic):
            yield TorchPeriodic(width, layer)
        width = width_after(layer, width)


def from_torch(
    module: nn.Module, net: Sequential | str | None, seed: int, first_id: int, dtype: DTypeLike
) -> Fleet:
    check.instance("module", module, nn.Module)
    leaves = [leaf for part in _parts(module) for leaf in _leaves(part)]
    if not leaves:
        raise ValueError(check.complaint("module", module, "have a layer with weights"))
    net = Sequential(leaves[0][1], *_layers(module)) if net is None else net
    fleet = Fleet(net, 1, seed=seed, first_id=first_id, dtype=dtype)
    _check_single(fleet.net)
    wanted = [_describe(*pair) for pair in _flattened(fleet.net.layers, fleet.net.inputs)]
    found = [_describe(layer, inputs) for layer, inputs, _ in leaves]
    if found != wanted:
        raise ValueError(f"the module's layers are {found}, but must be the net's: {wanted}")
    fleet.parameters = np.concatenate([t.ravel() for *_, tensors in leaves for t in tensors])
    # Weights that are set by hand may be a mere start, but an imported model counts as trained.
    file = written_by(lambda path: _core.model_export(fleet._handle, 0, path))
    options = fleet_options(dtype, seed, first_id)
    return Fleet._around(read_from(file, lambda path: _core.model_import(path, None, options)))


def _describe(layer: Layer, inputs: int) -> str:
    own = f" of {layer.frequencies}" if isinstance(layer, Periodic) else ""
    own = f" of {layer.categories}" if isinstance(layer, Embedding) else own
    return f"{type(layer).__name__} {inputs} to {width_after(layer, inputs)}{own}"


def _flattened(layers: tuple[Layer, ...], width: int) -> Iterator[tuple[Layer, int]]:
    for layer in layers:
        if isinstance(layer, Residual):
            yield from _flattened(layer.layers, width)
        else:
            yield layer, width
        width = width_after(layer, width)


def _parts(module: nn.Module) -> list[nn.Module]:
    """The module and all within. One that is used twice comes twice."""
    return [part for _, part in module.named_modules(remove_duplicate=False)]


def _steps(module: nn.Module) -> Iterator[nn.Module]:
    if type(module) is TorchRecurrent:
        yield module.module
    elif type(module) is nn.Sequential:
        for part in module:
            yield from _steps(part)
    elif type(module) not in (nn.Identity, nn.Dropout):
        yield module


def _layers(module: nn.Module) -> list[Layer]:
    """Types must match exactly, since a subclass may compute anything."""
    names = {kind: name for name, kind in _ACTIVATIONS.items()}
    layers: list[Layer] = []
    for step in _steps(module):
        kind = type(step)
        if kind is TorchResidual:
            layers.append(Residual(*_layers(nn.Sequential(*step))))
        elif kind in names:
            _check_fixed(step)
            last = layers[-1] if layers else None
            if not isinstance(last, Dense) or last.activation != "none":
                raise ValueError(check.complaint("a module", step, "come right after a Linear"))
            layers[-1] = Dense(last.width, names[kind])
        elif kind in (nn.Linear, nn.LayerNorm, TorchEmbedding, TorchPeriodic, *_RECURRENT.values()):
            layers += [layer for layer, *_ in _leaves(step)]
        else:
            rule = "be a Sequential of layers that manynets has; else give the net that it computes"
            raise TypeError(check.complaint("a module's type", kind.__name__, rule))
    return layers


def _check_fixed(module: nn.Module) -> None:
    for name, value in _FIXED.items():
        if (found := getattr(module, name, value)) != value:
            field = f"{type(module).__name__}.{name}"
            raise ValueError(check.complaint(field, found, f"be {value!r}"))


def _leaves(module: nn.Module) -> Iterator[Leaf]:
    """The layers that this module's own weights make."""

    def tensor(name: str, size: int = 0, otherwise: float = 0) -> check.Floats:
        found = getattr(module, name, None)
        return np.full(size, otherwise) if found is None else found.detach().cpu().double().numpy()

    if isinstance(module, nn.Linear):
        size = module.out_features
        yield Dense(size), module.in_features, [tensor("weight"), tensor("bias", size)]
    elif isinstance(module, nn.LayerNorm):
        _check_fixed(module)
        size, *more = module.normalized_shape
        if more:
            raise ValueError(check.complaint("normalized_shape", (size, *more), "be one number"))
        yield LayerNorm(), size, [tensor("weight", size, 1), tensor("bias", size)]
    elif isinstance(module, nn.RNNBase):
        _check_fixed(module)
        kind = next(ours for ours, theirs in _RECURRENT.items() if isinstance(module, theirs))
        for i in range(module.num_layers):
            weights = [tensor(f"weight_ih_l{i}"), tensor(f"weight_hh_l{i}")]
            first, second = (tensor(f"bias_{part}_l{i}", len(weights[0])) for part in ("ih", "hh"))
            biases = [first, second] if kind is Gru else [first + second]
            yield kind(module.hidden_size), weights[0].shape[1], [*weights, *biases]
    elif isinstance(module, TorchEmbedding | TorchPeriodic):
        yield module.layer, module.inputs, [tensor("weight")]
    elif list(module.parameters(recurse=False)) or list(module.buffers(recurse=False)):
        rule = "be Linear, LayerNorm, RNN, GRU or LSTM"
        raise TypeError(check.complaint("a module with weights", type(module).__name__, rule))
