"""Follows docs/tutorial.md in an empty folder."""

import contextlib
import os
import pathlib
import re
import sqlite3
import subprocess
import sys

from programs import cli, functions, report

import jitscope

TUTORIAL = (pathlib.Path(__file__).parents[2] / "docs" / "tutorial.md").read_text()
HAS_WINDOW = pathlib.Path(jitscope.__file__).with_name("jitscope-desktop").exists()
# The window takes a picture and ends, where a reader would close it.
COMMAND = f"""
jitscope() {{
  if [ "$1" = gui ]; then
    {"" if HAS_WINDOW else "return"}
    set -- "$@" --screenshot "$2.png"
  fi
  '{sys.executable}' -m jitscope "$@"
}}
"""


def apply_diff(diff, script):
    lines = diff.splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in lines if line[0] != mark) for mark in "+-")
    assert before in script.read_text()
    script.write_text(script.read_text().replace(before, after))


def test_its_commands_do_what_it_says(tmp_path):
    printed = ""
    for language, text in re.findall(r"^```(sh|diff)\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL):
        if language == "diff":
            apply_diff(text, tmp_path / "quakes.py")
            continue
        result = subprocess.run(
            ["bash", "-ec", COMMAND + text],
            cwd=tmp_path,
            env=os.environ | {"JITSCOPE_CACHE_DIR": str(tmp_path / "kernels")},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, (text, result.stdout, result.stderr)
        printed += result.stdout
    finding = report(tmp_path / "first.jitscope")["findings"][0]
    assert (finding["kind"], finding["line"]) == ("callback", 59)
    assert "timedelta" in finding["text"]
    verdicts = [
        functions(tmp_path / f"{run}.jitscope")["find_quakes"]["verdict"] for run in ("first", "second")
    ]
    assert verdicts == ["eager", "graph"]
    assert functions(tmp_path / "live.jitscope")["shaking"]["entries"] == 12
    # Both recordings and the shipped run give one answer.
    assert printed.count("ARV1: 93 quakes, the last at 2024-03-04 23:59:55") == 3
    assert len(list(tmp_path.glob("*.png"))) == 2 * HAS_WINDOW

    # A busy machine cannot afford the graph after that callback, so each call takes it only once.
    with contextlib.closing(sqlite3.connect(tmp_path / "first.jitscope")) as session, session:
        session.execute("UPDATE detours SET count = 2, total_ns = 2000")
        session.execute(
            "INSERT INTO fallbacks (function_id, file, line, reason, code, kind) "
            "SELECT function_id, file, line, '', 'continuation_over_budget', 'cpython' "
            "FROM detours WHERE line = 59 LIMIT 1"
        )
    assert report(tmp_path / "first.jitscope")["findings"][0]["line"] == 59


def test_an_example_overwrites_nothing(tmp_path):
    assert "thrash      A filter" in cli("example").stdout
    (tmp_path / "quakes.py").write_text("mine")
    for name, complaint in [("quakes.py", "File exists"), ("quake", "Choose from batches")]:
        result = cli("example", name, cwd=tmp_path)
        assert (result.returncode, complaint in result.stderr) == (2, True)
    assert (tmp_path / "quakes.py").read_text() == "mine"
