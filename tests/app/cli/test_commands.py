"""`report`, `set`, and what every command says to bad input."""

import contextlib
import os
import re
import sqlite3

import pytest
from programs import cli, functions, recording, report, rows, wait_until, write

ENDLESS = """
    import time, numpy as np
    def wave(x): return np.sin(x) * np.cos(x)
    while True:
        wave(np.ones(2000))
        time.sleep(0.001)
"""


def test_set_changes_the_verdict_and_a_kill_leaves_the_session_readable(tmp_path):
    session, script = tmp_path / "run.jitscope", write(tmp_path / "endless.py", ENDLESS)
    with recording(session, script):
        wait_until(lambda: rows(session, "SELECT * FROM verdicts"))
        for adj_coef, verdict in [(1e6, "eager"), (-0.999999, "graph")]:
            assert cli("set", session, f"adj_coef={adj_coef}", "--function", "wave").returncode == 0
            wait_until(lambda want=verdict: functions(session)["wave"]["verdict"] == want)
        assert "no function named 'wav'" in cli("set", session, "mode=eager", "--function", "wav").stderr
        assert cli("set", session, "limit_count=1", "adj_coef=-2").returncode == 2
        assert "being recorded by another" in cli("record", "--force", "-o", session, script).stderr
        assert report(session)["live"]

    assert {key: report(session)[key] for key in ("complete", "live")} == {"complete": False, "live": False}
    assert "killed or crashed" in cli("report", session).stdout
    assert rows(session, "SELECT name FROM settings") == [("adj_coef",), ("adj_coef",), ("mode",)]
    assert "no program is recording" in cli("set", session, "adj_coef=1").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["endless.py", "run.jitscope"]


def test_a_running_programs_entries_can_be_pinned_and_evicted(tmp_path):
    source = ENDLESS.replace("wave(np.ones(2000))", "wave(np.ones(9)), wave(np.ones(7))")
    session = tmp_path / "run.jitscope"
    with recording(session, write(tmp_path / "endless.py", source)):
        wait_until(lambda: len(rows(session, "SELECT * FROM entries")) == 2)
        # Either shape may be the one that finds the function warm.
        assert cli("pin", session, 1).returncode == cli("set", session, "limit_count=1").returncode == 0
        wait_until(lambda: "pinned" in functions(session)["wave"]["reason"])
        listing = cli("report", session, "--entries").stdout
        assert re.findall(r"^(\d+) .* pinned  x: float64\[[79]\]$", listing, re.MULTILINE) == ["1"]
        assert cli("evict", session, 1).returncode == 0
        wait_until(lambda: len(rows(session, "SELECT * FROM evictions")) >= 2)
        assert "evicted already" in cli("pin", session, 1).stderr
        assert "no entry 9999" in cli("pin", session, 9999).stderr
        assert "cuda:200 is not available" in cli("set", session, "mode=eager", "device=cuda:200").stderr
    evictions = rows(session, "SELECT entry_id, reason FROM evictions ORDER BY time_ns LIMIT 2")
    assert evictions == [(2, "limit_count"), (1, "command")]
    assert rows(session, "SELECT name FROM settings") == [("limit_count",)]
    assert "evicted by command" in cli("report", session, "--entries").stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write(folder / "good.py", "import numpy as np\ndef norm(x): return x.T\n[*map(norm, np.ones((20, 2)))]")
    assert cli("record", "-o", "good.jitscope", "good.py", cwd=folder).returncode == 0
    (folder / "cut.jitscope").write_bytes((folder / "good.jitscope").read_bytes()[:6000])
    (folder / "empty").touch()
    os.mkfifo(folder / "pipe")
    with contextlib.closing(sqlite3.connect(folder / "other.db")) as other:
        other.execute("CREATE TABLE t (x)")
    return folder


def test_the_table_shows_what_was_never_measured_and_why(folder):
    lines = cli("report", "good.jitscope", cwd=folder).stdout.splitlines()
    header = next(number for number, line in enumerate(lines) if line.startswith("function"))
    assert lines[header].split()[:7] == ["function", "calls", "total", "self", "graph", "eager", "speed-up"]
    assert lines[header + 1].startswith("norm")
    assert lines[header + 1].split().count("-") == 2
    assert "  norm: good.py:2: it computes nothing on arrays" in lines


