"""Exceptions, warnings and floating-point error state."""

import traceback

import numpy as np
from helpers import attempt, ramp


def case_input_mutated_before_exception(jit):
    @jit
    def f(x, y, log):
        x *= 2
        log.append("scaled")
        z = x + y
        x += 100
        log.append("shifted")
        return z

    x, log = ramp(3), []
    return [
        [[attempt(f, x, y, log), x.copy()] for y in (ramp(3), ramp(3), ramp(2), "text", ramp(3))],
        log,
    ]


def case_first_of_two_errors_wins(jit):
    @jit
    def f(x, y, index, power):
        picked = x[index]
        raised = x**power
        return (x + y) * raised + picked

    x, good, bad = ramp(3, dtype=np.int64), np.array([0, 1, 2]), np.array([0, 1, -9])
    calls = (
        (x, good, good),
        (x, good, good),
        (x[:2], bad, good),
        (x, bad, bad),
        (None, good, bad),
        (None, good, good),
    )
    return [attempt(f, x, *args) for args in calls]


def case_errstate_of_caller_changes(jit):
    @jit
    def f(a, b):
        return a / b + 1

    out = []
    for mode in ("ignore", "ignore", "warn", "raise", "ignore"):
        with np.errstate(divide=mode):
            out.append([attempt(f, ramp(3), ramp(3) - 1), attempt(f, ramp(3), ramp(3))])
    return out


def case_errstate_block_covers_only_its_operations(jit):
    @jit
    def f(a, b, c):
        early = 1 / a
        with np.errstate(divide="ignore"):
            inside = 1 / b + early
        return inside + 1 / c

    ones, zeros = np.ones(3), np.zeros(3)
    calls = (
        (ones, ones, ones),
        (ones, zeros, ones),
        (zeros, ones, ones),
        (ones, ones, zeros),
    )
    with np.errstate(divide="raise"):
        return [[attempt(f, *args), np.geterr()["divide"]] for args in calls]


def case_floating_point_error_caught_inside(jit):
    @jit
    def f(x):
        y = x - 2
        try:
            with np.errstate(invalid="raise"):
                y = np.sqrt(y)
        except FloatingPointError:
            return y * -1, "recovered", np.geterr()["invalid"]
        return y + 1, "direct", np.geterr()["invalid"]

    return [f(ramp(3) + shift) for shift in (5, 5, 0, 5)]


def case_floating_point_error_stops_later_writes(jit):
    @jit
    def f(a, b, first, second):
        first[:] = a * 2
        second[:] = a / b + 1
        first += 100

    out = []
    for b in (ramp(3), ramp(3), ramp(3) - 3):
        first, second = np.zeros(3), np.zeros(3)
        with np.errstate(all="raise"):
            out.append([attempt(f, ramp(3), b, first, second), first, second])
    return out


def case_each_error_kind_has_its_own_switch(jit):
    @jit
    def f(a, b):
        return a / b * 1

    pairs = ((1.0, 2.0), (1.0, 0.0), (0.0, 0.0), (1e300, 1e-300), (1e-300, 1e300))
    out = []
    for kind in ("divide", "invalid", "over", "under"):
        with np.errstate(all="ignore", **{kind: "raise"}):
            out.append([attempt(f, np.full(9, a), np.full(9, b)) for a, b in pairs])
    return out


def case_discarded_items_still_warn(jit):
    @jit
    def selected(x):
        return np.where(x > 0, np.log(x), 0.0)

    @jit
    def sliced(x):
        return (1 / x)[1:] * 2

    return [attempt(fn, ramp(4) + shift) for shift in (0, 0, -1, 0) for fn in (selected, sliced)]


def case_quiet_special_values_raise_nothing(jit):
    @jit
    def f(x):
        y = x * 2 + 1
        return (
            y,
            y > 3,
            np.maximum(y, 0),
            np.where(y < 3, y, 0.0),
            np.isfinite(y),
            np.abs(y),
        )

    x = np.array([1.0, np.nan, np.inf, -np.inf, 0.0] * 7)
    out = []
    for values in (x, x, x.astype(np.float32)):
        # Leaves the processor overflow flag set without any NumPy error.
        stale = float(len(values)) * 1e308
        with np.errstate(all="raise"):
            out.append([attempt(f, values), stale])
    return out


def case_python_and_numpy_scalars_fail_differently(jit):
    @jit
    def f(x, a, b):
        return x + a / b

    @jit
    def g(x, a, b):
        return x * a**b

    x = ramp(2)
    quotients = ((1.0, 2.0), (1.0, 0.0), (1, 0), (np.float64(1), 0.0), (1, np.int64(0)))
    powers = (
        (2.0, 0.5),
        (-8.0, 0.5),
        (np.float64(-8), 0.5),
        (10.0, 400),
        (np.float64(10), 400),
        (2, -1),
        (0, -1),
    )
    return [[attempt(f, x, *p) for p in quotients], [attempt(g, x, *p) for p in powers]]


def case_integer_overflow_warns_only_for_scalars(jit):
    @jit
    def whole(x):
        return x * x + 1

    @jit
    def item(x):
        return x[0] * x[0] + 1

    return [
        attempt(fn, np.array([v], d))
        for v, d in ((3, "i4"), (2**20, "i4"), (200, "u1"), (2**40, "i8"))
        for fn in (whole, item)
    ]


def case_casts_emit_their_own_warnings(jit):
    @jit
    def f(x):
        return (x * 2).astype(np.float32) + 1

    return [attempt(f, np.array([1, v])) for v in (2.0, 1e100, 2 + 3j, 2 + 0j, 2.0)]


def case_user_exception_keeps_payload_cause_and_line(jit):
    class Diverged(Exception):
        pass

    @jit
    def f(x):
        y = x * x
        try:
            assert y.max() < 50
        except AssertionError as error:
            raise Diverged(y + 1) from error
        return y

    out = []
    for scale in (1, 2, 3, 1):
        try:
            out.append(f(ramp(3) * scale))
        except Diverged as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.line for frame in frames if frame.name == "f" and frame.filename == __file__]
            out.append([error.args[0], type(error.__cause__).__name__, lines[-1:]])
    return out


def case_singular_matrix_after_regular_one(jit):
    @jit
    def f(m, b):
        b *= 2
        return np.linalg.solve(m * 2, b) + 1

    b = ramp(2)
    return [
        [attempt(f, m, b) for m in (np.eye(2), ramp(2, 2), np.ones((2, 2)), ramp(2, 3), np.eye(2))],
        b,
    ]
