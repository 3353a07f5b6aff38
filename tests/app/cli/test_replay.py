import json
import pathlib
import shutil
import sqlite3

import pytest
from programs import cli, functions, recording, rows, wait_until, write
from work_clock import cli_on_the_work_clock

ROOT = pathlib.Path(__file__).parents[3]
COUNTS = ("calls", "graph_calls", "hits", "misses", "compiles", "evictions", "entries")


def sets(settings):
    return [word for setting in settings.split() for word in ("--set", setting)]


def record(session, settings, *program):
    result = cli("record", "--force", "-o", session, *sets(settings), *program)
    assert result.returncode == 0, result.stderr
    return session


def replay(session, settings="", *options):
    result = cli("replay", session, *sets(settings), *options, "--json")
    assert result.returncode == 0, result.stderr
    outcome = json.loads(result.stdout)
    return outcome | {"functions": {function["name"]: function for function in outcome["functions"]}}


def counts(by_name):
    return {name: [stats[count] for count in COUNTS] for name, stats in by_name.items()}


def example(name, steps):
    return ROOT / f"resources/examples/{name}.py", "--steps", steps


def assert_reproduced(session):
    outcome = replay(session)
    assert outcome["reproduced"]["decisions"] > 0
    assert outcome["reproduced"]["differences"] == 0
    assert counts(outcome["functions"]) == counts(functions(session))


@pytest.mark.parametrize(
    ("program", "variations"),
    [
        (example("batches", 30), ["dynamic_after=0", "dynamic_after=1 limit_count=1"]),
        (example("thrash", 26), ["limit_count=12", "eviction=cheapest", "limit_size=30"]),
        (example("schedule", 200), ["dynamic_after=0", "scalars_as_inputs=true", "limit_size=3"]),
        (example("phases", 80), ["dynamic_after=0 eviction=least_recent", "mode=eager"]),
        *(
            (
                (ROOT / "tests/support/sequences.py", seed, 80),
                [
                    "limit_count=3 dynamic_after=1",
                    "dynamic_after=0",
                    "scalars_as_inputs=true eviction=cheapest limit_count=4",
                ],
            )
            for seed in range(3)
        ),
    ],
)
def test_predicted_counts_are_those_of_a_real_rerun(tmp_path, program, variations):
    session = record(tmp_path / "a.jitscope", "mode=graph", *program)
    assert_reproduced(session)
    for settings in variations:
        rerun = record(tmp_path / "b.jitscope", f"mode=graph {settings}", *program)
        assert counts(replay(session, settings)["functions"]) == counts(functions(rerun)), settings


@pytest.mark.parametrize("mode", ["graph", "auto", "eager"])
@pytest.mark.parametrize(
    ("body", "arguments", "settings"),
    [
        ("x * k if k >= 0 else int('no')", "x, n % 7 - 1", "scalars_as_inputs=true"),
        ("x if k == 0 else f(x * 2, k - 1) + 1", "x[: 4 + n % 3], n % 4 + 1", ""),
        ("(x * 2).reshape(k)", "x, [(3, 4), (4, 3), (2, 6), (12,), (-1,)][n % 5]", "limit_count=3"),
        ("x + k", "x, [x, x.copy(), np.float32(2), x[:1], x][n % 5]", "limit_count=2 eviction=least_recent"),
        ("inner(x) * k", "x, n % 5", "dynamic_after=2"),
    ],
)
def test_a_recording_in_any_mode_predicts_graph_mode(tmp_path, mode, body, arguments, settings):
    script = write(
        tmp_path / "p.py",
        f"""
        import contextlib, numpy as np
        def inner(x): return x + 1
        def f(x, k): return {body}
        x = np.ones(12)
        for n in range(24):
            with contextlib.suppress(ValueError): f({arguments})
        """,
    )
    predicted = replay(record(tmp_path / "a.jitscope", f"mode={mode}", script), f"mode=graph {settings}")[
        "functions"
    ]
    real = functions(record(tmp_path / "b.jitscope", f"mode=graph {settings}", script))
    assert counts(predicted)["f"] == counts(real)["f"]


def test_a_call_that_does_nothing_says_nothing_of_eager_time(tmp_path):
    source = "import numpy as np\ndef f(x, k): return x * k if k else x\n"
    source += "for n in range(30): f(np.ones(9999), n % 3)"
    session = record(tmp_path / "a.jitscope", "mode=graph", write(tmp_path / "p.py", source))
    assert "eager was never timed" in replay(session, "mode=eager")["functions"]["f"]["unknowns"][0]


def test_code_that_is_rebuilt_after_a_callback_is_found_and_bounded(tmp_path):
    source = "import numpy as np\ndef f(x): return np.trim_zeros(x) * 2\n"
    source += "for n in range(2, 30): f(1 * (np.arange(40) < n))"
    session = record(tmp_path / "a.jitscope", "mode=graph dynamic_after=0", write(tmp_path / "p.py", source))
    assert "built again 27 times" in cli("report", session).stdout
    assert rows(session, "SELECT nodes < later_graphs FROM entries") == [(1,)]


def test_an_eager_recording_tells_the_counts_but_not_the_times(tmp_path):
    script = write(
        tmp_path / "p.py",
        "import numpy as np\ndef f(x, k): return x * k\nfor n in range(40): f(np.ones(2 + n % 6), n % 2)",
    )
    session = record(tmp_path / "a.jitscope", "mode=eager", script)
    real = functions(record(tmp_path / "b.jitscope", "mode=graph", script))
    script.unlink()
    predicted = replay(session, "mode=graph")["functions"]
    assert counts(predicted) == counts(real)
    assert (predicted["f"]["graph_seconds"], predicted["f"]["estimated_calls"]) == (None, 40)
    assert "graph was never timed" in cli("replay", session, "--set", "mode=graph").stdout


