"""Changing shapes, broadcasting and the memory order of results."""

import numpy as np
from helpers import attempt, ramp


def layout(a):
    """Return the memory order of an array."""
    return [a.flags.c_contiguous, a.flags.f_contiguous, a.strides]


def case_sizes_pass_through_zero_and_one(jit):
    @jit
    def f(x):
        return x[1:] - x[:-1] * 2, x * len(x)

    return [f(ramp(n)) for n in (5, 6, 7, 1, 0, 2, 5)]


def case_rank_changes_between_calls(jit):
    @jit
    def f(x):
        y = x * 2 + x.ndim
        return y, y.sum(axis=-1), y.T

    return [f(ramp(*shape)) for shape in ((6,), (6,), (2, 3), (6, 1), (1, 2, 3), (1,) * 9 + (6,))]


def case_branch_on_shape(jit):
    @jit
    def f(x):
        n = x.shape[0]
        if n % 2 == 0 and n > 4:
            return x[: n // 2] + x[n // 2 :]
        if n in (1, 3):
            return x * -1
        return x * n

    return [f(ramp(n)) for n in (6, 8, 10, 7, 4, 3, 1, 0, 6)]


def case_shape_arithmetic_follows_python_rules(jit):
    @jit
    def f(x):
        n = len(x)
        return x * ((n - 7) // 2) + (n - 7) % 3, x[: n - 5] * 2, x.size**30, x.shape

    return [f(ramp(n, dtype=np.float32)) for n in (9, 10, 11, 4, 2, 5)]


def case_loop_tails_at_every_length(jit):
    @jit
    def f(x, out):
        out[:] = x * 3 - 1
        return out.sum()

    results = []
    for n in (*range(19), 31, 33, 63, 65, 1023, 4097, 8193):
        padded = np.full(n + 6, -1, np.int32)
        results.append([f(ramp(n, dtype=np.int32), padded[3 : n + 3]), padded])
    return results


def case_result_shape_depends_on_data(jit):
    @jit
    def f(x, limit):
        kept = x[x > limit] * 2
        return (
            kept + np.arange(len(kept)),
            np.unique(x // limit) * 2,
            np.nonzero(x > limit),
        )

    return [f(ramp(6), limit) for limit in (2, 2, 4, 5, 9, 0.5)]


def case_squeeze_rank_depends_on_size(jit):
    @jit
    def f(m):
        y = np.squeeze(m * 2)
        return y + y.ndim, np.atleast_2d(y) - 1

    return [f(ramp(*shape)) for shape in ((2, 3), (3, 2), (1, 3), (3, 1), (1, 1), (0, 1))]


def case_assignment_broadcasts_more_loosely_than_inplace(jit):
    @jit
    def assign(dst, src):
        dst[:] = src * 2
        return dst

    @jit
    def add(dst, src):
        dst += src * 2
        return dst

    shapes = ((3,), (1,), (1, 3), (1, 1, 3), (2, 3), (2,), ())
    return [attempt(fn, ramp(3), ramp(*shape)) for shape in shapes for fn in (assign, add)]


def case_elementwise_result_keeps_input_order(jit):
    @jit
    def f(x):
        return np.sqrt(x) * 2 + x

    cube = ramp(2, 3, 4)
    inputs = (
        cube,
        np.asfortranarray(cube),
        cube.transpose(1, 0, 2),
        cube.T[::2],
        cube[::-1, :, ::-1],
        cube,
    )
    return [[y, layout(y), y.ravel(order="K")] for y in map(f, inputs)]


def case_result_order_with_mixed_operands(jit):
    @jit
    def f(a, b):
        return a * 2 + b

    c, fortran = ramp(3, 4), np.asfortranarray(ramp(3, 4))
    pairs = (
        (c, c),
        (fortran, fortran),
        (fortran, c),
        (c, fortran),
        (fortran, ramp(4)),
        (ramp(3, 1), fortran),
        (fortran, 1.0),
    )
    return [[y, layout(y)] for y in (f(a, b) for a, b in pairs)]


def case_copy_and_like_functions_choose_order(jit):
    @jit
    def f(x):
        y = x + 1
        return (
            y.copy(),
            np.copy(y),
            y.astype(np.float32),
            np.zeros_like(y),
            np.zeros(y.shape),
            np.add(y, 1, order="F"),
        )

    return [[[y, layout(y)] for y in f(x)] for x in (ramp(3, 4), ramp(4, 3).T, ramp(3, 4))]


def case_reshape_and_flatten_order_argument(jit):
    @jit
    def f(m, order):
        y = m * 2 + 1
        return y.reshape((2, 6), order=order) - 1, y.flatten(order) * 2

    return [f(m, order) for m in (ramp(3, 4), ramp(4, 3).T) for order in "CFA"]


def case_concatenate_with_empty_and_mixed_parts(jit):
    @jit
    def f(parts):
        return np.concatenate([p * 2 for p in parts]) + 1

    single = ramp(2, dtype=np.float32)
    groups = (
        [single, single],
        [single, single, single],
        [single, ramp(0)],
        [ramp(0)],
        [],
        [single, ramp(2, 2)],
    )
    return [attempt(f, parts) for parts in groups]


def case_matmul_rank_and_batch_rules(jit):
    @jit
    def f(a, b):
        return (a + 1) @ b * 2

    pairs = (
        ((2, 3), (3, 2)),
        ((3,), (3, 2)),
        ((2, 3), (3,)),
        ((3,), (3,)),
        ((4, 2, 3), (1, 3, 2)),
        ((2, 1), (3, 2)),
        ((), (3,)),
    )
    return [attempt(f, ramp(*a), ramp(*b)) for a, b in pairs]
