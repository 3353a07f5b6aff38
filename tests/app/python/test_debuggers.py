"""Debuggers and coverage tools see every line and every frame, as they do without the engine."""

import cProfile
import json
import re
import sys

import numpy as np
import pytest
from programs import cli, functions, python, write

import jitscope

PROGRAM = """
    import sys, numpy as np
    {prelude}
    def inner(x, k):
        doubled = x * 2
        unused = doubled + k
        if k == 3:
            {stop}
        return doubled[k] + x
    {decorator}
    def outer(x, k):
        shifted = x + 1
        result = inner(shifted, k)
        return result * 10
    for k in (0, 0, 3):
        print(outer(np.arange(4.0), k))
    {ending}
"""
DECORATED = {"prelude": "import jitscope", "decorator": "@jitscope.jit(mode='graph')"}
UNDECORATED = {"prelude": "", "decorator": "@(lambda function: function)"}


def write_program(folder, way, stop="pass", ending=""):
    return write(folder / "main.py", PROGRAM.format(**way, stop=stop, ending=ending))


def transcripts(tmp_path, commands, runner=(), **parts):
    """What the same commands show under Python, with the decorator, and under `jitscope record`."""
    options = {"input": "\n".join(commands) + "\n", "cwd": tmp_path}
    decorated = python(*runner, write_program(tmp_path, DECORATED, **parts), **options)
    script = write_program(tmp_path, UNDECORATED, **parts)
    recorded = cli("record", "-o", "run", "--set", "mode=graph", *runner, script, **options)
    return [each.stdout for each in (python(*runner, script, **options), decorated, recorded)]


def test_at_a_breakpoint_call_each_frame_is_whole_and_can_be_changed(tmp_path):
    commands = [
        "p sorted(locals())",
        "args",
        "up",
        "p sorted(locals())",
        "args",
        "down",
        "!doubled = -doubled",
    ]
    commands += ["next", "next", "next", "p result", "next", "continue"]
    plain, decorated, recorded = transcripts(tmp_path, commands, stop="breakpoint()")
    assert "['doubled', 'k', 'unused', 'x']" in plain
    assert "[-70. -60. -50. -40.]" in plain
    assert plain == decorated == recorded
    assert "inner can start a debugger" in functions(tmp_path / "run")["outer"]["reason"]


def test_a_breakpoint_on_a_line_stops_in_code_that_has_run_as_a_graph(tmp_path):
    commands = [
        "break 5",
        "continue",
        "p doubled",
        "clear 1",
        "return",
        "next",
        "next",
        "p result",
        "continue",
    ]
    ending = "import pdb; pdb.set_trace()\n    print(outer(np.arange(4.0), 0))\n    outer(np.arange(4.0), 0)"
    plain, decorated, recorded = transcripts(tmp_path, commands, ending=ending)
    assert "array([2., 4., 6., 8.])" in plain
    assert plain == decorated
    if sys.version_info[:2] == (3, 13):
        # There, any tool's events on a code object make `set_trace` stop at the next line, as 3.12 does.
        plain, recorded = (each.partition("(Pdb)")[2] for each in (plain, recorded))
    assert plain == recorded
    # Only the call that was stepped through was no graph.
    assert [functions(tmp_path / "run")["outer"][key] for key in ("graph_calls", "eager_calls")] == [4, 1]
    assert "all " in cli("replay", tmp_path / "run").stdout.split("With the recorded settings")[1]


def test_pdb_as_the_program_steps_through_a_script_that_is_recorded(tmp_path):
    commands = ["tbreak 11", "continue", "next", "step", "next", "next", "p doubled", "continue", "quit"]
    plain, decorated, recorded = transcripts(tmp_path, commands, runner=["-m", "pdb"])
    assert "array([2., 4., 6., 8.])" in plain
    assert plain == recorded
    assert plain.partition("Breakpoint")[2].partition("The program")[0] in decorated
    found = functions(tmp_path / "run")
    assert set(found) <= {"outer", "inner", "<lambda>:9"}
    assert (found["outer"]["calls"], found["outer"]["graph_calls"]) == (3, 2)


def test_after_an_exception_the_frames_can_be_inspected(tmp_path):
    ending = "try: outer(np.arange(4.0), 9)\n    except IndexError: import pdb; pdb.post_mortem()"
    commands = ["where", "p doubled, k", "up", "p x, k", "continue"]
    plain, decorated, recorded = transcripts(tmp_path, commands, ending=ending)
    assert "(array([2., 4., 6., 8.]), 9)" in plain
    # `where` also shows the frames that started the program.
    assert (
        len(
            {
                re.sub(r"\(Pdb\).*?main.py", "", each, count=1, flags=re.S)
                for each in (plain, decorated, recorded)
            }
        )
        == 1
    )


@pytest.mark.parametrize("core", ["ctrace", "pytrace", "sysmon"])
def test_coverage_sees_the_lines_of_jitted_functions(tmp_path, monkeypatch, core):
    if core == "sysmon" and not hasattr(sys, "monitoring"):
        pytest.skip("this Python has no sys.monitoring")
    monkeypatch.setenv("COVERAGE_CORE", core)
    script = write_program(tmp_path, DECORATED, ending="print(jitscope.stats(outer)['reason'])")
    result = python("-m", "coverage", "run", script, cwd=tmp_path)
    assert "a debugger or a coverage tool follows its lines" in result.stdout, result.stderr
    report = json.loads(python("-m", "coverage", "json", "-q", "-o", "-", cwd=tmp_path).stdout)
    assert report["files"]["main.py"]["missing_lines"] == []


def test_a_debugger_that_a_callback_starts_sees_the_rest_of_the_function():
    lines = []

    def follow(frame, event, _):
        if event == "line" and frame.f_code.co_name == "function":
            lines.append(frame.f_lineno - function.__code__.co_firstlineno)
        return follow

    def function(x, start):
        y = x * 2
        start(follow)
        z = y + 1
        return z * 3

    jitted, before = jitscope.jit(function, mode="graph"), sys.gettrace()
    try:
        result = jitted(np.ones(1), sys.settrace)
    finally:
        sys.settrace(before)
    assert result == 9
    assert lines[-2:] == [3, 4]


def test_a_profiler_counts_every_call_and_graphs_return_after_it():
    def double(x):
        return x * 2

    jitted = jitscope.jit(lambda x: double(x) + double(x), mode="graph")
    jitted(np.ones(2))
    with cProfile.Profile() as profile:
        jitted(np.ones(2))
    jitted(np.ones(2))
    assert [entry.callcount for entry in profile.getstats() if entry.code is double.__code__] == [2]
    assert jitscope.stats(jitted)["graph_calls"] == 2
    assert "a profiler counts its calls" in jitscope.explain(jitted)
