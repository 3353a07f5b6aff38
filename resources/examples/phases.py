"""A model that is trained on one set of shapes, and then evaluated on another.

The entries of the first phase are of no use in the second, and how soon they go depends on the rule.
Try `--set dynamic_after=0`, then also `--set eviction=least_recent`.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]


@dataclass
class Config:
    training: bool = True


config = Config()


def activate(x: Array, mask: Array) -> Array:
    y: Array = x * np.clip(x / 6 + 0.5, 0, 1)
    if config.training:
        y = y * mask / 0.9
    centred: Array = y - y.mean(axis=0)
    return centred


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=12_000, help="how many calls to make in all")
    steps = parser.parse_args().steps
    rng = np.random.default_rng(5)
    data = rng.normal(size=(1024, 256)).astype(np.float32)
    kept = (rng.random(256) < 0.9).astype(np.float32)
    for config.training, sizes in ((True, range(64, 512, 64)), (False, range(512, 1024, 96))):
        total = sum(
            float(activate(data[: sizes[step % len(sizes)]], kept)[0, 0]) for step in range(steps // 2)
        )
        print(f"training={config.training}: mean output {2 * total / steps:.3f}")
