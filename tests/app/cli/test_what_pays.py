"""What `record` leaves alone, because timing or compiling it would not pay."""

import json
import subprocess
import sys

from programs import cli, functions, rows, wait_until, write
from work_clock import cli_on_the_work_clock

SHORT_CALLS = """
    import numpy as np
    x = np.ones(3)
    def width(x):
        return x.ndim
    print(sum(map(width, [x] * 2_000_000)))
"""


def record(folder, source, *options):
    result = cli("record", "-o", folder / "run.jitscope", *options, write(folder / "p.py", source))
    assert result.stderr == ""
    return result.stdout, functions(folder / "run.jitscope")


def test_a_short_function_is_let_go_and_its_row_says_so(tmp_path):
    output, found = record(tmp_path, SHORT_CALLS)
    assert output == "2000000\n"
    assert found["width"]["partial"]
    assert 0 < found["width"]["calls"] < 1_000_000
    assert "not all of its calls were recorded" in found["width"]["reason"]
    assert f"{found['width']['calls']}+" in cli("report", tmp_path / "run.jitscope").stdout


def test_a_function_that_was_let_go_still_has_stats(tmp_path):
    output, _ = record(tmp_path, SHORT_CALLS + "    import jitscope; print(jitscope.stats(width)['partial'])")
    assert output == "2000000\nTrue\n"


def test_a_mode_keeps_the_counts_exact_and_no_call_is_dropped(tmp_path):
    _, found = record(tmp_path, SHORT_CALLS, "--set", "width:mode=eager")
    assert (found["width"]["calls"], found["width"]["partial"]) == (2_000_000, False)
    assert rows(tmp_path / "run.jitscope", "SELECT dropped FROM session") == [(0,)]


def test_a_function_that_is_worth_timing_keeps_exact_counts(tmp_path):
    source = """
        import numpy as np
        x = np.random.default_rng(0).random(20_000)
        def ordered(x):
            return np.sort(x, kind="stable")
        list(map(len, map(ordered, [x] * 500)))
    """
    _, found = record(tmp_path, source)
    assert (found["ordered"]["calls"], found["ordered"]["partial"]) == (500, False)


def test_a_live_setting_takes_up_a_function_that_was_let_go(tmp_path):
    source = """
        import itertools
        import numpy as np
        def width(x):
            return x.ndim
        sum(map(width, itertools.repeat(np.ones(3))))
    """
    session = tmp_path / "run.jitscope"
    command = [sys.executable, "-m", "jitscope", "record", "-o", session, write(tmp_path / "p.py", source)]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: '"partial": true' in cli("report", session, "--json").stdout)
            before = functions(session)["width"]["calls"]
            assert cli("set", session, "width:mode=eager").returncode == 0
            wait_until(lambda: functions(session)["width"]["calls"] > before + 2_000_000)
        finally:
            process.kill()


def test_a_capture_that_the_program_cannot_afford_is_abandoned(tmp_path):
    source = """
        import numpy as np
        def mix(x, depth):
            return x * 0.5 if depth == 0 else walk(x, depth - 1)
        body = "    total = max(abs(depth), 1)\\n" * 3000
        exec(f"def walk(x, depth):\\n{body}    return mix(x, depth) + 1")
        def outer(x):
            return walk(x, 12) + walk(x, 13)
        print(sum(map(outer, [np.ones(3)] * 40)))
    """
    output, found = record(tmp_path, source)
    assert output == "[1120. 1120. 1120.]\n"
    assert found["outer"]["entries"] == 0
    assert any("longer than the program can spare" in each["reason"] for each in found.values())
    replayed = cli("replay", tmp_path / "run.jitscope")
    assert (replayed.returncode, replayed.stderr) == (0, "")


def test_cold_code_is_not_captured_and_hot_code_is(tmp_path):
    source = """
        import numpy as np
        def set_up(size):
            return np.ones(size) * 2
        def step(x):
            return x * 0.5 + 1
        x = set_up(8) + set_up(8)
        for _ in range(100):
            x = step(x)
    """
    session = tmp_path / "run.jitscope"
    assert cli_on_the_work_clock("record", "-o", session, write(tmp_path / "p.py", source)).returncode == 0
    found = functions(session)
    assert (found["set_up"]["entries"], found["step"]["entries"]) == (0, 1)
    assert found["set_up"]["reason"] == "it has not taken enough time to be worth compiling"


def test_a_loop_that_is_only_ever_stopped_at_its_end_is_let_go(tmp_path):
    source = """
        import numpy as np
        def pad(x, widths):
            for i in range(widths):
                x[i] = np.sort(x, kind="stable")[i]
        x = np.zeros(400)
        any(map(pad, [x] * 100_000, [1] * 100_000))
    """
    verdict = {"signature": "", "device": "cpu", "size_class": 0, "side": "graph"}
    hot = {"__main__.pad, loop at line 3": {"verdicts": [verdict]}}
    profile = write(tmp_path / "hot.json", json.dumps({"version": 1, "functions": hot}))
    options = ["--profile", profile, "--set", "pad:min_instructions=1000"]
    cli("record", "-o", tmp_path / "run.jitscope", *options, write(tmp_path / "p.py", source))
    assert functions(tmp_path / "run.jitscope")["pad, loop at line 3"]["partial"]