def test_auto_is_reproduced_with_threads_nested_calls_and_live_changes(tmp_path):
    script = write(
        tmp_path / "p.py",
        """
        import itertools, os, threading
        import numpy as np
        def inner(x): return x * x + 1
        def outer(x): return inner(x).sum() + inner(x + 1).max()
        def work():
            for size in itertools.cycle((10, 50_000, 300, 20, 9000)):
                outer(np.ones(size, np.float32 if size % 3 else np.float64))
                if os.path.exists(__file__ + ".stop"): return
        other = threading.Thread(target=work)
        other.start(), work(), other.join()
        """,
    )
    session = tmp_path / "run.jitscope"
    with recording(session, script) as process:
        wait_until(lambda: len(rows(session, "SELECT DISTINCT function_id FROM verdicts")) > 0)
        for change in ("adj_coef=50", "limit_count=1", "mode=graph", "limit_count=8", "mode=auto"):
            assert cli("set", session, change).returncode == 0
        write(tmp_path / "p.py.stop", "")
        assert process.wait() == 0
    assert functions(session)["outer"]["evictions"] > 0
    assert_reproduced(session)


@pytest.fixture(scope="module")
def thrash(tmp_path_factory):
    return record(tmp_path_factory.mktemp("replay") / "run.jitscope", "mode=graph", *example("thrash", 26))


def changed(session, folder, sql):
    copy = shutil.copy(session, folder / "changed.jitscope")
    with sqlite3.connect(copy) as connection:
        connection.executescript(sql)
    connection.close()
    return copy


def test_a_decision_that_the_policy_would_not_make_is_counted(thrash, tmp_path):
    forged = changed(thrash, tmp_path, "UPDATE evictions SET reason = 'limit_size' WHERE entry_id = 1")
    assert replay(forged)["reproduced"]["differences"] == 1


def test_it_says_what_the_recording_cannot_tell(thrash, tmp_path):
    elsewhere = replay(thrash, "device=cuda")["functions"]["condition"]
    assert (elsewhere["graph_seconds"], "never ran on cuda" in elsewhere["unknowns"][0]) == (None, True)
    torn = changed(thrash, tmp_path, "UPDATE session SET dropped = 7; DELETE FROM forms WHERE id % 2 = 0")
    text = cli("replay", torn, "--set", "limit_count=2").stdout
    assert "7 events were dropped" in text
    assert "no recorded signature" in text


@pytest.mark.parametrize("steps", [3, 3000])
def test_a_very_large_function_is_not_traced_for_its_signature_alone(tmp_path, steps):
    source = "import numpy as np\ndef main(x):\n" + "    x = x + 1\n" * steps + "main(np.ones(3))\n"
    session = record(tmp_path / "run.jitscope", "mode=eager", write(tmp_path / "large.py", source))
    assert functions(session)["main"]["calls"] == 1
    assert ("no recorded signature" in cli("replay", session, "--set", "mode=graph").stdout) == (steps > 3)


def test_calls_that_a_loop_inlined_are_in_the_reproduction(tmp_path):
    source = """
        import numpy as np
        def step(x): return (x * 0.5 + 1) * 0.25 - x / 8
        x = np.ones(4)
        for _ in range(300_000): x = step(x)
        """
    session, script = tmp_path / "run.jitscope", write(tmp_path / "p.py", source)
    assert cli_on_the_work_clock("record", "-o", session, script).returncode == 0
    step = functions(session)["step"]
    assert step["calls"] > step["hits"] + step["misses"] + step["eager_calls"]
    assert_reproduced(session)


def test_scopes_narrow_a_what_if(thrash):
    def evictions(*scope):
        return replay(thrash, "limit_count=12", *scope)["functions"]["condition"]["evictions"]

    assert evictions("--function", "condition") == evictions("--device", "cpu") == 0
    assert evictions("--device", "cuda") == functions(thrash)["condition"]["evictions"] > 0
    assert (
        "no function named 'nobody'"
        in cli("replay", thrash, "--set", "mode=eager", "--function", "nobody").stderr
    )


def test_predicted_memory_keeps_to_its_limit(thrash):
    limit = functions(thrash)["condition"]["peak_bytes"] // 2
    assert 0 < replay(thrash, f"limit_bytes={limit}")["peak_bytes"] <= limit


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM patterns",
        "UPDATE journal SET data = x'05ff'",
        "UPDATE call_chunks SET data = x'02000007'",
    ],
)
def test_a_damaged_session_is_an_error(thrash, tmp_path, sql):
    result = cli("replay", changed(thrash, tmp_path, sql), "--set", "limit_count=2")
    assert (result.returncode, "damaged" in result.stderr) == (2, True)


def test_the_report_ends_with_a_remedy_that_works(thrash):
    # Their order goes by sampled times, which a busy machine changes.
    findings = json.loads(cli("report", thrash, "--json").stdout)["findings"]
    assert [each["settings"] for each in findings if each["kind"] == "thrash"] == [{"limit_count": "12"}]
    assert "set limit_count=12" in cli("report", thrash).stdout.split("Findings")[1]
    assert rows(thrash, "SELECT recompiled_as FROM evictions WHERE entry_id = 1") == [(13,)]
