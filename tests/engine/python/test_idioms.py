"""Generator expressions, new named tuples, and replacing the items of the caller's lists and dicts."""

import collections
import sys
import types
import typing

import numpy as np
import pytest
from oracle import agree, assert_same, check, is_wholly_compiled, ramp, reasons_of

import jitscope

Pair = collections.namedtuple("Pair", "low high", defaults=[7])
LEVEL = 1


class Typed(typing.NamedTuple):
    position: np.ndarray
    mass: float = 2.0

    def momentum(self):
        return self.position * self.mass


def bump(array, position):
    array[position] += 1
    return array[position]


def function_of(body, parameters="x"):
    scope = {"np": np, "Pair": Pair, "Typed": Typed, "bump": bump}
    exec(f"def function({parameters}):\n    x = x * 1\n    {body}", scope)
    return scope["function"]


@pytest.mark.parametrize(
    "body",
    [
        "return sum(x * k for k in range(3))",
        "return sum((a * b for a, b in zip([x, -x], (2, 3))), x)",
        "return sum(v * len(k) for k, v in {'a': x, 'bb': -x}.items() if k != 'c')",
        "return sum(sum(x * i * j for i in range(j)) for j in range(4))",
        "return sum(x[i] * x[j] for i in range(3) for j in range(i))",
        "return x + sum(x for _ in ())",
        "return x + sum(k / 4 for k in range(5))",
        "return max((x * k).sum() for k in (1, -2, 3)), min(v for v in x)",
        "return list(np.sqrt(x + k) for k in range(2))",
        "a, b = (x * k for k in (1, 2)); return a - b",
        "a, *b = (x * k for k in (1, 2, 3)); return a, b",
        "return np.add(*(x * k for k in (1, 2))), [x, *(x * k for k in (3, 4))]",
        "return sum((y := x * k) for k in (1, 2)) + y",
        "return sum((lambda v: v * k)(x) for k in (1, 2))",
        "return sum(1 / (x - k)\n        for k in (1, 2, 2.5))",
        "x += 1; return sum(x[int(x[k]) - 2] for k in (0, 1))",
    ],
)
def test_a_generator_that_is_used_up_at_once_is_compiled(body):
    check(function_of(body), ramp(3))


def test_a_tuple_of_a_generator():
    check(function_of("return tuple(x * k for k in (1, 2))"), ramp(3))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return sum(v for v in x if v > 1)", "branches on array data"),
        ("return x + sum(k for k in range(100))", "many items"),
        ("return sum(np.sort_complex(x * k) for k in (1, -1))", "numpy.sort_complex"),
        ("return sum(float(v) for v in x)", "a sum of Python floats"),
        ("g = (x * k for k in (1, 2)); return sum(g), sum(g)", "kept for later"),
        ("return (lambda g: (sum(g), sum(g)))(x * k for k in (1, 2))", "kept for later"),
        ("return any(1 / v > 0 for v in 2 - x)", ""),
        ("y = [x]; y.extend(v + 1 for v in y if len(y) < 4); return y", ""),
        ("return next(x * k for k in (1, 2))", "next"),
        ("a, b = (x * k for k in range(3))", "wrong number"),
        ("return sum(x / [1, 2][k] for k in range(3))", "out of range"),
        ("return sum(x[int(v)] for v in x)", ""),
    ],
)
def test_any_other_generator_is_pythons(body, reason):
    assert reason in reasons_of(check(function_of(body), ramp(3), compiled=False))


@pytest.mark.parametrize("before", ["pass", "out[0] += 5"])
@pytest.mark.parametrize("positions", [[0, 1], [0, 9]])
def test_a_generator_writes_once_even_if_it_then_fails(before, positions):
    function = function_of(f"{before}; return sum(bump(out, k) for k in positions)", "x, out, positions")
    check(function, ramp(1), ramp(3), np.array(positions), compiled=False)


def test_a_check_that_fails_in_a_generator_repeats_no_earlier_write():
    function = function_of("out += 1; return sum(out[k] for k in positions)", "x, out, positions")
    jitted = check(function, ramp(1), ramp(3), np.array([0, 1]))
    agree(function, jitted, (ramp(1), ramp(3), np.array([0, 9])))


@pytest.mark.parametrize(
    "body",
    [
        "return Pair(x, -x)",
        "return Pair(x), Pair(high=x, low=1), Typed(x)",
        "p = Pair(x, x + 1); a, b = p; return p.high - p.low, p[0] * len(p), a + b, p[::-1]",
        "return Pair(*(x * k for k in (1, 2)))",
        "p = Pair(x, 0)\n    for i in range(50): p = Pair(p.low + 1, p.high + i)\n    return p",
        "p = Pair(x, 1) if x[0] > 0 else Pair(-x, 2); return p.low * p.high",
    ],
)
def test_named_tuples_are_built(body):
    check(function_of(body), ramp(3))


