"""Every row of the library's table of options can be given, and is described."""

import dataclasses
from typing import Any

import manynets as mn
import numpy as np
import pytest
from manynets._options import HELP, TABLE, Options
from support import MLP, same, tables


def fitted(**options: Any) -> Any:
    trainer = mn.Trainer(mn.Fleet(MLP, 5))
    trainer.fit(mn.Dataset(*tables()), **options)
    return trainer.fleet.parameters


def give(group: str, name: str, value: Any) -> None:
    if group == "fit":
        fitted(**{name: value})
    elif group == "trainer":
        mn.Trainer(mn.Fleet(MLP, 5), **{name: value})
    else:
        mn.Trainer(mn.Fleet(MLP, 5), schedule=mn.Schedule(**{name: value}))


def test_the_defaults_in_the_help_change_nothing() -> None:
    defaults = eval(f"dict({', '.join(HELP['fit'].split(chr(10))[1::2])})")
    assert defaults.keys() == TABLE["fit"].keys() and len(defaults) >= 15
    assert same(fitted(**defaults), fitted())
    assert HELP["fit"] in str(mn.Trainer.fit.__doc__) and "batch_size=32\n" in HELP["fit"]
    assert HELP["trainer"] in str(mn.Trainer.__doc__)
    assert {item.name for item in dataclasses.fields(Options)} == {"schedule", *TABLE["trainer"]}


@pytest.mark.parametrize(
    ("group", "name"), [(g, name) for g in ("fit", "trainer", "schedule") for name in TABLE[g]]
)
def test_an_option_is_checked_by_name(group: str, name: str) -> None:
    option = TABLE[group][name]
    with pytest.raises(TypeError, match=f"^{name} is <object"):
        give(group, name, object())
    if option.kind in ("count", "per_model"):
        with pytest.raises(ValueError, match=f"{name} is (-1|nan)"):
            give(group, name, -1 if option.kind == "count" else np.nan)
    for choice in option.choices if option.kind == "choice" else ():
        give(group, name, choice)


@pytest.mark.parametrize("name", [*TABLE["loss"], *TABLE["optimizer"]])
def test_a_loss_or_an_optimizer_trains(name: str) -> None:
    made = getattr(mn, name)()
    assert name in mn.__all__ and all(f"{field}=" in made.__doc__ for field in TABLE[name])
    fleet = mn.Fleet(
        f"3, dense {2 if name in ('GaussianLikelihood', 'SoftmaxCrossEntropy') else 1}", 5
    )
    trainer = mn.Trainer(fleet, **{"loss" if name in TABLE["loss"] else "optimizer": made})
    assert trainer.fit(mn.Dataset(tables()[0], np.ones((5, 24)))).count("finished") == 5


def test_a_fleet_has_the_layers_that_it_was_given() -> None:
    inner = mn.Residual(mn.LayerNorm(), mn.Residual(mn.Gru(4)), mn.Dense(4, "relu"))
    beside = mn.Net(mn.Dense(2, "silu"), mn.Dense(1)), mn.Net(mn.Dense(1))
    for net in mn.Sequential(3, mn.Lstm(4), inner, mn.Rnn(2)), mn.Sequential(2, *beside):
        assert mn.Fleet(str(net), 1).net == net
