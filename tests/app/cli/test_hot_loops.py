"""Hot loops under `jitscope record`: their rows, settings, replay and profiles.

Each loop would take CPython many seconds, so that even a slow compile ends in time.
"""

import csv
import json
import signal
import subprocess
import sys

import pytest
from programs import cli, functions, python, report, rows, wait_until, write

STEPS = 100_000_000
BODY = """
for step in range({steps}):
    grid[step % 4] += 1
    total += step
    if step % {steps} == 1000:
        print("passed", step)
"""
PLACES = {
    "<module>": "{loop}",
    "main": "def main(grid, total):\n    import os\n    with open(os.devnull):{nested}\n    return total\n"
    "total = main(grid, total)",
    "steps": "def steps(grid, total):\n    try:{nested}\n    finally:\n        yield total\n"
    "[total] = steps(grid, total)",
}


def script_with(folder, place="<module>", steps=STEPS):
    loop = BODY.format(steps=steps)
    code = PLACES[place].format(loop=loop, nested=loop.replace("\n", "\n        "))
    return write(
        folder / "p.py",
        f"import numpy as np\ngrid, total = np.zeros(4), 0\n{code}\nprint(grid.sum(), total)\n",
    )


def output_for(steps):
    return f"passed 1000\n{float(steps)} {steps * (steps - 1) // 2}\n"


def loops_of(session):
    return [row for row in report(session)["functions"] if row["kind"] == "loop"]


def record(folder, *arguments, steps=STEPS):
    result = cli("record", "--force", "-o", "run.jitscope", *arguments, cwd=folder)
    assert (result.stdout, result.stderr) == (output_for(steps), "")
    return loops_of(folder / "run.jitscope")


@pytest.mark.parametrize("place", PLACES)
def test_a_hot_loop_has_a_row_with_both_times(tmp_path, place):
    lines = script_with(tmp_path, place).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "for step" in text)
    [loop] = record(tmp_path, "p.py")
    assert (loop["name"], loop["line"], loop["loop_end"]) == (f"{place}, loop at line {line}", line, line + 4)
    assert loop["verdict"] == "graph"
    assert min(loop["graph_seconds"], loop["eager_seconds"], loop["hits"], loop["entries"]) > 0
    assert loop["name"] in cli("report", tmp_path / "run.jitscope").stdout


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    script_with(folder)
    [loop] = record(folder, "p.py")
    return folder / "run.jitscope", loop


def test_replay_reproduces_the_decisions_about_a_loop(recorded):
    session, loop = recorded
    result = cli("replay", session)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "decisions came out as they did in the program" in result.stdout
    assert "cannot tell" not in result.stdout
    assert rows(session, "SELECT count(*) FROM verdicts")[0][0] > 0
    predicted = json.loads(cli("replay", session, "--set", "mode=eager", "--json").stdout)
    [eager] = [row for row in predicted["functions"] if row["name"] == loop["name"]]
    assert (eager["graph_calls"], eager["calls"]) == (0, loop["calls"])


def test_the_batches_of_a_loop_hold_its_iterations(recorded):
    session, loop = recorded
    table = cli("export", session, "--format", "csv", "--table", "calls", "-o", "-").stdout
    counts = [int(call["iterations"] or 0) for call in csv.DictReader(table.splitlines())]
    assert len(counts) < STEPS / 100
    assert STEPS / 2 < sum(counts) == loop["calls"] <= STEPS


def test_a_profile_keeps_the_verdict_of_a_loop(recorded, tmp_path):
    session, loop = recorded
    assert cli("tune", session, "-o", tmp_path / "tuned.json").returncode == 0
    kept = json.loads((tmp_path / "tuned.json").read_text())["functions"][f"__main__.{loop['name']}"]
    assert {verdict["side"] for verdict in kept["verdicts"]} == {"graph"}
    script_with(tmp_path)
    [again] = record(tmp_path, "--profile", "tuned.json", "--set", "frozen=true", "p.py")
    assert again["graph_calls"] > 0
    assert rows(tmp_path / "run.jitscope", "SELECT DISTINCT basis FROM verdicts") == [("profile",)]


def test_a_loop_whose_graph_the_coefficient_rules_out_runs_eagerly(tmp_path):
    steps = 20_000_000
    script_with(tmp_path, steps=steps)
    [loop] = record(tmp_path, "--set", "adj_coef=1000000", "p.py", steps=steps)
    assert loop["verdict"] == "eager"
    assert 0 < loop["graph_calls"] < steps / 2


@pytest.mark.parametrize("scope", ["main", "main, loop at line 6"])
def test_a_loop_follows_its_own_settings_and_those_of_its_function(tmp_path, scope):
    script_with(tmp_path, "main", steps=1_000_000)
    [loop] = record(tmp_path, "--set", f"{scope}:mode=eager", "p.py", steps=1_000_000)
    assert (loop["compiles"], loop["graph_calls"]) == (0, 0)
    assert loop["eager_calls"] > 0


