"""NumPy code on tensors, eagerly and in graphs."""

import copy
import math
import numbers
import pickle
import sys
import threading
import warnings
import weakref
from collections import deque

import numpy as np
import pytest
from oracle import assert_same, is_wholly_compiled, noise, ramp, reasons_of
from programs import python
from tensors import agree_on_tensors, check_both_modes, recorded_ops, types_in

import jitscope
from jitscope import Tensor, asarray

LAYOUTS = {
    "c": lambda x: x,
    "fortran": lambda x: x.copy(order="F"),
    "permuted": lambda x: x.transpose(1, 0, 2).copy().transpose(1, 0, 2),
    "reversed": lambda x: np.repeat(x, 2, axis=1)[::-1, ::2],
    "inset": lambda x: np.pad(x, 1)[1:-1, 1:-1, 1:-1],
    "stepped": lambda x: np.repeat(x, 3, axis=2)[:, :, -2::-3],
    "broadcast": lambda x: np.broadcast_to(x[:, :1].copy(), x.shape),
}
# In x, of shape (4, 5, 6), the matrix m = x[1] and the vector v = m[2]. The items are small whole numbers, so
# that sums are exact in any order.
EXPRESSIONS = """
x + m, v * x, -x, abs(x), x**2, x / 2, x > v, x // 3, np.sqrt(abs(x)), np.maximum(x, v), x[:, :1] - m
x.sum(), x.sum(1), x.max(axis=(0, 2), keepdims=True), np.min(m, 0), x.argmax(), x.argmin(2), x.mean(-1)
x.any(0), np.all(x > 0), np.count_nonzero(x), np.ptp(x, 1), np.add.reduce(x), np.multiply.outer(v, v)
x.cumsum(1), np.cumsum(v), np.diff(x, axis=1), np.add.accumulate(m), np.trace(m), x.round(1), x.clip(-1, 2)
m @ m.T, x @ v, v @ v, np.dot(m, v), m.dot(v), np.outer(v, m), np.einsum("ijk,k->ji", x, v)
x.T, x.reshape(6, -1), x.ravel(), x.flatten("F"), x.swapaxes(0, 2), x[None, ..., ::-2], x.real, m.mT
x.copy(), x.copy("K"), x.astype("float32"), np.copy(x), np.zeros_like(x), np.full_like(m, 3), x.conj()
np.where(x > 0, x, v), np.concatenate([x, x], 1), np.stack((m, m)), np.vstack([m, v]), np.roll(x, 1, 2)
np.dstack([x, x[..., 0]]), np.dstack((m, m > 0)), np.dstack([np.ones(6), v]), np.dstack([v[0], 1])
np.tile(m, 2), np.repeat(x, 2, 0), np.pad(m, 1), np.triu(m), np.diag(v), *np.split(x, 2), *np.meshgrid(v, v)
x[x > 0], x[[0, 2]], x[:, np.array([4, 0]), 1:], m[v[:5] > 0], x[1, 2, 3], v.take([1, 1]), *np.nonzero(m)
np.sort(x), np.median(m), np.unique(v), *np.linalg.qr(m.T), np.fft.fft(v), np.block([[m, m], [m, m]])
x.shape, x.ndim, len(x), x.dtype, np.shape(m), v.tolist(), float(v[0]), int(v[1]), v[2].item(), 1.0 in v
v[0] * 2, v[1] + v, max(v[0], v[1], 0), round(v[2]), round(v[2], 1), math.hypot(v[0], 1), sum(m), [*v]
np.asarray(v) + 1, np.array(m), np.ones(6) + v, np.float64(2) * v, np.full(3, v[0]), np.mean([v[0], v[1]])
np.arange(6.0).dot(v), np.arange(9)[v.argsort()], np.take(np.arange(9), v.argmax()), v[v.argmin() :]
""".strip().splitlines()


