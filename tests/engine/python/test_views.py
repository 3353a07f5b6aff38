"""Indexing, reshaping, creation and mutation: values, memory order and sharing."""

import numpy as np
import pytest
from oracle import check, noise, ramp, reason_for

CUBE = ramp(4, 5, 6)
LAYOUTS = {
    "c": CUBE,
    "fortran": np.asfortranarray(CUBE),
    "permuted": ramp(5, 6, 4).transpose(2, 0, 1),
    "strided": ramp(8, 5, 12)[::-2, :, ::2],
}
EXPRESSIONS = [
    *(
        "x[1]",
        "x[-1, 2, 3]",
        "x[..., 0]",
        "x[1, 2, 3, ...]",
        "x[:, None, ::-2]",
        "x[9:]",
        "x[-99:99:3, 1:-1]",
    ),
    *("x.T", "x.mT", "x.transpose(1, 0, 2)", "np.transpose(x, (0, 2, 1))", "x.swapaxes(0, -1)"),
    *("np.moveaxis(x, 0, 2)", "np.flip(x)", "np.flip(x, 1)", "np.expand_dims(x, 1)", "x[:1].squeeze()"),
    *("x.reshape(20, 6)", "x.reshape(2, 2, -1)", "x.reshape(4, 5, 3, 2)", "np.reshape(x, -1)"),
    *("x.ravel()", "x.flatten()", "x.copy()", "np.copy(x)", "np.array(x)", "np.asarray(x)"),
    *("x.astype(np.float32)", "x.astype(float, copy=False)", "np.asarray(x, int)"),
    *("np.roll(x, 2, axis=1)", "np.roll(x, -7)", "np.concatenate([x, x[:, :2] > 9], axis=1)"),
    *("np.stack((x, x), -1)", "np.stack([x[0], x[1]])", "np.zeros_like(x)", "np.full_like(x, 3, dtype='i2')"),
    *(
        "np.hstack([x, x])",
        "np.vstack([x[0, 0], x[1, 1]])",
        "np.hstack([x[0, 0], 1])",
        "np.diff(x)",
        "np.diff(x > 9, axis=0)",
        "np.round(x / 2)",
        "x.reshape(np.prod(x.shape))",
        "(np.shape(x), np.ndim(x), np.size(x))",
    ),
    *(
        "x * 2 + x[0]",
        "x + x.copy()",
        "x[:, :1] + x[:1]",
        "np.where(x > 9, x, 0)",
        "x.shape + (x.size, len(x))",
    ),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression_in_every_layout(expression):
    # On the argument, and on a temporary of the same layout.
    function = eval(f"lambda x: ({expression}, (lambda x: {expression})(x + 1))")
    for array in LAYOUTS.values():
        check(function, array)


@pytest.mark.parametrize(
    "expression",
    [
        *(
            "np.zeros((2, 3))",
            "np.ones(4, bool)",
            "np.full([2, 2], 7)",
            "np.full((2, 3), x, dtype=np.float32)",
        ),
        *(
            "np.eye(3)",
            "np.eye(2, 4, k=1, dtype=int)",
            "np.identity(2)",
            "np.arange(5)",
            "np.arange(9, -3, -4)",
        ),
        *("np.array([x[0], 2, x[1] * 2])", "np.array([[1, 2], [3, 4]])", "np.array([x, x])", "np.array([])"),
        *("x + [1, 2, 3]", "np.array(2.5)", "np.float32(x[0])", "np.sqrt(2) * x", "np.float32(2) * x"),
        *("x[0].item()", "float(x[1])", "bool(x[0] > 5)", "int((x > 1).sum())"),
    ],
)
def test_creation(expression):
    check(eval(f"lambda x: ({expression}, x + 1)"), ramp(3))


STATEMENTS = [
    "x += 1",
    "x[1:] += x[:-1]",
    "x[:-1] = x[1:]",
    "x[...] = x[::-1, ::-1]",
    "x += x.T",
    "x -= x[0]",
    "x /= x[:, :1]",
    "x *= x[1, 1]",
    "x **= 2",
    "x @= x",
    "x[::2] = x[1::2] * 2",
    "x[:, 0], x[:, 1] = x[:, 1], x[:, 0]",
    "x[1:-1, 1:-1] = x[:-2, 1:-1] + x[2:, 1:-1] - x[1:-1, :-2]",
    "x[0, 0] = 5; x[-1] = 2.5; x[1, :2] = (1, 2)",
    "x -= x.max(axis=1, keepdims=True); x -= x.min(axis=0)",
    "t = x * 2; t.T[0] = -1; t += 1; x[:] = t",
    "np.add(x[1:], x[:-1], out=x[1:])",
    "np.clip(x, 3, 9, out=x)",
    "x[2:].fill(7)",
]


@pytest.mark.parametrize("statement", STATEMENTS)
@pytest.mark.parametrize("size", [4, 300])
def test_mutation(statement, size):
    scope = {"np": np}
    exec(f"def mutate(x):\n    before = x + 0\n    {statement}\n    return before, x * 1", scope)
    for array in (ramp(size, size), ramp(size, size).T, ramp(size + 2, 2 * size)[2:, ::-2]):
        check(scope["mutate"], array, math="fast" if "@=" in statement else "exact")


def test_updates_of_several_arrays_are_one_kernel():
    def momentum(weights, speed, gradient):
        speed *= 0.9
        speed += gradient
        weights -= 0.1 * speed
        return weights

    check(momentum, noise(200, 300), noise(200, 300, seed=1), noise(200, 300, seed=2), kernels=1)


def test_an_inplace_result_is_cast_or_refused():
    def add(x, y):
        x += y

    check(add, ramp(3, dtype="float32"), np.array([1e300, 1, 2]))
    assert "raises" in reason_for(add, ramp(3, dtype="int32"), ramp(3))
    assert "broadcast" in reason_for(add, ramp(3), ramp(1, 3))


def test_a_scalar_that_does_not_fit_an_integer_is_left_to_numpy():
    def store(x, y):
        x[0] = y[0]

    check(store, ramp(3, dtype="uint8"), np.array([255.9]))
    assert "does not fit uint8" in reason_for(store, ramp(3, dtype="uint8"), np.array([300]))
    assert "or NaN" in reason_for(store, ramp(3, dtype="int64"), np.array([np.nan]))


def test_overlapping_arguments():
    def copy_over(destination, source):
        destination[:] = source * 2

    base = ramp(10)
    check(copy_over, base, base)
    check(copy_over, base[:5], base[5:])
    check(copy_over, base[1:], base[:-1])
    check(copy_over, base[:-1], base[:0:-1])
    assert "may overlap" in reason_for(copy_over, base, base.view("int64"))
    assert "read-only" in reason_for(copy_over, np.broadcast_to(base, 10), ramp(10))


def test_a_large_result_owns_its_memory_and_can_be_resized():
    double = check(lambda x: x * 2, ramp(100_000))
    first, second = double(ramp(100_000)), double(-ramp(100_000))
    assert first.flags.owndata
    first.resize(300_000, refcheck=False)
    assert (first[:100_000] == -second).all()
    assert not first[100_000:].any()


@pytest.mark.parametrize("expression", ["x[3]", "x[0, 0]", "x[True]", "x[1.0]", "x[::0]"])
def test_other_indices_run_in_cpython(expression):
    assert reason_for(eval(f"lambda x: {expression} + 1"), ramp(3))


@pytest.mark.parametrize(
    "expression",
    [
        "np.linspace(0, m[0, 0], 5), np.linspace(0, m[0, 0], 1), np.linspace(0, m[0, 0], 1, endpoint=False)",
        "np.linspace(0, m[0, 0], 5, dtype=int), np.linspace(0, m[0, 0], 0)",
        "np.tile(m, 2), np.tile(m, 1), np.tile(m, (1, 1, 1)), np.tile(m[0, 0], 1), np.isclose(m, 1)",
        "m[:, [0, 1]], m[[0, 1]], m[:, m[0] > 1], m[None, [0]], np.linalg.norm(m, 1, keepdims=True)",
        "np.linalg.norm(m, axis=(0, 1), keepdims=True), np.linalg.norm(m[0], keepdims=True)",
        "np.linalg.norm(m[0], 1, keepdims=True), np.linalg.norm(m, axis=0, keepdims=True)",
    ],
)
def test_a_new_array_has_a_base_where_numpy_gives_it_one(expression):
    check(eval(f"lambda m: ({expression},)"), ramp(3, 3))
