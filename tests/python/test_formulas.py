"""Traced losses and equations, against NumPy, finite differences and closed forms."""

import math
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import manynets as mn
import numpy as np
import pytest
from support import MLP, Array, output_of, python_blocks, sales, same, tables

UNARY: list[Callable[[Any], Any]] = [
    *(np.negative, np.abs, np.tanh, np.sin, np.cos, np.square, mn.sigmoid, mn.softplus, mn.erf),
    *(lambda x, f=f: f(np.tanh(x)) for f in (np.exp, np.expm1, np.exp2, np.sinh, np.cosh, np.tan)),
    *(lambda x, f=f: f(1 + x * x) for f in (np.sqrt, np.log, np.log1p, np.log10, np.reciprocal)),
    *(
        lambda x: np.tanh(x) ** 3,
        lambda x: (2 + np.sin(x)) ** -2.5,
        lambda x: np.clip(x, -0.4, 0.7),
    ),
    lambda x: np.where(x > 0, np.sqrt(x) * x, x * 0.3),  # with NaN on the side that is not taken
]
BINARY: list[Callable[[Any, Any], Any]] = [
    *(np.add, np.subtract, np.multiply, np.logaddexp),
    lambda a, b: np.minimum(a, b + 0.1) + np.maximum(a * 0.9, b) + np.hypot(a, 1),
    lambda a, b: a / (1 + b * b),
    lambda a, b: (1 + np.tanh(a) ** 2) ** np.tanh(b),
    lambda a, b: np.where((a < b + 0.01) & ~(a <= -1.01) | (b >= 2.01), a, -b) * np.sign(a + 0.01),
]


def random_formula(seed: int, leaves: list[Any]) -> Any:
    random, nodes = np.random.default_rng(seed), list(leaves)
    for step in range(12):
        a, b = nodes[step], nodes[random.integers(len(nodes))]
        one, two = UNARY[random.integers(len(UNARY))], BINARY[random.integers(len(BINARY))]
        with np.errstate(invalid="ignore"):
            nodes.append(one(two(a, b)))
    return sum(nodes[len(leaves) :]) / 12


def slopes_match(trainer: mn.Trainer, data: Any) -> bool:
    """Along a random direction, against a central difference."""
    fleet = trainer.fleet
    start = fleet.parameters.copy()
    direction = np.random.default_rng(0).normal(size=start.shape)
    trainer.backward(data)
    sides = []
    for step in (1e-6, -1e-6):
        fleet.parameters = start + step * direction
        sides.append(trainer.evaluate(data))
    fleet.parameters = start
    slopes = (trainer.gradients * direction).sum(axis=1)
    return bool(slopes.all() and np.allclose(slopes, (sides[0] - sides[1]) / 2e-6, 1e-5, 1e-8))


@pytest.mark.parametrize("seed", range(40))
def test_a_random_loss_has_numpys_value_and_its_slope(seed: int) -> None:
    inputs, targets = tables(3, 11, np.float64)
    data, fleet = mn.Dataset(inputs, targets, dtype="f8"), mn.Fleet("3, dense 2", 3, dtype="f8")
    trainer = mn.Trainer(fleet, mn.loss(lambda y, t: random_formula(seed, [*y, t]), outputs=2))
    outputs = np.array([model.predict(x) for model, x in zip(fleet, inputs, strict=True)])
    expected = random_formula(seed, [outputs[..., 0], outputs[..., 1], targets[..., 0]])
    np.testing.assert_allclose(trainer.evaluate(data), expected.mean(axis=1), 1e-9)
    assert slopes_match(trainer, data)


def huber(y: Any, t: Any) -> Any:
    return np.where(abs(y - t) < 0.5, (y - t) ** 2 / 2, 0.5 * (abs(y - t) - 0.25))


@pytest.mark.parametrize("layout", ["models", "samples"])
@pytest.mark.parametrize("scale", [1, 1000])
def test_a_traced_huber_trains_as_the_built_in_one(layout: Any, scale: float) -> None:
    inputs, targets = tables(5, 64)
    targets[:, 3] = np.nan
    data, found = mn.Dataset(inputs, scale * targets + 5 * (scale - 1)), []
    for loss in (mn.Huber(0.5), mn.loss(huber)):
        trainer = mn.Trainer(mn.Fleet(MLP, 5), loss, mn.Adam(0.01))
        found.append(trainer.fit(data, epochs=20, layout=layout).loss)
    np.testing.assert_allclose(found[1], found[0], 1e-3)


