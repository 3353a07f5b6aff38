import math

import numpy as np
import pytest
from oracle import DTYPES, FLOATS, check, noise, ramp, reason_for

import jitscope

AXES = [None, 0, 1, -1, (0, 2), (1, 2), (2, 0, 1), ()]
LAYOUTS = {
    "c": lambda x: x,
    "fortran": np.asfortranarray,
    "permuted": lambda x: x.transpose(1, 0, 2),
    "strided": lambda x: x[::-1, ::2, 1:],
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize("shape", [(3, 5, 19), (300, 11, 17)], ids=str)
def test_axes_and_layouts(layout, axis, shape):
    def reduce(x, axis):
        return x.sum(axis), x.max(axis=axis, keepdims=True), np.prod(x | 1, axis), (x > 9).any(axis=axis)

    check(reduce, LAYOUTS[layout](noise(*shape, dtype="int32")), axis)


@pytest.mark.parametrize("dtype", DTYPES)
def test_result_dtypes(dtype):
    def reduce(x):
        exact = x.sum(), x.sum(0), x[:2].prod(0), x.min(1), x.all(), np.add.reduce(x), np.maximum.reduce(x, 1)
        return exact, x.mean(), x.var(1), x.std(ddof=1), np.linalg.norm(x), np.linalg.norm(x, 2, axis=0)

    check(reduce, (ramp(40, 3) % 7 * 17).astype(dtype), rtol=1e-6 if dtype == "float32" else 1e-14)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", *FLOATS])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_positions_of_extremes_pick_the_first(dtype, layout):
    def positions(x):
        return x.argmax(), x.argmin(0), np.argmax(x, axis=-1, keepdims=True), x.argmin(1)

    check(positions, LAYOUTS[layout]((ramp(70, 9, 33) * 7 % 11).astype(dtype)))


@pytest.mark.parametrize("position", [0, 5, 16, 39_999])
def test_a_nan_wins_wherever_it_is(position):
    x = noise(40_000)
    x[position] = x[-1] = np.nan
    check(lambda x: (x.max(), x.min(), x.argmax(), x.argmin(), x.sum()), x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("length", [1000, 16_000, 3_000_000])
def test_sums_are_as_accurate_as_numpys(dtype, length):
    total = jitscope.jit(lambda x: x.sum(), mode="graph")
    ours = theirs = 0.0
    for seed in range(max(5, 100_000 // length)):
        x = np.random.default_rng(seed).uniform(0, 1, length).astype(dtype)
        exact = math.fsum(x.tolist()) if length < 10**6 else x.sum(dtype=np.longdouble)
        ours, theirs = max(ours, abs(float(total(x)) - exact)), max(theirs, abs(float(x.sum()) - exact))
    assert ours <= max(theirs, np.spacing(x.sum()))


def test_sums_do_not_depend_on_the_thread_count():
    x = noise(3000, 400)
    sums = jitscope.jit(lambda x: (np.sin(x).sum(), np.sin(x).sum(0)), mode="graph")
    results = []
    try:
        for threads in (1, 2, 5):
            jitscope.configure(threads=threads)
            total, columns = sums(x)
            results.append((total, columns.tobytes()))
    finally:
        jitscope.configure(threads=0)
    assert results[0] == results[1] == results[2]


def test_a_float_product_runs_in_order():
    check(lambda x: x.prod(), np.tile([1e200, 1e-200], 20_000))


def test_signed_zeros_and_overflow():
    check(lambda x: (x.sum(), x[:1].sum(), x.reshape(1, -1).sum(0)), np.full(20, -0.0))
    check(lambda x: (x.sum(), x.sum(0), x.mean()), np.full((9, 9), 3e38, np.float32), same_wording=False)


def test_empty_arrays():
    check(lambda x: (x.sum(), x.prod(0), x.all(), x.max(1), x + 1), ramp(0, 3))
    check(lambda x: (x[..., :0].sum(-1), (x[..., :0] + 1).sum(-1)), ramp(2, 3, 4).T)
    assert "maximum" in reason_for(lambda x: x.max(), ramp(0))
    assert "warns" in reason_for(lambda x: x.mean(), ramp(0))


def test_rows_are_normalised_in_one_kernel():
    def softmax(x):
        e = np.exp(x - x.max(axis=-1, keepdims=True))
        return e / e.sum(axis=-1, keepdims=True)

    check(softmax, noise(6, 50, 70), kernels=1, rtol=1e-14)


def test_a_reduced_broadcast_builds_no_temporary():
    def nearest(points, centres):
        return ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)

    check(nearest, noise(500, 3), noise(7, 3, seed=1), kernels=1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", *FLOATS])
@pytest.mark.parametrize(
    "shapes",
    [
        ((2, 3), (3, 4)),
        ((3,), (3, 4)),
        ((2, 3), (3,)),
        ((3,), (3,)),
        ((5, 1, 2, 3), (4, 3, 2)),
        ((2, 0), (0, 2)),
    ],
    ids=str,
)
def test_matrix_products(dtype, shapes):
    check(lambda a, b: (a @ b, (a + a) @ b * 2), *(ramp(*shape, dtype=dtype) for shape in shapes))


def test_products_give_numpys_bits():
    check(lambda a, b: (a.T @ a, np.dot(a, b), a[::2] @ b[:, 0], b.T.dot(a[0])), noise(40, 30), noise(30, 20))
