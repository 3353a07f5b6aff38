"""What a program can learn of its own frames and objects is the same in compiled code."""

import ctypes
import signal
import sys
import threading
import traceback

import numpy as np
import pytest
from oracle import check, noise, ramp

import jitscope


def callers_locals():
    return {name: repr(value) for name, value in sys._getframe(1).f_locals.items()}


BEFORE_A_LOOK = {
    "a loop": "for v in x: twice = v * 2",
    "a loop with a temporary array": "for i in range(20): row = x * i; x = row - x",
    "a branch": "if x[0] > 0: sign = 1\n    else: other = x + 1",
    "a loop and another callback": "for v in x: twice = v * 2\n    x = np.flipud(x)",
    "a failed check": "for v in x: twice = v * 2\n    n = (int(x[0]) + 2**62) * 4",
    "a closure": "for v in x:\n        row = x * v\n        x = x + sum([row[k] for k in range(2)])",
    "an iteration": "for i in range(20):\n        if i == 15: return look()\n        late = x * i",
}


@pytest.mark.parametrize("name", BEFORE_A_LOOK)
def test_a_callback_finds_every_local_after(name):
    scope = {"np": np, "look": callers_locals}
    exec(f"def function(x):\n    early = x[:2] + 1\n    {BEFORE_A_LOOK[name]}\n    return look()", scope)
    assert jitscope.stats(check(scope["function"], ramp(12), compiled=False))["graph_calls"] == 1


def test_a_callback_finds_every_local_from_two_functions_away():
    scope = {"sys": sys}
    exec(
        "def look(): return sorted(sys._getframe(3).f_locals)\n"
        "def relay(depth): return relay(depth - 1) if depth else look()\n"
        "def function(x):\n    for v in x: twice = v * 2\n    return relay(1)",
        scope,
    )
    check(scope["function"], ramp(12), compiled=False)


def test_a_handler_finds_every_local():
    def divide(x):
        for step in range(20):
            late = x * step  # noqa: F841
            try:
                x[0] = 1 // (step - 9)
            except ZeroDivisionError:
                return callers_locals()
        return None

    check(divide, ramp(3), compiled=False)


def test_a_function_that_names_only_numpy_is_no_onlooker():
    scope = {"np": np}
    exec(
        "def trimmed(x): return np.trim_zeros(x)\n"
        "def function(x):\n    for k in range(20):\n        spent = x / (k + 1)\n        x[:] = spent + 1\n"
        "    return trimmed(x)",
        scope,
    )
    graph = jitscope.explain(check(scope["function"], ramp(12), compiled=False))
    assert graph.count("a loop:") == 1


def test_a_callback_that_cannot_look_costs_a_loop_no_array():
    def smooth(x, after):
        for _ in range(20):
            doubled = x * 2
            x = doubled - 1
        return after(x)

    def sorted_by_a_stranger(x):
        callers_locals()
        return np.sort_complex(x)

    # Each store of a kernel fills an array.
    plain, curious = (
        jitscope.explain(check(smooth, ramp(99), after, compiled=False)).count("] = r")
        for after in (np.sort_complex, sorted_by_a_stranger)
    )
    assert plain < curious


PASSAGES = {
    "a loop": "for v in x:\n        if v > level: found = found + found",
    "a branch": "if x[0] > level: found = found + found",
    "two loops": "for v in x:\n        for w in x:\n            if v + w > 2 * level: found = found + 1",
    "a table": "found = (found, found + found)[int(x[0] > level)]",
}


@pytest.mark.parametrize("sentinel", [float("nan"), 1.5, 10**12, np.float64(2.5), np.int32(7)], ids=repr)
@pytest.mark.parametrize("name", PASSAGES)
def test_a_number_that_passes_through_is_the_same_object(name, sentinel):
    scope = {}
    exec(f"def function(x, level, found):\n    {PASSAGES[name]}\n    return found, x + 1", scope)
    jitted = jitscope.jit(scope["function"], mode="graph")
    for level in (99.0, 11.5, 98.0, 0.5, 97.0):
        got, want = (each(ramp(12), level, sentinel)[0] for each in (jitted, scope["function"]))
        assert (got is sentinel, repr(got)) == (want is sentinel, repr(want))
    assert jitscope.stats(jitted)["graph_calls"] == 5