def test_a_report_lists_callbacks_with_their_whole_count(tmp_path):
    source = "import numpy as np\ndef rank(x): return np.flipud(x * 2) + 1\n"
    source += "for _ in range(7): rank(np.ones(2))"
    script, session = write(tmp_path / "rank.py", source), tmp_path / "run.jitscope"
    assert cli("record", "-o", session, "--set", "mode=graph", script).returncode == 0
    stats = functions(session)["rank"]
    (detour,) = stats["detours"]
    assert (stats["callbacks"], stats["graph_breaks"], stats["graph_calls"]) == (1, 0, 7)
    assert (detour["kind"], detour["line"], detour["count"]) == ("callback", 2, 7)
    assert 0 < detour["seconds"] < stats["total_seconds"]
    assert "rank: callback at rank.py:2, 7 times" in cli("report", session).stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "name a command"),
        ("recrod", "recrod"),
        ("record good.py", "--output is required"),
        ("record -o new", "needs a script"),
        ("record -o new absent.py", "cannot open the script absent.py: No such file"),
        ("record -o new good.jitscope", "good.jitscope is not a Python script"),
        ("record -o new .", "no __main__.py"),
        ("record -o new -m absent.inner", "no module named absent.inner"),
        ("record -o new --set adj_cof=1 good.py", "did you mean 'adj_coef'"),
        ("record -o absent/new good.py", "cannot write the session absent/new"),
        ("record -o good.jitscope good.py", "exists already"),
        ("record --force -o pipe good.py", "not a file"),
        ("record --force -o good.py good.py", "is not a jitscope session"),
        ("report absent", "cannot open the session absent: No such file"),
        ("report good.py", "good.py is not a jitscope session"),
        ("report other.db", "some other SQLite database"),
        ("report empty", "it is empty"),
        ("report pipe", "not a regular file"),
        ("report .", "a folder"),
        ("report cut.jitscope", "damaged or cut short"),
        ("set good.jitscope mode", "KEY=VALUE"),
        ("set good.jitscope mode=auto --device tpu", "cpu, cuda[:N] or ascend[:N]"),
        ("evict good.jitscope 1", "no program is recording"),
        ("record -o new --profile absent good.py", "cannot open the profile absent: No such file"),
        ("record -o new --set device=cuda:200 good.py", "the device cuda:200 is not available"),
        ("record -o new --devices cpu,ascend:200 good.py", "the device ascend:200 is not available"),
        ("record -o new --devices cpu,tpu good.py", "cpu, cuda[:N] or ascend[:N]"),
        ("record -o new --devices cpu,cuda --set device=cpu good.py", "leave one out"),
        ("set good.jitscope mode=auto --device cpu,cuda", "holds on one device"),
        ("replay good.jitscope --profile good.jitscope", "is a session, not a profile"),
        ("replay good.jitscope --profile good.py", "line 1: this is not JSON"),
        ("replay good.jitscope --profile .", "Is a directory"),
        ("replay good.jitscope --function norm", "there is no --set"),
        ("tune good.jitscope -o new --memory-budget lots", "a number of bytes"),
        ("tune good.jitscope -o absent/new", "cannot write absent/new"),
        ("tune cut.jitscope -o new", "damaged or cut short"),
        ("export good.jitscope --format xml -o new", "csv,perfetto"),
        ("export good.jitscope --format csv -o good.py", "exists already"),
        ("compare good.jitscope absent", "cannot open the session absent"),
    ],
)
def test_errors_name_their_cause_and_change_nothing(folder, command, cause):
    def contents():
        return {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}

    before = contents()
    result = cli(*command.split(), cwd=folder)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert contents() == before


def test_a_bad_environment_variable_is_named(folder):
    result = cli("record", "-o", "new", "good.py", cwd=folder, env=os.environ | {"JITSCOPE_MODE": "fast"})
    assert result.returncode == 2
    assert "JITSCOPE_MODE" in result.stderr
