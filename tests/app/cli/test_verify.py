"""`jitscope verify`."""

import json
import os
import signal
import subprocess
import sys

import pytest
from programs import cli, functions, wait_until, write

SMOOTH = """
import numpy as np

def count(x):
    return (x > 0.5).sum()

def smooth(x):
    x[1:-1] = (x[2:] + x[:-2]) / 3

x = np.random.default_rng(1).random(1000)
print(count(np.arange(9)))
for _ in range(4):
    smooth(x)
print(x.sum())
"""
UNDER_JITSCOPE = "import sys\nis_ours = 'jitscope' in sys.modules\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def verify(folder, source, *options, status=0, **others):
    result = cli(
        "verify", "--keep", "kept", "--runs", "2", *options, write(folder / "main.py", source), **others
    )
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads((folder / "kept/verify.json").read_text()), result


def test_it_takes_turns_and_gives_times_and_memory(folder):
    source = (
        UNDER_JITSCOPE + "print(is_ours, file=open('turns', 'a'))\nblock = b'x' * (200_000_000 * is_ours)\n"
    )
    summary, result = verify(folder, source + SMOOTH, "--json")
    assert json.loads(result.stdout) == summary
    assert (folder / "turns").read_text().split() == ["False", "True"] * 2
    assert summary["same_output"] is True and summary["repeatable"] and summary["moved"] is None
    assert min(summary["python_runs"]) <= summary["python_seconds"] <= max(summary["python_runs"])
    assert summary["python_peak_bytes"] < 200_000_000 < summary["jitscope_peak_bytes"]
    assert "turn 2 of 2" in result.stderr
    assert (folder / "kept/python.out").read_text() == (folder / "kept/jitscope.out").read_text() != ""


def test_another_precision_fails_and_names_what_moved(folder):
    summary, result = verify(folder, SMOOTH, "--set", "precision=float32", status=1)
    assert [(each["stream"], each["line"]) for each in summary["differences"]] == [("stdout", 2)]
    assert [(each["function"], each["part"]) for each in summary["moved"]] == [
        ("smooth", "x"),
        ("<module>", "x"),
    ]
    assert 1e-9 < summary["moved"][0]["first_error"] < 1e-6
    assert "The output DIFFERS, in 1 line" in result.stdout and "  smooth: by " in result.stdout


def test_a_profile_is_used_and_its_notices_are_passed_on(folder):
    profile = {"version": 1, "functions": {"count": {"settings": {"math": "fast"}}, "smoth": {}}}
    summary, result = verify(folder, SMOOTH, "--profile", write(folder / "p.json", json.dumps(profile)))
    assert (summary["inexact_settings"], summary["moved"], summary["same_output"]) == (
        ["math=fast"],
        [],
        True,
    )
    assert "did you mean 'smooth'" in result.stdout


@pytest.mark.parametrize(
    ("ending", "field"),
    [
        ("sys.exit(is_ours)", "same_status"),
        ("print(is_ours, file=sys.stderr)", "same_output"),
        ("is_ours and print()", "same_output"),
    ],
)
def test_any_difference_fails(folder, ending, field):
    summary, result = verify(folder, UNDER_JITSCOPE + ending, status=1)
    assert summary[field] is False and "DIFFERS" in result.stdout


def test_a_program_whose_plain_runs_differ_is_named_as_such(folder):
    source = UNDER_JITSCOPE + "import os\nprint(os.getpid())\nprint({})\n"
    summary, _ = verify(folder, source.format("'done'"), "--json")
    assert (summary["repeatable"], summary["same_output"], summary["steady_lines"]) == (False, None, 1)
    once = cli("verify", "--runs", "1", "main.py")
    assert once.returncode == 0 and "own plain runs differ, in 1 line" in once.stdout
    summary, _ = verify(folder, source.format("is_ours"), status=1)
    assert summary["differences"] == [{"stream": "stdout", "line": 2, "python": "False", "jitscope": "True"}]


def test_a_program_that_fails_either_way_is_not_passed_off_as_fine(folder):
    summary, result = verify(folder, "print(1)\nraise KeyError('gone')\n")
    assert (summary["python_status"], summary["same_output"]) == (1, True)
    assert "fails under plain Python too. KeyError: 'gone'" in result.stdout


def test_every_run_gets_the_input_and_an_open_pipe_holds_nothing_up(folder):
    summary, _ = verify(folder, "import sys\nprint(len(sys.stdin.read()))", input="x" * 300_000)
    assert summary["same_output"] and (folder / "kept/jitscope.out").read_text() == "300000\n"
    reader, writer = os.pipe()
    verify(folder, "print(1)", stdin=reader)
    os.close(reader)
    os.close(writer)


def test_it_can_keep_a_session(folder):
    verify(folder, SMOOTH, "-o", "run.jitscope", "--set", "smooth:mode=graph")
    assert functions("run.jitscope")["smooth"]["graph_calls"] == 4


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["none.py"], "cannot open the script none.py"),
        (["-m", "none"], "no module named none"),
        (["--profile", "none.json", "main.py"], "cannot open the profile"),
        (["--runs", "0", "main.py"], "--runs"),
        (["-o", "main.py", "main.py"], "main.py exists"),
        (["-o", "main.py", "--force", "main.py"], "main.py"),
    ],
)
def test_bad_input_runs_nothing(folder, words, message):
    script = write(folder / "main.py", "open('ran', 'w')")
    result = cli("verify", *words)
    assert result.returncode == 2 and message in result.stderr
    assert not (folder / "ran").exists() and script.read_text() == "open('ran', 'w')"


def test_the_program_does_not_outlive_it(folder):
    write(folder / "main.py", "import os, time\nos.symlink(str(os.getpid()), 'pid')\ntime.sleep(100)")
    with subprocess.Popen(
        [sys.executable, "-m", "jitscope", "verify", "main.py"], stderr=subprocess.PIPE
    ) as process:
        wait_until((folder / "pid").is_symlink)
        process.terminate()
        assert process.wait() == 128 + signal.SIGINT
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(folder / "pid")), 0)
