"""Shapes that change, shifts and indices from an array, and many like objects."""

import numpy as np


class Body:
    def __init__(self, number):
        self.place, self.mass = np.full(3, float(number)), 1.0 + number


path = np.zeros(2)
for step in range(40):
    path = np.concatenate([path, path[-1:] + step])
print(path.sum(), path.shape)
grid, moves = np.arange(35.0).reshape(5, 7), np.random.default_rng(0).integers(-9, 9, (30, 2))
for down, right in moves:
    grid = np.roll(grid, (down, right), axis=(0, 1)) + grid[down % 5, right % 7]
print(grid)
bodies = [Body(number) for number in range(60)]
for _ in range(3):
    for body in bodies:
        body.place = body.place * 0.5 + 1 / body.mass
print(sum(body.place for body in bodies))
