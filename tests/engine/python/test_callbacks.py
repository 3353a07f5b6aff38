"""Calls into Python from compiled code, graph breaks, and what is said of them."""

import contextlib
import gc
import re
import sys
import traceback
import warnings
import weakref

import numpy as np
import pytest
from oracle import DTYPES, agree, assert_same, check, noise, observe, ramp, reasons_of

import jitscope

TOTAL = 0


def detours(jitted):
    stats = jitscope.stats(jitted)
    return stats["callbacks"], stats["graph_breaks"]


def test_what_precedes_and_follows_a_callback_is_compiled():
    def solve(m, b):
        return np.sqrt(np.abs(np.linalg.tensorsolve(m * 2 + 1, b))) - b

    jitted = check(solve, noise(3, 3), noise(3), compiled=False, kernels=2)
    assert detours(jitted) == (1, 0)


def test_a_loop_with_a_callback_is_captured_once():
    def walk(x, random, steps):
        for i, scale in enumerate(range(steps), 1):
            x = x * 0.5 + random.wald(1, 2, size=3) * scale / i
        return x

    sizes = []
    for steps in (5, 500):
        jitted = jitscope.jit(walk, mode="graph")
        assert_same(*(each(ramp(3), np.random.default_rng(1), steps) for each in (jitted, walk)))
        assert f"reached {steps} times" in reasons_of(jitted)
        sizes.append(jitscope.explain(jitted).count("from line"))
    assert max(sizes) <= 3


def test_what_comes_back_is_checked():
    answers = [ramp(2), ramp(2, dtype="int8"), ramp(3, 1), 2, 2.5, np.float32(1), ramp(2)[::-1], "text"]

    def use(x, source):
        return x[:1] * 2 + next(source)

    jitted = jitscope.jit(use, mode="graph")
    for answer in answers * 2:
        assert_same(*(observe(each, (ramp(2), iter([answer])))[0] for each in (jitted, use)))


def test_a_callback_runs_in_a_frame_like_the_functions_own():
    seen = []

    class Spy:
        def __getattr__(self, name):
            frame = sys._getframe(1)
            seen.append(
                (frame.f_code.co_name, frame.f_back.f_code.co_name, frame.f_lineno, sorted(frame.f_locals))
            )
            warnings.warn("seen", stacklevel=2)
            return 1

    def inner(y, spy):
        unused = y + 1  # noqa: F841
        return y * spy.value

    def outer(x, spy):
        return inner(x * 2, spy) + 1

    jitted = jitscope.jit(outer, mode="graph")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_same(jitted(ramp(2), Spy()), outer(ramp(2), Spy()))
    assert seen[0] == seen[1]
    assert caught[0].lineno == caught[1].lineno


def test_a_traceback_through_inlined_frames_is_pythons():
    def inner(m):
        return np.linalg.inv(m * 0)

    def outer(m):
        return inner(m + 1) * 2

    traces = []
    for each in (jitscope.jit(outer, mode="graph"), outer):
        with pytest.raises(np.linalg.LinAlgError) as raised:
            each(ramp(2, 2))
        traces.append(traceback.format_tb(raised.tb))
    assert traces[0] == traces[1]


def test_a_graph_break_has_a_line_a_reason_a_remedy_and_a_cost():
    def count(x):
        y = x * 2
        totals = {}
        totals["all"] = y.max()
        del totals["all"]
        return y - 1

    jitted = check(count, ramp(3), compiled=False, kernels=2)
    line = count.__code__.co_firstlineno + 4
    assert detours(jitted) == (0, 1)
    assert f"test_callbacks.py:{line}: deleting an item" in reasons_of(jitted)
    assert re.search(r"reached 1 times, [\d.]+ [nµm]s in Python; remedy: ", reasons_of(jitted))


STATEMENTS = [
    "with np.errstate(divide='ignore'): x = 1 / (x - 1)",
    "with contextlib.suppress(IndexError): x = x[7]",
    "import math; x = x * math.pi",
    "from math import e; x = x * e",
    "for k in iter([1, 2]): x = x * k",
    "for k, v in {1: x, 2: -x}.items(): x = np.flipud(x + v * k)",
    "for a, b in zip([x, -x], reversed((1, 2))): x = np.flipud(a * b + x)",
    "x = np.stack([np.flipud(x * k) for k in range(-9, 9)])",
    "x = sum(x * k for k in range(3))",
    "x = np.array(sorted(x, key=lambda v: -v + x[0]))",
    "x = x * len(dict(zip('ab', x)) | dict(enumerate(x)))",
    "x = x * len(f'{x[0]!r:>{len(x) * 9}} {x.sum():.2f}')",
    "x = x * (object() and 2 or 3)",
    "d = {1: x, 2: 3}; del d[2]; x = d[1] + len(d)",
    "a, *b = map(abs, x); x = x * a + b[0]",
    "x = np.add(*map(abs, [x, x]), **dict([('out', None)]))",
    "class C: k = 2\n    x = x * C.k",
    "match x.shape:\n        case (n,) if n > 1: x = x * n",
    "y = x * 2; y.resize(5); x = y",
    "y = []; y.append(y); x = x + len(y)",
    "r = reversed(x); [0 for _ in zip(enumerate(r), x[:1])]; x = x * len(list(r))",
    "y = [1]; e = enumerate(y); [0 for _ in e]; y.append(2); x = x * len([0 for _ in e])",
    "def g(a: int = 3) -> float: pass\n    x = x * len(g.__annotations__)",
    "m = x != 2; m[m[::-1]] = False; x = x * m",
    "y = np.sort_complex(x); r = weakref.ref(y)\n    for i in range(20): x[i % 3] += 1\n    x = x + r()",
    "y = [np.sort_complex(x)]; r = weakref.ref(y[0])\n    for i in range(20): x[i % 3] += 1\n    x = x + r()",
    "y = x; y = [y * k for k in range(3) if np.flipud(y)[k] > 1]; x = y[0]",
]