def test_min_max_and_float_give_back_the_object():
    def lowest(x, bound):
        for v in x:
            bound = min(float(bound), v.item())
        return bound

    jitted, bound = jitscope.jit(lowest, mode="graph"), float("-3.5")
    assert jitted(ramp(20), bound) is bound
    assert jitted(-ramp(20), bound) == -20


@pytest.mark.parametrize("seed", range(4))
def test_two_names_for_a_computed_number_stay_one_object(seed):
    def is_first_the_largest(x):
        first = best = x[0]
        for v in x[1:]:
            if v > best:
                best = v
        return best is first

    x = noise(12, seed=seed)
    x[0] += 99 * (seed % 2)
    check(is_first_the_largest, x, compiled=None)


def spin(x, scale):
    while x[0] > 0:
        x[1] += scale


def test_a_handler_runs_in_the_innermost_frame_and_the_loop_goes_on():
    def outer(x):
        spin(x, 2)
        return x[1] > 0

    def handle(number, frame):
        if x[1] > 0:
            seen.append(
                ([each.name for each in traceback.extract_stack(frame)[-2:]], frame.f_locals.get("scale"))
            )
            x[0] -= 1
        if x[0] > 0:
            signal.setitimer(signal.ITIMER_REAL, 0.01)

    x, seen, jitted = np.array([3.0, 0.0]), [], jitscope.jit(outer, mode="graph")
    previous = signal.signal(signal.SIGALRM, handle)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    try:
        assert jitted(x)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert seen == [(["outer", "spin"], 2)] * 3
    assert jitscope.stats(jitted)["graph_calls"] == 1


def test_an_exception_that_another_thread_sends_ends_a_loop():
    def work():
        with pytest.raises(TimeoutError):
            jitscope.jit(spin, mode="graph")(x, 1)
        ended.set()

    x, ended = np.array([1.0, 0.0]), threading.Event()
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    while x[1] == 0:
        ended.wait(0.001)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident), ctypes.py_object(TimeoutError))
    assert ended.wait(60)
    worker.join()


def test_a_decorated_function_follows_assignments():
    jitted = jitscope.jit(lambda x, k=2, *, shift=0: x * k + shift, mode="graph")
    assert jitted(ramp(1)) == 2
    jitted.__defaults__, jitted.__kwdefaults__ = (5,), {"shift": 1}
    assert jitted(ramp(1)) == 6
    jitted.__code__ = (lambda x, k, *, shift: x - k - shift).__code__
    assert (jitted(ramp(1)), jitted.__defaults__) == (-5, (5,))
    assert jitscope.stats(jitted)["graph_calls"] == 3


def test_a_decorated_function_binds_as_a_function_does():
    class Base:
        __new__ = jitscope.jit(lambda cls, x: (cls, x * 2))
        __class_getitem__ = jitscope.jit(lambda cls, item: (cls, item))
        __init_subclass__ = jitscope.jit(lambda cls: setattr(cls, "own", cls))

    class Child(Base): ...

    assert (Child(2), Child[3], Child.own) == ((Child, 4), (Child, 3), Child)


def test_branches_that_each_change_a_type_are_captured_a_bounded_number_of_times():
    branches = "".join(f"    v{n} = 0\n    if x[{n}] > 0: v{n} = x[{n}:{n} + 1]\n" for n in range(40))
    scope = {}
    exec(f"def function(x):\n{branches}    return {' + '.join(f'v{n}' for n in range(40))}", scope)
    jitted = jitscope.jit(scope["function"], mode="graph")

    def graphs_after(seeds):
        for seed in seeds:
            assert jitted(noise(40, seed=seed)) == scope["function"](noise(40, seed=seed))
        return jitscope.explain(jitted).count("from line")

    assert graphs_after(range(100)) == graphs_after(range(100, 200)) <= 16
