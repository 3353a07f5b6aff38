"""An optimiser whose learning rate is lowered every twenty steps.

Each new rate is a guard miss, until it becomes an input. Try `--set dynamic_after=0`, then also
`--set scalars_as_inputs=true`.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def descend(weights: Array, velocity: Array, target: Array, rate: float) -> None:
    error = weights - target
    gradient = error / np.sqrt(1 + error * error) + 0.01 * weights
    velocity[:] = 0.9 * velocity + gradient
    weights -= rate * velocity


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4000, help="how many steps to take")
    goal = np.random.default_rng(3).normal(size=100_000)
    state = np.zeros_like(goal), np.zeros_like(goal)
    for step in range(parser.parse_args().steps):
        descend(*state, goal, 0.05 / (1 + step // 20))
    print(f"mean error {np.abs(state[0] - goal).mean():.4f}")
