"""A random walk that draws one number at a time.

Its graph must go back to Python for each draw, and loses to CPython. Try `--set mode=graph`.
"""

import argparse
import random

import numpy as np
from numpy.typing import NDArray


def wander(visits: NDArray[np.int64], dice: random.Random) -> None:
    place = len(visits) // 2
    for _ in range(100):
        place = (place + (1 if dice.random() < 0.5 else -1)) % len(visits)
        visits[place] += 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000, help="how many walks to take")
    counts, generator = np.zeros(64, np.int64), random.Random(4)
    for _ in range(parser.parse_args().steps):
        wander(counts, generator)
    print(f"{counts.sum()} steps, {counts[32]} of them at the start")
