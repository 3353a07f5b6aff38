"""A million short calls, for timing replay: million.py steady|sizes|scalars"""

import random
import sys

import numpy as np


def scale(x, rate):
    return x * rate + 1


def clamp(x):
    return np.minimum(np.maximum(x, 0), 1)


if __name__ == "__main__":
    dice, kind = random.Random(0), sys.argv[1]
    arrays = [np.ones(size, dtype) for size in range(2, 200, 3) for dtype in (np.float32, np.float64)]
    for step in range(500_000):
        array = arrays[0] if kind == "steady" else dice.choice(arrays)
        clamp(scale(array, 1 / (1 + step) if kind == "scalars" else 0.5))
