"""Measures the sampler: `accuracy`, `cost` or `hour`, or else all three."""

import concurrent.futures
import contextlib
import dis
import itertools
import json
import multiprocessing
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import jitscope
from jitscope import _engine

POOL = concurrent.futures.ThreadPoolExecutor(32)
SETTLING_SECONDS, STRETCH_SECONDS = 50, 20
SELF_TIMED = Path(__file__).parents[1] / "programs" / "self_timed.py"


def cli(*arguments):
    return subprocess.check_output([sys.executable, "-m", "jitscope", *map(str, arguments)], text=True)


def accuracy(folder):
    source = SELF_TIMED.read_text().splitlines()
    for rounds in (1, 20, 500):
        session = folder / f"{rounds}.jitscope"
        start = time.perf_counter()
        truth = json.loads(cli("record", "-o", session, SELF_TIMED, rounds, 1))
        whole = time.perf_counter() - start
        report = json.loads(cli("report", session, "--json"))
        sampled = {
            line["line"]: line["seconds"] for line in report["lines"] if line["file"] == str(SELF_TIMED)
        }
        parts = sum(seconds for kind, seconds in report["breakdown"].items() if kind != "unsampled")
        print(f"{rounds} rounds: parts {parts:.3f} s, recording {report['seconds']:.3f}, process {whole:.3f}")
        for line, seconds in truth.items():
            error = sampled.get(int(line), 0) / seconds - 1
            name = source[int(line) - 1].partition("# ")[2]
            print(f"  {name:22} {seconds / parts:6.1%} of the run, off by {error:+.1%}")


def python_work(steps=100_000):
    sum(step * step % 7 for step in range(steps))


def small_arrays():
    x = np.ones(16)
    for _ in range(5_000):
        x = x * 0.5 + 1


def temporaries():
    x = np.ones(10_000)
    for _ in range(1_000):
        x = x * 0.5 + 1


def deep(depth=500):
    return deep(depth - 1) if depth else python_work()


def many_threads():
    """They all want the interpreter at once."""
    meeting = threading.Barrier(32)
    list(POOL.map(lambda _: (meeting.wait(), python_work(20_000)), range(32)))


def branching(depth=23):
    """Nearly every sample has a new stack."""
    if depth > 1:
        branching(depth - 1)
        branching(depth - 2)


WORKLOADS = (python_work, small_arrays, temporaries, deep, branching, many_threads)


def seconds_of_thread(name):
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            if (task / "comm").read_text().strip() == name:
                return int((task / "schedstat").read_text().split()[0]) / 1e9
    raise LookupError(name)


def timed(work, seconds):
    """The time of one run of it."""
    start, runs = time.perf_counter(), 0
    while runs == 0 or time.perf_counter() - start < seconds:
        work()
        runs += 1
    return (time.perf_counter() - start) / runs


def cost(folder):
    """Runs with and without the sampler take turns, since the machine's speed drifts."""
    print(f"{len(os.sched_getaffinity(0))} cores")
    for work in WORKLOADS:
        ratios, end, before = [], time.perf_counter() + 30, timed(work, 0.03)
        while time.perf_counter() < end:
            sampler = _engine.Sampler(dis, set(sys.stdlib_module_names))
            # A new sampler has code to read, and its pace to find.
            timed(work, 0.05)
            sampled = timed(work, 0.03)
            sampler.stop()
            ratios.append(2 * sampled / (before + (before := timed(work, 0.03))))
        with jitscope.record(folder / f"{work.__name__}.jitscope"):
            start = time.perf_counter()
            timed(work, 2)
            share = seconds_of_thread("jitscope-sample") / (time.perf_counter() - start)
        low, _, high = statistics.quantiles(ratios)
        noise = (high - low) / len(ratios) ** 0.5
        print(
            f"  {work.__name__:13} slower by {statistics.median(ratios) - 1:+.1%} ± {noise:.1%};"
            f" the sampler's thread took {share:.2%} of a core"
        )


def record_a_late_stretch(work, session, delay):
    time.sleep(delay)
    with jitscope.record(session):
        time.sleep(SETTLING_SECONDS)
        timed(work, STRETCH_SECONDS)


def hour(folder):
    """An hour's work is made of copies of a stretch that was recorded once the rate had settled."""
    works = (temporaries, deep, branching, many_threads)
    sessions = [folder / f"hour_of_{work.__name__}.jitscope" for work in works]
    with concurrent.futures.ProcessPoolExecutor(len(works), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(record_a_late_stretch, works, sessions, itertools.count(0, STRETCH_SECONDS)))
    for work, session in zip(works, sessions, strict=True):
        with contextlib.closing(sqlite3.connect(session)) as db, db:
            [(length, last)] = db.execute("SELECT max(end_ns), max(id) FROM sample_chunks")
            copies = 3600 // STRETCH_SECONDS
            for copy in range(1, copies):
                db.execute(
                    "INSERT INTO sample_chunks SELECT NULL, process, kind, start_ns + :by, end_ns + :by,"
                    " work_ns, data FROM sample_chunks WHERE id <= :last ORDER BY id",
                    {"by": copy * length, "last": last},
                )
            for table in ("session", "processes"):
                db.execute(f"UPDATE {table} SET duration_ns = ?", [copies * length])
        start = time.perf_counter()
        cli("report", session)
        taken = time.perf_counter() - start
        print(f"{work.__name__:13} {session.stat().st_size / 1e6:5.1f} MB, report in {taken:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (accuracy, cost, hour):
            if measure.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                measure(Path(scratch))
