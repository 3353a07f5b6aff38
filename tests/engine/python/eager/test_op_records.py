"""The kernel cache and the back-end policies, as recordings show them."""

import numpy as np
import pytest
from oracle import noise, ramp
from programs import cli, python, report, write
from tensors import recorded_ops

import jitscope
from jitscope import asarray


@pytest.fixture
def session(tmp_path):
    return tmp_path / "run.jitscope"


def mixture(x):
    return np.sort(x.T @ (x + x.astype("int16")))[0, 0] * 2


@pytest.mark.parametrize(
    ("policy", "ours", "library"),
    [("native", "native", "vendor"), ("vendor", "native", "vendor"), ("numpy", "numpy", "numpy")],
)
def test_each_op_is_recorded_with_its_back_end(session, policy, ours, library):
    jitted = jitscope.jit(mixture, mode="eager", backend_policy=policy)
    with recorded_ops(session) as ops:
        for _ in range(3):
            jitted(asarray(ramp(4, 3)))
    assert {op["op"]: op["backend"] for op in ops} == {
        **{"astype": ours, "add": ours, "matmul": library, "sort": "numpy"},
        **{"index": "host", "multiply": "host"},
    }
    assert {(op["function"], op["calls"], op["transfers"]) for op in ops} == {("mixture", 3, 0)}
    by_name = {op["op"]: op for op in ops}
    has_kernels = policy != "numpy"
    assert by_name["add"]["casts"] == by_name["add"]["hits"] + by_name["add"]["misses"] == 3 * has_kernels
    assert by_name["sort"]["fallback"] == ("a call to numpy.sort is not compiled" if has_kernels else None)


def test_a_callee_runs_under_its_callers_policy_unless_it_has_its_own(session):
    inherits = jitscope.jit(lambda x: x + 1, mode="eager")
    insists = jitscope.jit(lambda x: x * 2, mode="eager", backend_policy="native")
    outer = jitscope.jit(lambda x: insists(inherits(x)), mode="eager", backend_policy="numpy")
    with recorded_ops(session) as ops:
        outer(asarray(ramp(3))) - 1
    assert {op["op"]: op["backend"] for op in ops} == {
        "add": "numpy",
        "multiply": "native",
        "subtract": "native",
    }


def test_a_new_size_stride_or_number_compiles_nothing(session):
    def work(rows, columns, number):
        wide = noise(rows, 2 * columns + 1)
        x = asarray(wide)[:, :columns]
        x[1:] *= number
        got = np.concatenate([x, x + x[0]]).sum(0) + np.maximum(x[:, 0].max(), x[-1])
        part = wide[:, :columns]
        np.testing.assert_allclose(
            got, np.concatenate([part, part + part[0]]).sum(0) + np.maximum(part[:, 0].max(), part[-1])
        )

    work(5, 5, 0.5)
    with recorded_ops(session) as ops:
        for rows, columns in [(3, 2), (7, 90), (20_000, 3), (4, 30_000)]:
            work(rows, columns, rows / 7)
    assert [op for op in ops if op["misses"] or op["fallback"]] == []
    assert sum(op["hits"] for op in ops) == 4 * 7


def test_what_inference_knows_launches_nothing(session):
    x = asarray(ramp(4, 6))
    with recorded_ops(session) as ops:
        assert (np.shape(x), np.size(x.reshape(-1)), np.result_type(x, 1j)) == ((4, 6), 24, np.complex128)
        assert (x[:0] * 2).shape == (0, 6)
        assert x[0, 1] * 3 == 6
    assert {op["backend"] for op in ops} == {"host"}


def test_a_failure_leaves_no_state_behind(session):
    x = asarray(ramp(4, 6, dtype="uint32"))
    before = jitscope._engine.count_op_kernels()
    with pytest.raises(ValueError, match="same shape"):
        np.stack([x, x[1:]])
    assert jitscope._engine.count_op_kernels() <= before
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        x[np.array([0, 9])] = 0
    assert x[0, 0] == 1
    with recorded_ops(session) as ops:
        np.stack([x, x + 1])
    assert {op["backend"] for op in ops} == {"native"}


def test_compiling_an_op_is_no_part_of_the_eager_time(session):
    jitted = jitscope.jit(lambda x: x << 3, mode="eager")
    with recorded_ops(session) as ops:
        jitted(asarray(np.ones((2, 1, 2, 1, 2), "uint8")))
    stats = jitscope.stats(jitted)
    assert ops[0]["misses"] == 1
    assert stats["total_seconds"] - stats["eager_seconds"] >= ops[0]["compile_seconds"] > 0


def test_the_cache_is_bounded():
    source = """
import itertools, numpy as np, jitscope
for dtype, shape in itertools.product("bBhHiIlLfd", itertools.product([1, 2], repeat=7)):
    np.sort(jitscope.asarray(np.ones(shape, dtype)))
print(jitscope._engine.count_op_kernels())"""
    assert python("-c", source).stdout == "1024\n"


def test_a_constant_that_keeps_changing_stops_compiling(session):
    x = asarray(ramp(5, dtype="int16").reshape(5, 1, 1, 1))
    with recorded_ops(session) as ops:
        for exponent in range(3, 43):
            assert np.array_equal(x**exponent, np.asarray(x) ** exponent)
    calls = {op["fallback"]: op["calls"] for op in ops if op["op"] == "power"}
    assert calls["its constants keep changing"] == 8


def test_the_report_prints_ops_even_outside_functions(session, tmp_path):
    script = write(
        tmp_path / "ops.py", "import jitscope, numpy as np\nnp.sort(jitscope.asarray([2, 1]) * 0.5)"
    )
    assert cli("record", "-o", session, script).returncode == 0
    text = cli("report", session).stdout
    assert "(no function): multiply" in text
    assert "numpy.sort is not compiled" in text
    assert {op["function"] for op in report(session)["ops"]} == {None}
