"""The soak's answers are right. Its memory is judged by a full run of soak.py, never here."""

import ctypes
import pathlib
import re

import pytest
from programs import python, report


@pytest.mark.skipif(not hasattr(ctypes.CDLL(None), "mallinfo2"), reason="it needs glibc 2.33")
def test_a_short_soak_gives_right_answers(tmp_path):
    session = tmp_path / "run.jitscope"
    result = python(pathlib.Path(__file__).with_name("soak.py"), "--seconds", "3", "--record", session)
    # It fills each ring at full speed, so whether calls are dropped depends on the machine's load.
    assert re.fullmatch(r"(jitscope: \d+ events were dropped .* faster than .*\n)?", result.stderr)
    assert int(re.search(r"(\d+) compiles", result.stdout)[1]) > 0
    assert report(session)["complete"]
