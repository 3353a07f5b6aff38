"""Trains word vectors op by op on tensors, with a sparse gradient, and scores them in float32.

The Ops view shows where each op ran, and what the lower precision cost and gained.
"""

import argparse
from typing import Any

import numpy as np

import jitscope

WORDS, WIDTH, BATCH = 20_000, 32, 2048


@jitscope.jit(mode="eager")
def train(table: Any, words: Any, targets: Any) -> Any:
    error = np.tanh(table[words]) - targets[words]
    table -= 0.5 * jitscope.RowTensor(words, error, table.shape)
    return np.median(np.abs(error))


@jitscope.jit(mode="graph", precision="float32")
def score(table: Any, targets: Any) -> Any:
    return np.exp(-((np.tanh(table) - targets) ** 2)).mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500, help="how many batches to train on")
    generator = np.random.default_rng(6)
    wanted = jitscope.asarray(generator.uniform(-0.8, 0.8, (WORDS, WIDTH)))
    vectors = np.zeros_like(wanted)
    for step in range(parser.parse_args().steps):
        miss = train(vectors, generator.integers(WORDS, size=BATCH), wanted)
        if step % 50 == 0:
            print(f"step {step}: typical miss {miss:.4f}, score {score(vectors, wanted):.4f}")
