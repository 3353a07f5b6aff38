"""Kills recorded programs at random moments, and measures how much of each session is missing.

usage: kills.py [KILLS]
"""

import json
import mmap
import os
import random
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_CALLS = 1 << 20
PROMISED_MS = 250

# Each call's time goes to shared memory, which a kill does not lose.
PROGRAM = """
import ctypes, mmap, os, struct, sys, time
import numpy as np

def blend(x):
    return np.sqrt(x * 0.5 + x)

with open("times", "r+b") as file:
    times = mmap.mmap(file.fileno(), 0)
end = time.monotonic() + float(sys.argv[2])
for call in range(1, len(times) // 8):
    blend(np.ones(20_000 + call % 7))
    struct.pack_into("d", times, 8 * call, now := time.monotonic())
    struct.pack_into("q", times, 0, call)
    if now > end and sys.argv[1] == "exit":
        os._exit(0)
    if now > end and sys.argv[1] == "segfault":
        ctypes.string_at(0)
"""


def lost_ms(folder, how, after):
    """From the first call that the session lacks to the last that was made."""
    session = folder / "run.jitscope"
    jitscope = [sys.executable, "-m", "jitscope"]
    with (folder / "times").open("w+b") as file:
        file.truncate(8 * MOST_CALLS)
        times = mmap.mmap(file.fileno(), 0)
    with subprocess.Popen(
        [*jitscope, "record", "-o", session, "--force", "--set", "mode=eager", "main.py", how, str(after)],
        cwd=folder,
    ) as process:
        while how == "kill" and not struct.unpack_from("q", times)[0]:
            time.sleep(0.001)
        if how == "kill":
            time.sleep(after)
            os.kill(process.pid, signal.SIGKILL)
    report = json.loads(subprocess.check_output([*jitscope, "report", session, "--json"]))
    assert (report["complete"], report["live"], report["dropped"]) == (False, False, 0)
    subprocess.run([*jitscope, "replay", session], check=True, stdout=subprocess.DEVNULL)
    [made] = struct.unpack_from("q", times)
    kept = sum(function["calls"] for function in report["functions"] if function["kind"] == "function")
    first_lost, last = (struct.unpack_from("d", times, 8 * call)[0] for call in (min(kept + 1, made), made))
    return 1000 * (last - first_lost)


def main():
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "main.py").write_text(PROGRAM)
        worst = 0
        for how, count in (("kill", kills), ("segfault", kills // 10), ("exit", kills // 10)):
            losses = [lost_ms(folder, how, random.uniform(0, 0.8)) for _ in range(max(1, count))]
            median = statistics.median(losses)
            print(f"{how}: {len(losses)} sessions opened; lost {median:.0f} ms, at worst {max(losses):.0f}")
            worst = max(worst, *losses)
    return 0 if worst <= PROMISED_MS else 1


if __name__ == "__main__":
    sys.exit(main())
