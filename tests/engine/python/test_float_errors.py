"""Warnings and np.errstate behave as they do op by op."""

import threading
import traceback
import warnings

import numpy as np
import pytest
from oracle import check, noise, ramp

import jitscope


def invert(x):
    return 1 / x


def test_each_op_warns_once_from_its_own_line():
    def risky(x):
        logs = np.log(x - 2)
        np.sqrt(x - 5)
        return (
            np.where(x > 1, invert(x - 1), 0)[1:] + np.exp(x[0]) + logs[1:2].max()
        )  # Dropped items warn too.

    check(risky, ramp(4), ulps=4)
    check(lambda x: np.log(x % 1000) + invert(x % 777) * np.exp(x), ramp(100_000), ulps=8)


@pytest.mark.parametrize("first", [0.0, 1.0, 1e308, -1e308, np.inf, np.nan])
@pytest.mark.parametrize("second", [0.0, -2.0, 1e308, np.inf])
def test_scalar_ops_that_share_a_test_warn_each_for_itself(first, second):
    def chain(x, k):
        a, b = x[0], x[1]
        large = a * b + a
        hidden = b / large  # An infinite divisor leaves no trace.
        root = np.sqrt(a - b) * 0.5
        square = (large - b) ** 2
        wrapped = k[0] * k[0] + k[0]
        for _ in range(4):
            hidden = (hidden - a) * b + 1 / (a * a)
        return hidden, root, square, wrapped, np.minimum(b * b, 1.0)

    check(chain, np.array([first, second]), np.array([2**40 if first else 3]))


def test_a_long_loop_repeats_its_warnings_if_the_filter_shows_them():
    def divide(x):
        for _ in range(1500):
            x[1:] = 1 / x[:1]
            x[1:] = x[1:] - x[1:]

    jitted = check(divide, np.zeros(3))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        jitted(np.zeros(3))
    assert len(caught) == 2


def test_nans_passing_through_do_not_warn():
    check(lambda x: (np.maximum(x, 0) * 2 < 1, np.exp(x), x.max(), np.sign(x)), np.full(40, np.nan))


def test_a_borrowed_loop_does_not_hide_earlier_errors():
    check(lambda x: np.fmax(1 / x, x), ramp(40) - 1)


@pytest.mark.parametrize("shape", [(), (5,), (100_000,), (300, 400)], ids=str)
def test_an_inplace_update_is_applied_once_though_it_warns(shape):
    def update(x, y):
        x += 1
        x /= y
        x *= 2

    check(update, ramp(*shape), np.asarray(ramp(*shape) % 1000 - 1))
    check(update, ramp(*shape, 2)[..., 0], np.asarray(ramp(*shape) % 1000 - 1))


def test_a_matrix_product_warns():
    check(lambda x: x @ x + x.dot(x), np.full((3, 3), 1e300))


def test_an_op_is_not_blamed_for_a_silent_overflow_before_it():
    def update(x, steps):
        scale = 1e300
        for _ in range(steps):
            scale *= 1e300
            x += 1.0
        return scale

    check(update, ramp(100), 3)


def test_ignored_errors_stay_compiled_and_silent():
    with np.errstate(all="ignore"):
        check(invert, ramp(3) - 1)


@pytest.mark.parametrize("state", [{"divide": "raise"}, {"under": "warn"}], ids=str)
def test_an_error_state_that_needs_single_ops_runs_in_cpython(state):
    with np.errstate(**state):
        jitted = check(invert, ramp(3) - 1, compiled=False)
    assert "np.errstate" in jitscope.stats(jitted)["reason"]


