"""Type promotion, scalar kinds and arithmetic at the edges of each dtype."""

import math

import numpy as np
from helpers import attempt, ramp


def case_python_scalars_are_weak_numpy_scalars_are_not(jit):
    @jit
    def f(x, k):
        return x * k + k

    scalars = (3, 3.0, np.int64(3), np.float64(3), np.array(3.0), np.float32(3))
    return [f(ramp(3, dtype=d), k) for d in (np.uint8, np.float32) for k in scalars]


def case_python_int_out_of_range_for_dtype(jit):
    @jit
    def f(x, k):
        return x * 2 + k

    x = ramp(3, dtype=np.uint8)
    out = [attempt(f, x, k) for k in (1, 2, 255, 256, -1, 3)]
    return out + [attempt(f, x.astype(np.int64), k) for k in (1, 2**63 - 1, 2**63, -(2**63))]


def case_weakness_tracks_scalar_subexpressions(jit):
    @jit
    def f(x, k):
        return (
            x * math.sqrt(k),
            x * np.sqrt(k),
            x * (k / 2),
            x * x[0],
            x * float(x[0]),
            x / len(x),
            x * np.pi,
            x * np.add(k, 1),
        )

    return [f(ramp(3, dtype=d), 4) for d in (np.float32, np.float32, np.int16)]


def case_mixed_signed_and_unsigned(jit):
    @jit
    def f(a, b):
        return a + b, a > b, a == b

    small = np.array([200, 1], np.uint8), np.array([-56, 1], np.int8)
    medium = np.array([2**32 - 1, 1], np.uint32), np.array([-1, 1], np.int32)
    large = np.array([2**62 + 1, 2**64 - 1], np.uint64), np.array([2**62, -1], np.int64)
    return [f(*pair) for pair in (small, medium, large, large)]


def case_zero_dim_inputs_give_scalars(jit):
    @jit
    def f(x):
        return (
            x * 2 + 1,
            np.where(x > 0, x, -x),
            np.asarray(x * 2),
            np.zeros_like(x),
            x > 0,
        )

    return [
        f(x)
        for x in (
            np.array(2.0),
            np.array(2.0),
            np.float64(2),
            2.0,
            np.array([2.0]),
            np.array(2, np.int8),
        )
    ]


def case_signed_overflow_is_not_assumed_away(jit):
    @jit
    def f(x):
        return x + 1 > x, x * 2 // 2, np.abs(x) >= 0, -x

    out = []
    for dtype in (np.int64, np.int64, np.int32, np.int8):
        info = np.iinfo(dtype)
        out.append(f(np.array([info.max, info.min, 0, -1] * 9, dtype)))
    return out


def case_integer_floor_division_and_modulo_signs(jit):
    @jit
    def f(a, b):
        return a // b, a % b, np.fmod(a, b), divmod(a, b), a // 4, a % 8, a % -8

    a = np.array([7, -7, 7, -7, 0, -8, -1])
    b = np.array([2, 2, -2, -2, -3, 4, 5])
    return [f(a, b), f(a, -b), f(a.astype(np.int8), b.astype(np.int8)), f(a, -3)]


def case_float_floor_division_and_modulo_edges(jit):
    @jit
    def f(a, b):
        return a // b, a % b, np.fmod(a, b)

    a = np.array([1.0, -6.0, 6.0, -0.0, 5.0, -5.0, 1e17, -1e-20])
    b = np.array([0.1, 3.0, -3.0, 2.0, np.inf, np.inf, 7.0, 1.0])
    return [
        attempt(f, a, b),
        attempt(f, -a, b),
        attempt(f, a.astype("f4"), b.astype("f4")),
    ]


def case_integer_division_by_zero_and_minimum_by_minus_one(jit):
    @jit
    def f(a, b):
        return a // b + 1, a % b

    out = []
    for dtype in (np.int64, np.int32):
        a = np.array([np.iinfo(dtype).min, 5, 0], dtype)
        out += [attempt(f, a, np.full(3, b, dtype)) for b in (2, 0, -1, 2)]
    return out


def case_shift_counts_reach_and_exceed_width(jit):
    @jit
    def f(x, n):
        return x << n, x >> n, (x << 1) >> 1

    out = []
    for dtype in (np.int64, np.int32, np.uint8, np.int64):
        width = np.iinfo(dtype).bits
        x = np.array([[1], [-5], [127]]).astype(dtype)
        out.append(f(x, np.array([0, 1, width - 1, width, width + 1], dtype)))
    return out