@pytest.mark.parametrize("statement", STATEMENTS)
def test_python_can_take_over_anywhere(statement):
    scope = {"np": np, "contextlib": contextlib, "weakref": weakref}
    exec(f"def function(x):\n    x = x * 1\n    {statement}\n    return x + 1", scope)
    jitted = check(scope["function"], ramp(3), compiled=None)
    agree(scope["function"], jitted, (ramp(3),))
    assert jitscope.stats(jitted)["graph_calls"] == 2


def test_sets_and_strings_of_constants_need_no_python():
    def label(x, name):
        kinds = {"a", name, *("b", 1)}
        return (
            x * len({k % 2 for k in range(5)}),
            kinds,
            f"{name.upper()}:{x.shape}:{x.ndim:03d}",
            name in kinds,
        )

    check(label, ramp(3), "z")


def test_a_finaliser_runs_before_the_next_op():
    def items(x):
        try:
            yield 1
        finally:
            x[0] = 100

    def first(x):
        for item in items(x):
            x += item
            break
        return x * 2

    check(first, ramp(2), compiled=False)


def test_a_set_may_not_grow_under_its_loop():
    def grow(x):
        seen = {1, 2}
        for k in seen:
            x += k
            seen.add(k + 10)

    check(grow, ramp(2), compiled=False)


def test_an_object_dies_when_the_function_lets_go_of_it():
    class Token:
        pass

    def hold(x):
        token = Token()
        reference = weakref.ref(token)
        x = x * 2
        alive = reference() is not None
        del token
        return x + 1, alive, reference() is not None

    gc.disable()
    try:
        check(hold, ramp(2), compiled=False)
    finally:
        gc.enable()


@pytest.mark.parametrize("dtype", sorted({*DTYPES, "float16", "complex64", "complex128"}))
def test_a_declared_callback_passes_every_dtype_at_full_range(dtype):
    limits = (np.iinfo if np.dtype(dtype).kind in "iu" else np.finfo)(dtype) if dtype != "bool" else None
    x = np.array([[0, 1], [1, 1]] if limits is None else [[limits.min, 0], [1, limits.max]], dtype)
    echo = jitscope.pyfunc(lambda a, s: (a.T, a[::-1, ::-1], s), out=[((2, 2), dtype)] * 2 + [((), dtype)])

    def through(a):
        return [each.copy() if each.ndim else each for each in echo(a.copy(), a[1, 1])]

    assert detours(check(through, x, compiled=False)) == (1, 0)
    assert through(x)[2] == x[1, 1]


def test_declared_callbacks_with_no_inputs_no_outputs_and_changing_shapes():
    kept = []
    keep = jitscope.pyfunc(kept.append, out=[])
    grow = jitscope.pyfunc(lambda: np.ones(len(kept)), out=[((None,), "float64")])
    top = jitscope.pyfunc(lambda: 2**64 - 1, out=[((), "uint64")])

    def step(x):
        assert keep(x * 2) is None
        return grow() * 3, top()

    jitted = jitscope.jit(step, mode="graph")
    for k in range(1, 9):
        assert_same(jitted(ramp(2) * k), (np.full(k, 3.0), np.uint64(2**64 - 1)))
    assert [each[0] for each in kept] == [2 * k for k in range(1, 9)]
    assert len({keep.id, grow.id, top.id}) == 3


def test_a_result_that_the_callback_keeps_is_not_overwritten():
    own = ramp(2)
    give = jitscope.pyfunc(lambda: own, out=[(2, float)])

    def bump():
        x = give()
        x += 1
        return x

    assert check(bump, compiled=False)().tolist() == [2, 3]
    assert own.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("returned", "complaint"),
    [
        (None, "count of outputs: 0, not 1"),
        ((ramp(2), ramp(2)), "count of outputs: 2, not 1"),
        (ramp(3), r"shape \(3,\) as output 0, not \(2,\)"),
        (ramp(2, dtype="float32"), "dtype float32 as output 0, not float64"),
        ("text", "a str as output 0"),
    ],
)
@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_wrong_answer_from_a_declared_callback_is_named(returned, complaint, mode):
    def sensor(x):
        return returned

    declared = jitscope.pyfunc(sensor, out=[((2,), np.float64)])
    with pytest.raises(jitscope.Error, match=f"sensor returned .*{complaint}"):
        jitscope.jit(lambda x: declared(x * 2) + 1, mode=mode)(ramp(2))


@pytest.mark.parametrize("out", [None, [(2,)], [((-2,), float)], [((2,), "no such dtype")], 3])
def test_a_bad_declaration_is_refused(out):
    with pytest.raises(TypeError, match="out"):
        jitscope.pyfunc(print, out=out)
