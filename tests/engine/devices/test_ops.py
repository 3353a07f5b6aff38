"""Each kind of kernel, on NumPy arrays. A function does many ops, since each compile takes a while."""

import math
import os
import random

import numpy as np
import pytest
from devices import MATH_FUNCTIONS, agree_on_device, check_on, host_fallbacks_of
from generator import Program, scope_of
from oracle import ALL_DTYPES, assert_same, noise, ramp

import jitscope

GRAPH = ["graph"]


def all_on(device):
    """CUDA has a kernel for each primitive; Ascend's library leaves some to the host."""
    return False if device == "cuda" else None


def edge_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 2, 7, 100, limits.max, limits.max - 1, limits.min, limits.min // 3], dtype)
    limits = np.finfo(dtype)
    reals = [0.0, -0.0, 1.0, -2.5, 0.5, 3.7, limits.max, limits.smallest_subnormal, np.inf, -np.inf, np.nan]
    if dtype.kind == "f":
        return np.array(reals, dtype)
    return np.array([0, 1, 2j, -2.5 + 0.5j, 3.7 - 1j, complex(np.nan, 1)], dtype)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_arithmetic_gives_numpys_bits(dtype, device):
    kind = np.dtype(dtype).kind

    def arithmetic(x, y):
        results = [
            x + y,
            x * y,
            x * y + x,
            x == y,
            x != y,
            np.where(x == y, x, y),
            np.logical_xor(x, y),
            abs(x),
        ]
        if kind != "b":
            results += [x - y, -x]
        if kind != "c":
            results += [x < y, x >= y, np.maximum(x, y), np.minimum(x, y)]
        if kind in "biu":
            results += [x & y, x | y, x ^ y, ~x]
        if kind in "iu":
            results += [x << y, x >> y, x // 3, x % 5]
        if kind in "fc":
            results += [x / y, np.isnan(x)]
        if kind == "f":
            results += [np.sqrt(x), np.floor(x), np.ceil(x), np.trunc(x), np.rint(x), np.copysign(x, y)]
        return results

    x, y = (each.ravel() for each in np.meshgrid(*[edge_values(dtype)] * 2))
    check_on(device, arithmetic, x, y, modes=GRAPH, on_host=all_on(device), ulps=2 if kind == "c" else 0)


@pytest.mark.parametrize("dtype", ["int8", "int16", "uint16"])
def test_a_narrow_result_wraps_before_it_is_used(dtype, device):
    def negations(x, y):
        minus_one = np.array(-1).astype(dtype)[()]
        narrow = [
            -x,
            abs(x),
            0 - x,
            x * minus_one,
            x // minus_one,
            ~x + 1,
            (-x.astype("int32")).astype(dtype),
        ]
        return [(each.astype("int32"), each.astype("float32"), each > y) for each in narrow]

    x, y = (each.ravel() for each in np.meshgrid(*[edge_values(dtype)] * 2))
    check_on(device, negations, x, y, modes=GRAPH, on_host=None)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_rounding_keeps_the_sign_of_zero(dtype, device):
    x = np.array([-0.0, -0.25, -0.5, -0.75, 0.0, 0.5, -2.5, 3.5, -np.inf, np.nan], dtype)
    check_on(device, lambda x: (np.rint(x), np.trunc(x), np.ceil(x), np.floor(x)), x)


def test_large_angles_are_right(device):
    x = np.array([-0.0, 1, 7e4, -3e6, 2e7, 1e12, -3e38, np.inf], "float32")
    check_on(device, lambda x: (np.sin(x), np.cos(x), np.tan(x)), x, ulps=4)


def test_casts_give_numpys_bits(device):
    def casts(*arrays):
        return [
            x.astype(to)
            for x in arrays
            for to in ("bool", "int8", "uint16", "int64", "float16", "float32", "float64", "complex64")
            if x.dtype.kind != "c" or to in ("bool", "complex64")
        ]

    in_range = np.array([0, 0.4, 1, 2.5, 100.9, 1 + 2**-11 + 2**-30])
    arrays = [in_range.astype(each) for each in ("float16", "float32", "float64", "complex128")]
    arrays += [np.resize(edge_values(each), 6 + 3) for each in ("bool", "int8", "uint32", "int64", "uint64")]
    check_on(device, casts, *arrays, modes=GRAPH, on_host=all_on(device))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_math_functions(dtype, device):
    def library(x, y):
        return [function(x) for function in MATH_FUNCTIONS], np.hypot(x, y), np.arctan2(x, y), x**y

    x, y = (noise(300, dtype=dtype, seed=seed) / 4 for seed in (1, 2))
    check_on(device, library, x, y, modes=GRAPH, on_host=all_on(device), ulps=4)


def test_the_least_accurate_functions_keep_their_vendors_bounds(device):
    """CUDA states these against the correctly rounded result, to which NumPy adds an error of its own."""

    def library(x, y):
        return np.tan(x), np.arccosh(x), x**y

    x, y = 1 + abs(noise(300, dtype="float32")), noise(300, dtype="float32", seed=1)
    jitted = jitscope.jit(library, mode="graph", device=device)
    precise = library(x.astype("float64"), y.astype("float64"))
    for got, want, ulps in zip(jitted(x, y), precise, (4, 4, 8), strict=True):
        assert_same(got, want.astype("float32"), ulps)
    assert jitscope.stats(jitted)["launches"] > 0


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (70, 33), (5, 3001), (3001, 5), (700, 130)])
def test_reductions_over_each_axis(shape, device):
    def reductions(x, n):
        return [
            (
                x.sum(axis),
                x.max(axis),
                x.argmin(axis),
                x.var(axis),
                n.sum(axis),
                n.min(axis),
                (n > 3).any(axis),
            )
            for axis in (None, 0, 1)
        ]

    arguments = noise(*shape), noise(*shape, dtype="int16", seed=1)
    check_on(
        device,
        reductions,
        *arguments,
        modes=GRAPH,
        on_host=None if shape == (1, 1) else all_on(device),
        rtol=1e-12,
    )


