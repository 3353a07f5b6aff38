"""A model that serves batches of whatever size has queued up.

Each new size is a guard miss, until the batch size becomes an input. Try `--set dynamic_after=0`.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

FEATURES = 128


def score(batch: Array, gain: Array, bias: Array) -> Array:
    centred = batch - batch.mean(axis=1, keepdims=True)
    scaled = centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-5)
    scores: Array = np.maximum(scaled * gain + bias, 0).sum(axis=1)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000, help="how many batches to serve")
    rng = np.random.default_rng(1)
    queue = rng.normal(size=(512, FEATURES)).astype(np.float32)
    weights = rng.normal(size=(2, FEATURES)).astype(np.float32)
    sizes = 16 * rng.integers(1, 33, parser.parse_args().steps)
    total = sum(float(score(queue[:size], *weights)[-1]) for size in sizes)
    print(f"{len(sizes)} batches of {len(set(sizes))} sizes, mean score {total / len(sizes):.1f}")
