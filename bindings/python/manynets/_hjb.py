"""States a control problem by the names of its states, controls and constants."""

from collections.abc import Collection, Mapping
from typing import Any

from . import _checks as check
from . import _core
from ._hjb_tracer import OPTIONAL, Range, Tracer
from ._points import Points


class Hjb:
    """rho V = max over a of reward + drift . grad V + 1/2 sum_k volatility_k' H volatility_k.

    Each formula is a function, or a value where it is constant. It is called here, with traced
    numbers, once for each regime. `x` holds the states, `a` the controls and `p` the constants, all
    by name. `x.time` and `x.regime` are there if the model has a horizon or regimes.

    states
        a `Range` or a `LogRange` for each name
    constants={}
        for each name, one number or a list with one for each model
    discount(p)
        rho
    policy(x, v, p)
        a dict of the best controls, from `v()` and derivatives such as `v.d("k")`
    reward(x, a, p), or reward(x, a, v, p) for recursive utility
        the reward for each unit of time
    drift(x, a, p)
        a dict with the drift of each state
    volatility(x, a, p)
        a dict by state, and then by shock; a number for the inner dict is a shock of its own
    guess(x, p)
        where V starts
    lowest(p), highest(p), at_limit(x, a, p)
        dicts of the states' limits, and of the controls that replace the policy's at one
    reflects, barrier_slope(x, p)
        the names of the states that their limits reflect, and a dict of V's slopes there
    regimes, switch_rate(x, a, p)
        their number, and the rate of a switch to each, or one rate for all
    jump_rate(x, a, p), jump(x, a, p)
        a rate, and a dict of the states that the jump changes; or a list of each
    finite_horizon(p), terminal_value(x, p), stopping_value(x, p)
        the time T, V at that time, and what one gets by stopping
    unit(x, p), features(x, p), yardstick(x, p), points
        hints, and a sampler in place of points spread evenly over the ranges
    """

    __slots__ = ("_handle", "_text")

    def __init__(
        self,
        *,
        states: Mapping[str, Range],
        discount: Any,
        drift: Any,
        constants: Any = None,
        regimes: int = 1,
        reflects: Collection[str] = (),
        points: Points | None = None,
        **formulas: Any,
    ) -> None:
        check.keywords(formulas, OPTIONAL)
        given = {name: own for name, own in formulas.items() if own is not None}
        given = {"reward": 0, "discount": discount, "drift": drift} | given
        tracer = Tracer(states, {} if constants is None else constants, regimes, given)
        tracer.write(check.listed("reflects", reflects), points)
        self.__setstate__(tracer.tape.text())

    def __getstate__(self) -> str:
        return self._text

    def __setstate__(self, text: str) -> None:
        self._text, self._handle = text, _core.problem_create(text)
