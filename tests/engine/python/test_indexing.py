"""Integer and boolean indexing, and running sums."""

import numpy as np
import pytest
from oracle import check, noise, ramp, reason_for

ROWS = np.array([2, -1, 0, 2])
READS = [
    *("x[i]", "x[:, i]", "x[..., i]", "x[i, i]", "x[i, :, i]", "x[1, :, i]", "x[:, i, 1]", "x[None, i]"),
    *(
        "x[i[:, None], i]",
        "x[:, i[:, None], i[:2]]",
        "x[[0, 1], ::-1]",
        "x[i.astype(np.uint8) % 3]",
        "x[i[:0]]",
    ),
    *(
        "x[x > 0]",
        "x[x[:, 0, 0] > 0]",
        "x[:, x[0] > 0]",
        "x[x[..., 0] > 0, 1:]",
        "x[x > 99]",
        "x[x > 0].max()",
    ),
    *(
        "np.nonzero(x > 0)",
        "np.where(x[0, 0] > 0)",
        "np.flatnonzero(x > 1)",
        "np.take(x, i)",
        "x.take(i, axis=1)",
    ),
    *("np.roll(x, i[0], 1)", "np.roll(x, -9 * i[1])", "np.roll(x, (i[1], i[2]), (0, 2))"),
    *("np.roll(x, (1, -2), axis=(1, 0))", "np.roll(x, (1, 2), 2)", "np.roll(x, 1, (0, 1))"),
    *("x.cumsum()", "x.cumsum(1)", "np.cumprod(x, axis=0)", "(x > 0).cumsum(-1)", "x[:0].cumsum(0)"),
]
WRITES = [
    *(
        "x[i] = 1",
        "x[i] += 1",
        "x[:, i] = np.arange(4)[:, None]",
        "x[i, i] = x[0, :4] * 2",
        "x[1, :, i] *= 2",
    ),
    *(
        "x[x > 0] = 0",
        "x[x[:, 0, 0] > 0] = x[0, 0, 0]",
        "x[x > 0] *= 2",
        "m = x > 0; x[m] = np.sqrt(x[m]) + x[m]",
    ),
    *("x[:, x[0] < 0] = 7", "x[x > 0] = [5]"),
    *("x[x < 0] += 1.5", "x[x > 0] /= 0.0", "x[x > 99] /= 0.0", "k = x[0, 0, 0]; x[x > 1] -= k"),
    *("x[x[:, 0, 0] > 0] -= 2", "y = x > 0; z = x.astype(np.int8); z[y] += 127; return z"),
]
LAYOUTS = [noise(3, 4, 5), noise(5, 4, 3).T, noise(4, 3, 10).transpose(1, 0, 2)[::-1, :, ::2]]


def function_of(line):
    scope = {"np": np}
    exec(f"def function(x, i):\n    {line}", scope)
    return scope["function"]


@pytest.mark.parametrize("x", LAYOUTS, ids=["C", "F", "strided"])
@pytest.mark.parametrize("line", [*(f"return {read}" for read in READS), *WRITES])
def test_compiles(line, x):
    check(function_of(line), x, ROWS)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("x += 1; return x[i + 1]", "out of range"),
        ("x += 1; x[i - 3] = 0", "out of range"),
        ("return x[i > 0] + 1", "shape of its array"),
        ("x[x > 3] = x[x > 9]", "differ in size"),
        ("return x[x > 99].max()", "no items"),
        ("return x[i * 1.0]", "this dtype"),
    ],
)
def test_what_raises_is_left_to_numpy(line, reason):
    assert reason in reason_for(function_of(line), ramp(3, 4), ROWS)


def test_a_gather_fuses_with_what_follows():
    check(lambda x, i: x[i] * 2 + 1, ramp(50_000), np.arange(1000)[::-1] * 7, kernels=2)
