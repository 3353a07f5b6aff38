"""A random walk that takes one step at a time from a generator.

Its graph must go back to Python for each step, and loses to CPython. Try `--set mode=graph`.
"""

import argparse
import random
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def moves(dice: random.Random) -> Iterator[int]:
    while True:
        yield 1 if dice.random() < 0.5 else -1


def wander(visits: NDArray[np.int64], steps: Iterator[int]) -> None:
    place = len(visits) // 2
    for _ in range(100):
        place = (place + next(steps)) % len(visits)
        visits[place] += 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000, help="how many walks to take")
    counts, generator = np.zeros(64, np.int64), moves(random.Random(4))
    for _ in range(parser.parse_args().steps):
        wander(counts, generator)
    print(f"{counts.sum()} steps, {counts[32]} of them at the start")
