"""Running loops that are taken over on a device."""

import os

from devices import needs_doubles
from loop_dice import run_with_dice
from programs import cli, functions, python, recording, report, wait_until, write

pytestmark = needs_doubles

SMOOTHING = """
    import numpy as np

    def neighbours(a):
        return np.roll(a, 1) + np.roll(a, -1)

    u, v = np.arange(300, dtype=np.float32) % 7, np.zeros(300, np.float32)
    for step in range(30_000):
        u = np.minimum(neighbours(u) - u, 9) * 0.5
        v += u
        if step % 10_000 == 0:
            print(step, v[3])
    print(u.tolist(), v.tolist())
"""


def loops_of(session):
    return [row for row in report(session)["functions"] if row["kind"] == "loop"]


def test_a_batch_keeps_its_arrays_on_the_device(device, tmp_path):
    script, session = write(tmp_path / "p.py", SMOOTHING), tmp_path / "run.jitscope"
    result = cli("record", "-o", session, "--set", f"device={device}", "--set", "mode=graph", script)
    assert (result.stdout, result.stderr) == (python(script).stdout, "")
    [loop] = loops_of(session)
    assert loop["device"] == device
    assert loop["launches"] >= loop["graph_calls"] > 2 * loop["transfers"] > 0
    assert functions(session)["neighbours"]["calls"] == 30_000


def test_a_loop_tries_each_device(device, tmp_path, monkeypatch):
    script = write(
        tmp_path / "p.py", SMOOTHING.replace("30_000", "10**15").replace("print(step, v[3])", "v[:] = 0")
    )
    session = tmp_path / "run.jitscope"
    monkeypatch.setenv("JITSCOPE_DEVICE", f"cpu,{device}")
    with recording(session, script):
        wait_until(
            lambda: any(f"the fastest of cpu, {device}" in each["reason"] for each in loops_of(session))
        )
    [loop] = loops_of(session)
    assert {each["device"] for each in loop["devices"] if each["graph_seconds"]} == {"cpu", device}


def test_no_slowdown_is_claimed_for_calls_that_python_never_ran(device, tmp_path):
    script = """
        import numpy as np
        def wave(x):
            return np.cos(x) * 3
        for _ in range(3):
            wave(np.ones(9))
    """
    cli("record", "-o", "s", "--set", f"device={device}", write(tmp_path / "p.py", script), cwd=tmp_path)
    text = cli("report", tmp_path / "s").stdout
    assert "without 3 calls whose like never ran in CPython" in text
    assert "made this run slower" not in text


def test_generated_loops_agree_with_python(device, tmp_path, monkeypatch):
    """For a longer run: DEVICE_PROGRAMS=1000 SEED=1."""
    count, first = int(os.environ.get("DEVICE_PROGRAMS", "30")), int(os.environ.get("SEED", "0")) << 32
    monkeypatch.setenv("JITSCOPE_DEVICE", device)
    differences, loops = run_with_dice(tmp_path / "run.jitscope", "generated", first, count)
    assert differences == ""
    assert sum(loop["launches"] > 0 for loop in loops) > count / 10