@pytest.mark.parametrize(
    "body",
    [
        "return Typed(x).momentum()",
        "return Pair(x)._replace(high=x), Pair(x) + (1,), Pair(1) == (1, 7), bool(Pair(x))",
        "return isinstance(Pair(x), tuple), type(Pair(x)) is Pair, np.stack(Pair(x, x)), x[Pair(None, 0)]",
        "p = Pair(x); p.low = 1",
        "p = Pair(x); p[0] = 1",
        "return x * Pair(x, x)",
        "return Pair()",
    ],
)
def test_python_can_take_over_a_new_named_tuple(body):
    check(function_of(body), ramp(3), compiled=False)


@pytest.mark.parametrize(
    "change",
    [
        {"__new__": lambda cls, low, high: tuple.__new__(cls, (high, low))},
        {"__init__": lambda self, low, high: low.fill(9)},
        {"__getitem__": lambda self, position: 5},
        {"__getattribute__": lambda self, name: 6},
        {"low": property(lambda self: 4)},
        {"low": Pair.high},
    ],
)
def test_a_change_to_the_class_of_a_named_tuple_is_seen(change):
    class Own(Pair):
        pass

    def function(x):
        pair = Own(x + 1, -x)
        return pair.low * 2, pair[0] * 3

    jitted = check(function, ramp(2))
    for name, value in change.items():
        setattr(Own, name, value)
    agree(function, jitted, (ramp(2),))


@pytest.mark.parametrize(
    "body",
    [
        "d['m'] = d['m'] * 0.5 + x; return d['m'] + 1, list(d.values())",
        "for i in range(2): items[i] = items[i] - x\n    return items[0] + items[-1]",
        "items[0], items[-1] = items[-1], items[0]; return x + items[0]",
        "d['n'] += 1; d.update({'m': x}); return d['n'], d.copy()",
        "for key in d: d[key] = d[key] + x",
        "for i, item in enumerate(items): items[1] = item + x * i",
        "old = d['m']; d['m'] = x; return old + d['m']",
        "if x[0] > 0: d['m'] = x\n    return d['m'] * 2",
        "if x[0] < 0: d['m'] = x\n    return d['m'] * 2",
        "if x[0] > 0: d['m'] = x\n    else: d['m'] = -x\n    return d['m'] * 2",
        "for i in range(50): d['m'] = d['m'] + x; d['n'] += i\n    return d['m'] * d['n']",
        "while items[0][0] < 40: items[0], items[1] = items[0] + items[1], items[0]",
        "d['n'] = [x]; d['n'].append(-x)",
    ],
)
def test_items_of_the_callers_containers_are_replaced(body):
    check(function_of(body, "x, d, items"), ramp(3), {"m": ramp(3) * 3, "n": 1}, [ramp(3) * 5, ramp(3) * 7])


@pytest.mark.parametrize(
    "body",
    [
        "d['new'] = x; return len(d)",
        "d['m'] = x; return np.flipud(-d['m']), str(d)",
        "d['m'] = d['m'] + x; y = x[int(x[2])]; d['m'] = y",
        "items[0] = x; items[5] = x",
    ],
)
def test_python_sees_the_items_that_were_replaced_before_it(body):
    check(function_of(body, "x, d, items"), ramp(3), {"m": ramp(3) * 3}, [ramp(3)], compiled=False)


@pytest.mark.parametrize("make", [lambda: {0: ramp(2)}, lambda: [ramp(2)]])
def test_a_container_that_is_reached_in_two_ways(make):
    def function(x, written, read):
        written[0] = x * 9
        return read[0] + 1

    jitted = check(function, ramp(2), make(), make())
    shared = make()
    agree(function, jitted, (ramp(2), shared, shared))


def test_a_list_that_is_also_read_at_a_changing_position():
    def function(x, items, position):
        items[1] = x * 9
        return items[position] + 1

    jitted = jitscope.jit(function, mode="graph", scalars_as_inputs=True)
    for position in (0, 1, 0):
        agree(function, jitted, (ramp(2), [ramp(2), ramp(2)], position))


def test_a_dict_that_holds_attributes_or_globals(monkeypatch):
    def function(x, written, owner):
        written["LEVEL"] = x * 9
        return owner.LEVEL + x

    jitted, owner = jitscope.jit(function, mode="graph"), types.SimpleNamespace(LEVEL=1)
    assert_same(jitted(ramp(2), {"LEVEL": 1}, owner), ramp(2) + 1)
    assert is_wholly_compiled(jitted)
    assert_same(jitted(ramp(2), vars(owner), owner), ramp(2) * 10)

    def through_globals(x, written):
        written["LEVEL"] = x * 9
        return LEVEL + x

    monkeypatch.setitem(globals(), "LEVEL", 1)
    assert_same(jitscope.jit(through_globals, mode="graph")(ramp(2), globals()), ramp(2) * 10)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports came with 3.15")
def test_a_lazy_import_is_left_to_python_until_it_has_run():
    scope = {}
    exec(
        "lazy from numpy import sum\nlazy import colorsys\ndef f(x):\n    return sum(x * 2), colorsys", scope
    )
    jitted = jitscope.jit(scope["f"], mode="graph")
    for _ in range(3):
        total, module = jitted(np.ones((2, 3)))
        assert (total, type(module)) == (12, type(sys))
    assert jitscope.stats(jitted)["graph_calls"] > 0
