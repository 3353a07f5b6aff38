"""What-ifs, savings and remedies against real runs. The clock counts work, so the times repeat."""

import json

import pytest
from programs import cli, report, write
from work_clock import cli_on_the_work_clock

NESTED = """
    import time
    import numpy as np
    def leaf(x):
        for _ in range(12):
            x = x * 0.5 + 1
        return x
    def middle(x):
        return leaf(x) - leaf(x + 1) + leaf(x + 2)
    def outer(x):
        return middle(x) + middle(x * 2)
    # Compiles take real time, which the sleeps give them while the clock of the recording stands still.
    x = np.ones(4)
    print(sum((step < 2000 and time.sleep(0.001)) or outer(x)[0] for step in range(20_000)))
"""


def record(folder, name, *options):
    result = cli_on_the_work_clock("record", "-o", name, *options, "p.py", cwd=folder)
    assert result.returncode == 0, result.stderr
    return report(folder / name)


def what_if(folder, *options):
    return json.loads(cli("replay", "auto.jitscope", *options, "--json", cwd=folder).stdout)


def column(run, field):
    return {function["name"]: function[field] for function in run["functions"]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predictions")
    write(folder / "p.py", NESTED)
    return folder


@pytest.fixture(scope="module")
def recorded(folder):
    run = record(folder, "auto.jitscope")
    assert column(run, "calls")["leaf"] < 100_000, "it must have been inlined"
    return run


@pytest.mark.parametrize(
    "setting", ["limit_count=7", "limit_size=1000000", "sample_count=5", "eviction=cheapest"]
)
def test_a_change_that_decides_nothing_gives_what_was_recorded(folder, recorded, setting):
    predicted = what_if(folder, "--set", setting)
    assert (predicted["seconds"], predicted["margin_seconds"]) == (recorded["seconds"], 0)
    for field in ("calls", "graph_calls", "compiles", "self_seconds", "total_seconds"):
        assert column(predicted, field) == pytest.approx(column(recorded, field)), field
    assert predicted["unknowns"] == []


def test_without_graphs_the_inlined_calls_come_back(folder, recorded):
    predicted, real = (
        what_if(folder, "--set", "mode=eager"),
        record(folder, "eager.jitscope", "--set", "mode=eager"),
    )
    for name in ("leaf", "middle", "outer"):
        assert column(predicted, "calls")[name] == pytest.approx(column(real, "calls")[name], rel=0.02)
    assert real["seconds"] > 2 * recorded["seconds"]
    assert abs(predicted["seconds"] - real["seconds"]) <= predicted["margin_seconds"] < real["seconds"] / 2
    saved = recorded["saved"]
    assert 0 < saved["low_seconds"] < real["seconds"] - recorded["seconds"] < saved["high_seconds"]


def test_the_figures_of_a_row_are_of_the_same_calls(tmp_path):
    source = """
        import numpy as np
        def total(x, steps):
            for _ in range(steps):
                x = x * 0.5 + 1
            return x
        [total(np.ones(3), 200) for _ in range(3000)]
        [total(np.ones(3, np.float32), 2) for _ in range(3)]
    """
    write(tmp_path / "p.py", source)
    (row,) = record(tmp_path, "run.jitscope")["functions"]
    assert row["eager_seconds"] / row["graph_seconds"] == pytest.approx(row["speedup"])


def test_a_function_that_was_let_go_gets_no_mode_and_its_calls_are_estimated(tmp_path):
    source = """
        import numpy as np
        def width(x):
            return x.ndim + len(str(x.shape))
        def survey(x):
            return sum(map(eval("width"), [x] * 2_000_000))
        survey(np.ones(3))
    """
    write(tmp_path / "p.py", source)
    assert column(record(tmp_path, "auto.jitscope"), "partial")["width"]
    assert cli("tune", "auto.jitscope", "-o", "tuned.json", cwd=tmp_path).returncode == 0
    assert "mode" not in json.loads((tmp_path / "tuned.json").read_text())["functions"].get(
        "__main__.width", {}
    ).get("settings", {})
    assert column(what_if(tmp_path, "--set", "mode=eager"), "calls")["width"] > 500_000


def test_tune_prints_commands_that_run(folder, recorded):
    printed = cli("tune", "auto.jitscope", "-o", "my tuned.json", cwd=folder).stdout
    assert "\n  jitscope run --profile 'my tuned.json' p.py\n" in printed
    assert "With the profile, the whole run would " in printed
    result = cli("run", "--profile", "my tuned.json", "p.py", cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")


def test_reruns_weigh_threads_and_show_fast_math_without_choosing_it(tmp_path):
    source = """
        import numpy as np
        def energy(x):
            return np.tanh(x * x).sum()
        x = np.random.default_rng(0).random(10_000)
        print([energy(x + step) for step in range(-2, 2)])
    """
    write(tmp_path / "work/p.py", source)
    cli("record", "-o", "../run.jitscope", "p.py", cwd=tmp_path / "work")
    result = cli("tune", "run.jitscope", "-o", "tuned.json", "--rerun", "--json", cwd=tmp_path)
    reruns = json.loads(result.stdout)["reruns"]
    assert [len(reruns["seconds"][name]) for name in ("the profile", "math=fast")] == [3, 3]
    (moved,) = reruns["fast_moved"]
    assert moved["function"] == "energy" and 0 < moved["largest_error"] < 1e-12
    settings = json.loads((tmp_path / "tuned.json").read_text()).get("settings", {})
    assert "math" not in settings and ("threads" in settings) == bool(reruns["chosen"])

    (tmp_path / "work/p.py").write_text("raise SystemExit('broken\\njitscope: a notice')")
    result = cli("tune", "run.jitscope", "-o", "tuned.json", "--force", "--rerun", cwd=tmp_path)
    assert (
        result.returncode == 2 and "status 1: broken; tuned.json is as the replays left it" in result.stderr
    )