def function_of(expression):
    scope = {"np": np, "math": math}
    exec(f"def function(x):\n m = x[1]\n v = m[2]\n return {expression}", scope)
    return scope["function"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions_agree_with_numpy_in_both_modes(expression, layout):
    check_both_modes(function_of(expression), LAYOUTS[layout](noise(4, 5, 6).round() + 0), rtol=1e-15)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_writes_agree_with_numpy_in_both_modes(layout):
    def write(x, plain):
        x[1:, 1:-1] += x[:-1, 2:]
        x[0] = x[3]
        x[:, 0] *= 2
        x[x < 0] = 0.5
        x[[1, 1], 2] = [[1], [2]]
        x[0, 0, 0] = x[1, 1, 1]
        np.multiply(x[1], x[2], out=x[3])
        x[2].fill(7)
        x /= x
        kept = np.asarray(plain)
        kept += x[0, 0]
        return x, kept

    check_both_modes(write, LAYOUTS[layout](noise(4, 5, 6).round()), np.ones(6))


def test_an_op_on_a_tensor_gives_tensors_and_conversion_gives_arrays():
    t, a = asarray(ramp(3)), ramp(3)
    assert types_in([t + a, a + t, t.sum(), t[0], np.modf(t)]) == [*["Tensor"] * 4, ("Tensor", "Tensor")]
    assert types_in([np.asarray(t), np.array(t), t.astype(str), t.item(0)]) == [*["ndarray"] * 3, "float"]
    before = a
    a += t
    assert a is before
    assert np.add(t, 1, out=t) is t


def test_graphs_take_tensors_wherever_they_are_and_carry_them_through_loops():
    class Model:
        weights = asarray(ramp(4))

        def run(self, x, parts):
            total = 0
            for row in x:
                total = total + (row * self.weights).sum()
            while total > 10:
                total, x = total / 2, x * parts["scale"]
            self.last = x + 1
            return total, isinstance(x, np.ndarray)

    model, arguments = Model(), (ramp(20, 4), {"scale": asarray(0.5)})
    want = model.run(*arguments), model.last
    jitted = jitscope.jit(Model.run, mode="graph")
    got = jitted(model, *arguments), model.last
    assert types_in(got) == types_in(want) == (("Tensor", "bool"), "Tensor")
    assert got[0] == want[0]
    assert_same(np.asarray(got[1]), np.asarray(want[1]))
    assert is_wholly_compiled(jitted), reasons_of(jitted)


def test_an_entry_for_arrays_does_not_serve_tensors():
    double = jitscope.jit(lambda x: x * 2, mode="graph")
    assert types_in([double(ramp(3)), double(asarray(ramp(3))), double(ramp(3))]) == [
        "ndarray",
        "Tensor",
        "ndarray",
    ]
    assert jitscope.stats(double)["compiles"] == 2


def test_asarray_shares_memory_unless_it_must_copy():
    array = ramp(2, 3)
    tensor = asarray(array, device="cpu")
    assert np.asarray(tensor) is array
    assert asarray(tensor) is tensor.to_device("cpu") is tensor
    assert not np.shares_memory(asarray(array, copy=True), array)
    assert asarray(array.astype(">f4")).dtype == np.dtype("float32")
    assert asarray(np.arange(3, dtype=np.longlong)).dtype is np.dtype("int64")
    assert (tensor.device, repr(tensor[0])) == ("cpu", "Tensor([1., 2., 3.], dtype=float64, device='cpu')")


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: asarray(["a"]), TypeError, "not <U1"),
        (lambda: asarray(np.ma.array([1])), TypeError, "no mask"),
        (lambda: asarray([1], device="tpu"), jitscope.Error, "cpu, cuda"),
        (lambda: asarray([1], device="cuda:200"), jitscope.Error, "cuda:200 is not available"),
        (lambda: asarray([1], copy=False), ValueError, "copy"),
        (lambda: Tensor([1]), TypeError, "jitscope.asarray"),
        (lambda: type("Mine", (Tensor,), {}), TypeError, "cannot be subclassed"),
        (lambda: asarray([1]).absent, AttributeError, "absent"),
    ],
)
def test_bad_input_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_a_scalar_tensor_acts_as_a_number():
    three = asarray([1, 2]).sum()
    assert ([0] * three, list(range(three)), f"{three:03d}", {3: "found"}[three]) == (
        [0] * 3,
        [0, 1, 2],
        "003",
        "found",
    )
    with pytest.raises(TypeError):
        iter(three)
    assert np.isscalar(three)
    assert isinstance(three, numbers.Integral)
    np.testing.assert_equal(three, np.int64(3))
    assert jitscope.jit(lambda x: isinstance(x.sum(), float), mode="graph")(asarray(ramp(3)))


def test_other_protocols():
    array = ramp(3, dtype="int64")
    tensor = asarray(array)
    assert (bytes(tensor), weakref.ref(tensor)() is tensor) == (bytes(array), True)
    assert type(tensor + array.astype(np.longlong)) is Tensor
    assert type(jitscope.pyfunc(np.sort, out=[(3, "int64")])(tensor)) is Tensor


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("shape", [(9,), (9, 2), (5, 2, 2)])
@pytest.mark.parametrize("source", [np.random.default_rng, np.random.RandomState])
def test_numpys_shuffles_move_rows_as_in_an_array(source, shape):
    array, tensor = ramp(*shape), jitscope.asarray(ramp(*shape))
    source(1).shuffle(array)
    source(1).shuffle(tensor)
    assert_same(np.asarray(tensor), array)
    assert array.ndim == 1 or np.shares_memory(np.asarray(tensor[0]), np.asarray(tensor))


