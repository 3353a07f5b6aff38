"""Whatever happens to the program or the file, the other comes to no harm."""

import contextlib
import os
import resource
import shlex
import shutil
import sqlite3
import subprocess
import sys

import pytest
import stalled_disk
from programs import cli, functions, python, report, rows, wait_until, write

CALLS = """
    import collections, itertools, os, sys, time
    import numpy as np

    def double(x):
        return x + x

    def run(calls):
        # No loop, which might get a row of its own.
        collections.deque(map(double, itertools.repeat(x, calls)), maxlen=0)

    def wait_for(name):
        while not os.path.exists(name):
            time.sleep(0.005)

    x = np.ones(3)
"""
# Without a sanitizer's handler, which would report it.
SEGFAULT = "import ctypes, signal; signal.signal(signal.SIGSEGV, signal.SIG_DFL); ctypes.string_at(0)"


def record_command(folder, ending, *options):
    script = write(folder / "main.py", CALLS + "    " + ending)
    return [
        sys.executable,
        "-m",
        "jitscope",
        "record",
        "-o",
        "run.jitscope",
        "--set",
        "mode=eager",
        *options,
        str(script),
    ]


@contextlib.contextmanager
def paused_program(folder):
    """It makes 100 calls, waits for the file `go`, makes 100 more, touches `done` and waits for `end`."""
    ending = "run(100); wait_for('go'); run(100); open('done', 'w'); wait_for('end'); print('fine')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(record_command(folder, ending), cwd=folder, **pipes) as process:
        try:
            session = folder / "run.jitscope"
            wait_until(
                lambda: session.exists() and rows(session, "SELECT 1 FROM functions WHERE calls = 100")
            )
            yield process
        finally:
            process.kill()


def run_to_the_end(folder, process):
    for name in ("go", "end"):
        (folder / name).touch()
    printed, errors = process.communicate()
    assert (process.returncode, printed) == (0, "fine\n")
    return errors


@pytest.mark.parametrize("death", ["os._exit(0)", "os.kill(os.getpid(), 9)", SEGFAULT])
def test_a_sudden_end_leaves_an_incomplete_session_with_what_was_written(tmp_path, death):
    with subprocess.Popen(record_command(tmp_path, f"run(100); wait_for('go'); {death}"), cwd=tmp_path):
        session = tmp_path / "run.jitscope"
        wait_until(lambda: session.exists() and rows(session, "SELECT 1 FROM functions WHERE calls = 100"))
        (tmp_path / "go").touch()
    whole = report(session)
    assert (whole["complete"], whole["live"], functions(session)["double"]["calls"]) == (False, False, 100)
    assert cli("replay", session).returncode == 0
    assert {path.name for path in tmp_path.glob("run.*")} == {"run.jitscope"}


def test_a_copy_without_its_log_says_where_the_calls_are(tmp_path):
    with paused_program(tmp_path):
        pass
    copy = shutil.copyfile(tmp_path / "run.jitscope", tmp_path / "early.jitscope")
    assert "in the -wal file" in cli("report", copy).stdout
    assert cli("report", tmp_path / "run.jitscope").returncode == 0
    copy = shutil.copyfile(tmp_path / "run.jitscope", tmp_path / "late.jitscope")
    assert functions(copy)["double"]["calls"] == 100


def test_a_lock_that_passes_costs_nothing(tmp_path):
    with paused_program(tmp_path) as process:
        with contextlib.closing(sqlite3.connect(tmp_path / "run.jitscope")) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            (tmp_path / "go").touch()
            wait_until((tmp_path / "done").exists)
        assert run_to_the_end(tmp_path, process) == ""
    assert report(tmp_path / "run.jitscope")["dropped"] == 0
    assert rows(tmp_path / "run.jitscope", "SELECT sum(calls) FROM call_chunks") == [(202,)]


def test_a_lock_that_stays_is_reported_with_the_count(tmp_path):
    with (
        paused_program(tmp_path) as process,
        contextlib.closing(sqlite3.connect(tmp_path / "run.jitscope")) as intruder,
    ):
        intruder.execute("BEGIN IMMEDIATE")
        errors = run_to_the_end(tmp_path, process)
    assert int(errors.split()[1]) >= 101
    assert "events were dropped" in errors and "locked" in errors
    assert not report(tmp_path / "run.jitscope")["complete"]


def test_a_deleted_session_is_reported_and_its_successor_left_alone(tmp_path):
    with paused_program(tmp_path) as process:
        (tmp_path / "run.jitscope").unlink()
        other = write(tmp_path / "other.py", CALLS + "    run(7); os._exit(time.sleep(1) or 0)")
        assert cli("record", "-o", "run.jitscope", other, cwd=tmp_path).returncode == 0
        assert "deleted or moved" in (errors := run_to_the_end(tmp_path, process)) and "202 calls" in errors
    assert report(tmp_path / "run.jitscope")["program"].endswith("other.py")


def test_a_moved_session_is_whole(tmp_path):
    with paused_program(tmp_path) as process:
        (tmp_path / "run.jitscope").rename(tmp_path / "moved.jitscope")
        assert "deleted or moved" in run_to_the_end(tmp_path, process)
    assert report(tmp_path / "moved.jitscope")["complete"]
    assert functions(tmp_path / "moved.jitscope")["double"]["calls"] == 200
    assert not list(tmp_path.glob("run.*"))


