"""A NumPy that is newer than jitscope does all the work itself, unless the user vouches for it."""

import os

import pytest
from programs import cli, functions, python, write

SCRIPT = """
    import numpy as np, numpy.version
    numpy.version.version = "{version}"
    import jitscope

    @jitscope.jit(mode="graph")
    def energy(x):
        return np.sum(x * x + 1)

    def late(x):
        return x * 2 + 1

    x = np.arange(1000.0)
    for _ in range(30):
        result = energy(late(x))
    print(result, float((jitscope.asarray(x) * 2 + 1).sum()))
"""
ANSWER = "1333334000.0 1000000.0\n"


def record(tmp_path, version, trusted=""):
    script = write(tmp_path / "main.py", SCRIPT.format(version=version))
    environment = {**os.environ, "JITSCOPE_TRUST_NUMPY": trusted}
    result = cli("record", "-o", tmp_path / "run.jitscope", "--set", "mode=graph", script, env=environment)
    assert result.stdout == ANSWER
    return result.stderr, functions(tmp_path / "run.jitscope")


@pytest.mark.parametrize(
    ("version", "trusted"), [("2.99.0", ""), ("2.99.0rc1", "2.98"), ("2.99.0.dev0+git1", "1")]
)
def test_nothing_is_compiled_for_it_and_the_user_is_told_once(tmp_path, version, trusted):
    errors, recorded = record(tmp_path, version, trusted)
    [notice] = errors.splitlines()
    assert "NumPy 2.99 is not compiled" in notice and "JITSCOPE_TRUST_NUMPY" in notice
    for name in ("energy", "late"):
        assert (recorded[name]["calls"], recorded[name]["graph_calls"]) == (30, 0)
        assert "NumPy 2.99" in recorded[name]["reason"]


def test_ops_on_tensors_go_to_it():
    code = (
        "import numpy.version; numpy.version.version = '2.99.0'; import jitscope, tempfile, sqlite3\n"
        "with tempfile.TemporaryDirectory() as folder:\n"
        "    with jitscope.record(folder + '/s'): jitscope.asarray(numpy.ones(9999)) * 2\n"
        "    print(sqlite3.connect(folder + '/s').execute('SELECT backend FROM ops').fetchall())"
    )
    assert python("-c", code).stdout == "[('numpy',)]\n"


def test_it_is_compiled_for_once_it_is_trusted(tmp_path):
    errors, recorded = record(tmp_path, "2.99.0", trusted="2.99")
    assert errors == ""
    assert recorded["energy"]["graph_calls"] > 0
