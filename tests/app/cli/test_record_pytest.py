"""`jitscope record -m pytest` records test modules and what they import, and changes no outcome."""

import re

import pytest
from programs import cli, functions, python, write

PROJECT = {
    "pytest.ini": "[pytest]\npythonpath = src\n",
    "src/model.py": "def normalise(x):\n    return x / x.sum()\n",
    "tests/reference.py": "def expected(x):\n    return x * (1 / x.sum())\n",
    "tests/conftest.py": """
        import numpy as np, pytest
        @pytest.fixture
        def weights():
            return np.arange(1.0, 4.0) * 2
    """,
    "tests/test_model.py": """
        import jitscope, numpy as np, pytest
        from model import normalise
        from reference import expected
        def distance(a, b):
            return np.abs(a - b).max()
        @pytest.mark.parametrize("scale", [1, 2])
        def test_it_agrees(weights, scale):
            assert distance(normalise(weights * scale), expected(weights)) < 1e-15
        def test_it_fails(weights):
            total = (weights * 2).sum()
            assert (lambda: total)() == 25
        @jitscope.jit(mode="graph")
        def test_a_jitted_test(weights):
            assert (weights - 2).min() == 0
        def test_a_warning_is_seen(weights):
            divide = jitscope.jit(lambda x: x / (x - x), mode="graph")
            with pytest.warns(RuntimeWarning, match="divide by zero"):
                divide(weights)
            assert jitscope.stats(divide)["eager_calls"] == 0
    """,
    "tests/test_broken.py": "def test_broken(:\n",
    "env/site-packages/installed.py": "def double(x):\n    return x * 2\n",
    "tests/test_library.py": """
        import sys, numpy as np
        sys.path.append("env/site-packages")
        from installed import double
        def test_a_library():
            assert double(np.ones(1)) == 2
    """,
}


def without_noise(output):
    return re.sub(r" in [\d.]+s|0x[0-9a-f]+", "", output)


@pytest.mark.parametrize("options", [[], ["--assert=plain"]])
def test_tests_and_the_code_under_test_are_recorded(tmp_path, monkeypatch, options):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name, source in PROJECT.items():
        write(tmp_path / name, source)
    command = ["-m", "pytest", "-q", "--continue-on-collection-errors", *options]
    # First, so that it leaves compiled modules behind.
    plain = python(*command, cwd=tmp_path)
    recorded = cli("record", "-o", "run", "--set", "mode=graph", *command, cwd=tmp_path)

    assert "1 failed, 5 passed, 1 error" in plain.stdout
    assert recorded.returncode == plain.returncode
    failure, summary = (r"= FAILURES =.*", r"= short test summary.*")
    for part in (failure, summary):
        assert len({without_noise(re.search(part, each.stdout, re.S)[0]) for each in (plain, recorded)}) == 1
    found = functions(tmp_path / "run")
    assert {"normalise", "expected", "distance", "weights", "test_a_jitted_test"} <= set(found)
    assert found["test_it_agrees"]["graph_calls"] == 2
    assert {each["module"] for each in found.values()} <= {
        "model",
        "reference",
        "conftest",
        "test_model",
        "test_library",
    }
    assert without_noise(python(*command, cwd=tmp_path).stdout) == without_noise(plain.stdout)