def assert_drops_are_counted(session, result, calls):
    assert (result.returncode, result.stdout) == (0, "fine\n")
    whole = report(session)
    assert whole["complete"]
    assert f"{whole['dropped']} events were dropped" in result.stderr
    [(kept,)] = rows(session, "SELECT sum(calls) FROM call_chunks")
    assert 0 < kept < calls <= kept + whole["dropped"]
    assert "events were dropped" in cli("report", session).stdout


IN_BURSTS = "[(run(5000), time.sleep(0.005)) for _ in range(100)]"


def test_a_limit_on_file_size_drops_calls_and_counts_them(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    command = record_command(tmp_path, f"{IN_BURSTS}; print('fine')")
    result = python(*command[1:], cwd=tmp_path, preexec_fn=limit)
    assert_drops_are_counted(tmp_path / "run.jitscope", result, 500_000)


def test_a_disk_that_stalls_does_not_hold_up_the_program(tmp_path):
    shutil.copy(stalled_disk.__file__, tmp_path)
    ending = """from stalled_disk import stalled_disk
    with stalled_disk() as has_stalled:
        while not has_stalled():
            run(1)
        run(300_000)
    print('fine')"""
    result = python(*record_command(tmp_path, ending)[1:], cwd=tmp_path)
    assert_drops_are_counted(tmp_path / "run.jitscope", result, 300_000)


def test_a_small_disk_keeps_room_for_the_program(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()

    def on_a_small_disk(script):
        mounted = f"mount -t tmpfs -o size=1500k none disk && cd disk && {script}"
        return subprocess.run(
            ["unshare", "-rm", "sh", "-c", mounted], cwd=tmp_path, capture_output=True, text=True, check=False
        )

    if on_a_small_disk("true").returncode != 0:
        pytest.skip("it may not mount a file system of its own")
    ending = f"{IN_BURSTS}; open('result', 'wb').write(bytes(100_000)); print('fine')"
    result = on_a_small_disk(f"{shlex.join(record_command(tmp_path, ending))} && cp run.* ..")
    assert_drops_are_counted(tmp_path / "run.jitscope", result, 500_000)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_session_opens_from_a_read_only_folder(tmp_path, journal):
    folder = tmp_path / "a 100% read-only? #folder"
    folder.mkdir()
    assert python(*record_command(tmp_path, "run(5)")[1:], cwd=folder).returncode == 0
    with contextlib.closing(sqlite3.connect(folder / "run.jitscope")) as connection:
        connection.execute(f"PRAGMA journal_mode = {journal}")
    (folder / "run.jitscope").chmod(0o444)
    folder.chmod(0o555)
    # Root may write anywhere, unless it gives that up.
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (os.geteuid() == 0)
    assert (
        subprocess.run([*as_a_user, "touch", folder / "file"], capture_output=True, check=False).returncode
        != 0
    )
    for command in (["report"], ["replay", "--set", "mode=graph"]):
        line = [*as_a_user, sys.executable, "-m", "jitscope", *command, folder / "run.jitscope"]
        result = subprocess.run(line, capture_output=True, text=True, check=False)
        assert "double" in result.stdout, result.stderr
    folder.chmod(0o755)


def test_a_capped_session_folds_old_calls_into_its_totals(tmp_path):
    command = record_command(tmp_path, IN_BURSTS, "--max-size", "1MB")
    assert python(*command[1:], cwd=tmp_path).returncode == 0
    session = tmp_path / "run.jitscope"
    assert session.stat().st_size <= 1_000_000
    whole = report(session)
    # A busy machine may starve the recorder.
    counted = sum(function["calls"] for function in whole["functions"])
    assert counted + whole["dropped"] == 500_100
    [(kept, newest)] = rows(session, "SELECT sum(calls), max(end_ns) FROM call_chunks")
    assert 0 < kept == counted - whole["folded_calls"] < counted
    assert newest > rows(session, "SELECT folded_ns FROM session")[0][0]
    assert "were folded" in cli("report", session).stdout
    replayed = cli("replay", session).stdout
    assert f"covers only the other {kept}" in replayed
    [cells] = [line.split() for line in replayed.splitlines() if line.startswith("double")]
    assert int(cells[1]) <= kept, "a prediction is set against the same calls"
    assert (
        "1MB or more" in python(*record_command(tmp_path, "", "--max-size", "10kB")[1:], cwd=tmp_path).stderr
    )


def test_the_cap_holds_while_entries_come_and_go(tmp_path):
    ending = "[double(np.ones(4 + step)) for step in range(600)]"
    settings = ("--set", "double:mode=graph", "--set", "dynamic_after=0", "--set", "limit_count=2")
    assert (
        python(*record_command(tmp_path, ending, "--max-size", "1MB", *settings)[1:], cwd=tmp_path).stderr
        == ""
    )
    session = tmp_path / "run.jitscope"
    assert session.stat().st_size <= 1_000_000
    double = functions(session)["double"]
    assert (double["calls"], double["evictions"]) == (600, 598)
    assert 2 <= rows(session, "SELECT count(*) FROM entries")[0][0] < 600
    assert cli("tune", session, "-o", tmp_path / "tuned.json").returncode == 0
