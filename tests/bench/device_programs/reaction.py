"""Gray-Scott reaction and diffusion, in a loop at the top level."""

import numpy as np


def laplacian(a):
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


u = np.ones((1500, 1500))
v = (np.random.default_rng(0).random(u.shape) < 0.1) * 0.5
for step in range(400):
    reaction = u * v * v
    u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
    v += 0.08 * laplacian(v) + reaction - 0.1 * v
    if step % 100 == 0:
        print(f"{step} {v.mean():.6f}")
print(f"{u.mean():.6f}")
