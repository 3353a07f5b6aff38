"""Past each limit of docs/limits.md, CPython does the work, and the answer is the same."""

import numpy as np
import pytest
from oracle import check, ramp, reason_for, reasons_of

import jitscope


def defined(source):
    exec(source, namespace := {"np": np})
    return namespace["function"]


def chain_of_calls(depth):
    source = "def f0(x): return x + 1\n"
    source += "".join(f"def f{level}(x): return f{level - 1}(x)\n" for level in range(1, depth))
    return defined(source + f"function = f{depth - 1}")


def nested(innermost, depth, kind):
    for _ in range(depth):
        innermost = kind([innermost])
    return innermost


def test_calls_are_inlined_64_deep():
    check(chain_of_calls(64), ramp(3))
    assert "calls nest over 64 deep" in reason_for(chain_of_calls(65), ramp(3))


def test_a_graph_ends_at_7500_nodes():
    def views(count):
        return defined("def function(x):\n" + "    x = x[::-1]\n" * count + "    return x + 1")

    check(views(7400), ramp(3))
    assert "the graph has grown too large" in reason_for(views(7600), ramp(3))


def test_a_graph_ends_after_200000_instructions():
    def idling(count):
        idle = "def idle(x):\n" + "    x = x\n" * 500 + "    return x\n"
        return defined(idle + "def function(x):\n" + "    x = idle(x)\n" * count + "    return x + 1")

    check(idling(190), ramp(3))
    assert "the graph has grown too large" in reason_for(idling(210), ramp(3))


def test_a_result_may_nest_64_deep():
    def wrapping(depth):
        return defined("def function(x):\n    x = x + 1\n" + "    x = [x]\n" * depth + "    return x")

    check(wrapping(63), ramp(3))
    assert "nests too deeply" in reason_for(wrapping(65), ramp(3))


def test_a_list_may_grow_to_256_items():
    check(lambda x: x + len([x] * 256), ramp(3))
    assert "too long to capture" in reason_for(lambda x: x + len([x] * 257), ramp(3))


@pytest.mark.parametrize("kind", [list, tuple])
@pytest.mark.parametrize("mode", ["graph", "auto", "eager"])
def test_an_argument_may_nest_to_any_depth(kind, mode):
    deep = nested(ramp(3), 100_000, kind)
    jitted = jitscope.jit(lambda x, extra: (x + len(extra), extra[0]), mode=mode)
    for _ in range(2):
        total, inner = jitted(ramp(3), deep)
        assert (total.tolist(), inner is deep[0]) == ([2, 3, 4], True)
    assert "bug in jitscope" not in reasons_of(jitted)


@pytest.mark.parametrize(
    "use",
    ["np.array(x)", "np.stack(x)", "a + x", "a[x]", "a.reshape(x)", "a * (x == x)", "a * isinstance(a, x)"],
)
def test_an_object_that_is_built_very_deep_gets_pythons_own_answer(use):
    wrap = "def wrap(x):\n" + "    x = (x,)\n" * 500 + "    return x\n"
    function = defined(
        wrap + "def function(a):\n    x = a\n" + "    x = wrap(x)\n" * 10 + f"    return {use}"
    )
    check(function, ramp(3), compiled=None)


def test_attributes_may_be_followed_to_any_depth():
    class Link:
        next = None

    def last(x, link):
        while link.next is not None:
            link = link.next
        return x + link.value

    first = link = Link()
    for _ in range(3000):
        link.next = link = Link()
    link.value = 5
    assert jitscope.jit(last, mode="graph")(ramp(2), first).tolist() == [6, 7]
