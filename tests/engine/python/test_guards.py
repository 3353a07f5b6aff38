"""Whatever a capture relied on is checked again, and nothing else is."""

import gc
import itertools
import types
import weakref

import numpy as np
import pytest
from oracle import assert_same, ramp

import jitscope

GAIN = 2.0


def counts(jitted):
    stats = jitscope.stats(jitted)
    return stats["hits"], stats["misses"]


def test_each_signature_gets_an_entry_and_keeps_it():
    def scale(x, k=2):
        return x * k

    jitted = jitscope.jit(scale, mode="graph", limit_count=0, dynamic_after=0)
    calls = [
        *((x,) for x in (ramp(4), ramp(5), ramp(8)[::2], ramp(4, dtype="int64"), ramp(4, 1))),
        *((ramp(4, dtype="int8"), k) for k in (1, 1.0, True, 0.0, -0.0, float("nan"))),
    ]
    for arguments in calls * 2:
        assert_same(jitted(*arguments), scale(*arguments))
    assert counts(jitted) == (len(calls), len(calls))
    assert jitscope.stats(jitted)["entries"] == len(calls)


def test_contents_numpy_scalars_and_unused_arguments_are_not_guarded():
    jitted = jitscope.jit(lambda x, k, passed: (x * k, passed), mode="graph")
    for k, passed in [(1, "a"), (2, [3]), (3, ramp(9))]:
        result = jitted(ramp(2) + k, np.float64(k), passed)
        assert result[0].tolist() == [(1 + k) * k, (2 + k) * k]
        assert result[1] is passed
    assert counts(jitted) == (2, 1)


def test_a_numpy_scalar_is_an_input_as_an_index_and_guarded_as_an_axis():
    jitted = jitscope.jit(lambda x, i: x[i] * 2, mode="graph")
    assert [jitted(ramp(3), np.int64(i)) for i in (0, 2, 0)] == [2, 6, 2]
    assert counts(jitted) == (2, 1)
    jitted = jitscope.jit(lambda x, axis: x.sum(axis), mode="graph")
    assert [len(jitted(ramp(2, 3), np.int64(axis))) for axis in (0, 1, 0)] == [3, 2, 3]
    assert counts(jitted) == (1, 2)


def test_keywords_are_told_apart():
    jitted = jitscope.jit(lambda a, b: a - b, mode="graph")
    one, two = ramp(1), ramp(1) * 2
    assert [jitted(one, two), jitted(a=one, b=two), jitted(b=one, a=two)] == [-1, -1, 1]


def test_globals_attributes_and_methods_may_change(monkeypatch):
    class Model:
        bias = 1

        def apply(self, x):
            return np.abs(x) * GAIN + self.bias

    model = Model()
    jitted = jitscope.jit(lambda model, x: model.apply(x), mode="graph")
    changes = [
        lambda: monkeypatch.setitem(globals(), "GAIN", 3.0),
        lambda: setattr(Model, "bias", 10),
        lambda: setattr(model, "bias", ramp(2)),
        lambda: setattr(Model, "bias", property(lambda self: 100)),
        lambda: monkeypatch.setattr(np, "abs", np.negative),
        lambda: setattr(model, "apply", np.square),
    ]
    for change in [lambda: None, *changes]:
        change()
        assert_same(jitted(model, ramp(2)), model.apply(ramp(2)))
    assert jitscope.stats(jitted)["graph_calls"] == 7


def test_closures_of_one_def_share_an_entry_and_keep_their_own_cells():
    def adding(offset):
        return lambda x: x + offset

    jitted = jitscope.jit(lambda f, x: f(x), mode="graph")
    assert [jitted(adding(ramp(1) * k), ramp(1)) for k in (1, 2, 3)] == [2, 3, 4]
    assert counts(jitted) == (2, 1)


