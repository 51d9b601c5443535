"""The part of a fleet that goes by key: its keys, its states, and predictions for a long table."""

import warnings
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from . import _checks as check
from . import _core, _frames, _long
from ._checks import Floats
from ._data import Dataset
from ._forms import Form
from ._keys import ByKey, Key, Keys
from ._native import WINDOWS, Cut, Integers
from ._placed import Numbers, Placed
from ._states import States, carried

if TYPE_CHECKING:
    from ._fleet import Fleet


class Keyed:
    """The base of `Fleet`, and of nothing else."""

    _handle: _core.Handle
    _parameters: Floats
    _state: int

    @cached_property
    def _keys(self) -> Keys | None:
        texts = _core.fleet_keys(self._handle, len(self._parameters))
        return Keys.from_texts(texts) if texts else None

    def _forget_keys(self) -> None:
        """For after a file has replaced the models."""
        vars(self).pop("_keys", None)

    @property
    def keys(self) -> tuple[Key, ...]:
        """Each model's key, if the fleet was made with keys."""
        if self._keys is None:
            raise AttributeError("only a fleet that was made with keys has them")
        return self._keys.all

    @property
    def loc(self) -> ByKey:
        """`loc[key]` is that key's model, and a list of keys or a mask gives a new fleet."""
        return ByKey(self, self._keys)

    def initial_state(self) -> Any:
        """Zero recurrent state: an array with a row for each model, or with keys their `States`."""
        zeros = np.zeros((len(self._parameters), self._state), self._parameters.dtype)
        return zeros if self._keys is None else States(self._keys, zeros)

    def predict_frame(self, frame: Any, states: States | None = None, *, threads: int = 0) -> Any:
        """Each row's prediction by its key's model, as a frame with the same rows and index.

        It reads the columns that `Dataset.from_frame` did for the fit, but for the targets. Those
        are the result's columns, in their own units whatever the loss. A row gets NaN if its key
        is unseen or has failed, if it is left out at its series' start, or if it lacks an input; an
        RNN's later rows then do too. `states` are as in `predict`, but such a key keeps its own.
        """
        fleet = cast("Fleet", self)
        form, keys, (inputs, targets) = self._form(), self._keys, fleet._names()
        if form is None or keys is None:
            rule = "make it with Fleet(net, data.keys), and fit it on a Dataset.from_frame"
            raise ValueError(f"the fleet does not know a frame's keys: {rule}")
        theirs, placed = _long.read(frame, form.grouping(), threads, like=keys)
        columns, models = _long.numbers(frame, inputs, fleet.dtype), keys.positions(theirs)
        with self._carried(states) as before:
            after = None if before is None else before.copy()
            outputs = self._predict_groups(placed, columns, models, form.cut(), after)
            if before is not None and after is not None:
                _take_sound_states(before, after, keys)
        if form.view == "sequence ends":
            ends = np.cumsum(placed.groups.counts) - 1 if placed.ends is None else placed.ends
            last, outputs[:] = outputs[ends], np.nan
            outputs[ends] = last
        return form.frame(frame, placed.collect(outputs), targets)

    def _predict_groups(
        self,
        placed: Placed,
        inputs: Numbers,
        models: Integers,
        cut: Cut,
        states: Floats | None = None,
    ) -> Floats:
        """The outputs at each row's place. Group k has the model `models[k]`, or -1 for NaN."""
        fleet = cast("Fleet", self)
        outputs = np.full((len(placed.groups.places), fleet.net.outputs), np.nan, fleet.dtype, "F")
        unscored = cut[2] - 1 if cut[0] == WINDOWS else 0
        for some, start, runs in placed.blocks(fleet.dtype, inputs):
            if len(known := np.flatnonzero(models[some] >= 0)) == 0:
                continue
            runs, chosen = runs.at(known), models[some][known]
            part = fleet._around(_core.fleet_select(self._handle, chosen.tolist()))
            own = None if states is None else states[chosen]
            found = part._predict((Dataset._of_runs(runs), cut), own, placed.threads)
            _core.predictions_copy(found, start + runs.firsts + unscored, outputs)
            if states is not None:
                states[chosen] = own
        return outputs

    def _carried(self, states: States | Floats | None) -> AbstractContextManager[Floats | None]:
        return carried(states, self._keys, (len(self._parameters), self._state))

    def _form(self) -> Form | None:
        return Form.parse(_core.fleet_remark(self._handle))

    def _by_key(self, mask: Any) -> Any:
        """A pandas Series whose index has the keys, in the fleet's order. Anything else stays."""
        if not _frames.is_series(mask) or _frames.is_polars(mask) or self._keys is None:
            return mask
        form = self._form()
        return mask.loc[list(self.keys)] if form and mask.index.names == form.by else mask


def _take_sound_states(states: Floats, after: Floats, keys: Keys) -> None:
    """A state of NaN would spoil that key for good."""
    sound = np.isfinite(after).all(axis=1)
    states[sound] = after[sound]
    if spoilt := [keys.all[k] for k in np.flatnonzero(~sound)]:
        warnings.warn(
            f"the states of {check.brief(spoilt)} stay as they were, since those keys have a "
            "missing or infinite input: fill it in, and pass their rows again",
            stacklevel=3,
        )
