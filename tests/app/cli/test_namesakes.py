"""Two modules have a function of the same name, and a third name is misspelt."""

import csv
import json
import os

import pytest
from programs import cli, report, write

MODULE = """
    def leaf_{0}(x): return x + 1
    def step(x): return leaf_{0}(x) * 2
"""
MAIN = """
    import numpy as np, north, south
    for _ in range(20): north.step(np.ones(4))
    south.step(np.ones(4))
"""


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("namesakes")
    for name in ("north", "south"):
        write(folder / f"{name}.py", MODULE.format(name))
    result = cli(
        "record", "-o", "run", "--set", "south.step:mode=eager", write(folder / "main.py", MAIN), cwd=folder
    )
    assert (result.returncode, result.stderr) == (0, "")
    return folder / "run"


def test_tables_put_the_module_in_front_of_namesakes_only(session, tmp_path):
    for command in (["report"], ["replay"], ["compare", session], ["tune", "-o", tmp_path / "tuned.json"]):
        names = {line.split()[0] for line in cli(*command, session).stdout.splitlines() if line}
        assert {"north.step", "south.step", "leaf_north"} <= names, command


def test_json_tells_them_apart(session, tmp_path):
    callers = {each["name"]: each["callers"] for each in report(session)["functions"]}
    assert callers == {"step": [], "leaf_north": ["north.step"], "leaf_south": ["south.step"]}
    tuned = json.loads(cli("tune", session, "-o", tmp_path / "tuned.json", "--json").stdout)
    assert set(tuned["devices"]) == {"north.step", "south.step", "leaf_north", "leaf_south"}


def test_csv_on_standard_output_joins_by_id(session, tmp_path):
    def table(name):
        result = cli("export", session, "--format", "csv", "--table", name, "-o", "-", cwd=tmp_path)
        return list(csv.DictReader(result.stdout.splitlines()))

    modules = {row["id"]: row["module"] for row in table("functions")}
    steps = [modules[row["function_id"]] for row in table("calls") if row["function"] == "step"]
    assert steps == ["north"] * 20 + ["south"]
    assert {row["function_id"] for row in table("entries")} <= set(modules)
    assert not list(tmp_path.iterdir())


def test_json_lists_entries_when_asked(session):
    whole = json.loads(cli("report", session, "--json", "--entries").stdout)
    [north] = [each for each in whole["functions"] if (each["module"], each["name"]) == ("north", "step")]
    [entry] = north["cache_entries"]
    assert entry["hits"] >= 3
    assert (entry["hits"], entry["signature"], entry["pid"]) == (
        north["hits"],
        "x: float64[4]",
        whole["processes"][0]["pid"],
    )


def test_misspellings_get_a_notice(session, tmp_path):
    environment = os.environ | {"JITSCOPE_LIMIT_CUONT": "3", "JITSCOPE_MY_OWN": "1"}
    options = ["--set", "stpe:mode=eager", "--set", "step:mode=eager"]
    result = cli("record", "-o", tmp_path / "run", *options, session.with_name("main.py"), env=environment)
    variable, function = result.stderr.splitlines()
    assert result.returncode == 0
    assert "did you mean JITSCOPE_LIMIT_COUNT?" in variable
    assert "no function named 'stpe'" in function
