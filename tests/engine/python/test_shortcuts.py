"""Ops that stop early, count or compare bits, or move memory, on arrays long enough to take those routes."""

import numpy as np
import pytest
from oracle import check

import jitscope

REALS = ["bool", "int8", "uint8", "int16", "int32", "int64", "uint64", "float16", "float32", "float64"]
LENGTH = 1091
PLACES = [0, 1, 63, 64, 500, 1087, 1088, LENGTH - 1]


def draws(shape, dtype, seed=0):
    items = np.random.default_rng(seed).uniform(0, 50, shape)
    return items > 25 if dtype == "bool" else items.astype(dtype)


def with_items(length, usual, dtype, places, items):
    x = np.full(length, usual, dtype)
    x[places] = items
    return x


@pytest.mark.parametrize("step", [1, -1, 2, 5])
@pytest.mark.parametrize("places", [[], *([each] for each in PLACES)])
def test_a_search_finds_a_lone_item(places, step):
    def searches(m):
        return m.any(), (~m).all(), m.argmax(), (~m).argmin(), np.count_nonzero(m), m.mean(), np.nonzero(m)

    mask = np.zeros(LENGTH * abs(step), bool)[::step]
    mask[places] = True
    check(searches, mask)
    check(lambda m: m.any(), mask)
    check(lambda m: m.all(), ~mask)
    check(lambda x: (x > 0).any(), mask * 1.0)


def test_rows_are_searched_apart():
    rows = np.zeros((len(PLACES) + 1, LENGTH), bool)
    rows[np.arange(len(PLACES)), PLACES] = True
    for each in rows, rows[:, :-1], rows.T:
        check(lambda m: m.any(1), each)
        check(lambda m: (~m).all(1), each)
        check(lambda m: m.any(), each)
        check(lambda m: (m.sum(1), m.sum(0), m.argmax(1)), each)


def test_a_search_does_not_cut_short_what_can_warn_or_is_kept():
    x = with_items(LENGTH, 1.0, float, places=[-1], items=0)
    check(lambda x: (1 / x > 0).any(), x)
    check(lambda x: ((m := x > 0).any(), m), x)
    check(lambda x: ((x > 0).any(), (x > 0).all()), x)


def test_any_byte_but_zero_is_true():
    mask = np.random.default_rng(0).choice(np.array([0, 1, 2, 128, 255], np.uint8), LENGTH).view(bool)
    check(lambda m, x: (np.count_nonzero(m), np.nonzero(m), x[m], m.all()), mask, np.arange(LENGTH))


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("shape", [(LENGTH,), (7, 100), (0, 100), (2, 3, 70), (4_000_001,)])
def test_positions_of_extremes(shape, dtype):
    x = draws(shape, dtype)
    check(lambda x: (x.argmax(-1), x.argmin(-1, keepdims=True)), x)
    if x.size:
        check(lambda x: (x.argmax(), np.argmin(x, keepdims=True), x.ravel()[x.argmin()]), x)


@pytest.mark.parametrize("items", [[np.nan, np.nan], [9.0, 9.0], [9.0, np.nan], [-9.0, -9.0], [-0.0, 0.0]])
def test_the_first_extreme_wins_among_threads(items):
    x = with_items(2_000_000, -1.0, float, places=[700_000, 1_900_000], items=items)
    check(lambda x: (x.argmax(), x.argmin()), x)


def test_an_argmax_that_turns_out_empty_raises():
    for count in 0, 1, 200:
        check(
            lambda x: x[x > 0].argmax(), with_items(300, 0, int, places=range(count), items=4), compiled=None
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("usual", [-2.0, 2.0, 0.0, -0.0, np.inf, -np.inf])
def test_long_extremes_of_floats(usual, dtype):
    def extremes(x):
        return x.max(), x.min()

    tiny = np.finfo(dtype).smallest_subnormal
    odd = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, tiny, -tiny, 3.0, -3.0]
    jitted = jitscope.jit(extremes, mode="graph")
    for items in ([first, second] for first in odd for second in odd):
        # In one lane, in two, and in the tail.
        for places in [3, 67], [4, 5], [0, LENGTH - 1]:
            x = with_items(LENGTH, usual, dtype, places=places, items=items)
            assert repr(jitted(x)) == repr(extremes(x)), (items, places)
    check(extremes, draws(LENGTH, dtype) - 25)
    check(lambda a: (a.max(1), a[:, 1:].min()), draws((5, 300), dtype) - 60)


@pytest.mark.parametrize("dtype", [*REALS, "complex64", "complex128"])
@pytest.mark.parametrize("step", [-1, 2, 3, 4])
def test_interleaved_and_reversed_items(step, dtype):
    def copies(x, y, k):
        y[:] = x
        return x.copy(), x[k]

    x, y = (draws(199 * abs(step) + 1, dtype, seed)[::step] for seed in (0, 1))
    check(copies, x, y, np.arange(200)[::-1].copy())


@pytest.mark.parametrize("dtype", ["bool", "int16", "float64", "complex128"])
@pytest.mark.parametrize("step", [1, -1])
def test_shifts(step, dtype):
    def shifts(x, k):
        before = x + x
        x[1:] = x[:-1]
        between = x.copy()
        x[:-3] = x[3:]
        for _ in range(3):
            x[k[0] :] = x[: len(x) - k[0]]
        return before, between, x + x

    for distance in 0, 5, 299, 300:
        jitted = check(shifts, draws(300, dtype)[::step], np.array([distance]))
    assert "shifted copy" in jitscope.explain(jitted)


def test_a_short_product_warns_only_of_its_own_errors():
    def dots(x, y, count):
        total = 0.0
        for index in range(count):
            # Python's floats overflow in silence.
            total += float(x[index]) * 1e308 * 1e308
            x[index] = x[:3] @ y[:3]
        return total

    check(dots, np.ones(40), np.full(3, 0.25), 40, compiled=None)
    check(dots, np.full(40, 1e200), np.full(3, 1e200), 40, compiled=None)


@pytest.mark.parametrize("item", [1e308 + 1j, complex(0, np.inf), complex(np.nan, 1)])
def test_a_complex_sum_in_place_warns(item):
    def adds(x, y):
        x += y

    def subtracts(x, y):
        x -= y

    for function in adds, subtracts:
        check(function, np.full(LENGTH, item), np.full(LENGTH, item))


def test_a_shift_of_another_length_is_left_to_numpy():
    def shift(x, k):
        x[1:] = x[: k[0]]

    for length in 1, 100, 199:
        check(shift, np.arange(200.0), np.array([length]), compiled=None)
