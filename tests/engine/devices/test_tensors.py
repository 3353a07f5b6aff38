"""Tensors that live on a device."""

import copy
import pickle

import numpy as np
import pytest
from devices import Double, agree_on_device_tensors, needs_doubles
from oracle import assert_same, noise, ramp
from tensors import recorded_ops

import jitscope
from jitscope import asarray


def single(*shape):
    return ramp(*shape, dtype="float32")


def test_a_tensor_is_a_copy_and_so_is_its_array(device):
    array = single(2, 3)
    tensor = asarray(array, device=device)
    array[0, 0] = 9
    back = np.asarray(tensor)
    back[0, 1] = 9
    assert_same(np.asarray(tensor), single(2, 3))
    assert asarray(tensor) is tensor.to_device(device) is tensor
    assert repr(tensor[0]) == f"Tensor([1., 2., 3.], dtype=float32, device='{device}')"
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(tensor, copy=False)
    with pytest.raises(ValueError, match="needs a copy"):
        asarray(array, device=device, copy=False)
    with pytest.raises(BufferError, match="to_device"):
        np.from_dlpack(tensor)


@needs_doubles
def test_copies_keep_or_change_the_device(device):
    tensor = asarray(single(4), device=device) * 2
    others = [
        copy.copy(tensor),
        copy.deepcopy(tensor),
        pickle.loads(pickle.dumps(tensor)),
        asarray(tensor, copy=True),
    ]
    others += [tensor.to_device(name) for name in ("cpu", "cuda:1", "ascend:1")]
    tensor += 1
    assert [each.device for each in others] == [device] * 4 + ["cpu", "cuda:1", "ascend:1"]
    for other in others:
        assert_same(np.asarray(other), single(4) * 2)
        assert_same(np.asarray(tensor + other), single(4) * 4 + 1)
        assert (other + tensor).device == (device if other.device == "cpu" else other.device)


@needs_doubles
def test_ops_only_queue_work(device):
    x = asarray(single(5, 5), device=device)
    for each in (device, f"{device}:1"):
        jitscope.synchronize(each)
    y = (x @ x + x)[1:].T
    assert (y.shape, y.device, isinstance(y, np.ndarray)) == ((5, 4), device, False)
    assert Double.of(device)["queued"] > 0
    jitscope.synchronize(device)
    assert Double.of(device)["queued"] == 0


@needs_doubles
def test_tensors_stay_put(device, tmp_path):
    x, host = asarray(single(8, 8), device=device), single(8)
    with recorded_ops(tmp_path / "ops.jitscope") as ops:
        y = np.exp(-x) * 2
        y[1:3] -= x[:2]
        y[0, 0] = 5
        y = y + host
        np.sort(y)
    transfers = {op["op"]: op["transfers"] for op in ops}
    assert transfers == dict.fromkeys(transfers, 0) | {"add": 1, "sort": 1}
    backend = "native" if device == "cuda" else "vendor"
    assert {op["op"]: op["backend"] for op in ops}.items() >= {"exp": backend, "sort": "numpy"}.items()


def reads_and_writes(x):
    """Each step reads on the host what the device has just written, or the other way round."""
    seen = []
    reads = [
        str,
        repr_of_items,
        lambda x: x.tolist(),
        lambda x: x.item(5),
        lambda x: float(x[1, 2]),
        np.median,
    ]
    reads += [
        lambda x: x.T.reshape(-1),
        lambda x: x.T.ravel(),
        lambda x: 7 in x,
        lambda x: bool(x[:1, :1] > 9),
    ]
    reads += [
        lambda x: np.atleast_3d([x, x]),
        lambda x: [float(item) for item in x[0]],
        lambda x: x.tobytes(),
    ]
    reads += [lambda x: np.array([x, x]).tolist(), lambda x: np.ones((3, 4), "float32").__iadd__(x).tolist()]
    for read in reads:
        x += 1
        seen.append(read(x))
    writes = [lambda x: x[::-1].sort(axis=0), lambda x: x[1].fill(3), lambda x: np.add.at(x, [0, 0], 1)]
    writes += [
        lambda x: x.__setitem__(x > 30, 0),
        lambda x: setattr(x[2], "flat", 4),
        lambda x: np.put(x, 1, 8),
    ]
    writes += [lambda x: np.cumsum(x.copy(), 0, None, x), lambda x: np.copyto(x[0], x[1])]
    for write in writes:
        x += 1
        write(x)
        seen.append(x * 2)
    return seen


