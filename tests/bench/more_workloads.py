"""Fifteen programs in the styles of scientific code, to find where the engine falls back or crawls."""

import numpy as np

WORKLOADS = {}


def workload(kind, make_args):
    def register(function):
        WORKLOADS[function.__name__] = (kind, function, make_args)
        return function

    return register


def positive_definite(rng, size):
    a = rng.standard_normal((size, size))
    return a @ a.T + size * np.eye(size)


@workload("stencil", lambda r: (r.random(4000), np.zeros(4000), 200))
def smooth_rod(a, b, steps):
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3
    return a


@workload(
    "stencil", lambda r: (r.random((200, 220)), r.random((200, 220)), r.random((200, 220)), r.random(30))
)
def maxwell(ex, ey, hz, source):
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


@workload("stencil", lambda r: (r.random((48, 48, 48)), 10))
def heat_cube(u, steps):
    for _ in range(steps):
        centre = u[1:-1, 1:-1, 1:-1]
        around = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        around += u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
        following = u.copy()
        following[1:-1, 1:-1, 1:-1] = centre + 0.1 * (around - 6 * centre)
        u = following
    return u


@workload("solver", lambda r: (positive_definite(r, 120),))
def cholesky(a):
    low = np.tril(a)
    for i in range(len(low)):
        for j in range(i):
            low[i, j] = (low[i, j] - np.dot(low[i, :j], low[j, :j])) / low[j, j]
        low[i, i] = np.sqrt(low[i, i] - low[i, :i] @ low[i, :i])
    return low


@workload("solver", lambda r: (r.standard_normal((100, 60)),))
def orthogonalise(a):
    q = a.copy()
    for k in range(q.shape[1]):
        q[:, k] /= np.sqrt(q[:, k] @ q[:, k])
        for j in range(k + 1, q.shape[1]):
            q[:, j] -= (q[:, k] @ q[:, j]) * q[:, k]
    return q


@workload("solver", lambda r: (positive_definite(r, 150),))
def factorise(a):
    lu = a.copy()
    for k in range(len(lu) - 1):
        pivot = k + np.argmax(np.abs(lu[k:, k]))
        lu[[k, pivot]] = lu[[pivot, k]]
        lu[k + 1 :, k] /= lu[k, k]
        lu[k + 1 :, k + 1 :] -= np.outer(lu[k + 1 :, k], lu[k, k + 1 :])
    return lu


@workload("convolution", lambda r: (r.random((512, 512), "float32"), r.random((5, 5), "float32")))
def blur(image, weights):
    size = len(weights)
    height, width = image.shape[0] - size + 1, image.shape[1] - size + 1
    out = np.zeros((height, width), image.dtype)
    for i in range(size):
        for j in range(size):
            out += weights[i, j] * image[i : i + height, j : j + width]
    return out


@workload("convolution", lambda r: (r.random((4, 24, 24, 3), "float32"), r.random((3, 3, 3, 16), "float32")))
def feature_maps(batch, filters):
    size = filters.shape[0]
    side = batch.shape[1] - size + 1
    out = np.empty((len(batch), side, side, filters.shape[3]), batch.dtype)
    for i in range(side):
        for j in range(side):
            window = batch[:, i : i + size, j : j + size, :, np.newaxis]
            out[:, i, j, :] = np.sum(window * filters[np.newaxis], axis=(1, 2, 3))
    return out


@workload(
    "weather", lambda r: (1 + 0.1 * r.random((256, 256)), np.zeros((256, 256)), np.zeros((256, 256)), 10)
)
def shallow_water(height, u, v, steps):
    for _ in range(steps):
        u = u - 0.05 * (np.roll(height, -1, 1) - height) + 0.01 * v
        v = v - 0.05 * (np.roll(height, -1, 0) - height) - 0.01 * u
        east = u * np.where(u > 0, height, np.roll(height, -1, 1))
        north = v * np.where(v > 0, height, np.roll(height, -1, 0))
        height = height - 0.05 * (east - np.roll(east, 1, 1) + north - np.roll(north, 1, 0))
    return height


@workload("weather", lambda r: (r.random((64, 64, 40)), r.random((64, 64, 40))))
def mix_columns(salt, mixing):
    upper, right = np.empty_like(salt), np.empty_like(salt)
    upper[:, :, 0] = -mixing[:, :, 0] / (1 + 2 * mixing[:, :, 0])
    right[:, :, 0] = salt[:, :, 0] / (1 + 2 * mixing[:, :, 0])
    for k in range(1, salt.shape[2]):
        scale = 1 / (1 + 2 * mixing[:, :, k] + mixing[:, :, k] * upper[:, :, k - 1])
        upper[:, :, k] = -mixing[:, :, k] * scale
        right[:, :, k] = (salt[:, :, k] + mixing[:, :, k] * right[:, :, k - 1]) * scale
    for k in range(salt.shape[2] - 2, -1, -1):
        right[:, :, k] -= upper[:, :, k] * right[:, :, k + 1]
    return right


@workload(
    "weather", lambda r: (r.uniform(-2, 30, 1 << 19), r.uniform(30, 40, 1 << 19), r.uniform(0, 5e3, 1 << 19))
)
def sea_density(heat, salt, depth):
    fresh = 999.84 + heat * (6.79e-2 + heat * (-9.09e-3 + heat * 1.0e-4))
    surface = (
        fresh + salt * (0.824 - 4.09e-3 * heat) + salt**1.5 * (-5.72e-3 + 1.02e-4 * heat) + 4.83e-4 * salt**2
    )
    stiffness = 19652 + 148.4 * heat - 2.33 * heat**2 + 1.36e-2 * heat**3 + 54.7 * salt + 0.324 * depth
    return surface / (1 - 0.1 * depth / stiffness)


@workload("complex", lambda r: (r.uniform(-2, 1, (200, 200)) + 1j * r.uniform(-1, 1, (200, 200)), 20))
def escape_times(c, steps):
    z, times = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for step in range(steps):
        inside = np.abs(z) < 2
        times[inside] = step
        z[inside] = z[inside] ** 2 + c[inside]
    return times


@workload("complex", lambda r: (r.standard_normal(1 << 14) + 1j * r.standard_normal(1 << 14),))
def butterflies(x):
    rows = x.reshape(1, -1)
    while rows.shape[1] > 1:
        half = rows.shape[1] // 2
        turn = np.exp(-1j * np.pi * np.arange(len(rows)) / len(rows))[:, None]
        even, odd = rows[:, :half], turn * rows[:, half:]
        rows = np.vstack([even + odd, even - odd])
    return rows.ravel()


@workload(
    "integer", lambda r: (r.integers(4, size=200, dtype="int32"), r.integers(4, size=220, dtype="int32"))
)
def edit_distance(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    table[:, 0], table[0, :] = np.arange(len(a) + 1), np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            change = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + change)
    return table


@workload("integer", lambda r: (r.integers(1, 100, (200, 200), dtype="int32"),))
def shortest_paths(lengths):
    paths = lengths.copy()
    for k in range(len(paths)):
        paths[:] = np.minimum(paths, np.add.outer(paths[:, k], paths[k, :]))
    return paths
