"""What is a constant and what an input: markers, and sizes and lengths that keep changing."""

import numpy as np
import pytest
from oracle import agree, assert_same, is_wholly_compiled, noise, ramp, reasons_of

import jitscope


def compiles(jitted):
    return jitscope.stats(jitted)["compiles"]


@pytest.mark.parametrize("mode", ["graph", "auto", "eager"])
def test_markers_are_unwrapped_in_every_mode(mode):
    jitted = jitscope.jit(lambda x, k, pair: (x * k, k, pair, x.flags.writeable), mode=mode)
    got = jitted(jitscope.const(ramp(2)), jitscope.mutable(3), pair=(1, jitscope.mutable([2.0])))
    assert_same(got, (ramp(2) * 3, 3, (1, [2.0]), False))


def test_a_marker_is_unwrapped_for_an_inlined_function_too():
    inner = jitscope.jit(lambda x, k: (x * k, k))
    outer = jitscope.jit(lambda x: inner(x + 1, jitscope.mutable(2)), mode="graph")
    assert_same(outer(ramp(2)), (ramp(2) * 2 + 2, 2))


def test_mutable_numbers_are_inputs_at_any_depth():
    def blend(x, k, options):
        return x * k + options["shift"][1] if options["on"] else -x

    jitted = jitscope.jit(blend, mode="graph", dynamic_after=0)
    for k in range(6):
        options = {"shift": (0, k / 2), "on": k % 2 == 0}
        assert_same(
            jitted(ramp(2), jitscope.mutable(k), jitscope.mutable(options)), blend(ramp(2), k, options)
        )
    assert compiles(jitted) == 1
    assert is_wholly_compiled(jitted)


@pytest.mark.parametrize("kind", [list, tuple])
def test_dynamic_len_frees_a_length(kind):
    def horner(x, coefficients):
        y = x * len(coefficients) + coefficients[-1] * sum(coefficients)
        for c in coefficients:
            y = y * x + c
        return y

    jitted = jitscope.jit(horner, mode="graph", dynamic_after=0)
    for length in range(1, 12):
        given = kind(float(c) for c in range(length))
        assert_same(jitted(ramp(2), jitscope.mutable(given, dynamic_len=True)), horner(ramp(2), given))
    assert (compiles(jitted), jitscope.stats(jitted)["graph_calls"]) == (1, 11)


@pytest.mark.parametrize("value", [1, {"a": 1}, ramp(2), "ab"])
def test_dynamic_len_is_only_for_lists_and_tuples(value):
    with pytest.raises(TypeError, match="list or tuple"):
        jitscope.mutable(value, dynamic_len=True)


def test_a_const_is_a_frozen_copy_whose_contents_are_guarded():
    jitted = jitscope.jit(lambda x, axis: x.sum(int(axis)) if axis >= 0 else x, mode="graph")
    axis = np.array(0)
    marked = jitscope.const(axis)
    axis += 1
    shapes = [jitted(ramp(2, 3), each).shape for each in (marked, jitscope.const(axis), marked)]
    assert shapes == [(3,), (2,), (3,)]
    assert compiles(jitted) == 2
    assert is_wholly_compiled(jitted), reasons_of(jitted)
    with pytest.raises(TypeError, match="NumPy array"):
        jitscope.const([1])


FREE_SIZES = [
    *(
        "x * 2 + y",
        "x[1:] - y[:-1]",
        "x.max(0) + y.min(1)[0]",
        "(x > 0).mean(), len(x), x.shape",
        "x.argmax()",
    ),
    *(
        "(x > 0) @ (y > 0).T",
        "np.zeros(x.shape) + np.arange(len(x))[:, None]",
        "x.reshape(len(x), -1, 1) * 2",
    ),
    *("np.concatenate([x, y]).T * 2", "np.roll(x, 1, 0)", "np.diff(x, axis=0)", "x[::-2] * 2", "x.cumsum(0)"),
    "x[: len(x) // 2] * 2 if len(x) % 2 else -x",
]


@pytest.mark.parametrize("expression", FREE_SIZES)
@pytest.mark.parametrize("both_axes", [False, True])
def test_a_size_that_keeps_changing_becomes_an_input(expression, both_axes):
    function = eval(f"lambda x, y: ({expression})", {"np": np})
    jitted = jitscope.jit(function, mode="graph")
    for size in (4, 5, 6, 7, 2, 33, 70, 301):
        shape = (size, size + 1 if both_axes else 3)
        agree(function, jitted, (noise(*shape), noise(*shape, seed=1)))
    assert compiles(jitted) == 4
    assert is_wholly_compiled(jitted), reasons_of(jitted)


def test_a_free_size_is_still_special_at_zero_and_one_and_when_sizes_part():
    def add(x, y):
        return x + y

    jitted = jitscope.jit(add, mode="graph", dynamic_after=1)
    for left, right in [(2, 2), (3, 3), (4, 4), (1, 4), (0, 0), (4, 5), (5, 6), (6, 6), (50_000, 50_000)]:
        agree(add, jitted, (ramp(left), ramp(right)))


def test_an_op_that_needs_a_constant_size_keeps_it_constant():
    jitted = jitscope.jit(lambda x: np.split(x * 2, 2), mode="graph", dynamic_after=1)
    for size in (2, 4, 6):
        assert len(jitted(ramp(size))[1]) == size // 2
    assert is_wholly_compiled(jitted)


def test_a_list_that_keeps_growing_stops_compiling_again():
    jitted = jitscope.jit(lambda x, history: x * len(history) + history[-1], mode="graph")
    history = []
    for k in range(20):
        history.append(ramp(1))
        assert jitted(ramp(1), history) == k + 2
    assert compiles(jitted) == 4


@pytest.mark.parametrize("flatten", [np.ravel, np.ascontiguousarray])
@pytest.mark.parametrize("width", [2, 3])
def test_a_slice_that_only_the_run_finds_contiguous_is_not_copied(flatten, width):
    def part(x, widths):
        return flatten(x[:, : widths[0]]), x + 1

    agree(part, jitscope.jit(part, mode="graph"), (ramp(2, 3), np.array([width])))
