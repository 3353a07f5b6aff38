"""Each script in loops/ must print what it does under Python, wherever its loops are entered and left."""

import pathlib

import pytest
from loop_dice import run_with_dice

SCRIPTS = sorted((pathlib.Path(__file__).parent / "loops").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_script_does_not_notice_that_its_loops_are_taken_over(script, tmp_path):
    differences, loops = run_with_dice(tmp_path / "run.jitscope", "scripts", script)
    assert differences == ""
    assert len({loop["line"] for loop in loops if loop["graph_calls"]}) >= 3
