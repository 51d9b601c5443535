"""From a frame of sales to an RNN for each of 30,000 products, and a frame of their predictions."""

import argparse

import manynets as mn
import numpy as np
import pandas as pd

INPUTS = ["yesterday", "last_week", "price", "promotion", *(f"weekday_{day}" for day in range(7))]
HELD_OUT = pd.Timedelta(days=28)


def make_sales(products: int, days: int) -> pd.DataFrame:
    """Stands in for your table. Each product has its own week, and its own response to prices."""
    random = np.random.default_rng(0)
    shape = (products, days)
    price = random.uniform(0.85, 1.15, shape).astype(np.float32)
    promotion = random.random(shape) < 0.15
    change = (
        random.normal(0, 0.15, (products, 7))[:, np.arange(days) % 7]
        + random.uniform(1, 2, (products, 1)) * (1 - price)
        + random.uniform(0.3, 0.7, (products, 1)) * promotion
        + random.normal(0, 0.06, shape)
    )
    units = random.uniform(20, 200, (products, 1)) * np.exp(change)
    return pd.DataFrame(
        {
            "product": pd.Index([f"P{k:05}" for k in range(products)]).repeat(days),
            "day": np.tile(pd.date_range("2024-01-01", periods=days), products),
            "price": price.ravel(),
            "promotion": promotion.ravel(),
            "units": units.round().astype(np.float32).ravel(),
        }
    )


def with_inputs(sales: pd.DataFrame) -> pd.DataFrame:
    """A day's inputs are what is known on its morning."""
    earlier = sales.sort_values("day").groupby("product")["units"]
    weekdays = pd.get_dummies(sales["day"].dt.day_of_week, prefix="weekday")
    return sales.assign(yesterday=earlier.shift(1), last_week=earlier.shift(7), **weekdays)


def predictions(past: pd.DataFrame, sales: pd.DataFrame) -> pd.DataFrame:
    """Trains an RNN for each product on the past, and predicts each row of the sales."""
    data = mn.Dataset.from_frame(past, by="product", order="day", inputs=INPUTS, targets="units")
    fleet = mn.Fleet("11, rnn 7, rnn 7, dense 1", data.keys, seed=1)
    trainer = mn.Trainer(fleet, mn.Mse(), mn.Adam(learning_rate=2e-3))
    print(trainer.fit(mn.series(data), epochs=7, progress=True))
    return fleet.predict_frame(sales)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=30_000)
    products = parser.parse_args().products
    if products < 1:
        parser.error(f"--products is {products}, but must be at least 1")
    sales = with_inputs(make_sales(products, 365))
    is_past = sales["day"] <= sales["day"].max() - HELD_OUT
    later = sales.assign(prediction=predictions(sales[is_past], sales)["units"])[~is_past]

    print(later[["product", "day", "units", "prediction"]].head(7).to_string(index=False))
    for name, column in (("the nets", "prediction"), ("last week's sales", "last_week")):
        print(f"mean absolute error of {name}: {(later[column] - later['units']).abs().mean():.2f}")


if __name__ == "__main__":
    main()
