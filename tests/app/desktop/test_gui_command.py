import os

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
    ],
)
def test_errors_name_their_cause(tmp_path, arguments, cause):
    write(tmp_path / "notes.txt", "some notes\n")
    result = cli("gui", *arguments, cwd=tmp_path, env=HEADLESS)
    assert result.returncode == 2
    assert cause in result.stderr