def test_a_warning_made_an_error_stops_the_function_at_that_op():
    def update(x, y):
        x += 1
        x /= y
        x += 100

    x = ramp(2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(RuntimeWarning, match="divide by zero"):
            jitscope.jit(update, mode="graph")(x, np.array([1.0, 0.0]))
        assert x.tolist() == [2, np.inf]

        pure = jitscope.jit(invert, mode="graph")
        pure(ramp(2))
        with pytest.raises(RuntimeWarning) as raised:
            pure(ramp(2) - 1)
    assert traceback.extract_tb(raised.tb)[-1].line == "return 1 / x"
    assert jitscope.stats(pure)["graph_calls"] == 1


def test_the_default_filter_shows_a_warning_once():
    jitted = jitscope.jit(invert, mode="graph")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for function in (jitted, jitted, invert):
            function(np.zeros(2))
    assert len(caught) == 1


@pytest.mark.parametrize(
    "expression",
    [
        *("i[1] / 0.0", "i[1] / 0", "i[1] / u[0]", "u.astype('u8')[1] // i[0]", "(i > 0)[1] / h[0]"),
        *("(i > 0)[0] - u[1]", "bool(i[0]) - u[1]", "h[1] % h[0]", "h[1] * (i[1].item() * 10**6)"),
    ],
)
def test_mixed_scalars_warn_as_the_route_that_numpy_takes(expression):
    function = eval(f"lambda i, u, h: {expression}")
    check(function, *(np.arange(2, dtype=dtype) for dtype in ("int8", "uint8", "float16")), compiled=None)


@pytest.mark.parametrize("part", [np.s_[:], np.s_[1:, 1:], np.s_[::-1, ::3], np.s_[:, :3]], ids=str)
@pytest.mark.parametrize("rows", [5, 3001])
def test_updates_in_place_happen_once_though_a_chunk_runs_again(part, rows):
    def update(counts, x, y, part):
        counts, x, y = counts[part], x[part], y[part]
        counts += 1
        x *= y
        y += np.sqrt(x) / counts

    def update_by_rows(x, part):
        x = x[part]
        x *= 2
        x /= np.sqrt(x.max(axis=1, keepdims=True) - 5)

    shape = (rows, 37)
    check(update, noise(*shape, dtype="int8"), noise(*shape), noise(*shape, dtype="float32", seed=1), part)
    check(update_by_rows, noise(*shape), part)


@pytest.mark.parametrize("size", [1e200, 1e154, 8e153])
def test_each_part_of_a_complex_norm_or_variance_warns_for_itself(size):
    check(lambda z: (np.linalg.norm(z), np.var(z)), np.array([1 + 1j, -1 - 1j]) * size)


def guarded(x, stop):
    before = np.log(x - 1)
    with np.errstate(divide="ignore"):
        for step in range(20):
            inside = np.log(x - 2) + invert(x - 1)
            with np.errstate(all="ignore"):
                deeper = np.sqrt(-x) / x[min(step, stop)]
            if step == 18 and x[0] > 1:
                return inside, np.geterr()
    return before, inside, deeper, invert(x - x)


def test_a_block_that_ignores_errors_is_compiled():
    check(guarded, ramp(4), 2)


@pytest.mark.parametrize(("start", "stop"), [(1, 2), (0, 9)], ids=["callback", "exception"])
def test_python_takes_over_inside_such_a_block_and_leaves_it(start, stop):
    state = np.geterr()
    check(guarded, ramp(4) + start, stop, compiled=False)
    assert np.geterr() == state


@pytest.mark.parametrize("stop", [-1, 7])
def test_errstate_is_compiled_among_threads(stop):
    def logs(x, tally):
        for step in range(20):
            with np.errstate(divide="ignore"):
                tally[0] += 1
                x[step] = np.log(x[step] * 0) / (1 // (step - stop) + 5)
        return np.log(x[0] > 0)

    done = threading.Event()
    other = threading.Thread(target=done.wait)
    other.start()
    try:
        check(logs, ramp(20), [0], compiled=stop < 0)
        before = np.geterr()
        check(lambda x: logs(x, [0]) + logs(x.astype(object), [0]), ramp(20), compiled=False)
        assert np.geterr() == before
    finally:
        done.set()
        # Its end would change a guard in the middle of the next test.
        other.join()


@pytest.mark.parametrize("dtype", [None, np.float64])
@pytest.mark.parametrize("bits", [0x7C01, 0xFD00, 0x7E00, 0x7C00])
def test_a_signalling_float16_nan_still_warns_when_widened(bits, dtype):
    """With AVX-512, NumPy's float16 sort turns a NaN into 0x7C01."""
    check(lambda x: x.mean(dtype=dtype), np.array([0, 0x3C00, bits], np.uint16).view(np.float16))
