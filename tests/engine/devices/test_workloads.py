"""The workloads give NumPy's results on each device. A double's speed says nothing, so none is timed."""

import pathlib
import runpy

import numpy as np
import pytest
from devices import agree_on_device_tensors, check_on, needs_doubles
from programs import python

import jitscope

WORKLOADS = runpy.run_path(str(pathlib.Path(__file__).parents[2] / "bench" / "workloads.py"))["WORKLOADS"]
SCALAR_LOOPS = ["moving_average", "time_warp"]


def workload(name):
    """Return its function, its arguments and whether they are float32."""
    _, function, make_arguments = WORKLOADS[name]
    arguments = make_arguments(np.random.default_rng(0))
    return function, arguments, any(getattr(each, "dtype", None) == np.float32 for each in arguments)


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name, device):
    function, arguments, is_single = workload(name)
    on_host = name in SCALAR_LOOPS or (False if is_single or device == "cuda" else None)
    for jitted in check_on(device, function, *arguments, on_host=on_host, rtol=1e-5 if is_single else 1e-11):
        assert ("a loop works on single items" in jitscope.explain(jitted)) == (name in SCALAR_LOOPS)


@pytest.mark.parametrize("name", ["kalman_step", "lstm_cell", "adam_update", "conjugate_gradient"])
def test_workload_on_tensors(name, device):
    function, arguments, is_single = workload(name)
    for run in (function, jitscope.jit(function, mode="graph")):
        agree_on_device_tensors(function, arguments, device, run, rtol=1e-5 if is_single else 1e-11)


@needs_doubles
def test_the_benchmark_runs(device):
    script = pathlib.Path(__file__).parents[2] / "bench" / "on_device.py"
    result = python(
        script, device, "--scale", "0.001", "--seconds", "0", "--no-peers", "--only", "axpy", "softmax"
    )
    assert "On 1 fused workloads" in result.stdout, result.stderr
    result = python(
        script.with_name("device_sweep.py"), device, "--items", "256", "--seconds", "0", "--only", "u + u"
    )
    assert (result.returncode, "Of 1 graphs" in result.stdout) == (0, True), result.stderr
