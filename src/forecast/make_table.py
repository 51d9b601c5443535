#!/usr/bin/env python3
"""Writes a generated history of 365 days by 20 columns, and the week after it, for timing.

    make_table.py SERIES HISTORY.csv FUTURE.csv

The columns are id, day, sales and the features x1 to x17. Rows are sorted by day.
"""

import datetime
import math
import random
import sys


def main() -> None:
    if len(sys.argv) != 4 or not sys.argv[1].isdigit():
        sys.exit(__doc__)
    rng = random.Random(1)
    # Formatting numbers is the slow part, so rows draw their features from a pool.
    pool = [[rng.uniform(-1, 1) for _ in range(17)] for _ in range(10_000)]
    choices = [(x, ",".join(f"{value:.3f}" for value in x)) for x in pool]
    header = "id,day,sales," + ",".join(f"x{i}" for i in range(1, 18)) + "\n"
    for path, days in ((sys.argv[2], range(365)), (sys.argv[3], range(365, 372))):
        with open(path, "w") as file:
            file.write(header)
            for t in days:
                day = str(datetime.date(2024, 1, 1) + datetime.timedelta(t))
                for k, (x, text) in enumerate(rng.choices(choices, k=int(sys.argv[1]))):
                    change = 0.3 * math.sin(math.tau * t / 7 + k) + 0.4 * x[k % 17]
                    change += 0.2 * math.sin(t / 20 + k) + 0.3 * rng.random()
                    sales = round((50 + k % 200) * math.exp(change))
                    file.write(f"P{k:05},{day},{sales},{text}\n")


if __name__ == "__main__":
    main()
