"""SciPy's CSR and COO arrays and RowTensor, against SciPy and against dense NumPy."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from oracle import assert_same, is_wholly_compiled, noise, ramp, reasons_of
from scipy import sparse
from tensors import POLICIES, recorded_ops, to_payloads, types_in

import jitscope
from jitscope import RowTensor, asarray

CLASSES = [sparse.csr_array, sparse.coo_array, sparse.csr_matrix, sparse.coo_matrix]


def scattered(kind, count=20, dtype="float64", shape=(7, 9)):
    """Some places repeat, and COO keeps them apart."""
    generator = np.random.default_rng(count)
    places = [generator.integers(extent, size=count) for extent in shape]
    return kind((noise(count, dtype=dtype), places), shape=shape)


def as_array(a):
    return getattr(sparse, f"{a.format}_array")(a)


def assert_same_sparse(got, want):
    for ours, theirs in zip(to_payloads(got), want, strict=True):
        if sparse.issparse(theirs):
            assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
            assert_same([ours.data, *ours.tocoo().coords], [theirs.data, *theirs.tocoo().coords])
        elif isinstance(theirs, np.matrix):
            assert_same((type(ours), ours.A), (np.matrix, theirs.A))
        else:
            assert_same(ours, theirs)


def natively(a, x):
    return a @ x, a.dot(x[:, 0]), (a * 0.5) @ x[:, :1], np.int16(3) * a, -a, a.toarray(), a.shape


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize(
    ("own", "other"), [("float64",) * 2, ("float32", "int8"), ("int32", "int64"), ("complex64", "float64")]
)
def test_native_ops_give_scipys_bits(kind, own, other, tmp_path):
    graph = jitscope.jit(natively, mode="graph")
    for count, x in itertools.product([20, 0, 1, 55], [noise(9, 4, dtype=other), noise(4, 9, dtype=other).T]):
        a = scattered(kind, count, own)
        assert_same_sparse(graph(a, x), natively(a, x))
        assert_same_sparse(natively(asarray(a), x), natively(as_array(a), x))
    assert is_wholly_compiled(graph), reasons_of(graph)
    assert jitscope.stats(graph)["compiles"] == 2
    with recorded_ops(tmp_path / "run.jitscope") as ops:
        kinds = types_in(natively(asarray(scattered(kind, 30, own, (12, 5))), noise(5, 3, dtype=other)))
    assert {(op["backend"], op["misses"]) for op in ops} == {("native", 0)}
    assert types_in(graph(asarray(a), x)) == kinds == (*["Tensor"] * 6, ("int", "int"))


def test_a_large_product_is_shared_between_threads():
    a, x = scattered(sparse.csr_array, 200_000, shape=(5000, 3000)), noise(3000, 5)
    assert_same_sparse([asarray(a) @ x, asarray(a) @ x[:, 1]], [a @ x, a @ x[:, 1]])


def test_guards_look_at_format_dtype_and_shape_only():
    product = jitscope.jit(lambda a, x: a @ x, mode="graph")
    a, x = scattered(sparse.csr_array), ramp(9)
    compiles = []
    for given in [a, a, scattered(sparse.csr_array, 3), a.tocoo(), a.astype("float32"), a[:5]]:
        assert_same(product(given, x), given @ x)
        a.data *= 2
        compiles.append(jitscope.stats(product)["compiles"])
    assert compiles == [1, 1, 1, 2, 3, 4]


def test_a_sparse_array_is_carried_through_a_loop():
    def iterate(a, x):
        for _ in range(len(x) * 3):
            x = a @ x + 1
            a = a * 0.5
        return a, x

    graph, arguments = (
        jitscope.jit(iterate, mode="graph"),
        (scattered(sparse.csr_array, shape=(9, 9)), ramp(9)),
    )
    assert_same_sparse(graph(*arguments), iterate(*arguments))
    assert is_wholly_compiled(graph), reasons_of(graph)


@pytest.mark.parametrize("kind", CLASSES)
def test_the_rest_goes_through_scipy(kind):
    def rest(a, x):
        return a.T @ x[:7], x[:7].T @ a, a + a, a / 2, a.sum(axis=0), a * 2 @ x + 1, a.nnz, a.todense()

    a, x = scattered(kind), noise(9, 4)
    assert_same_sparse(jitscope.jit(rest, mode="graph")(a, x), rest(a, x))
    assert_same_sparse(rest(asarray(a), x), rest(as_array(a), x))


@pytest.mark.parametrize("kind", CLASSES)
def test_a_ufunc_on_a_sparse_tensor_is_elementwise(kind):
    a, x = scattered(kind, shape=(4, 4)), noise(4, 4)
    tensor, dense = asarray(a), a.toarray()
    np.testing.assert_allclose(np.multiply(x, tensor), x * dense)
    assert_same([np.asarray(x > tensor), np.asarray(np.floor(tensor))], [x > dense, np.floor(dense)])
    before = x.copy()
    x -= tensor
    assert_same(x, before - dense)
    assert np.shares_memory(tensor.to_scipy().data, a.data)


def test_bad_sparse_input_raises():
    product, a = jitscope.jit(lambda a, x: a @ x, mode="graph"), scattered(sparse.csr_array)
    with pytest.raises(ValueError, match="mismatch"):
        product(a, ramp(8))
    a.indices[3] = 10**6
    with pytest.raises(ValueError, match="index outside its shape"):
        product(a, ramp(9))
    with pytest.raises(TypeError, match="CSR or COO, not lil_array"):
        asarray(sparse.lil_array((2, 2)))


def with_rows(rows, table, x, to_dense=lambda rows: rows.toarray()):
    table -= 0.5 * rows
    table += rows / 4
    return table + rows, rows + table, table - (-rows), to_dense(rows * 2), rows @ x, rows.dot(x[:, 0])


@pytest.mark.parametrize(("mode", "policy"), [("graph", "native"), *(("eager", each) for each in POLICIES)])
@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128"])
def test_rows_act_as_their_dense_array(mode, policy, dtype):
    jitted, x = jitscope.jit(with_rows, mode=mode, backend_policy=policy), ramp(3, 2)
    for indices in ([4, 0, 4, -1], [], [2]):
        values, dense = ramp(len(indices), 3, dtype="float32"), np.zeros((6, 3), "float32")
        np.add.at(dense, np.array(indices, int), values)
        table, expected = ramp(6, 3, dtype=dtype), ramp(6, 3, dtype=dtype)
        got = jitted(RowTensor(indices, values, (6, 3)), table, x)
        assert_same([to_payloads(got), table], [with_rows(dense, expected, x, np.array), expected])
        assert types_in(got) == ("Tensor",) * 6
    if mode == "graph":
        assert is_wholly_compiled(jitted), reasons_of(jitted)
        assert jitscope.stats(jitted)["compiles"] == 1


def test_rows_are_added_natively_at_any_rank(tmp_path):
    with recorded_ops(tmp_path / "run.jitscope") as ops:
        for shape in [(5,), (5, 2, 3)]:
            table = np.zeros(shape, "int64")
            table += 2 * RowTensor([1, 1], np.ones((2, *shape[1:]), "int64"), shape)
            assert (table[1].min(), table.sum()) == (4, 4 * table[0].size)
    assert {op["backend"] for op in ops} == {"native"}


def test_other_ops_on_rows_see_the_dense_array():
    rows = RowTensor([2, 0], ramp(2, 3), (4, 3))
    dense = np.array([[4.0, 5, 6], [0, 0, 0], [1, 2, 3], [0, 0, 0]])

    def others(x):
        return (
            x + 1,
            x * ramp(3),
            ramp(4, 3) * x,
            x - ramp(4, 3),
            ramp(4) @ x,
            np.exp(x),
            np.sum(x),
            x[2],
            x.T,
        )

    assert_same([np.asarray(each) for each in others(rows)], [np.asarray(each) for each in others(dense)])
    assert_same(np.asarray(pickle.loads(pickle.dumps(rows))), dense)
    assert (type(rows * 2), rows.indices.tolist(), rows.values.shape) == (RowTensor, [2, 0], (2, 3))
    assert (RowTensor([], np.ones((0, 2)), (10**11, 2)).size, types_in(next(iter(rows)))) == (
        2 * 10**11,
        "Tensor",
    )
    assert not np.shares_memory(copy.copy(rows).values, rows.values)
    for write in (
        lambda: rows.fill(0),
        lambda: rows[0].fill(0),
        lambda: np.negative(rows, out=rows),
        lambda: rows.__setitem__(0, 1),
    ):
        with pytest.raises((TypeError, ValueError), match=r"read-only|be written|assignment"):
            write()
    with pytest.raises(TypeError, match="input 0 is written"):
        asarray(np.zeros((4, 3), int)).__iadd__(rows)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([4], np.ones((1, 3)), (4, 3)), IndexError, "index 4 is out of range"),
        (([0.5], np.ones((1, 3)), (4, 3)), TypeError, "vector of integers"),
        (([0, 1], np.ones((1, 3)), (4, 3)), ValueError, r"need values of shape \(2, 3\)"),
        (([], [], ()), ValueError, "at least one axis"),
    ],
)
def test_a_bad_row_tensor_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        RowTensor(*arguments)
