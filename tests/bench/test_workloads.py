"""The workloads give right answers. Their speed is measured by peers.py, never here."""

import pathlib
import runpy

import numpy as np
import pytest
from oracle import check, is_wholly_compiled, reasons_of
from tensors import POLICIES, check_both_modes

WORKLOADS, MORE, TRAPS = (
    runpy.run_path(str(pathlib.Path(__file__).with_name(name)))["WORKLOADS"]
    for name in ("workloads.py", "more_workloads.py", "traps.py")
)


def workload(name):
    """Return its function, its arguments and their tolerance."""
    _, function, make_arguments = (WORKLOADS | MORE | TRAPS)[name]
    arguments = make_arguments(np.random.default_rng(0))
    is_single = any(getattr(argument, "dtype", None) == np.float32 for argument in arguments)
    return function, arguments, 1e-5 if is_single else 1e-11


@pytest.mark.parametrize("name", WORKLOADS | MORE | TRAPS)
def test_workload(name):
    function, arguments, rtol = workload(name)
    check(function, *arguments, rtol=rtol)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_on_tensors(name, policy):
    function, arguments, rtol = workload(name)
    graph = check_both_modes(function, *arguments, policy=policy, rtol=rtol)
    assert is_wholly_compiled(graph), reasons_of(graph)