def test_the_cells_of_a_notebook_are_recorded(tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    script_with(tmp_path).rename(tmp_path / "cell.ipy")
    result = cli("record", "-o", "run.jitscope", "-m", "IPython", "cell.ipy", cwd=tmp_path)
    assert result.stdout.endswith(output_for(STEPS)), result.stderr
    [loop] = report(tmp_path / "run.jitscope")["functions"]
    assert (loop["name"], loop["verdict"]) == ("<module>, loop at line 4", "graph")
    assert any(b"for step" in text for (text,) in rows(tmp_path / "run.jitscope", "SELECT text FROM sources"))


def test_a_jitted_function_that_is_called_once_has_its_loop_compiled(tmp_path):
    script = script_with(tmp_path, "main")
    text = script.read_text().replace("def main", "import jitscope\n@jitscope.jit\ndef main")
    script.write_text(text + "print(jitscope.explain(main))")
    output = python(script).stdout
    assert output.startswith(output_for(STEPS))
    assert f"main, loop at line 8 ({script}:8): graph" in output


def test_a_loop_is_found_beneath_code_that_has_no_builtins(tmp_path):
    script = script_with(tmp_path, "main")
    bare = 'eval("[0 for _ in steps]", {"__builtins__": {}, "steps": range(3_000_000)})'
    script.write_text(script.read_text().replace("import os", f"{bare}; import os"))
    [loop] = record(tmp_path, "p.py")
    assert loop["verdict"] == "graph"


def test_a_loop_that_ends_early_makes_nobody_wait(tmp_path):
    source = """
        import numpy as np
        def solve(x, max_iter=100000):
            for step in range(max_iter):
                x = x / 2
                if x.max() < 0.2:
                    return step
        print([solve(np.ones(10_000)) for _ in range(3)])
    """
    result = cli("record", "-o", tmp_path / "run.jitscope", write(tmp_path / "p.py", source))
    assert result.stdout == "[2, 2, 2]\n"
    assert rows(tmp_path / "run.jitscope", "SELECT total(waited_ns) FROM entries") == [(0,)]


def test_like_objects_and_changing_shapes_share_their_entries(tmp_path):
    source = """
        import numpy as np
        class Body:
            def __init__(self, number):
                self.mass, self.place = 1.0 + number, np.zeros(2 + number % 50)
        bodies = [Body(number) for number in range(300)] * 1000
        shifts, ring = np.arange(300_000) % 7, np.arange(8.0)
        for body in bodies:
            body.place += 1.0 / body.mass
        for shift in shifts:
            ring = np.roll(ring, shift)
        print(sum(body.place.sum() for body in bodies[:300]), ring)
    """
    script = write(tmp_path / "p.py", source)
    result = cli("record", "-o", tmp_path / "run.jitscope", "--set", "mode=graph", script)
    assert result.stdout == python(script).stdout
    loops = {row["line"]: row for row in loops_of(tmp_path / "run.jitscope")}
    assert min(loops[7]["graph_calls"], loops[9]["graph_calls"]) > 0
    # The size becomes an input after `dynamic_after` values.
    assert (loops[7]["compiles"], loops[9]["compiles"]) <= (4, 1)


def test_a_generator_that_many_calls_resume_leaves_no_negative_time(tmp_path):
    source = """
        import numpy as np
        def produce(x):
            while True:
                x = np.sort(x)
                yield x
        def take(items, x):
            return next(items)[:3] + x
        items, x = produce(np.zeros(50_000)), np.ones(3)
        [(take(items, x), sum(range(step % 7 * 3000))) for step in range(3000)]
    """
    session = tmp_path / "run.jitscope"
    assert (
        cli("record", "-o", session, "--set", "mode=eager", write(tmp_path / "p.py", source)).returncode == 0
    )
    assert min(row["self_seconds"] for row in functions(session).values()) >= 0


def test_other_threads_see_the_globals_of_a_loop_and_can_end_it(tmp_path):
    source = """
        import threading, time
        import numpy as np
        x, count, stops = np.zeros(4), 0, False
        def watch():
            global stops
            while count < 30_000_000:
                time.sleep(0.01)
            stops = True
        threading.Thread(target=watch).start()
        while not stops:
            x += 1
            count += 1
        print(x[0] == count)
    """
    result = cli(
        "record", "-o", tmp_path / "run.jitscope", "--set", "mode=graph", write(tmp_path / "p.py", source)
    )
    assert (result.stdout, result.stderr) == ("True\n", "")
    assert functions(tmp_path / "run.jitscope")["<module>, loop at line 10"]["graph_calls"] > 0


def test_ctrl_c_reaches_the_handler_around_a_compiled_loop(tmp_path):
    source = """
        import signal
        import numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x, count = np.zeros(4), 0
        try:
            while True:
                x[0] += 1
                count += 1
        except KeyboardInterrupt:
            print(x[0] == count > 0)
    """
    session = tmp_path / "run.jitscope"
    command = [sys.executable, "-m", "jitscope", "record", "-o", session, write(tmp_path / "p.py", source)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: '"verdict": "graph"' in cli("report", session, "--json").stdout)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "True\n"
        finally:
            process.kill()


def test_one_entry_serves_a_loop_that_drops_locals_and_counts_in_an_attribute(tmp_path):
    source = """
        import numpy as np
        class Clock:
            time = 0.0
        def main(clock, grid):
            clock.time = 0.0
            spent = np.ones(3)
            for step in range(50_000_000):
                if step % 3:
                    spent = grid[0] + 1
                    grid[1] = spent
                clock.time += 0.5
            return clock.time
        print(main(Clock(), np.zeros(4)))
    """
    result = cli("record", "-o", tmp_path / "run.jitscope", write(tmp_path / "p.py", source))
    assert result.stdout == "25000000.0\n"
    [loop] = loops_of(tmp_path / "run.jitscope")
    assert (loop["misses"], loop["verdict"]) == (1, "graph")
