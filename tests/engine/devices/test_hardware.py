"""What is too large for a double, or needs other users of the same GPU."""

import numpy as np
import pytest
from devices import MATH_FUNCTIONS, REAL_DEVICE
from programs import python

import jitscope
from jitscope import asarray

pytestmark = pytest.mark.skipif(REAL_DEVICE != "cuda", reason="it needs a GPU; see scripts/check-device")


def as_graph(function):
    return jitscope.jit(function, mode="graph", device="cuda")


def test_more_items_than_32_bits_can_count():
    side = 66_000

    def huge(row):
        square = row[:, None] ^ row
        turned = square.T.copy()
        turned[-1, -2] = 200
        return square, turned

    def folds(square, turned):
        differs = square != turned
        return square.sum(), turned.argmax(), differs.sum(axis=0)[-3:], np.roll(differs, 2).sum(axis=1)[:2]

    row = (np.arange(side) % 2).astype("uint8")
    try:
        total, highest, columns, rows = as_graph(folds)(*as_graph(huge)(asarray(row, device="cuda")))
    except MemoryError:
        pytest.skip("it needs 20 GB")
    assert (total, highest, columns.tolist(), rows.tolist()) == (side**2 // 2, side**2 - 2, [0, 1, 0], [1, 0])


def test_the_gpu_serves_again_after_its_memory_has_run_out():
    row = asarray(np.ones(1 << 20), device="cuda")
    with pytest.raises(MemoryError, match="cuda has no room for"):
        as_graph(lambda row: row[:, None] * row)(row)
    assert (row + row).sum() == 1 << 21


@pytest.mark.parametrize("items", [8191, 8193, (1 << 17) + 1, (1 << 19) - 1, 5_000_001])
def test_copies_of_each_size_arrive_whole(items):
    negate = jitscope.jit(lambda x: -x, mode="graph", device="cuda")
    for start in range(3):
        x = np.arange(start, start + items)
        assert np.array_equal(negate(x), -x)


@pytest.mark.parametrize("function", MATH_FUNCTIONS, ids=lambda each: each.__name__)
@pytest.mark.parametrize(("dtype", "wider"), [("float32", "float64"), ("float64", "longdouble")])
def test_math_is_within_4_ulp_of_the_true_result(function, dtype, wider):
    rng = np.random.default_rng(0)
    x = (rng.standard_normal(200_000) * 10 ** rng.uniform(-6, 3, 200_000)).astype(dtype)
    got = as_graph(lambda x: function(x))(x)
    with np.errstate(all="ignore"):
        true = function(x.astype(wider))
        rounded = true.astype(dtype)
    finite = np.isfinite(rounded)
    assert np.array_equal(got[~finite], rounded[~finite], equal_nan=True)
    assert np.max(abs(got[finite] - true[finite]) / abs(np.spacing(rounded[finite]))) <= 4


@pytest.mark.parametrize("other", ["cupy", "torch"])
def test_another_library_shares_the_gpu(other):
    pytest.importorskip(other)
    script = f"""
import numpy as np, jitscope, {other} as other
theirs = other.ones((64, 64)) if "{other}" == "cupy" else other.ones((64, 64), device="cuda")
ours = jitscope.asarray(np.ones((64, 64)), device="cuda")
cube = jitscope.jit(lambda x: x @ x @ x / 4096, mode="graph")
for _ in range(5):
    ours, theirs = cube(ours), theirs @ theirs / 64
print(ours.sum(), float(theirs.sum()))
cube(ours)
"""
    result = python("-c", script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "4096.0 4096.0\n", "")
