"""Generated programs, at the top level and inside one call, must not notice that their loops are taken over.

For a longer run: PROGRAMS=50000 SEED=1 pytest -s THIS_FILE. Another SEED gives other programs.
"""

import os

import pytest
from loop_dice import run_with_dice

PROGRAMS = int(os.environ.get("PROGRAMS", "600"))
FIRST = int(os.environ.get("SEED", "0")) * 1_000_000
IN_ONE_PROCESS = 200


@pytest.mark.parametrize("first", range(FIRST, FIRST + PROGRAMS, IN_ONE_PROCESS))
def test_generated_programs_agree_with_numpy(first, tmp_path):
    differences, loops = run_with_dice(tmp_path / "run.jitscope", "generated", first, IN_ONE_PROCESS)
    compiled = {loop["module"] for loop in loops if loop["graph_calls"]}
    print(f"{len(compiled)} of {IN_ONE_PROCESS} programs ran a loop as a graph")
    assert differences == ""
    assert len(compiled) > 0.25 * IN_ONE_PROCESS
