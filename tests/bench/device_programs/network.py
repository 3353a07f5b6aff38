"""A network with one hidden layer, trained on the whole batch."""

import numpy as np


def train(x, labels, w1, w2):
    hidden = np.maximum(x @ w1, 0)
    scores = hidden @ w2
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    error = (chances - labels) / len(x)
    back = (error @ w2.T) * (hidden > 0)
    w2 -= 0.1 * hidden.T @ error
    w1 -= 0.1 * x.T @ back
    return -(labels * np.log(chances)).sum() / len(x)


rng = np.random.default_rng(0)
x = rng.standard_normal((4096, 784), dtype=np.float32)
labels = np.eye(10, dtype=np.float32)[rng.integers(0, 10, len(x))]
w1 = rng.standard_normal((784, 1024), dtype=np.float32) / 28
w2 = rng.standard_normal((1024, 10), dtype=np.float32) / 32
for _ in range(400):
    loss = train(x, labels, w1, w2)
print(f"{loss:.3f}")
