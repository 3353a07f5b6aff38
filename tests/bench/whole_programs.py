"""Times whole programs under `python` and `jitscope record`, and prints Markdown: whole_programs.py SCRIPT...

Each script runs in its own folder, and reads SCRIPT.stdin if there is one. Start-up counts, and no kernel
comes from disk. The ways take turns, and the least of two runs stands.
"""

import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = 2


def run(script, cores, *, is_recorded):
    """Give its seconds and its output."""
    feed = script.with_name(f"{script.name}.stdin")
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as folder:
        record = ["-m", "jitscope", "record", "-o", f"{folder}/run"] * is_recorded
        start = time.perf_counter()
        result = subprocess.run(
            [sys.executable, *record, script.name],
            cwd=script.parent,
            env=os.environ | {"JITSCOPE_CACHE_DIR": folder},
            input=feed.read_bytes() if feed.exists() else b"",
            capture_output=True,
            check=True,
        )
        return time.perf_counter() - start, result.stdout


def measure(script, cores):
    """Give the seconds under Python, and how many times faster it is when recorded."""
    rounds = [[run(script, cores, is_recorded=way) for way in (False, True)] for _ in range(ROUNDS)]
    if any(plain[1] != ours[1] for plain, ours in rounds):
        sys.exit(f"{script} prints something else under jitscope")
    plain, ours = (min(seconds for seconds, _ in way) for way in zip(*rounds, strict=True))
    return plain, plain / ours


def main():
    every_core = os.sched_getaffinity(0)
    print("| Program | Python, s | Times faster | On one core |\n|---|--:|--:|--:|")
    gains = []
    for script in map(pathlib.Path, sys.argv[1:]):
        (plain, gain), (_, alone) = (
            measure(script.absolute(), cores) for cores in (every_core, {min(every_core)})
        )
        gains.append((gain, alone))
        print(f"| `{script.stem}` | {plain:.2f} | {gain:.2f} | {alone:.2f} |", flush=True)
    means = (f"{statistics.geometric_mean(each):.2f}" for each in zip(*gains, strict=True))
    print("| Geometric mean | |", " | ".join(means), "|")


if __name__ == "__main__":
    main()
