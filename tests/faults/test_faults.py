"""Each script beside this one shows a way in which an engine can give itself away."""

import pathlib

import pytest
from programs import cli, python

HERE = pathlib.Path(__file__)
SCRIPTS = sorted(set(HERE.parent.glob("*.py")) - {HERE})


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_it_behaves_as_under_python(script, tmp_path):
    want = python("-B", script)
    # A library is missing, or does not know this Python yet.
    if "ModuleNotFoundError" in want.stderr or "dill/_dill.py" in want.stderr:
        pytest.skip(want.stderr.splitlines()[-1])
    assert (want.returncode, want.stderr) == (0, "")
    for mode in ("auto", "graph"):
        got = cli("record", "-o", tmp_path / mode, "--set", f"mode={mode}", script)
        assert (got.returncode, got.stdout, got.stderr) == (0, want.stdout, ""), mode