def test_copies_and_pickles():
    for tensor in (asarray(ramp(2, 3)), asarray(ramp(3)).sum()):
        for twin in (copy.copy(tensor), copy.deepcopy(tensor), pickle.loads(pickle.dumps(tensor))):
            assert_same(twin._payload, tensor._payload)
            assert not np.shares_memory(twin, tensor)


def test_tensors_in_other_containers_reach_numpy():
    assert np.concatenate(deque([asarray([1]), asarray([2])])).tolist() == [1, 2]


def test_numpy_never_takes_a_payload_for_a_temporary():
    add = jitscope.jit(lambda x: x + 1, mode="eager", backend_policy="numpy")
    large = asarray(np.zeros(100_000))
    assert add(large)[0] == 1
    assert large[0] == 0


def test_dlpack_shares_memory_with_numpy():
    array = ramp(4, 6)[::2, 1:]
    for twin in (np.from_dlpack(asarray(array)), np.asarray(jitscope.from_dlpack(array))):
        assert (twin.ctypes.data, twin.strides, twin.shape) == (array.ctypes.data, array.strides, array.shape)


def test_dlpack_shares_memory_with_pytorch():
    torch = pytest.importorskip("torch")
    ours = asarray(ramp(4, 6)).T
    theirs = torch.from_dlpack(ours)
    theirs[1, 2] = -1
    assert ours[1, 2] == -1
    source = torch.arange(12, dtype=torch.float16).reshape(3, 4)[:, ::2]
    for taken in (jitscope.from_dlpack(source), asarray(source)):
        assert np.asarray(taken).ctypes.data == source.data_ptr()
        assert (taken * 2).tolist() == (source * 2).tolist()


def test_errstate_and_warning_filters_hold(tmp_path):
    def divide(x):
        x /= 0
        return x

    agree_on_tensors(divide, [ramp(40_000)])
    ones = asarray(np.ones(4))
    with recorded_ops(tmp_path / "run.jitscope") as ops:
        with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
            ones / 0
        with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="divide by zero"):
            ones / 0
        with np.errstate(divide="raise"):
            assert (ones / 2)[0] == 0.5
    assert [op["fallback"] for op in ops if op["op"] == "divide"] == [
        "np.errstate asks to raise, call, print or report underflow"
    ]


def test_ops_hold_on_to_nothing():
    array = ramp(8)
    tensor = asarray(array)
    before = sys.getrefcount(array), sys.getrefcount(tensor)
    for _ in range(3):
        np.sort(np.concatenate([tensor + array, tensor.T, np.add(tensor, 1, out=tensor)])).sum()
        with pytest.raises(ValueError, match="broadcast"):
            tensor + ramp(3)
    assert (sys.getrefcount(array), sys.getrefcount(tensor)) == before


def test_threads_share_the_kernels():
    def work(seed):
        array = noise(300, 7 + seed, seed=seed).astype("uint16")
        agreed.append(
            all(np.array_equal((asarray(array) ^ step) * 3, (array ^ step) * 3) for step in range(200))
        )

    agreed = []
    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert agreed == [True] * 4


def test_importing_needs_neither_numpy_nor_scipy():
    source = "import sys, jitscope; a = 'numpy' in sys.modules; jitscope.RowTensor([0], [1], 2).toarray(); "
    assert python("-c", source + "print(a, 'scipy' in sys.modules)").stdout == "False False\n"


def test_a_dot_with_a_reversed_vector_has_numpys_bits():
    items = np.random.default_rng(0).random(80_000)
    for step in (2, -1, -2, 2):
        left, right = items[::step][:40_000], items[::2]
        assert float(np.dot(jitscope.asarray(left), jitscope.asarray(right))) == np.dot(left, right)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("step", [2, -1, -3])
def test_complex_products_keep_numpys_bits_in_either_direction(dtype, step):
    def products(z):
        part = z[::step]
        results = part * (0.7 - 0.1j), part * part, abs(part)
        part *= results[0]
        return results

    real, imaginary = np.random.default_rng(0).normal(size=(2, 300))
    check_both_modes(products, (real + 1j * imaginary).astype(dtype))
