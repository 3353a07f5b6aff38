"""Under math=fast, small and medium matrix products are the engine's own."""

import itertools

import numpy as np
import pytest
from oracle import FLOATS, agree, check, noise

import jitscope


def whole(*shape, dtype="float64"):
    """Their products add up alike in any order. None is zero, whose sign would depend on it."""
    return (np.rint(abs(noise(*shape, seed=sum(shape)))) + 1).astype(dtype)


def multiply(a, b):
    return a @ b


@pytest.mark.parametrize("dtype", FLOATS)
def test_every_edge_of_a_tile(dtype):
    jitted = jitscope.jit(multiply, mode="graph", math="fast")
    for rows, summed, columns in itertools.product(
        [1, 2, 6, 7, 13, 101], [0, 1, 2, 97, 400], [1, 4, 15, 17, 33, 64, 131]
    ):
        agree(multiply, jitted, [whole(rows, summed, dtype=dtype), whole(summed, columns, dtype=dtype)])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("size", [3, 8, 45, 200])
def test_layouts_and_stacks(dtype, size):
    def products(a, b, stack):
        return (
            a.T @ b,
            a @ b.T,
            a[::-1, ::2] @ b[::2, ::-1],
            stack @ a,
            stack.T[0] @ stack[:, 0],
            stack[:, None] @ stack,
        )

    check(
        products,
        whole(size, size, dtype=dtype),
        whole(size, size, dtype=dtype),
        whole(3, size, size, dtype=dtype),
        math="fast",
    )


def test_two_products_read_their_matrix_once():
    def both_ways(a, x, y):
        return (a @ x) @ a, y @ a

    jitted = check(both_ways, whole(300, 310), whole(310), whole(300), math="fast")
    assert "matmul:" not in jitscope.explain(jitted)


def test_a_dot_fuses_with_what_computes_its_operand():
    def gathered(x, y, picks):
        return sum(np.dot(x[: n + 2], y[picks[: n + 2]]) for n in range(3)), (x + 1) @ y

    check(gathered, whole(5000), whole(5000), np.arange(50)[::-1].copy(), math="fast")


@pytest.mark.parametrize("size", [3, 45])
@pytest.mark.parametrize("odd", [1e300, np.inf, np.nan])
def test_warnings_are_numpys(size, odd):
    a = whole(size, size)
    a[1, 1] = odd
    with np.errstate(invalid="ignore"):  # Whether a BLAS raises that depends on its padding.
        check(multiply, a, a, math="fast", rtol=1e-15)