@pytest.mark.parametrize("level", [0.002, 3000])
def test_a_traced_loss_reaches_targets_of_any_size(level: float) -> None:
    x = np.random.default_rng(0).normal(size=(1, 2000, 1))
    y = level * (1 + 0.1 * x + np.random.default_rng(1).laplace(0, 0.02, x.shape))

    def predicted(formula: Any, outputs: int = 1) -> Any:
        fleet = mn.Fleet(f"1, dense 8 tanh, dense {outputs}", 1)
        trainer = mn.Trainer(fleet, mn.loss(formula, outputs), mn.Adam(0.003))
        trainer.fit(mn.Dataset(x, y), epochs=30)
        return fleet[0].predict([1.0])[0]

    assert predicted(lambda y, t: abs(y / t - 1)) == pytest.approx(1.1 * level, 0.02)
    assert np.exp(predicted(lambda y, t: np.exp(y) - t * y)) == pytest.approx(1.1 * level, 0.02)
    centre, log_scale = predicted(lambda y, t: abs(t - y[0]) * np.exp(-y[1]) + y[1], 2)
    assert centre == pytest.approx(1.1 * level, 0.02)
    assert np.exp(log_scale) == pytest.approx(0.02 * level, 0.3)


def test_arrays_and_whole_powers_mean_what_they_do_in_numpy() -> None:
    matrix = np.arange(9.0).reshape(3, 3)

    def formula(y: Any, t: Any) -> Any:
        total = y @ matrix @ y + np.linalg.norm(y) + y.mean() + np.max(y) + np.dot(y, y[::-1])
        total += (
            np.polyval([1, 2, 3], t) * np.ones_like(t) + np.linalg.solve(matrix + np.eye(3), y)[0]
        )
        total += np.select([t < 0, t < 5], [np.zeros_like(t), y[1]]) + (t > 1).astype(float)
        y += 1
        parts = np.concatenate([np.exp(np.array([y[0], t])), np.cumsum(y), np.stack([t, 2.0])])
        return (
            total + np.outer(y, y).trace() + np.sum(parts) + np.prod(y) + (t - 9) ** (y[0] * 0 + t)
        )

    fleet, x = mn.Fleet("1, dense 3", 1, dtype="f8"), np.ones((1, 1, 1))
    found = mn.Trainer(fleet, mn.loss(formula, 3)).evaluate(mn.Dataset(x, 3 * x, dtype="f8"))
    assert found[0] == pytest.approx(formula(fleet[0].predict(x[0])[0], np.float64(3)), 1e-12)


def test_checkpoints_stores_and_pickles_know_the_loss(tmp_path: Path) -> None:
    inputs, targets = tables()
    other, trainer = (
        mn.loss(lambda y, t: (y - t) ** 4),
        mn.Trainer(mn.Fleet(MLP, 5), mn.loss(huber)),
    )
    trainer.fit(data := mn.Dataset(inputs, targets))
    mn.save_checkpoint(trainer, tmp_path / "checkpoint")
    mn.load_checkpoint(mn.Trainer(mn.Fleet(MLP, 5), mn.loss(huber)), tmp_path / "checkpoint")
    with pytest.raises((OSError, ValueError), match="loss is .*checksum"):
        mn.load_checkpoint(mn.Trainer(mn.Fleet(MLP, 5), other), tmp_path / "checkpoint")
    copy = pickle.loads(pickle.dumps(trainer))
    assert same(copy.fit(data).loss, trainer.fit(data).loss)

    def stream(loss: mn.Loss) -> Any:
        job = mn.stream(MLP, 5, lambda k: mn.ModelData(inputs[k], targets[k]), loss)
        return job.fit(tmp_path / "store")

    assert stream(mn.loss(huber)).trained == stream(mn.loss(huber)).kept == 5
    with pytest.raises((OSError, ValueError), match="loss is .*checksum"):
        stream(other)


def test_a_frame_gets_each_output_of_a_traced_loss() -> None:
    data = mn.Dataset.from_frame(frame := sales(), by="item", inputs=["price"], targets="units")
    laplace = mn.loss(lambda y, t: abs(t - y[0]) * np.exp(-y[1]) + y[1], outputs=2)
    mn.Trainer(fleet := mn.Fleet("1, dense 2", data.keys), laplace).fit(data)
    assert list(fleet.predict_frame(frame)) == ["units_0", "units_1"]