def case_python_ints_grow_without_bound(jit):
    @jit
    def f(x, k):
        n = 1
        for _ in range(5):
            n = n * k + 1
        return x * (n % 1009), n, (k << 70) >> 68, x + float(n)

    return [f(ramp(3), k) for k in (2, 3, 10**5, -(2**40), 2**64)]


def case_large_int64_values_stay_exact(jit):
    @jit
    def f(x):
        return (
            x + 1,
            x // 3,
            x % 1000,
            np.maximum(x, x - 1),
            np.where(x > 0, x, 0),
            np.round(x),
            (x - 1) ** 1,
        )

    x = np.array([2**53 + 1, -(2**62) - 3, 2**63 - 2])
    return [f(x), f(x - 2), f(np.array([2**64 - 3, 2**63 + 1], np.uint64))]


def case_float16_rounds_after_every_operation(jit):
    @jit
    def f(x):
        square = x * x
        return (x + 2048) - 2048, square / x, np.isinf(square)

    x = np.array([0.75, 1.0, 3.0, 300.0], np.float16)
    return [attempt(f, x), attempt(f, -x), attempt(f, x.astype(np.float32))]


def case_narrowing_cast_round_trip_is_kept(jit):
    @jit
    def f(x):
        single = x.astype(np.float32).astype(np.float64)
        half = x.astype(np.float16).astype(np.float64)
        whole = x.astype(np.int32)
        return (
            (single - x) * 1e9,
            half - x,
            whole * 1.0,
            whole.astype(np.uint8) + 0.5,
            x.astype(bool) * 2,
        )

    x = np.array([0.1, -2.9, 300.7, 2049.0, 0.0])
    return [f(x), f(x * 3)]


def case_boolean_arithmetic_is_logical(jit):
    @jit
    def f(a, b):
        return a + b, a * b, ~a, (a + b) * 2, a * 2 + b, a / 2

    @jit
    def g(a, b):
        return (a > 0) - (b > 0)

    a, b = np.array([True, True, False]), np.array([True, False, False])
    return [
        f(a, b),
        f(b, a),
        f(a.astype(np.int8), b),
        attempt(g, a, b),
        attempt(g, a, b),
    ]


def case_float_function_of_small_ints_picks_small_float(jit):
    @jit
    def f(x):
        return np.sqrt(x), np.sin(x) + 1, x / x, np.floor(x), np.hypot(x, x)

    return [f(ramp(4, dtype=d)) for d in (np.int8, np.uint8, np.int16, np.int32, np.bool_, np.int8)]


def case_complex_magnitude_and_division_avoid_overflow(jit):
    @jit
    def f(z, w):
        return np.abs(z) / np.abs(w), z / w, np.maximum(z, w) == z

    z, w = np.array([3 + 4j, 1 - 2j]), np.array([1 + 2j, 1 + 5j])
    out = [attempt(f, z * k, w * k) for k in (1.0, 1e200, 1e-200)]
    return [*out, attempt(f, (z * 1e30).astype("c8"), (w * 1e30).astype("c8"))]


def case_algebraic_identities_fail_for_special_values(jit):
    @jit
    def f(x):
        return (
            x * 0,
            x - x,
            x / x,
            x + 0.0,
            0.0 - x,
            x == x,
            ~(x < 1),
            np.sqrt(x * x),
            np.log(np.exp(x)),
        )

    special = np.array([np.nan, np.inf, -np.inf, -0.0, 0.0, -3.0, 1e200])
    return [attempt(f, ramp(7)), attempt(f, special), attempt(f, special[::-1].copy())]


def case_no_contraction_or_reassociation(jit):
    @jit
    def f(a, b, big):
        return (
            (a * a - b * b) * 1e20,
            (a + big) - big,
            np.floor(a * 49 / 49),
            a / 10 == a * 0.1,
        )

    a = np.concatenate([ramp(32), ramp(32) / 7])
    return [
        f(a, a.copy(), 1e17),
        f(a * 3, a * 3, 1e17),
        f(a.astype("f4"), a.astype("f4"), 1e9),
    ]


def case_where_and_clip_promotion(jit):
    @jit
    def f(x, low, high):
        return np.where(x > 1, x, low), np.where(x > 1, low, high)

    @jit
    def g(x, low, high):
        return np.clip(x * 2, low, high)

    x = ramp(4, dtype=np.int8)
    bounds = ((3, 6), (3, 6.5), (np.int32(3), 6), (7, 3), (float("nan"), 6))
    return [[attempt(f, x, *b), attempt(g, x, *b)] for b in bounds] + [
        attempt(g, x, -500, 500),
        attempt(g, x, None, 5),
    ]