def repr_of_items(x):
    return f"{x}"


def test_the_host_always_sees_the_latest_items(device):
    agree_on_device_tensors(reads_and_writes, [single(3, 4)], device)


def test_a_few_items_of_a_large_tensor_come_alone(device, tmp_path):
    x = asarray(np.arange(1 << 20, dtype="float32"), device=device)
    read = jitscope.jit(lambda x: str(x[1001]), mode="eager", backend_policy="numpy")
    x += 1
    assert (float(x[1001]), x[5:7].tolist(), read(x)) == (1002, [6, 7], "1002.0")
    x += 1
    assert_same(np.asarray(x), np.arange(1 << 20, dtype="float32") + 2)


@pytest.mark.parametrize("expose", [lambda x: x.flat, lambda x: x.data, lambda x: x.view("V4")])
def test_a_tensor_whose_memory_is_exposed_moves_to_the_cpu(expose, device):
    x = asarray(single(3), device=device) + 1
    exposed = expose(x)
    x += 1
    assert x.device == "cpu"
    assert np.asarray(exposed).tobytes() == (single(3) + 2).tobytes()


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_function_follows_its_tensors(mode, device):
    def step(x, bias):
        for _ in range(3):
            x = x * 2 + np.ones(4, "float32")
        return x + bias, bias * 2

    jitted, x = jitscope.jit(step, mode=mode), asarray(single(4), device=device)
    tensor, array = jitted(x, single(4))
    stats = jitscope.stats(jitted)
    assert (stats["device"], stats["transfers"], tensor.device) == (device, 2, device)
    assert_same([np.asarray(tensor), array], list(step(single(4), single(4))))


@pytest.mark.parametrize("where", ["cpu", "cuda", "ascend"])
@needs_doubles
def test_a_graph_on_any_device_reads_and_writes_a_global_tensor(where, device):
    weights = asarray(single(4), device=device) + 1

    def update(x):
        weights[1:] += x[1:]
        array = np.asarray(weights)
        array[0] = -1
        return weights * 2, array

    tensor, array = jitscope.jit(update, mode="graph", device=where)(single(4))
    assert (tensor.device, weights.device) == (device, device)
    assert (np.asarray(tensor).tolist(), array.tolist()) == ([4, 10, 14, 18], [-1, 5, 7, 9])
    assert np.asarray(weights + 0).tolist() == [2, 5, 7, 9]


def test_mixed_precision_stays_on_the_device(device):
    array = noise(8, 8, dtype="float32")
    with jitscope.autocast("float16"):
        got, want = (x @ x + x for x in (asarray(array, device=device), asarray(array)))
    assert got.device == device
    assert_same(np.asarray(got), np.asarray(want), rtol=1e-3)


def test_a_sparse_tensor_is_refused(device):
    sparse = pytest.importorskip("scipy.sparse")
    with pytest.raises(TypeError, match="only be on the cpu"):
        asarray(sparse.csr_array(np.eye(2)), device=device)
    product = asarray(sparse.csr_array(np.eye(2))) @ (asarray(np.ones(2), device=device) + 1)
    assert (product.device, product.tolist()) == (device, [2, 2])


def test_a_write_on_the_host_outlasts_a_use_of_the_device_in_its_middle(device):
    x = asarray(np.ones((3, 2), "float32"), device=device)

    def double_row(row):
        x.sum()
        row *= 2
        return 0

    np.apply_along_axis(double_row, 1, x)
    assert ((x + 0).tolist(), x.device) == ([[2, 2]] * 3, device)


def test_a_tensor_whose_array_other_code_keeps_moves_to_the_cpu(device):
    class Lazy:
        __array_ufunc__ = None

        def __rmul__(self, other):
            self.kept = other
            return self

    x, y, rows = asarray(single(2), device=device), asarray(single(2, 2), device=device), []
    lazy = x * Lazy()
    np.apply_along_axis(lambda row: rows.append(row) or 0, 1, y)
    x += 1
    y += 1
    assert (lazy.kept.tolist(), rows[1].tolist(), x.device, y.device) == ([2, 3], [4, 5], "cpu", "cpu")