def test_the_same_array_twice_is_not_two_arrays():
    def bump(a, b):
        a += 1
        return b * 1, a is b

    jitted = jitscope.jit(bump, mode="graph")
    for same in (False, True, False, True):
        a = ramp(1)
        assert jitted(a, a if same else ramp(1)) == (1 + same, same)


def test_attributes_shared_through_one_dict():
    def step(a, b):
        a.value = a.value * 2
        return b.value + 1

    class Box:
        pass

    jitted = jitscope.jit(step, mode="graph")
    a, b = Box(), Box()
    a.value, b.value = ramp(1), ramp(1)
    assert jitted(a, b) == 2
    b.__dict__ = a.__dict__
    assert jitted(a, b) == 5


def descend(weights, grads):
    for weight, grad in zip(weights, grads, strict=True):
        weight[:] -= grad * 2


def test_any_overlap_among_many_arrays_is_noticed():
    def after(function, starts):
        memory = ramp(100) ** 2
        arrays = [memory[start : start + 4] for start in starts]
        function(arrays[:5], arrays[5:])
        return memory

    apart = list(range(0, 40, 4))
    for first, second in itertools.permutations(range(10), 2):
        jitted = jitscope.jit(descend, mode="graph")
        overlapping = [{first: 60, second: 63}.get(place, start) for place, start in enumerate(apart)]
        for starts in [apart, overlapping] * 3:
            assert_same(after(jitted, starts), after(descend, starts))
        assert counts(jitted) == ((4, 2) if min(first, second) < 5 else (5, 1))


def test_an_array_that_spans_others_is_noticed():
    def after(function, start):
        memory = ramp(100) ** 2
        grads = [memory[0:40:10], *(memory[each : each + 4] for each in (2, 40, 44, 48))]
        function([memory[each : each + 4] for each in (60, 64, 68, 72, start)], grads)
        return memory

    jitted = jitscope.jit(descend, mode="graph")
    for start in (31, 27):
        assert_same(after(jitted, start), after(descend, start))
    assert counts(jitted) == (0, 2)


def test_attributes_shared_among_many_objects_are_noticed():
    def step(boxes, table):
        for box in boxes:
            box.value = box.value * 2
        return table["value"] + boxes[0].value

    def after(function, twins):
        boxes = [Box() for _ in range(8)]
        for place, box in enumerate(boxes):
            box.value = ramp(2) + place
        if twins:
            boxes[twins[1]].__dict__ = vars(boxes[twins[0]])
        return function(boxes[:7], vars(boxes[7])), [box.value for box in boxes]

    class Box:
        pass

    jitted = jitscope.jit(step, mode="graph")
    for twins in itertools.combinations(range(8), 2):
        assert_same(after(jitted, None), after(step, None))
        assert_same(after(jitted, twins), after(step, twins))
    assert "among 8 objects, none share attributes" in jitscope.explain(jitted)


def test_guards_grow_no_faster_than_a_model():
    def lines_for(parameters):
        jitted = jitscope.jit(descend, mode="graph")
        jitted(*([ramp(3) for _ in range(parameters)] for _ in range(2)))
        assert jitscope.stats(jitted)["graph_calls"] == 1
        return jitscope.explain(jitted).count("\n")

    assert lines_for(40) <= 4 * lines_for(10)


@pytest.mark.parametrize("compiles", [True, False])
def test_guards_keep_no_argument_alive(compiles):
    class Box:
        pass

    jitted = jitscope.jit(
        lambda box, f, m: f(box.x) * m.k if compiles else repr(f(box.x) * m.k), mode="graph"
    )
    box, module = Box(), types.ModuleType("settings")
    box.x, module.k = ramp(3), 2

    def identity(x):
        return x

    jitted(box, identity, module)
    references = [weakref.ref(each) for each in (box, box.x, identity, module, Box)]
    del box, identity, module, Box
    gc.collect()
    assert [reference() for reference in references] == [None] * 5
    assert jitscope.stats(jitted)["callbacks"] == (not compiles)
