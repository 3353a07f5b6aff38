"""The NumPy functions that are composed from other ops, on arrays of every memory order."""

import itertools

import numpy as np
import pytest
from oracle import check, noise, ramp, reason_for

VERSION = np.lib.NumpyVersion(np.__version__)
LAYOUTS = {
    "c": lambda x: x,
    "fortran": lambda x: x.copy(order="F"),
    "permuted": lambda x: x.transpose(1, 0, 2).copy().transpose(1, 0, 2),
    "strided": lambda x: np.repeat(x, 2, axis=1)[::-1, ::2],
}
# Each is an expression in x, of shape (4, 5, 6), the matrix m = x[1] and the vector v = m[2].
EXACT = """
np.triu(x), np.tril(x), np.triu(m, 2), np.tril(m, k=-1), np.triu(v), np.triu(m, -9)
np.diag(v), np.diag(v, 2), np.diag(v, k=-1), np.diag(np.diag(m, 1)), np.diag(m, -2) * 2, np.diag(m, 9).copy()
x.diagonal(1, 2, 0).copy("K"), np.diagonal(x) + 1
np.pad(x, 1), np.pad(m, (1, 2), constant_values=7), np.pad(v, [(0, 3)], constant_values=(1, 2.5))
np.pad(m, ((1, 0), (2, 3)), constant_values=((1, 2), (3, 4))), np.pad(m, [[1], [2]]), np.pad(m, 0)
np.pad(x, (2, 3), "edge"), np.pad(x, (3, 4), "wrap"), np.pad(x, (3, 1), "reflect")
np.pad(m, 5, mode="symmetric")
np.repeat(x, 2), x.repeat(3, axis=1), np.repeat(m, 1, -1), np.repeat(v, 0), np.repeat(v[0], 3)
np.tile(x, 2), np.tile(m, (2, 1, 3)), np.tile(x, 1), np.tile(m, (1, 1, 1))
np.tile(v, [0, 2]), np.tile(v[0], 2)
np.diff(x, 2), np.diff(x, n=3, axis=0), np.diff(v, 9), np.diff(m, 0)
np.meshgrid(v, m[:, 0]), np.meshgrid(v, m, v[:2], indexing="ij")
np.meshgrid(v, v[1:], sparse=True), np.meshgrid(v)
np.atleast_1d(v), np.atleast_2d(v), np.atleast_2d(x), np.atleast_2d(v[0])
np.atleast_1d(2.5), np.atleast_1d([1]), v + 1
np.ascontiguousarray(x), np.asfortranarray(x), np.ascontiguousarray(m.T, complex), np.ascontiguousarray(v[0])
np.append(v, v[0]), np.append(m, x), np.append(v[0], [1, 2]), np.append(x, x[:1], axis=0), np.append(m, m, -1)
np.broadcast_to(v, (2, 5, 6)), np.broadcast_to(m[:, :1], m.shape) + 1, np.ndarray((2, 3), x.dtype).shape
np.fill_diagonal(m, 1), np.fill_diagonal(x[2].T, v[3]), np.copyto(x[0], v), np.copyto(x[3, 1:], x[3, :-1])
np.column_stack([v, v]), np.column_stack((m, m[:, 0])), np.column_stack([m.T, v, m.T])
np.dstack([x, x]), np.dstack((m, m)), np.dstack([v, v, v]), np.dstack([v[0], v[1]]), np.dstack([m.T])
np.dstack([x, x[..., 0]]), np.dstack([m[:1], v]), np.dstack([v[0], 1, [2.5]]), np.dstack([x[..., :0], x])
*np.split(x, 2), *np.split(m, [1, -2, 2, 9], axis=1), *np.array_split(v, 4), v + 1
np.zeros((2, 3), order="F"), np.full((2, 3), 4, order="F")
np.ones_like(x, order="C"), np.zeros_like(x, order="A")
x.copy("F"), x.copy(order="K"), np.copy(x, "A"), np.array(x, order="C"), np.asarray(x, order="F")
x.astype(complex, order="F"), x.astype(x.dtype, "C", copy=False), np.array([v, v], order="F")
x.reshape(20, 6, order="F"), np.reshape(x, (2, -1), order="F"), x.ravel("F"), x.flatten("F"), np.ravel(x, "A")
(x + 1).ravel("K"), (x * 2).flatten(order="K")
np.add(x, 1, dtype=complex), np.multiply(v, v, dtype="complex64"), np.equal(v, 2, dtype=bool)
np.count_nonzero(x), np.count_nonzero(x, 1), np.count_nonzero(m, axis=(0, 1), keepdims=True)
np.logical_and.reduce(x), np.logical_or.reduce(x, axis=(1, 2)), np.logical_or.reduce([v == 1, v == 2])
x.any(0, where=m == 1), np.all(x, where=v != 0), np.nan_to_num(x), np.isclose(x, m), np.allclose(x, x)
"""
REAL = """
np.ptp(x), np.ptp(x, 1, keepdims=True), x.max(0, initial=2), np.min(x, 1, where=m > 0, initial=9)
x[:0].max(0, initial=-1), np.maximum.reduce(x, initial=1), np.clip(x, None, 1), np.clip(x, 0, None)
np.dot(m, 2), np.dot(v[0], m.T), np.dot(x, 2.5), np.dot(v[0], v[1]), np.inner(m, 0), np.inner(3, x)
np.isclose(x, 1), np.isclose(2, x, 0.5), np.isclose(v[0], v[1], atol=3), np.angle(x)
"""
SUMMED = """
np.trace(m), m.trace(1), np.trace(x, -1, 2, 0), np.trace(m, 9), np.trace(m, dtype=complex)
x.sum(initial=5), x.sum(1, where=m != 0), np.sum(x, (0, 2), where=v == v[1], initial=1), x.sum(where=True)
np.nansum(x, 1), np.nanprod(m, axis=0), np.average(x), np.average(x, 1, keepdims=True)
np.inner(v, v), np.inner(m, v), np.inner(m, m), np.vdot(m, x[0])
np.linalg.norm(v, 1), np.linalg.norm(x, np.inf, 1), np.linalg.norm(m, "fro"), np.linalg.norm(x, axis=(2, 0))
np.linalg.norm(m, 1), np.linalg.norm(m, np.inf, keepdims=True), np.linalg.norm(x, 1, (2, 0))
"""


