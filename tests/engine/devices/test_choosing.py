"""Listing, sampling, switching and tuning devices, through the test doubles, whose times mean nothing."""

import json
import os

import pytest
from programs import cli, functions, python, recording, report, rows, wait_until, write
from work_clock import cli_on_the_work_clock

WITHOUT_DEVICES = {"DOUBLE_CUDA_DEVICES": "0", "DOUBLE_ASCEND_DEVICES": "0"}
COUNTS = ("calls", "graph_calls", "hits", "misses", "compiles", "evictions", "device")

PROGRAM = """
    import numpy as np

    def blend(x, y):
        return x * 0.5 + y

    x = np.arange(500, dtype=np.float32)
    for _ in range(120):
        assert np.array_equal(blend(x, x), x * 1.5)
"""

ENDLESS = """
    import time
    import numpy as np

    def blend(x):
        return x * 0.5 + x

    while True:
        assert blend(np.ones(100, np.float32))[7] == 1.5
        time.sleep(0.002)
"""


def on_a_laptop(*arguments):
    return cli(*arguments, env=os.environ | WITHOUT_DEVICES)


def json_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def by_name(items, key="name"):
    return {item[key]: item for item in items}


def assert_reproduced(session):
    outcome = json_of(on_a_laptop("replay", session, "--json"))
    assert outcome["reproduced"]["differences"] == 0 < outcome["reproduced"]["decisions"]
    for name, stats in functions(session).items():
        replayed = by_name(outcome["functions"])[name]
        assert [replayed[count] for count in COUNTS] == [stats[count] for count in COUNTS]


@pytest.fixture(scope="module")
def sampled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    session = folder / "run.jitscope"
    result = cli_on_the_work_clock(
        "record", "-o", session, "--devices", "cpu,cuda", write(folder / "blend.py", PROGRAM)
    )
    assert result.returncode == 0, result.stderr
    return session


def test_devices_are_listed_with_their_libraries_or_why_they_are_missing():
    here = by_name(json_of(cli("devices", "--json")))
    for name in ("cuda", "cuda:1"):
        assert here[name]["available"]
        assert here[name]["memory_bytes"] > 0
        assert here[name]["libraries"]
    assert here["cuda"]["model"] in cli("devices").stdout

    laptop = by_name(json_of(on_a_laptop("devices", "--json")))
    assert {name: each["available"] for name, each in laptop.items()} == {
        "cpu": True,
        "cuda": False,
        "ascend": False,
    }
    assert f"missing: {laptop['cuda']['reason']}" in on_a_laptop("devices").stdout


def test_a_recording_on_the_cpu_loads_no_vendors_library(tmp_path):
    ending = "import time; time.sleep(0.3); print(open('/proc/self/maps').read())"
    session = tmp_path / "run.jitscope"
    result = cli("record", "-o", session, write(tmp_path / "blend.py", f"{PROGRAM}    {ending}"))
    assert "_engine" in result.stdout
    assert not any(library in result.stdout for library in ("libcuda", "libnvrtc", "libascendcl"))
    assert [device["name"] for device in report(session)["devices"]] == ["cpu"]


def test_each_device_is_sampled_and_reported_apart(sampled):
    whole = json_of(on_a_laptop("report", sampled, "--json"))
    assert [(each["name"], each["available"]) for each in whole["devices"]] == [("cpu", True), ("cuda", True)]
    blend = whole["functions"][0]
    assert "the fastest of cpu, cuda" in blend["reason"]
    cpu, cuda = blend["devices"]
    assert cpu["calls"] + cuda["calls"] == 120
    assert all(each[time] > 0 for each in (cpu, cuda) for time in ("graph_seconds", "eager_seconds"))
    assert cpu["transfer_seconds"] is None
    assert min(cuda["transfer_seconds"], cuda["launch_seconds"], cuda["kernel_seconds"]) > 0
    assert rows(sampled, "SELECT device FROM entries ORDER BY id") == [("cpu",), ("cuda",)]
    assert set(rows(sampled, "SELECT device FROM verdicts")) == {("cpu",), ("cuda",)}
    text = on_a_laptop("report", sampled).stdout
    assert "transfer" in text.partition("By device")[2]
    assert whole["devices"][1]["model"] in text


def test_sampling_is_reproduced_without_the_device(sampled):
    assert_reproduced(sampled)


def test_a_what_if_uses_what_was_measured_on_that_device(sampled):
    def blend_on(device):
        sets = ("--set", f"device={device}", "--set", "mode=graph")
        return json_of(on_a_laptop("replay", sampled, *sets, "--json"))["functions"][0]

    for measured in functions(sampled)["blend"]["devices"]:
        predicted = blend_on(measured["device"])
        assert (predicted["device"], predicted["compiles"], predicted["unknowns"]) == (
            measured["device"],
            1,
            [],
        )
        assert predicted["graph_seconds"] == pytest.approx(measured["graph_seconds"], rel=0.25)
    unknown = blend_on("ascend")
    assert unknown["graph_seconds"] is None
    assert "never ran on ascend" in unknown["unknowns"][0]


