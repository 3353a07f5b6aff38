"""k-means, with a mask for each cluster."""

import numpy as np


def assign(points, centres):
    return ((points[:, None, :] - centres[None]) ** 2).sum(axis=-1).argmin(axis=1)


def update(points, labels, count):
    return np.array([points[labels == each].mean(axis=0) for each in range(count)])


points = np.random.default_rng(0).standard_normal((100_000, 16))
centres = points[:20].copy()
for _ in range(40):
    labels = assign(points, centres)
    centres = update(points, labels, len(centres))
print(np.bincount(labels))