def function_of(expression):
    return eval(f"lambda x: (lambda m: (lambda v: ({expression},))(m[2]))(x[1])")


def whole_numbers(*shape, dtype, seed=0):
    """Their sums and products are exact in any order."""
    values = noise(*shape, dtype="complex128", seed=seed).round() + 0
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


@pytest.mark.parametrize("expression", EXACT.strip().splitlines())
@pytest.mark.parametrize("dtype", ["int16", "float32", "complex128"])
def test_exact_functions(expression, dtype):
    for layout in LAYOUTS.values():
        check(function_of(expression), layout(whole_numbers(4, 5, 6, dtype=dtype)))


@pytest.mark.parametrize("expression", REAL.strip().splitlines())
@pytest.mark.parametrize("dtype", ["int16", "float16", "float64"])
def test_functions_of_real_numbers(expression, dtype):
    math = "fast" if dtype == "float16" and "np.angle" in expression else "exact"
    for layout in LAYOUTS.values():
        check(function_of(expression), layout(whole_numbers(4, 5, 6, dtype=dtype)), math=math)


@pytest.mark.parametrize("expression", SUMMED.strip().splitlines())
@pytest.mark.parametrize("dtype", ["int8", "float64", "complex128"])
def test_functions_that_sum(expression, dtype):
    for layout in LAYOUTS.values():
        check(function_of(expression), layout(whole_numbers(4, 5, 6, dtype=dtype)), rtol=1e-15)


@pytest.mark.parametrize(
    "expression",
    [
        "np.diag(m).fill(0)",
        "np.pad(m, (1, (2, 3)))",
        "np.pad(v, -1)",
        "np.pad(v, np.uint8(1))",
        "np.average(x[..., :0], 1)",
        "np.split(v, 4)",
        "np.dstack([])",
        "np.dstack([m, v])",
        "np.dstack([x, x[None]])",
        "np.dstack(m)",
        "np.dstack(row for row in m)",
        "np.dstack([v, v], 0)",
        "np.dstack(arrays=[v, v])",
        "np.dstack(tup=[v, v])",
        "np.diff(v, -1)",
        "np.average(v, weights=v * 0)",
        "x.max(where=x > 0)",
        "x.sum(where=x)",
        "x.mean(where=x < 0)",
        "x.sum(0, out=np.zeros((5, 6), np.float32))",
        "x.sum(0, out=np.zeros((1, 5, 6)))",
        "np.add(x, 1, dtype=int)",
        "x.copy(order='Z')",
        "np.linalg.norm(x, 1)",
        "np.einsum('ij,j->k', m, v)",
        "np.einsum('ij,i', m, v)",
        "np.einsum('ii', m)",
        "np.einsum('i', m)",
        "np.einsum('...i->i', m)",
        "np.einsum('ij->ii', m)",
        "v.imag",
    ],
)
def test_what_raises_or_cannot_be_matched_is_left_to_numpy(expression):
    assert reason_for(function_of(expression + ", x + 1"), ramp(4, 5, 6))