def test_a_profile_is_tuned_without_the_device_and_loads_only_with_it(sampled, tmp_path):
    path = tmp_path / "tuned.json"
    chosen = json_of(on_a_laptop("tune", sampled, "-o", path, "--json"))["devices"]["blend"]
    profile = json.loads(path.read_text())
    settings = profile["functions"]["__main__.blend"]["settings"]
    assert settings["device"] == chosen

    settings["device"] = "cuda"
    path.write_text(json.dumps(profile))
    again = ("record", "-o", tmp_path / "again.jitscope", "--profile", path, sampled.with_name("blend.py"))
    refused = on_a_laptop(*again)
    assert refused.returncode == 2
    assert "the profile cannot be used here, because the device cuda is not available" in refused.stderr
    assert on_a_laptop("replay", sampled, "--profile", path).returncode == 0
    assert cli(*again).returncode == 0
    assert [each["device"] for each in functions(tmp_path / "again.jitscope")["blend"]["devices"]] == ["cuda"]


def test_the_program_decides_whether_it_has_the_device(tmp_path):
    def calls_on(device):
        return rows(session, f"SELECT total(calls) FROM call_summaries WHERE device = '{device}'")[0][0]

    session = tmp_path / "run.jitscope"
    with recording(session, write(tmp_path / "endless.py", ENDLESS)) as program:
        wait_until(lambda: calls_on("cpu") > 20)
        assert on_a_laptop("set", session, "device=cuda:1").returncode == 0
        wait_until(lambda: calls_on("cuda:1") > 20)
        refused = cli("set", session, "device=cuda:2")
        assert refused.returncode == 2
        assert "the device cuda:2 is not available: there are only 2" in refused.stderr
        before = calls_on("cuda:1")
        wait_until(lambda: calls_on("cuda:1") > before + 20)
        assert program.poll() is None
    assert [each["available"] for each in report(session)["devices"]] == [True, True, False]


def test_limits_and_replay_follow_switches_and_tensors(tmp_path):
    source = """
        import jitscope, numpy as np

        @jitscope.jit(mode="graph", limit_count=1)
        def double(x):
            return x + x

        x = np.ones(10, np.float32)
        with jitscope.record("run.jitscope"):
            for device in ("cpu", "cuda", "cpu", "cuda", "cpu"):
                jitscope.configure(device=device)
                double(x), double(x)
            double(jitscope.asarray(x, device="cuda:1"))
    """
    result = python(write(tmp_path / "switch.py", source), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    session = tmp_path / "run.jitscope"
    recorded = functions(session)["double"]
    assert [recorded[count] for count in COUNTS] == [11, 11, 8, 3, 3, 0, "cuda:1"]
    assert_reproduced(session)
    predicted = json_of(on_a_laptop("replay", session, "--set", "sample_count=9", "--json"))["functions"][0]
    assert [predicted[count] for count in COUNTS] == [recorded[count] for count in COUNTS]


def test_a_function_that_is_never_compiled_is_sampled_too(tmp_path):
    session = tmp_path / "run.jitscope"
    options = ("--devices", "cpu,cuda", "--set", "mode=eager")
    assert cli("record", "-o", session, *options, write(tmp_path / "blend.py", PROGRAM)).returncode == 0
    assert [each["eager_seconds"] > 0 for each in functions(session)["blend"]["devices"]] == [True, True]
    assert_reproduced(session)


def test_a_callee_has_its_turns_before_its_caller_takes_it_along(tmp_path):
    source = """
        import numpy as np

        def inner(x):
            return x * x + 1

        def outer(x):
            return inner(x) - inner(x + 1)

        def main():
            x = np.random.default_rng(0).integers(0, 300, 300).astype(np.float32)
            for _ in range(150):
                assert np.array_equal(outer(x), -2 * x - 1)

        main()
    """
    session = tmp_path / "run.jitscope"
    result = cli_on_the_work_clock(
        "record", "-o", session, "--devices", "cuda,cpu", write(tmp_path / "nested.py", source)
    )
    assert result.returncode == 0, result.stderr
    for name in ("inner", "outer"):
        assert "the fastest of cpu, cuda" in functions(session)[name]["reason"]
    assert_reproduced(session)
    sets = ("--set", "device=cuda", "--set", "main:device=cpu", "--set", "mode=eager")
    predicted = by_name(json_of(on_a_laptop("replay", session, *sets, "--json"))["functions"])
    assert (predicted["outer"]["calls"], predicted["inner"]["calls"]) == (150, 0)


def test_the_report_says_what_ran_on_the_host_and_no_more(tmp_path):
    program = """
        import numpy as np

        def product(a):
            return a @ a

        for _ in range(20):
            assert product(np.ones((8, 8), np.int64))[0, 0] == 8
    """
    session = tmp_path / "run.jitscope"
    settings = ("--set", "device=cuda", "--set", "mode=eager")
    assert cli("record", "-o", session, *settings, write(tmp_path / "main.py", program)).returncode == 0
    text = cli("report", session).stdout
    assert "Host fallbacks\n  product (main.py:" in text
    assert "ran on the host, not on cuda" in text
    assert "it ran in CPython" not in text