def assign(y: Any, t: Any) -> Any:
    total = np.zeros(2)
    total += y
    return total[0]


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        (lambda y, t: y if y > t else t, "np.where"),
        (lambda y, t: max(y, t), "np.maximum"),
        (lambda y, t: math.exp(y), "np.exp and not math.exp"),
        (lambda y, t: np.arcsin(y), "cannot use arcsin"),
        (lambda y, t: np.interp(y, [0, 1], [0, 1]), "cannot use np.interp"),
        (lambda y, t: [y, t], r"line \d+\) gives the shape \(2,\), but must give one number"),
        (lambda y, t: np.nan_to_num(y), "cannot use np.nan_to_num"),
        (lambda y, t: y[0], "outputs="),
        (lambda y, t: y ^ 2, r"with \*\*"),
        (lambda y, t: np.exp(np.array([y, 1.0])), "np.stack"),
        (lambda y, t: None, "gives None"),
        (lambda y: y, r"must take the arguments \(y, t\)"),
        (assign, r"a = a \+ b"),
    ],
)
def test_a_mistake_in_a_formula_names_the_fix(formula: Any, advice: str) -> None:
    with pytest.raises((TypeError, ValueError), match=advice):
        mn.loss(formula)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("formulas 2", "this release reads"),
        ("formulas 1;y 0;add 0 1", "from 0 to 0"),
        ("formulas 1;y 0;cube 0", "none of that name"),
        ("formulas 1;x 0;loss = 0;outputs = 1", r"is x\[0\], but it has no such input"),
        ("formulas 1;y 0;" + "".join(f"tanh {i};" for i in range(70_000)), "depth of a formula"),
        ("formulas 1" + ";y 0" * 1_100_000, "at most 1048576"),
    ],
    ids=range(6),
)
def test_the_reader_refuses_bad_text(text: str, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        mn.Trainer(mn.Fleet(MLP, 1), mn.TracedLoss(1, text))


NET = "3, dense 6 tanh, residual (dense 6 silu), dense 2"
POINTS = np.random.default_rng(1).normal(size=(21, 3))
DERIVATIVES = [(0,), (2,), (1, 1), (0, 2), (2, 1)]


def differenced(function: Callable[[Array], Array], by: tuple[int, ...], x: Array) -> Array:
    if not by:
        return function(x)
    step = 1e-4 * np.eye(x.shape[1])[by[0]]
    return (
        differenced(function, by[1:], x + step) - differenced(function, by[1:], x - step)
    ) / 2e-4


@pytest.mark.parametrize("by", DERIVATIVES)
def test_a_derivative_is_in_the_users_units(by: tuple[int, ...]) -> None:
    fleet = mn.Fleet(NET, 1, dtype="f8")
    data = mn.Dataset([POINTS * [1, 3, 0.5] + 2], [POINTS[:, :2] * 7], dtype="f8")
    mn.Trainer(fleet).fit(data, standardize="inputs_and_targets")
    expected = differenced(fleet[0].predict, by, POINTS)
    np.testing.assert_allclose(fleet[0].derivative(POINTS, mn.d(*by)), expected, atol=2e-6)


@pytest.mark.parametrize("seed", range(12))
def test_random_residuals_have_the_right_loss_and_gradient(seed: int) -> None:
    wanted = [by for i, by in enumerate(DERIVATIVES) if seed * 11 >> i & 1]
    rates, fleet = np.array([0.3, -1.2]), mn.Fleet(NET, 2, dtype="f8", seed=seed)

    def residuals(x: Any, value: Any, slopes: list[Any], c: Any) -> tuple[Any, Any]:
        return random_formula(seed, [*x, value, *slopes, c]), value * c + sum(slopes)

    def traced(x: Any, u: Any, c: Any) -> Any:
        return residuals(x, u[1](), [u[i % 2](mn.d(*by)) for i, by in enumerate(wanted)], c[0])

    problem = mn.Equations(rates, mn.term(mn.Grid(POINTS), traced, weight=[1, 3]))
    trainer = mn.Trainer(fleet)
    for model, rate, weight, loss in zip(
        fleet, rates, [1, 3], trainer.evaluate(problem), strict=True
    ):
        slopes = [model.derivative(POINTS, mn.d(*by))[:, i % 2] for i, by in enumerate(wanted)]
        found = residuals(POINTS.T, model.predict(POINTS)[:, 1], slopes, rate)
        assert loss == pytest.approx(weight * np.square(found).sum(axis=0).mean(), 1e-9)
    assert slopes_match(trainer, problem)


@pytest.mark.parametrize("steers", [False, True])
def test_the_generator_is_the_drift_and_half_the_curvature(steers: bool) -> None:
    loads, fleet = np.array([[0.3, 0], [0.1, -0.2], [0, 0.5]]), mn.Fleet(NET, 1, dtype="f8")
    process = mn.diffusion(lambda x, c: -x, loads)
    if steers:
        process = mn.diffusion(lambda x, u, c: u[1](mn.d(0)) - x, lambda x, u, c: loads * u[1]())
    problem = mn.Equations(mn.term(mn.Grid(POINTS), lambda x, u, c: u() - u(mn.generator), process))
    (value, control), model = fleet[0].predict(POINTS).T, fleet[0]
    drift = steers * model.derivative(POINTS, mn.d(0))[:, 1:] - POINTS
    generator = sum(drift[:, i] * model.derivative(POINTS, mn.d(i))[:, 0] for i in range(3))
    for (i, j), covariance in np.ndenumerate(loads @ loads.T):
        curve = model.derivative(POINTS, mn.d(i, j))[:, 0]
        generator += covariance / 2 * curve * (control**2 if steers else 1)
    assert mn.Trainer(fleet).evaluate(problem)[0] == pytest.approx(
        np.mean((value - generator) ** 2)
    )
    assert slopes_match(mn.Trainer(fleet, mn.Huber(0.1)), problem)


@pytest.mark.parametrize(
    ("points", "mean_square"),
    [
        (mn.Box(20_000, [(0, 1), (0, [3, 6])]), [3, 12]),
        (mn.Sobol(1024, [(0, 1), (0, [3, 6])]), [3, 12]),
        (mn.Normal(20_000, [(0, 1), (2, [1, 3])]), [5, 13]),
        (mn.Simplex(20_000, 2), [1 / 3, 1 / 3]),
        (mn.Drawn(20_000, lambda r, c: [0, c.a * r.normal() + 3 * r.uniform()]), [4, 7]),
    ],
)
def test_each_sampler_draws_what_it_says(points: Any, mean_square: list[float]) -> None:
    problem = mn.Equations({"a": [1, 2]}, mn.term(points, lambda x, u, c: x[1]))
    losses = mn.Trainer(mn.Fleet("2, dense 1", 2)).evaluate(problem)
    np.testing.assert_allclose(losses, mean_square, 0.04)


def test_fit_and_polish_solve_an_equation_on_any_number_of_threads() -> None:
    a, x, found = np.array([0.5, 1, 2]), np.linspace(0, 1, 5), []
    inside = mn.term(mn.Box(64, [(0, 1)]), lambda x, u, c: u(mn.d(0)) + c[0] * u())
    problem = mn.Equations(a, inside, mn.term(mn.Grid([[0.0]]), lambda x, u, c: u() - 1, weight=10))
    for threads in (1, 2):
        fleet = mn.Fleet("1, dense 12 tanh, dense 12 tanh, dense 1", 3, dtype="f8")
        trainer = mn.Trainer(fleet, optimizer=mn.Adam(0.01))
        assert trainer.fit(problem, epochs=4, steps_per_epoch=50, threads=threads).steps[0] == 200
        report = mn.polish(
            fleet, pickle.loads(pickle.dumps(problem)), tolerance=1e-9, threads=threads
        )
        assert report.count("converged") == 3
        found.append([model.predict(x)[:, 0] for model in fleet])
    np.testing.assert_allclose(found[0], np.exp(-np.outer(a, x)), atol=2e-5)
    assert same(*found)
    assert mn.polish(fleet, problem, on_epoch=lambda event: mn.Action.Stop).count("interrupted")
    with pytest.raises(ValueError, match="must be the number of models, 2"):
        mn.Trainer(mn.Fleet("1, dense 1", 2)).fit(problem)
    with pytest.raises(ValueError, match="a residual is a comparison"):
        trainer.fit(mn.Equations(mn.term(mn.Grid([0]), lambda x, u, c: u() == 1)))
    with pytest.raises(ValueError, match="one model's points in the lanes"):
        trainer.fit(problem, layout="models")


def test_the_guide_runs(tmp_path: Path) -> None:
    program = "\n".join(python_blocks("docs/formulas.md"))
    assert "mn.solve" in program and "mn.polish" in program
    assert output_of([sys.executable, "-W", "error::UserWarning", "-c", program], tmp_path)
