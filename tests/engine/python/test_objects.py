"""Everyday Python around the arrays: small objects, enums, imports, globals and questions about types."""

# ruff: noqa: PLC0415

import builtins
import collections
import copy
import dataclasses
import enum
import numbers
import sys
import types

import numpy as np
import pytest
from oracle import agree, assert_same, check, is_wholly_compiled, noise, observe, ramp, reason_for

import jitscope


@dataclasses.dataclass
class Energy:
    value: object
    overlaps: bool = False
    unit = 2.0

    def __add__(self, other):
        if not isinstance(other, Energy):
            return NotImplemented
        return Energy(self.value + other.value, self.overlaps | other.overlaps)

    def __rmul__(self, factor):
        return type(self)(self.value * factor, self.overlaps)

    def __neg__(self):
        return -1 * self

    def __call__(self, x):
        return x * self.scaled

    @property
    def scaled(self):
        return self.value * self.unit


class Bonus(Energy):
    def __init__(self, value):
        super().__init__(value + 1, True)

    def __radd__(self, other):
        return "asked first"


class Phase(enum.Enum):
    SOLID = 1.5
    LIQUID = 2.5


def test_objects_and_their_operators_stay_in_a_loop():
    def total_of(x, start):
        total = start
        for each in x:
            total += 2 * Energy(each * each, bool(each > 90))
        other = -total
        other.value += other(x).sum()
        return total, other, Bonus(x), total is other

    check(total_of, ramp(99), Energy(0.0))


def test_an_exit_makes_one_object_with_its_attributes_in_order():
    def pair(x):
        made = Energy(x * 2)
        made.extra = [made.value]
        return made, made

    first, second = jitscope.jit(pair, mode="graph")(ramp(3))
    assert first is second
    assert list(vars(first)) == ["value", "overlaps", "extra"]
    assert first.extra[0] is first.value


@pytest.mark.parametrize(
    "function",
    [lambda x: Energy(x) + Bonus(x), lambda x: Energy(x) + 1, lambda x: x * Energy(x), lambda x: Energy()],
)
def test_what_python_would_dispatch_otherwise_is_left_to_it(function):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Energy, "__rmul__", lambda *_: 7)
        check(function, ramp(3), compiled=False)


def test_a_constructor_that_branches_or_is_noticed_is_called_by_python():
    made = []

    @dataclasses.dataclass
    class Clipped:
        x: object

        def __post_init__(self):
            if self.x[0] > 0:
                self.x = -self.x

    class Mortal:
        def __init__(self, x):
            self.x = x

        def __del__(self):
            made.append(1)

    assert "Clipped() branches on array data" in reason_for(lambda x: Clipped(x * 2), ramp(3))
    assert reason_for(lambda x: Mortal(x * 2).x, ramp(3))
    assert made == [1, 1]


def test_a_change_to_the_class_is_seen():
    class Box:
        scale = 2

        def __init__(self, x):
            self.x = x

    def use(x):
        box = Box(x + 1)
        return box.x * box.scale

    jitted = check(use, ramp(3))
    for name, member in [
        ("scale", 3),
        ("x", property(lambda _: 5, lambda *_: None)),
        ("__new__", lambda _, x: x),
    ]:
        setattr(Box, name, member)
        agree(use, jitted, [ramp(3)])


def test_enums_compare_and_give_their_values():
    def heat(x, phase):
        if phase == Phase.SOLID or phase is None:
            return x * phase.value, Phase.LIQUID
        return x - Phase.SOLID.value, phase != Phase.LIQUID

    jitted = check(heat, ramp(3), Phase.SOLID)
    agree(heat, jitted, [ramp(3), Phase.LIQUID])


@pytest.mark.parametrize(
    "value",
    [ramp(2), np.float32(1), 2, 2.5, None, [1], "a", Energy(1), Bonus(1), collections.OrderedDict(a=1)],
)
def test_questions_about_types(value):
    def ask(x, v):
        kinds = [Energy, Bonus, (int, Energy), np.ndarray, dict, collections.OrderedDict]
        return x + 1, [isinstance(v, each) for each in kinds], type(v) is Energy, callable(v)

    def ask_more(x, v):
        return (
            x + 1,
            isinstance(v, numbers.Number),
            hasattr(v, "shape"),
            getattr(v, "unit", 3),
            np.isscalar(v),
        )

    check(ask, ramp(2), value)
    check(ask_more, ramp(2), value, compiled=None)