def test_reductions_down_many_columns(device):
    def columns(x, y, z):
        return x.sum(axis=0), y.max(axis=(0, 2)), z[:, ::2].sum(axis=0)

    arguments = noise(7, 1500), noise(3, 40, 2, 30), noise(5, 80, 33, dtype="int32")
    check_on(device, columns, *arguments, on_host=all_on(device), rtol=1e-13)


def test_rows_that_are_reduced_and_written_in_one_kernel(device):
    def normalise(x, stack):
        x /= x[:, :1].copy()
        x -= x.mean(axis=1, keepdims=True)
        middle = stack.sum(axis=1)
        return (stack - middle[:, None]).max(axis=(0, 2)), stack.transpose(2, 0, 1).prod(axis=2)

    for width in (3, 40, 700, 9000):
        check_on(
            device,
            normalise,
            noise(9, width),
            noise(4, 5, width),
            modes=GRAPH,
            on_host=all_on(device),
            rtol=1e-12,
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_long_sum_on_cuda_is_as_accurate_as_numpys(dtype, device):
    if device != "cuda":
        pytest.skip("the order of a sum is the vendor's")
    x = np.full((2, 1 << 19), 0.1, dtype)
    exact = math.fsum(x[0].tolist())
    got = jitscope.jit(lambda x: x.sum(axis=1), mode="graph", device="cuda")(x)
    assert abs(got[0] - exact) <= max(abs(x.sum(axis=1)[0] - exact), np.spacing(got[0]))


def test_views_at_every_alignment(device):
    def shifted(x, bytes_):
        x[1:-2] += x[3:] * x[:-3]
        bytes_[5:] ^= bytes_[:-5].copy()
        return x[::-1] + x, x[::3] * 2, bytes_[1:] + bytes_[:-1], x.reshape(7, -1).T + 1

    arguments = noise(1001, dtype="float32"), noise(1003, dtype="uint8")
    check_on(device, shifted, *arguments, on_host=all_on(device))


def test_only_the_items_of_a_strided_argument_are_written_back(device):
    def scale(column, rows):
        column *= 2
        rows += 1

    matrix = ramp(6, 4)
    check_on(device, scale, matrix[:, 1], ramp(6, 4)[::-2], on_host=all_on(device))


def test_products(device):
    def products(a, b, stack, v):
        return (
            a @ b,
            b.T @ a.T,
            a @ v,
            v @ b,
            v @ v,
            stack @ b,
            stack[:, :1] @ stack.swapaxes(2, 3),
            a[1:, 1:] @ b[1:],
        )

    for dtype in ("float16", "float32", "float64", "complex64", "complex128"):
        arguments = [noise(*shape, dtype=dtype) for shape in [(25, 4), (4, 13), (2, 3, 5, 4), (4,)]]
        on_host = False if dtype == "float32" else all_on(device)
        check_on(device, products, *arguments, modes=GRAPH, on_host=on_host, rtol=4 * np.finfo(dtype).eps)


def test_gathers_scans_and_arrays_made_inside(device):
    def assorted(x, picks):
        made = np.zeros((3, 4)) + np.eye(3, 4) + np.arange(4)
        return x[picks], x.cumsum(axis=0), x.cumprod(axis=1), x[:2].cumsum(axis=0), made, np.empty((0, 2))

    check_on(device, assorted, noise(50, 40), np.array([3, -1, 3, 0]), on_host=all_on(device), rtol=1e-13)


def test_one_graph_serves_every_size(device):
    def centred(x, k):
        return x[:k] - x[:k].sum(axis=0), x.sum(axis=1), x[k:].sum()

    for mode in ("graph", "eager"):
        jitted = jitscope.jit(centred, mode=mode, device=device, dynamic_after=1)
        for rows, columns, k in [(4, 3, 1), (6, 5, 2), (300, 70, 0), (2, 20000, 2), (20000, 2, 17000)]:
            agree_on_device(centred, jitted, (noise(rows, columns), k), rtol=1e-12)
        assert jitscope.stats(jitted)["compiles"] <= 2


def test_loops_over_arrays_stay_on_the_device(device):
    def iterate(x, y, steps):
        total = 0.0
        for step in range(steps):
            x, y = y, x + y * np.float32(math.sin(step))
            if x[0] > 1:
                total += float(x.sum())
            y[step % 3] = x[1]
        return x, y, total

    arguments = noise(40, dtype="float32"), noise(40, dtype="float32", seed=1), 150
    for jitted in check_on(device, iterate, *arguments, rtol=1e-4):
        assert jitscope.stats(jitted)["transfer_seconds"] is None


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x, n: np.logaddexp(x, 1) + x, "logaddexp"),
        (lambda x, n: n @ n + 1, "matmul"),
        (lambda x, n: (x.__setitem__(n[0] % 2, 5), x + 1), "ran on the host"),
        (lambda x, n: np.divmod(x, 3)[1] * 2, "divmod"),
    ],
)
def test_what_a_device_cannot_compute_runs_on_the_host_visibly(function, reason, device):
    for jitted in check_on(device, function, noise(4, 4), ramp(4, 4, dtype="int64"), on_host=True, calls=3):
        assert reason in host_fallbacks_of(jitted) or jitscope.stats(jitted)["callbacks"] > 0


