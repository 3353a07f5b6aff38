"""Reductions, scans and their result types."""

import numpy as np
from helpers import attempt, ramp


def case_empty_reductions_with_identity(jit):
    @jit
    def f(x):
        y = x * 2
        return (
            y.sum(),
            y.prod(),
            (y > 0).all(),
            (y > 0).any(),
            y.sum(axis=0),
            y.max(initial=-1),
        )

    return [
        f(x)
        for x in (
            ramp(2, 3),
            ramp(0, 3),
            ramp(3, 0),
            ramp(0, dtype=np.int8),
            ramp(2, 3),
        )
    ]


def case_mean_and_variance_without_enough_items(jit):
    @jit
    def f(x, ddof):
        y = x * 2
        return y.mean(), y.var(ddof=ddof)

    return [attempt(f, ramp(n), ddof) for n, ddof in ((4, 0), (4, 1), (1, 1), (0, 0), (2, 3), (4, 1))]


def case_invalid_axis_after_valid_axis(jit):
    @jit
    def f(x, axis):
        return (x + 1).sum(axis=axis)

    out = [attempt(f, ramp(2, 3), axis) for axis in (1, 1, 2, -3, (0, 0), (0, -2), 1.0, np.int8(1))]
    return [*out, attempt(f, ramp(3), 1)]


def case_nan_skipping_reductions(jit):
    @jit
    def f(x):
        y = x * 2
        return np.nansum(y, axis=1), np.nanmean(y, axis=1), np.nanmax(y, axis=1)

    some, whole_row = ramp(2, 3), ramp(2, 3)
    some[0, 1] = whole_row[1] = np.nan
    return [attempt(f, x) for x in (ramp(2, 3), some, whole_row, some)]


def case_argmax_ties_pick_first(jit):
    @jit
    def f(x):
        y = x % 5
        return (
            y.argmax(),
            y.argmin(),
            y[::-1].argmax(),
            (y > 2).argmax(),
            (y > 9).argmax(),
        )

    return [f(ramp(n, dtype=d)) for n, d in ((23, "i8"), (23, "f8"), (70003, "f4"), (70003, "i4"))]


def case_flat_argmax_uses_logical_order(jit):
    @jit
    def f(m):
        y = (m * 7) % 11
        return (
            y.argmax(),
            y.T.argmax(),
            y[:, ::-1].argmin(),
            y.argmax(axis=0),
            y.cumsum(),
        )

    m = ramp(4, 6)
    return [f(m), f(np.asfortranarray(m)), f(m.T), f(m[::-1])]


def case_small_integer_sums_widen(jit):
    @jit
    def f(x):
        y = x * x
        return (
            y.sum(),
            y.sum(axis=0),
            y.cumsum(),
            y[0].prod(),
            y.max(),
            y.mean(),
            np.add.reduce(y),
        )

    return [f(np.full((40, 3), 11, d)) for d in (np.int8, np.uint8, np.int16, np.uint32, np.bool_, np.int8)]


def case_explicit_accumulator_dtype(jit):
    @jit
    def f(x, dtype):
        return (x * 1.5).sum(dtype=dtype), (x + 1).astype(np.int64).sum(dtype=dtype)

    x = ramp(60)
    return [attempt(f, x, d) for d in (None, np.float32, np.int64, np.int8, bool, None)]


def case_float32_cumsum_rounds_at_every_step(jit):
    @jit
    def f(x):
        return np.cumsum(x * 2) - x[0] * 2

    x = np.full(300, 0.5, np.float32)
    x[0] = 2.0**23
    return [f(x), f(x), f(x.astype(np.float64))]


def case_variance_with_large_offset(jit):
    @jit
    def f(x, offset):
        y = x + offset
        return y.var(), y.std(ddof=1), y.var(axis=0)

    x = ramp(16, 4) % 4 + ramp(16, 1)
    return [
        f(x, 0.0),
        f(x, 2.0**40),
        f(x.astype(np.float32), 2.0**14),
        f(x.astype(np.int64), 2**40),
    ]


def case_extrema_at_dtype_limits(jit):
    @jit
    def f(x):
        y = x * 1
        return y.max(), y.min(), y.argmax(), y.argmin()

    fills = (
        (-np.inf, "f8"),
        (np.inf, "f8"),
        (-3.0, "f4"),
        (-(2**63), "i8"),
        (2**63 - 1, "i8"),
        (2**64 - 1, "u8"),
    )
    return [f(np.full(19, value, dtype)) for value, dtype in fills]


def case_reduction_result_broadcasts_back(jit):
    @jit
    def f(m):
        e = np.exp(m - m.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True), m - m.sum(axis=1)

    return [attempt(f, ramp(*shape) % 7 * 150) for shape in ((3, 3), (3, 3), (1, 4), (4, 1), (2, 3))]


def case_reduction_with_where_initial_and_out(jit):
    @jit
    def f(m, mask, out):
        total = np.sum(m * 2, axis=0, where=mask, initial=10, out=out)
        return total is out, total + 1, np.min(m + 1, where=mask, initial=99)

    m, out = ramp(3, 2), np.full(2, 500.0)
    return [f(m, m > 2, out), f(m, m > 9, out), f(m, np.array([True, False]), out), out]


def case_products_keep_narrow_dtype(jit):
    @jit
    def f(a, b):
        return (
            (a * a) @ b,
            np.dot(a[0], b[:, 0]),
            np.einsum("ij,jk->", a, b),
            (a[0] * b[:, 0]).sum(),
        )

    out = [f(ramp(2, 9, dtype=d), ramp(9, 2, dtype=d)) for d in ("f8", "i1", "u1", "?", "i8")]
    return [*out, f(ramp(2, 0), ramp(0, 2))]