def test_an_attribute_that_comes_and_goes():
    def count(x, holder):
        if not hasattr(holder, "total"):
            holder.total = 0
        holder.total = getattr(holder, "total", None) + x
        return holder.total, hasattr(holder, "total")

    jitted = jitscope.jit(count, mode="graph")
    bare, used = Energy(1), Energy(1)
    used.total = 5
    for holder in (bare, used, bare):
        agree(count, jitted, [ramp(2), holder])


def test_an_import_of_what_is_loaded_is_compiled():
    def root(x):
        import math as m

        import numpy.linalg
        from numpy import sqrt

        return sqrt(x) * m.pi + numpy.linalg.norm(x)

    check(root, ramp(3))


def test_an_import_follows_sys_modules_and_its_hook(monkeypatch):
    def scaled(x):
        from made_up_for_a_test import scale

        return x * scale

    jitted = jitscope.jit(scaled, mode="graph")
    module = types.ModuleType("made_up_for_a_test")
    agree(scaled, jitted, [ramp(2)])
    monkeypatch.setitem(sys.modules, module.__name__, module)
    agree(scaled, jitted, [ramp(2)])
    module.scale = 2
    assert jitted(ramp(2)).tolist() == [2, 4]
    original = builtins.__import__
    stand_in = types.SimpleNamespace(scale=3)
    monkeypatch.setattr(
        builtins,
        "__import__",
        lambda name, *rest, **more: stand_in if name == module.__name__ else original(name, *rest, **more),
    )
    assert jitted(ramp(2)).tolist() == [3, 6]


def test_an_ordered_dict_is_read_in_its_own_order():
    def through(x, layers):
        for weights in layers.values():
            x = x @ weights
        backward = list(layers.items())
        backward.reverse()
        layers["a"] = x
        return x, backward[0][0], layers.keys()

    layers = collections.OrderedDict(a=noise(2, 2), b=noise(2, 2, seed=1))
    jitted = check(through, ramp(2), layers)
    layers.move_to_end("a")
    agree(through, jitted, [ramp(2), layers])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (copy.deepcopy(x.T), copy.copy(x[:, ::2]), copy.deepcopy(x[0, 0]), copy.deepcopy(None)),
        lambda x: (x.tolist(), x[0].astype(int).tolist(), x[:0].tolist(), x[0, 0].tolist(), x + 1),
        lambda x: (np.array(x, copy=None), np.array(x[0], ndmin=3), np.array(2.5, ndmin=1), np.asanyarray(x)),
        lambda x: (
            np.asarray_chkfinite(x),
            np.iscomplexobj(x),
            np.isrealobj(x * 1j),
            np.issubdtype(x.dtype, np.floating),
        ),
        lambda x: (np.r_[x[0], 1, x[1, 1]], np.c_[x, x], np.r_[0:3, x[0]], np.mgrid[0:2, 0:3] * x),
        lambda x: x[["u", "v"].index("v")] * ("u", "u").count("u"),
        lambda x: (
            np.cross(x[0], x[1]),
            np.cross(x, x[::-1]),
            np.cross(x.astype("int8"), [1, 2, 3]),
            np.cross(x[0] * 1e200, x * 1e200),
        ),
    ],
)
def test_small_helpers_are_compiled(function):
    check(function, ramp(2, 3))


COUNTING = """
count = 0
def bump(x):
    global count
    count += x[0]
def read(): return count
def run(x):
    for _ in range(50):
        bump(x)
        x = x + read()
    return x
def run_and_peek(x):
    bump(x)
    return module.count
def run_and_fail(x):
    bump(x)
    bump(x[9:])
"""


@pytest.mark.parametrize(
    ("name", "is_compiled"), [("run", True), ("run_and_peek", False), ("run_and_fail", False)]
)
def test_a_function_assigns_a_global(name, is_compiled):
    outcomes = []
    for wrap in (lambda function: function, jitscope.jit(mode="graph")):
        module = types.ModuleType("counting")
        module.module = module
        exec(COUNTING, vars(module))
        function = wrap(getattr(module, name))
        outcomes.append([(observe(function, [ramp(2)])[0], module.count) for _ in range(3)])
    assert_same(*outcomes)
    assert is_wholly_compiled(function) == is_compiled


def test_a_class_that_begins_to_answer_for_itself_is_asked():
    class Quiet:
        pass

    jitted = jitscope.jit(lambda x, it: (x + 1, hasattr(it, "value"), isinstance(it, Energy)), mode="graph")
    assert jitted(ramp(1), Quiet())[1:] == (False, False)
    Quiet.__getattr__ = lambda *_: 3
    assert jitted(ramp(1), Quiet())[1:] == (True, False)
    Quiet.__getattribute__ = lambda *_: Energy
    assert jitted(ramp(1), Quiet())[1:] == (True, True)
