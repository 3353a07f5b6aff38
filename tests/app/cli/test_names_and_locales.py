"""Paths and names with spaces and in any script, under locales that spell numbers and capitals otherwise."""

import csv
import json
import os
import shutil
import subprocess
import sys

import pytest
from locales import environment_in
from programs import rows

SCRIPT = """\
import numpy as np
def größe_数(данные, η): return данные * η + 0.5
for step in range(30): größe_数(np.ones(5 + step % 2), 1.5)
"""
ANY_SCRIPT = "my файл 数据 #1?%20'\"".encode()
NO_UTF8 = b"caf\xe9 \xff"


def run(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, timeout=120, check=False, **options
    )


@pytest.mark.parametrize(
    ("locale", "name"),
    [("C", ANY_SCRIPT), ("de_DE.UTF-8", NO_UTF8), ("tr_TR.ISO-8859-9", NO_UTF8)],
    ids=["ascii", "comma", "turkish"],
)
def test_from_recording_to_a_tuned_run(tmp_path, locale, name):
    folder = tmp_path / os.fsdecode(name)
    folder.mkdir()
    environment = environment_in(locale, tmp_path) | {"JITSCOPE_LIMIT_BYTES": "1.5MIB"}
    script, session, profile, table = (
        folder / os.fsdecode(name + suffix) for suffix in (b".py", b".jitscope", b".json", b".csv")
    )
    script.write_bytes(b"import locale; locale.setlocale(locale.LC_ALL, '')\n" + SCRIPT.encode())

    def output_of(*arguments):
        result = run("-m", "jitscope", *arguments, env=environment, cwd=folder)
        assert result.returncode == 0, result.stderr
        return result.stdout

    output_of("record", "-o", session, "--set", "adj_coef=0.25", script)
    [stats] = json.loads(output_of("report", session, "--json"))["functions"]
    assert (stats["name"], stats["calls"]) == ("größe_数", 30)
    assert rows(shutil.copyfile(session, tmp_path / "plain"), "SELECT text FROM sources") == [
        (script.read_bytes(),)
    ]
    assert "данные: float64[".encode() in output_of("report", session, "--entries")
    output_of("export", session, "--format", "csv", "--table", "settings", "-o", table)
    with table.open(encoding="utf-8") as file:
        values = {row["name"]: row["value"].lstrip("'") for row in csv.DictReader(file)}
    assert values == {"adj_coef": "0.25", "limit_bytes": "1572864"}

    output_of("tune", session, "-o", profile)
    tuned = json.loads(profile.read_bytes())
    assert (tuned["settings"]["adj_coef"], list(tuned["functions"])) == (0.25, ["__main__.größe_数"])
    tuned["functions"]["__main__.größe_数"]["settings"] = {
        "MODE": "Graph",
        "LIMIT_COUNT": 1.0,
        "dynamic_after": 0,
    }
    tuned["functions"]["__main__.größe_数"]["widen"] = []
    profile.write_text(json.dumps(tuned, ensure_ascii=False), "utf-16")
    again = shutil.copyfile(session, folder / "again")
    output_of("record", "-o", again, "--force", "--profile", profile, script)
    [stats] = json.loads(output_of("report", again, "--json"))["functions"]
    assert (stats["graph_calls"], stats["evictions"]) == (30, 29)
    assert "größe_数".encode() in output_of("compare", session, again)

    for command in (
        ["report", profile],
        ["record", "-o", session, script],
        ["record", "-o", "new", "--profile", session, script],
    ):
        result = run("-m", "jitscope", *command, env=environment, cwd=folder)
        assert (result.returncode, b"Traceback" in result.stderr) == (2, False), result.stderr


@pytest.mark.parametrize("locale", ["de_DE.UTF-8", "ps_AF.UTF-8"])
def test_a_program_that_takes_the_locales_decimal_mark_still_reads_a_profile(tmp_path, locale):
    (tmp_path / "p.json").write_text('{"version": 1.0, "settings": {"adj_coef": -1.25}}')
    program = (
        "import locale, jitscope; locale.setlocale(locale.LC_ALL, ''); jitscope.configure(profile='p.json')"
    )
    result = run("-c", program, env=environment_in(locale, tmp_path), cwd=tmp_path)
    assert b"adj_coef must be a number above -1, not '-1.25'" in result.stderr


def test_a_scope_in_any_script_holds_in_an_ascii_locale(tmp_path):
    (tmp_path / "main.py").write_bytes(SCRIPT.encode())
    environment = environment_in("C", tmp_path) | {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ["-m", "jitscope", "record", "-o", "run", "--set", "größe_数:mode=eager".encode(), "main.py"]
    result = run(*command, env=environment, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, b"")
    assert rows(tmp_path / "run", "SELECT reason FROM functions") == [("mode is eager",)]
