"""`searchsorted`, `digitize` and `interp` by the engine's own search, and the positions of a mask."""

import numpy as np
import pytest
from oracle import agree, check, noise

import jitscope

SEARCHES = """
np.searchsorted(t, x), t.searchsorted(x, "right"), np.searchsorted(t[::2], x.T, side="right")
np.searchsorted(t, x.max()), np.searchsorted(t, 1), np.searchsorted(t, 0.1), np.searchsorted([-1, 0, 2], x)
np.digitize(x, t), np.digitize(x, t, True), np.digitize(x, t[::-1] * 1.0), np.digitize(x, -1.0 * t, right=1)
np.interp(x, t, t * 0.3), np.interp(x.T, t, np.sin(t * 1.0), -7, right=x.min()), np.interp(0.5, t, t[::-1])
""".strip().splitlines()
ODD = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, 1e308, -1e308]


def function_of(expression):
    return eval(f"lambda t, x: ({expression},)", {"np": np})


def table(size, dtype="float64"):
    """It has equal items, and some that equal a key."""
    return np.sort(np.round(noise(size, seed=size) * 4).astype("int64")).astype(dtype)


@pytest.mark.parametrize(("size", "keys"), [(2, (3,)), (9, (7, 11)), (129, (300, 167)), (5000, (20001,))])
@pytest.mark.parametrize("line", SEARCHES)
def test_searches_give_the_same_bits(line, size, keys):
    x = np.round(noise(*keys) * 50) / 8
    check(function_of(line), table(size), x)
    check(function_of(line), table(size), np.sort(x))


@pytest.mark.parametrize("of_keys", ["float32", "float16", "int64", "int8", "uint64", "bool", "complex128"])
@pytest.mark.parametrize("of_table", ["float32", "int64", "int16", "uint8"])
def test_dtypes_are_promoted_as_in_numpy(of_table, of_keys):
    t = np.sort(table(20, of_table))
    for line in SEARCHES:
        check(function_of(line), t, noise(40, dtype=of_keys), compiled=None)


def test_integers_are_compared_exactly():
    t = 2**60 + np.arange(5)
    check(function_of("np.searchsorted(t, x), np.digitize(x, t)"), t, t[::-1].copy())
    check(function_of("np.digitize(x, t)"), t[::-1].copy(), t, compiled=None)


@pytest.mark.parametrize("line", SEARCHES)
def test_one_entry_serves_any_table(line):
    function = function_of(line)
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    x = np.array(ODD * 3)
    ordered = np.sort(ODD[1:])
    tables = [table(5), table(8), table(2), table(1), table(0), ordered, np.sort(ODD), ordered[::-1].copy()]
    for t in [*tables, noise(9), np.zeros(4), np.array([np.nan])]:
        for keys in (x, np.sort(x), x[:0]):
            agree(function, jitted, (t, keys))


def test_interp_beside_infinities():
    def between(x, ys):
        return np.interp(x, [0, 1, 2, 3, 4, 5, np.inf], ys)

    x = np.append(np.arange(-1, 7, 0.5), ODD)
    for seed in range(20):
        check(between, x, np.random.default_rng(seed).choice(ODD, 7))


@pytest.mark.parametrize(
    "call",
    [
        "np.searchsorted(t, x, 'middle')",
        "np.searchsorted(t[None], x)",
        "np.searchsorted(t[0], x)",
        "np.searchsorted(x, t, sorter=x.argsort())",
        "np.searchsorted(t, 2**70)",
        "np.digitize(t, x)",
        "np.interp(x, t, t[1:])",
        "np.interp(x, t, t * 1j)",
        "np.interp(x, t, t, period=2)",
        "np.interp(x, t, t, left=t)",
        "np.interp(x, t, t, left=1j)",
        "np.interp(x, t, t[None])",
    ],
)
def test_odd_arguments_do_what_they_do_in_numpy(call):
    check(function_of(call), table(6), noise(5), compiled=None)


@pytest.mark.parametrize("shape", [(64,), (1013,), (37, 41), (5, 1, 300)], ids=str)
def test_masks_of_any_density_select_the_same(shape):
    def select(x, mask):
        y = x.copy()
        y[mask] = x[mask] + 1
        return x[mask], x.T[mask.T], x[::-1][mask[::-1]], np.flatnonzero(mask), np.nonzero(mask), y

    jitted = jitscope.jit(select, mode="graph")
    x = noise(*shape)
    for share in (0, 0.01, 0.5, 1):
        agree(select, jitted, (x, np.random.default_rng(0).random(shape) < share))
    assert "call: positions of a mask" in jitscope.explain(jitted)


COUNTS = (
    "np.unique(x), np.unique(t, return_counts=True), np.unique(x.T[::2], return_counts=1), np.argwhere(x)"
)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "int8", "uint32", "bool"])
@pytest.mark.parametrize("shape", [(1,), (50,), (70, 31)], ids=str)
def test_labels_and_other_values_are_told_apart(shape, dtype):
    labels = np.abs(table(300)).astype(dtype) if dtype == "bool" else (np.abs(table(300)) % 5).astype(dtype)
    check(function_of(COUNTS), labels, np.abs(noise(*shape) * 30).astype(dtype))


def test_one_entry_tells_any_values_apart():
    function = function_of(COUNTS)
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    for x in (
        noise(5),
        noise(9),
        np.array(ODD * 2),
        np.array(ODD[1:] * 9),
        np.array([63.0, 64, 0.5]),
        noise(0),
    ):
        agree(function, jitted, (x, x))


@pytest.mark.parametrize("dtype", ["int64", "uint8", "bool", "uint64", "float64"])
def test_bins_are_counted_and_weighted_in_order(dtype):
    for call in (
        "t",
        "t, x",
        "t, minlength=40",
        "t[::2], x[::-2] > 0, 3",
        "t, x[1:]",
        "t, minlength=-1",
        "t, x * 1j",
    ):
        function = function_of(f"np.bincount({call})")
        jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
        for bins in (
            np.abs(table(50)),
            np.abs(table(9000)),
            np.abs(table(8)),
            table(8),
            table(0),
            np.array([5]),
        ):
            agree(function, jitted, (bins.astype(dtype), noise(len(bins))))
