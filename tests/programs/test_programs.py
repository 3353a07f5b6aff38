"""Whole programs, written with no thought of the engine, print under it what they print under Python."""

import pathlib

import pytest
from programs import cli, functions, python

HERE = pathlib.Path(__file__).parent
# The options of a short run, and a function that needs no Python in it.
PROGRAMS = {
    "shallow_water": (["--size", "24", "--steps", "40"], "runge_kutta_step"),
    "train_classifier": (["--size", "600", "--epochs", "2"], "AdamW.step"),
    "heartbeats": (["--size", "20", "--patients", "2"], "cancel_mains"),
}


def output_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("name", PROGRAMS)
def test_recording_tuning_and_compiling_change_no_output(name, tmp_path):
    options, compiled = PROGRAMS[name]
    program = [HERE / f"{name}.py", *options]
    expected = output_of(python(*program))
    first, tuned, graph, profile = (tmp_path / each for each in ("first", "tuned", "graph", "tuned.json"))

    assert output_of(cli("record", "-o", first, *program)) == expected
    assert cli("tune", first, "-o", profile).returncode == 0
    assert output_of(cli("record", "-o", tuned, "--profile", profile, *program)) == expected

    assert output_of(cli("record", "-o", graph, "--set", f"{compiled}:mode=graph", *program)) == expected
    stats = functions(graph)[compiled]
    assert (stats["graph_calls"], stats["callbacks"], stats["graph_breaks"]) == (stats["calls"], 0, 0)
    assert stats["calls"] > 0
