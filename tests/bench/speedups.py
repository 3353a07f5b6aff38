"""Times the workloads under NumPy and jitscope in one run, and prints a Markdown table: speedups.py [NAME...]

The two sides take turns, so that a drift in the machine's speed meets both.
"""

import statistics
import sys
import time

import numpy as np
from workloads import WORKLOADS

import jitscope

ROUNDS = 5
SECONDS_PER_TURN = 0.15


def median_call(function, arguments):
    start = time.perf_counter()
    function(*arguments)
    batch = max(1, int(2e-3 / (time.perf_counter() - start)))
    samples, end = [], time.perf_counter() + SECONDS_PER_TURN
    while time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(batch):
            function(*arguments)
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples)


def measure(name):
    kind, function, make_arguments = WORKLOADS[name]
    jitted, arguments = jitscope.jit(function), make_arguments(np.random.default_rng(0))
    jitted(*arguments)
    while jitscope.stats(jitted)["verdict"] == "undecided":
        jitted(*arguments)
    turns = [[median_call(side, arguments) for side in (function, jitted)] for _ in range(ROUNDS)]
    plain, ours = (statistics.median(side) * 1e6 for side in zip(*turns, strict=True))
    stats = jitscope.stats(jitted)
    compiling = f"{stats['compile_seconds'] * 1e3:.0f}" if stats["compiles"] else "-"
    times = f"{plain:,.1f} | {ours:,.1f} | {plain / ours:.1f}"
    return f"| `{name}` | {kind} | {times} | {compiling} | {stats['verdict']} |"


if __name__ == "__main__":
    print("| Workload | Kind | NumPy, µs | jitscope, µs | Speed-up | Capture and compile, ms | Verdict |")
    print("|---|---|--:|--:|--:|--:|---|")
    for workload in sys.argv[1:] or WORKLOADS:
        print(measure(workload), flush=True)
