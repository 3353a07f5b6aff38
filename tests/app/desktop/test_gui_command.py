import os
import struct

import pytest
from programs import cli, write

HEADLESS = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}


def test_a_script_and_its_session_can_be_photographed(tmp_path):
    script = write(
        tmp_path / "tiny.py", "import numpy as np, sys\n(lambda x: x * 2)(np.ones(3))\nopen(sys.argv[2], 'w')"
    )
    options = {"cwd": tmp_path, "env": HEADLESS | {"XDG_DATA_HOME": str(tmp_path)}}
    assert cli("gui", script, "--screenshot", "run.png", "--", "--touch", "ran", **options).returncode == 0
    [session] = tmp_path.glob("jitscope/sessions/*.jitscope")
    assert cli("gui", session, "--view", "timings", "--screenshot", "again.png", **options).returncode == 0
    what_if = ["--set", "mode=graph", "--function", "<lambda>:2", "--theme", "dark", "--size", "1500x800"]
    result = cli("gui", session, *what_if, "--against", session, "--screenshot", "dark.png", **options)
    assert (result.returncode, result.stderr) == (0, "")
    assert struct.unpack(">II", (tmp_path / "dark.png").read_bytes()[16:24]) == (1500, 800)
    assert "no function named 'absent'" in cli("gui", session, "--function", "absent", **options).stderr
    assert (tmp_path / "ran").exists()
    assert (tmp_path / "again.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.py"], "cannot open the script absent.py"),
        (["notes.txt"], "notes.txt is not a jitscope session"),
        ([], "there is no display"),
        (["--screenshot", "a.png", "--view", "pie"], "there is no view 'pie'"),
        (["--colour"], "Unknown option"),
        (["--theme", "pink"], "--theme is light or dark"),
        (["--size", "big"], "--size is a width and a height"),
        (["--at", "soon"], "--at takes seconds"),
        (["--range", "2:1"], "--range must end after it begins"),
        (["--set", "limit_count=3"], "--set needs a script or a session"),
        (["--set", "limit_count=-3"], "limit_count"),
    ],
)
def test_errors_name_their_cause(tmp_path, arguments, cause):
    write(tmp_path / "notes.txt", "some notes\n")
    result = cli("gui", *arguments, cwd=tmp_path, env=HEADLESS)
    assert result.returncode == 2
    assert cause in result.stderr
