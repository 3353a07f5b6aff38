"""The workloads give right answers. Their speed is measured by speedups.py, never here."""

import pathlib
import runpy

import numpy as np
import pytest
from oracle import check

WORKLOADS = runpy.run_path(str(pathlib.Path(__file__).with_name("workloads.py")))["WORKLOADS"]


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name):
    _, function, make_arguments = WORKLOADS[name]
    arguments = make_arguments(np.random.default_rng(0))
    is_single = any(getattr(argument, "dtype", None) == np.float32 for argument in arguments)
    check(function, *arguments, rtol=1e-5 if is_single else 1e-11)
