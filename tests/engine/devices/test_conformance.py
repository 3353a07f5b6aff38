import pathlib
import re
import subprocess
import sys

import pytest

CHECK = pathlib.Path(__file__).parents[2] / "conformance" / "check.py"


# Which side runs matters to the runtime that all devices share, and CUDA's double is slow to compile.
@pytest.mark.parametrize(("device", "mode"), [("cuda", "graph"), ("ascend", "graph"), ("ascend", "eager")])
def test_every_case_agrees_with_cpython(device, mode):
    command = [sys.executable, CHECK, "--device", device, "--mode", mode]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert re.match(r"(\d+) of \1 agree", result.stdout), result.stdout
    assert (result.returncode, result.stderr) == (0, "")