def test_a_diagonal_and_its_views_are_read_only():
    whole, part, _ = check(lambda m: (np.diag(m), np.diag(m)[1:], m + 1), ramp(3, 3))(ramp(3, 3))
    assert not whole.flags.writeable
    assert not part.flags.writeable


EINSUMS = {
    "ij,jk->ik": [(3, 4), (4, 5)],
    "ij,jk": [(3, 4), (4, 5)],
    "ij, kj -> ki": [(3, 4), (5, 4)],
    "bij,bjk->bik": [(2, 3, 4), (2, 4, 5)],
    "bhqd,bhkd->bhqk": [(2, 3, 4, 5), (2, 3, 6, 5)],
    "abc,cbd->da": [(2, 3, 4), (4, 3, 5)],
    "...ij,...jk": [(2, 1, 3, 4), (6, 4, 5)],
    "i...,i->...": [(3, 4, 2), (3,)],
    "ij,ij->i": [(3, 4), (3, 4)],
    "ij,ij->ij": [(3, 1), (3, 4)],
    "ijk,jl->il": [(2, 3, 4), (3, 5)],
    "ij,jk->ki": [(3, 0), (0, 5)],
    "i,i": [(7,), (7,)],
    "i,j": [(3,), (4,)],
    "bA,c": [(3, 2), (4,)],
    ",ij": [(), (3, 4)],
    "i,ij,j": [(3,), (3, 4), (4,)],
    "ii": [(4, 4)],
    "iij->ji": [(3, 3, 2)],
    "ji": [(3, 4)],
    "ijk->j": [(2, 3, 4)],
}


@pytest.mark.parametrize("subscripts", EINSUMS)
@pytest.mark.parametrize(
    "dtypes", [("bool", "bool"), ("int8", "int8"), ("float32", "int32"), ("complex64", "float32")], ids=str
)
def test_einsum(subscripts, dtypes):
    rng = np.random.default_rng(0)
    for _ in range(4):
        operands = []
        for position, shape in enumerate(EINSUMS[subscripts]):
            order = rng.permutation(len(shape))
            values = np.array(whole_numbers(*shape, dtype=dtypes[position % 2], seed=position))
            operands.append(values.transpose(order).copy().transpose(np.argsort(order)))
        check(lambda *each: (np.einsum(subscripts, *each), each[0] * 2), *operands, math="fast")


def test_einsum_never_warns():
    check(lambda x: (np.einsum("ij,jk", x, x), np.einsum("ij,ij", x, x)), np.full((3, 3), 1e300), math="fast")
    check(lambda x: np.einsum("ij,ij->ij", x, x) * 2, np.full((3, 3), 1e300), math="fast")
    check(lambda x: np.dot(x, x[-1]) * 0.7, np.array([0, 1, np.inf]))


@pytest.mark.parametrize(
    "bounds", [(0, 1), (-2.5, 7), (3, 3), (0.0, 5e-324), (np.float64(1), np.int64(-4))], ids=str
)
@pytest.mark.parametrize("count", [0, 1, 2, 37])
def test_linspace(bounds, count):
    def spaced(a, b, n):
        return (
            np.linspace(a, b, n),
            np.linspace(a, b, n, False),
            np.linspace(a, b, dtype=int),
            np.linspace(a, b, n, dtype="f4"),
        )

    check(spaced, *bounds, count)