def test_a_failed_check_raises_numpys_error(device):
    def pick(x, index):
        x += 1
        return x[index] * 2

    check_on(device, pick, noise(5), np.array([1, 7]), on_host=None)


def test_errstate_sends_a_call_to_the_host(device):
    for mode in ("graph", "eager"):
        jitted = jitscope.jit(lambda x: 1 / x, mode=mode, device=device)
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            jitted(np.zeros(3))
        assert "np.errstate" in host_fallbacks_of(jitted)


def test_generated_programs_agree_with_numpy(device):
    """For a longer run: DEVICE_PROGRAMS=1000 SEED=1."""
    count, first = int(os.environ.get("DEVICE_PROGRAMS", "30")), int(os.environ.get("SEED", "0")) << 32
    launched, differing = 0, []
    for seed in range(first, first + count):
        program = Program(random.Random(seed), 6, rounds=False)
        source, scope = program.source(), scope_of({})
        exec(source, scope)
        mode = "eager" if seed % 3 == 0 else "graph"
        jitted = jitscope.jit(scope["program"], mode=mode, device=device, dynamic_after=1)
        try:
            for growth in [1, 0] if program.chance(15) else [0]:
                agree_on_device(scope["program"], jitted, program.arguments(growth))
        except AssertionError as error:
            print(
                f"{seed} differs in {mode} on {program.shape} {program.layouts}:\n{source}\n{error}",
                flush=True,
            )
            differing.append(seed)
        launched += jitscope.stats(jitted)["launches"] > 0
    assert differing == []
    assert launched > count / 2
