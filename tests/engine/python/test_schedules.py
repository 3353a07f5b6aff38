"""A hot kernel tries other schedules and keeps the winner. None of them may change a bit."""

import json
import os
import pathlib
import runpy

import numpy as np
import pytest
from oracle import agree, check, noise
from programs import cli, rows, write

import jitscope

BENCH = pathlib.Path(__file__).parents[2] / "bench"
WORKLOADS = {
    name: row
    for suite in ("workloads.py", "more_workloads.py")
    for name, row in runpy.run_path(str(BENCH / suite))["WORKLOADS"].items()
    if row[0] not in ("small", "loop", "solver", "integer", "blas")
}
SCHEDULES = [
    {"unrolling": 4, "chunk": "smaller"},
    {"unrolling": 2, "vector_bits": 256},
    {"chunk": "larger"},
]
HOT = """
    import sqlite3, sys
    import numpy as np

    def polynomial(x):
        return (x * x + 1) * x - 2

    def has_winner():
        session = sqlite3.connect(f"file:{sys.argv[1]}?mode=ro", uri=True)
        return session.execute("SELECT count(*) FROM schedules WHERE is_kept").fetchone()[0] > 0

    x = np.linspace(0, 1, 200_000)
    while not has_winner():
        for _ in range(100):
            assert polynomial(x)[-1] == 0
"""


@pytest.fixture
def force(tmp_path):
    def load(schedules):
        path = write(tmp_path / "profile.json", json.dumps({"version": 2, "schedules": schedules}))
        jitscope.configure(profile=path)

    yield lambda schedule: load({"*": schedule})
    load({})


@pytest.mark.parametrize("name", WORKLOADS)
def test_no_schedule_changes_a_bit(name, force):
    _, function, make_arguments = WORKLOADS[name]

    def result(**settings):
        arguments = make_arguments(np.random.default_rng(0))
        return (jitscope.jit(function, mode="graph", **settings) if settings else function)(
            *arguments
        ).tobytes()

    force({})
    wanted = {"exact": result(), "fast": result(math="fast")}
    for schedule in SCHEDULES:
        force(schedule)
        assert {math: result(math=math) for math in wanted} == wanted


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64", "complex128"])
def test_reductions_and_warnings_under_a_schedule(schedule, dtype, force):
    def divide_by_a_zero(a, b):
        a /= b * (b - b[200, 7])

    def folds(a):
        return a.sum(), a.sum(0), a.sum(1), abs(a).max(1), (a == a[0, 0]).sum(), (a != 3).all(1)

    force(schedule)
    jitted = jitscope.jit(folds, mode="graph")
    for shape in [(301, 1003), (1000, 77), (5, 70_001), (17, 9000)]:
        agree(folds, jitted, [noise(*shape, dtype=dtype)])
    check(divide_by_a_zero, noise(301, 1003, dtype=np.result_type(dtype, 1.0)), noise(301, 1003, dtype=dtype))


def test_the_winner_is_kept_on_disk_and_in_the_profile(tmp_path):
    script, profile = write(tmp_path / "hot.py", HOT), tmp_path / "profile.json"

    def record(name, cache, *options):
        session = tmp_path / name
        environment = os.environ | {"JITSCOPE_CACHE_DIR": str(tmp_path / cache)}
        result = cli(
            "record",
            "-o",
            session,
            "--set",
            "polynomial:mode=graph",
            *options,
            script,
            session,
            env=environment,
        )
        assert result.returncode == 0, result.stderr
        columns = "digest, vector_bits, unrolling, chunk"
        (kept,) = rows(session, f"SELECT {columns} FROM schedules WHERE is_kept")
        return kept, [ratio for (ratio,) in rows(session, "SELECT ratio FROM schedules ORDER BY position")]

    kept, ratios = record("first", "cache")
    assert len(ratios) >= 3 and ratios[0] == 1
    work = (
        "SELECT bytes / launches, operations / launches, length(machine_code) > 0 FROM tasks WHERE launches"
    )
    assert set(rows(tmp_path / "first", work)) == {(2 * 8 * 200_000, 4 * 200_000, 1)}
    assert record("second", "cache") == (kept, [None])

    assert cli("tune", tmp_path / "first", "-o", profile).returncode == 0
    assert list(json.loads(profile.read_text())["schedules"]) == [kept[0]]
    assert record("third", "other cache", "--profile", profile) == (kept, [None])