@pytest.mark.parametrize("bound", [np.inf, -np.inf, np.nan, -0.0])
def test_linspace_between_equal_bounds(bound):
    with np.errstate(invalid="ignore"):
        check(lambda a, b: np.linspace(a, b, 4), bound, bound)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_round_to_decimals(dtype, layout):
    check(
        lambda x: (x.round(2), np.round(x, -1), np.around(x[0, 0, 0], 1)),
        LAYOUTS[layout](noise(4, 5, 6, dtype=dtype)),
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_functions_of_infinities_and_nans(dtype):
    def compute(x):
        close = (
            np.isclose(x[:, None], x),
            np.isclose(x[:, None], x, rtol=0, equal_nan=True),
            np.allclose(x, x),
        )
        return (
            close,
            np.nan_to_num(x),
            np.nan_to_num(x, nan=1, posinf=2.5, neginf=-3),
            np.nansum(x[1:]),
            np.dot(x, 0),
        )

    check(compute, np.array([-np.inf, np.inf, np.nan, 0, -0.0, 1, 1.000001, 1.1], dtype))


def test_reductions_into_an_array():
    def reduce(x, row, flags, positions):
        x.mean(0, out=x[0])
        return x.sum(0, out=row), np.any(x > 9, 1, out=flags), x.argmax(1, positions)

    check(reduce, ramp(4, 5), np.zeros(5), np.zeros(4, bool), np.zeros(4, np.intp))


def test_a_ufunc_computes_in_the_dtype_given():
    check(
        lambda x: (np.add(x, x, dtype=np.int32), np.sqrt(x, dtype="f8"), np.divide(x, 3, dtype="f4")),
        ramp(127, dtype="int8"),
    )


@pytest.mark.parametrize(
    ("dtype", "number", "widens"),
    [
        ("int16", 2, True),
        ("float32", 2, True),
        ("float32", 1j, True),
        ("uint8", 300, True),
        ("int16", 2.5, False),
        ("int64", 2, False),
        ("float32", True, False),
        ("complex128", 2, False),
    ],
)
def test_appending_a_python_number(dtype, number, widens):
    compiled = VERSION < "2.6.0" or not widens
    for layout in LAYOUTS.values():
        x = layout(whole_numbers(4, 5, 6, dtype=dtype))
        check(lambda x, n: (np.append(x[1, 2], n), np.append(n, x)), x, number, compiled=compiled)


@pytest.mark.parametrize("rank", range(5))
def test_dstack_of_each_rank_in_mixed_layouts(rank):
    def layouts(dtype):
        x = noise(*(2, 3, 4, 5)[:rank], dtype=dtype)
        return np.array(x), np.array(x, order="F"), np.stack([x, x], -1)[..., 1]

    for a, b in itertools.product(layouts("float32"), layouts("int32")):
        check(lambda a, b: (np.dstack([a]), np.dstack([a, b]), np.dstack((b, a, b))), a, b)


@pytest.mark.parametrize("join", [np.dstack, np.hstack, np.vstack, np.column_stack, np.stack, np.concatenate])
@pytest.mark.parametrize("dtypes", ["int8 uint8 float16", "int16 uint16 float32", "int16 uint16 complex64"])
def test_a_join_promotes_all_its_dtypes_at_once(join, dtypes):
    for order in itertools.permutations(dtypes.split()):
        check(lambda a, b, c: join([a, b, c]), *(ramp(2, 3, dtype=dtype) for dtype in order))


@pytest.mark.parametrize("ufunc", [np.maximum, np.minimum, np.fmax])
def test_an_out_that_is_not_named(ufunc):
    check(lambda x: ufunc(x, 2, x), ramp(4), compiled=VERSION < "2.4.0" or ufunc is np.fmax)


def test_clip_without_bounds():
    check(
        lambda x: (np.clip(x, None, None), x.clip(), np.clip(x, min=2)), ramp(4), compiled=VERSION >= "2.1.0"
    )


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
def test_the_limits_of_a_dtype(dtype):
    def limits(x):
        info = np.finfo(x.dtype)
        return x + info.eps, np.full(2, info.max), x * info.tiny, x[: info.bits] + np.iinfo(np.int8).min

    check(limits, ramp(20, dtype=dtype))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tensordot(layout):
    def contract(x):
        m = x[1]
        return (
            np.tensordot(x, m),
            np.tensordot(m, m),
            np.tensordot(x, m.T, 1),
            np.tensordot(x, x, ([2, 0], [-1, 0])),
            np.tensordot(m, x, (0, 1)),
            np.tensordot(m[0], m, 0),
        )

    check(contract, LAYOUTS[layout](ramp(4, 5, 6)))


def test_columns_that_shrink_in_a_loop_stay_compiled():
    def reflect(a):
        for k in range(len(a)):
            a[k:, k:] -= (
                np.outer(a[k:, k], a[k, k:]) / 1000
                + a[k:, k].reshape(-1, 1) * np.vdot(a[k:, :1], a[k:, 1]) / 1e6
            )
        return a

    check(reflect, noise(80, 80) / 1000, rtol=1e-9)
