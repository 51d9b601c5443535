"""Seeded tables with a known truth, in which the things that befall real series cross at random."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Frequency:
    unit: str  # NumPy's
    stride: int
    season: int
    most_steps: int
    horizons: tuple[int, ...]


FREQUENCIES = {
    "hourly": Frequency("h", 1, 24, 1100, (12, 24)),
    "daily": Frequency("D", 1, 7, 900, (7, 14, 28)),
    "weekly": Frequency("D", 7, 52, 220, (4, 8, 13)),
    "monthly": Frequency("M", 1, 12, 144, (3, 6, 12)),
    "quarterly": Frequency("M", 3, 4, 60, (4, 8)),
    "yearly": Frequency("Y", 1, 1, 40, (3, 5)),
}
TRAITS = {  # and the chance of each
    "season": 0.7,
    "trend": 0.3,
    "wander": 0.3,
    "level shift": 0.15,
    "variance shift": 0.15,
    "launch": 0.15,
    "closure": 0.12,
    "closed days": 0.12,
    "stock-outs": 0.15,
    "codes": 0.12,
    "partial period": 0.3,
    "flag": 0.15,
    "calendar flag": 0.1,
    "open flag": 0.1,
    "category": 0.1,
    "slow price": 0.12,
    "weather": 0.12,
}
FEATURES = {"flag", "calendar flag", "open flag", "category", "slow price", "weather"}
OF_SALES = {"launch", "closure", "closed days", "stock-outs", "open flag", "partial period"}
STAYS_OUT = 0.6  # the chance that a stock-out lasts another step


@dataclass
class Series:
    """Each array runs on through the horizon."""

    size: float
    values: np.ndarray  # as they happened
    written: np.ndarray  # with codes
    truth: np.ndarray  # the median, given all that is settled at the origin
    features: dict[str, np.ndarray]
    first: int  # the first step with a row


@dataclass
class Table:
    seed: int
    frequency: str
    kind: str
    steps: int
    horizon: int
    traits: set[str]
    times: np.ndarray
    series: list[Series] = field(default_factory=list)

    @property
    def season(self) -> int:
        return FREQUENCIES[self.frequency].season

    def labels(self) -> list[str]:
        """The kinds of situation that it is one of."""
        length = "2-11" if self.steps < 12 else "12-59" if self.steps < 60 else "60+"
        count = len(self.series)
        crowd = "1" if count == 1 else "2-7" if count < 8 else "8-50"
        return ["all", self.frequency, self.kind, f"{length} rows", f"{crowd} series", *self.traits]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def generate(seed: int) -> Table:
    rng = np.random.default_rng(seed)
    name = str(rng.choice(list(FREQUENCIES), p=[0.1, 0.35, 0.15, 0.25, 0.08, 0.07]))
    frequency = FREQUENCIES[name]
    kind = str(rng.choice(["amounts", "counts", "readings"], p=[0.45, 0.35, 0.2]))
    usual = max(12, frequency.most_steps // 12)
    span = (2, usual) if rng.random() < 0.15 else (usual, frequency.most_steps)
    steps = round(log_uniform(rng, *span))
    horizon = int(rng.choice(frequency.horizons))

    traits = {trait for trait, chance in TRAITS.items() if rng.random() < chance}
    if kind == "readings":
        traits -= OF_SALES
    if name == "yearly":
        traits -= {"season", "calendar flag"}
    if name != "daily":
        traits -= {"closed days"}
    if name not in ("weekly", "monthly") or kind != "amounts" or traits & {*FEATURES, "codes"}:
        traits -= {"partial period"}
    if steps < 12:
        traits &= {"season", "trend", "wander", "flag", "slow price"}

    start = np.array("2018-01-01", "M8[D]").astype(f"M8[{frequency.unit}]")  # a Monday
    start += frequency.stride * rng.integers(0, frequency.season)
    times = start + frequency.stride * np.arange(steps + horizon)
    table = Table(seed, name, kind, steps, horizon, traits, times)
    world = World(table, rng)
    table.series = [world.series() for _ in range(int(log_uniform(rng, 1, 51)))]
    return table


class World:
    """What a table's series share. Effects add to a logarithm, or for readings to the value."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self.table, self.rng = table, rng
        self.t = np.arange(table.steps + table.horizon)
        self.noise = log_uniform(rng, 0.03, 0.3)
        self.size = log_uniform(rng, *((0.2, 200) if table.kind == "counts" else (1, 1e5)))
        self.offset = rng.choice([-1, 0, 1, 3])
        self.code = rng.choice([-999, -9999, 99999])
        self.pattern = self.cycle(table.season) * rng.uniform(0.1, 0.35)
        for name, length in ("hourly", 168), ("daily", 365.25):
            if table.frequency == name and rng.random() < 0.4:
                self.pattern += 0.15 * self.cycle(length)
        self.lifts = {trait: rng.choice([-1, 1, 1]) * rng.uniform(0.3, 1) for trait in TRAITS}
        self.lift_noise = rng.choice([0, 0, 0.4])
        self.elasticity = -rng.uniform(0.8, 3)
        levels = rng.choice([3, 6, 20])
        self.categories = rng.normal(0, 0.6, levels) * (rng.random(levels) < 0.5)
        self.cools = rng.random() < 0.5
        self.degrees = self.weather()
        self.slot = rng.integers(table.season)

    def cycle(self, length: float) -> np.ndarray:
        angle = 2 * np.pi * self.t / length
        waves: np.ndarray = np.sum(
            [np.sin(k * angle + self.rng.uniform(0, 7)) / k for k in (1, 2, 3)], 0
        )
        if length > 24:
            return waves
        return 0.8 * waves + 0.4 * self.rng.normal(size=int(length))[self.t % int(length)]

    def weather(self) -> np.ndarray:
        period = 365.25 if self.table.frequency == "daily" else self.table.season
        departures = np.convolve(self.rng.normal(0, 2, len(self.t)), 0.8 ** np.arange(30))
        angle = 2 * np.pi * self.t / period + self.rng.uniform(0, 7)
        return (12 + 8 * np.sin(angle) * (period > 1) + departures[: len(self.t)]).round(1)

    def has(self, trait: str, share: float = 1) -> bool:
        """A trait befalls that share of the table's series, and always the first."""
        return trait in self.table.traits and (not self.table.series or self.rng.random() < share)

    def since(self, least: float, most: float) -> int:
        """A step that lies between these shares of the history."""
        return int(self.table.steps * self.rng.uniform(least, most))

    def features(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        rng, t, features = self.rng, self.t, {}
        effect = np.zeros(len(t))
        if self.has("flag"):
            features["deal"] = (rng.random(len(t)) < 0.12) * 1
            effect += self.lifts["flag"] * features["deal"]
        if self.has("calendar flag"):
            features["holiday"] = ((t % self.table.season == self.slot) | (t % 37 == 30)) * 1
            effect += self.lifts["calendar flag"] * features["holiday"]
        if self.has("category"):
            drawn = rng.integers(len(self.categories), size=len(t))
            features["event"] = np.array([f"kind {chr(97 + k)}" for k in drawn])
            effect += self.categories[drawn]
        if self.has("slow price"):
            held = np.cumsum(rng.random(len(t)) < 0.12)
            ratio = rng.choice([0.8, 0.9, 1, 1.1, 1.2], held[-1] + 1)[held]
            features["price"] = (ratio * log_uniform(rng, 2, 50)).round(2)
            effect += self.elasticity * np.log(ratio)
        if self.has("weather"):
            features["degrees"] = self.degrees
            effect += 0.04 * (np.abs(self.degrees - 14) if self.cools else 12 - self.degrees)
        return features, effect * rng.uniform(0.8, 1.2)

    def level(self) -> tuple[np.ndarray, np.ndarray]:
        """What is settled at the origin, and what is not."""
        rng, t, steps = self.rng, self.t, self.table.steps
        level, unsettled = np.zeros(len(t)), np.zeros(len(t))
        if self.has("season"):
            level += self.pattern * rng.uniform(0.7, 1.3)
        if self.has("trend"):
            level += rng.normal(0.3, 0.6) * (t - steps) / max(len(t), 24)
        if self.has("wander"):
            walk = np.cumsum(rng.normal(0, min(self.noise / 3, 0.7 / len(t) ** 0.5), len(t)))
            level[:steps] += walk[:steps] - walk[steps - 1]
            unsettled[steps:] = walk[steps:] - walk[steps - 1]
        if self.has("level shift", 0.6):
            start, jump = self.since(0.2, 0.95), rng.choice([-1, 1]) * log_uniform(rng, 0.3, 3)
            back = start + self.since(0.05, 0.2)
            returns = rng.random() < 0.4 and back < 0.9 * steps
            level += jump * ((t >= start) & (t < back)) if returns else -jump * (t < start)
        return level, unsettled

    def pauses(self, features: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, int]:
        """Whether it sells, whether that was likely at the origin, and its first row."""
        rng, t, table = self.rng, self.t, self.table
        is_open, first = np.ones(len(t), bool), 0
        if self.has("closed days"):
            is_open &= t % 7 != self.slot
        if self.has("closure", 0.3):
            start = min(self.since(0.4, 1), max(table.steps - table.horizon, table.steps // 2))
            for_good = rng.random() < 0.6 and "open flag" not in table.traits
            end = table.steps if "open flag" in table.traits else (start + table.steps) // 2
            is_open &= (t < start) | ((t >= end) & (not for_good))
        if self.has("open flag"):
            is_open &= rng.random(len(t)) > 0.06
            features["open"] = is_open * 1
        if self.has("launch", 0.4):
            launch = min(self.since(0.2, 1), table.steps - 2)
            first = launch if rng.random() < 0.5 else 0
            is_open &= t >= launch
        likely, out = is_open.copy(), np.zeros(len(t), bool)
        if self.has("stock-outs"):
            for step, draw in enumerate(rng.random(len(t))):
                out[step] = draw < (STAYS_OUT if out[step - 1] else 0.02)
            likely[table.steps] &= not out[table.steps - 1]
        return is_open & ~out, likely, first

    def series(self) -> Series:
        rng, table = self.rng, self.table
        size = self.size * rng.lognormal(0, 0.8)
        features, effect = self.features()
        level, unsettled = self.level()
        noise = np.full(len(self.t), self.noise * rng.uniform(0.7, 1.4))
        if self.has("variance shift", 0.7):
            noise[: self.since(0.2, 0.85)] *= rng.choice([0.25, 3])
        noise = np.hypot(noise, self.lift_noise * features.get("deal", 0))
        middle = level + effect
        drawn = middle + unsettled + noise * rng.normal(size=len(noise))
        if table.kind == "readings":
            truth, values = size * (self.offset + middle), size * (self.offset + drawn)
        elif table.kind == "amounts":
            truth, values = size * np.exp(middle), size * np.exp(drawn)
        else:
            rate = size * np.exp(middle)
            truth = np.maximum(np.floor(rate + 1 / 3 - 0.02 / rate), 0)  # a Poisson's median
            values = rng.poisson(size * np.exp(drawn)) * 1.0
        sells, likely, first = self.pauses(features)
        written = values * sells
        if self.has("codes", 0.7):
            lost = np.convolve(rng.random(len(noise)) < 0.03, np.ones(rng.choice([1, 1, 4])))
            code = self.code * 10.0 ** max(np.ceil(np.log10(self.size)) - 1, 0)
            lost[first] = 0
            written = np.where(lost[: len(noise)] > 0, code, written)
        return Series(size, values * sells, written, truth * likely, features, first)
