"""One session for a program and its children, and `merge`."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from programs import cli, functions, python, report, rows, wait_until, write

COUNTS = ("calls", "graph_calls", "hits", "misses", "compiles", "evictions")

POOLS = """
    import multiprocessing, sys
    from concurrent.futures import ProcessPoolExecutor
    import numpy as np
    from beside import smooth

    def energy(x):
        return (smooth(x) * x).sum()

    def task(size):
        return sum(float(energy(np.arange(size + step % 3, dtype=float))) for step in range(30))

    if __name__ == "__main__":
        context = multiprocessing.get_context(sys.argv[1])
        print(task(10))
        with context.Pool(2) as pool:
            print(pool.map(task, range(20, 24)))
        with ProcessPoolExecutor(1, context) as executor:
            print(list(executor.map(task, (30, 31))))
        print(task(10))
"""

ENDLESS = """
    import multiprocessing, os, sys, time
    import numpy as np

    def blend(x):
        return x * 0.5 + x

    def serve():
        while not os.path.exists("stop"):
            blend(np.ones(100))
            time.sleep(0.002)

    if __name__ == "__main__":
        methods = ("fork", "spawn", "spawn")
        children = [multiprocessing.get_context(method).Process(target=serve) for method in methods]
        for child in children[:2]:
            child.start()
        while not os.path.exists("more") and not os.path.exists("stop"):
            time.sleep(0.01)
        children[2].start()
        for child in children:
            child.join()
"""

SINGLE = """
    import sys
    import numpy as np

    def scale(x, by):
        return x * by

    for step in range(int(sys.argv[1])):
        scale(np.ones(4 + step % 3), 2.0)
"""


def record(folder, source, *arguments, options=(), name="run.jitscope"):
    write(folder / "beside.py", "def smooth(x):\n    return x * 0.5 + 1\n")
    result = cli("record", "-o", name, *options, write(folder / "main.py", source), *arguments, cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def replayed(session, *options):
    result = cli("replay", session, "--json", *options)
    assert result.returncode == 0, result.stderr
    outcome = json.loads(result.stdout)
    return outcome, {function["name"]: function for function in outcome["functions"]}


def assert_reproduced(session):
    outcome, by_name = replayed(session)
    assert outcome["reproduced"]["differences"] == 0 < outcome["reproduced"]["decisions"]
    for name, stats in functions(session).items():
        assert [by_name[name][count] for count in COUNTS] == [stats[count] for count in COUNTS]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_call_of_every_worker_is_in_one_file(tmp_path, method):
    printed = record(
        tmp_path, POOLS, method, options=("--set", "energy:mode=eager", "--set", "smooth:mode=graph")
    )
    assert printed == python("main.py", method, cwd=tmp_path).stdout
    assert {path.name for path in tmp_path.glob("run.*")} == {"run.jitscope"}
    session = tmp_path / "run.jitscope"
    whole = report(session)
    assert (whole["complete"], whole["dropped"]) == (True, 0)
    named = [
        (each["module"], each["name"], each["calls"], each["graph_calls"]) for each in whole["functions"]
    ]
    assert {("__main__", "energy", 240, 0), ("beside", "smooth", 240, 240)} <= set(named)
    assert len({name for _, name, *_ in named}) == len(named)
    assert [each["child"] for each in whole["processes"]] in ([False, True, True], [False, True, True, True])
    assert sum(each["calls"] for each in whole["processes"]) == sum(calls for _, _, calls, _ in named)
    assert rows(session, "SELECT sum(calls) FROM call_chunks") == rows(
        session, "SELECT sum(calls) FROM functions"
    )
    assert_reproduced(session)


def test_a_what_if_gives_each_process_a_cache_of_its_own(tmp_path):
    source = """
        import multiprocessing
        import numpy as np

        def double(x):
            return x + x

        def serve():
            for step in range(12):
                double(np.ones(4, ("f4", "f8", "i4")[step % 3]))

        if __name__ == "__main__":
            for _ in range(2):
                child = multiprocessing.get_context("spawn").Process(target=serve)
                child.start()
                child.join()
    """
    graphs = ("--set", "mode=eager", "--set", "double:mode=graph")
    record(tmp_path, source, options=graphs)
    record(tmp_path, source, options=(*graphs, "--set", "limit_count=2"), name="tight.jitscope")
    real = functions(tmp_path / "tight.jitscope")["double"]
    predicted = replayed(tmp_path / "run.jitscope", "--set", "limit_count=2")[1]["double"]
    assert (
        [predicted[count] for count in COUNTS] == [real[count] for count in COUNTS] == [24, 24, 0, 24, 24, 20]
    )
    remedies = [
        each["settings"]
        for each in report(tmp_path / "tight.jitscope")["findings"]
        if each["kind"] == "thrash"
    ]
    assert remedies == [{"limit_count": "3"}]

    assert cli("tune", "tight.jitscope", "-o", "tuned.json", cwd=tmp_path).returncode == 0
    record(tmp_path, source, options=("--profile", "tuned.json"), name="tuned.jitscope")
    assert functions(tmp_path / "tuned.jitscope")["double"]["evictions"] == 0
    assert (
        cli("export", "run.jitscope", "--format", "perfetto", "-o", "trace.json", cwd=tmp_path).returncode
        == 0
    )
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (
        sorted(each["pid"] for each in events if each["ph"] == "X" and each["name"] == "double")
        == [2] * 12 + [3] * 12
    )


def test_plain_forks_are_followed_however_they_end(tmp_path):
    source = """
        import os, subprocess, sys, time, warnings
        import numpy as np
        warnings.simplefilter("ignore")

        def double(x):
            return x + x

        def fork(leave):
            if not (pid := os.fork()):
                double(np.ones(3))
                leave()
            print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)

        os.chdir("/")
        fork(lambda: os._exit(3))
        fork(lambda: os.execvp("true", ["true"]))
        fork(lambda: sys.exit(4))
        fork(lambda: (fork(lambda: os._exit(0)), os._exit(0)))
        fork(lambda: (os.kill(os.getpid(), 15), time.sleep(60)))
        subprocess.run("true", preexec_fn=os.setsid)
    """
    assert record(tmp_path, source).split() == ["3", "0", "4", "0", "0", "-15"]
    whole = report(tmp_path / "run.jitscope")
    assert (whole["complete"], functions(tmp_path / "run.jitscope")["double"]["calls"]) == (True, 6)
    assert functions(tmp_path / "run.jitscope")["fork"]["calls"] == 6
    assert not (tmp_path / "run.jitscope.parts").exists()
    outcomes = [each["outcome"] for each in whole["processes"]]
    assert outcomes == ["", "exited with status 3", "", "exited with status 4", "", "", "was terminated"]


FORKS = """
    import os, sys, time, warnings
    import numpy as np
    warnings.simplefilter("ignore")

    def double(x):
        return x + x

    def status_of(child):
        if not (pid := os.fork()):
            child()
            os._exit(0)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
"""


@pytest.mark.parametrize(
    ("closing", "calls"),
    [("os.closerange(3, 4096)", 21), ("list(map(ctypes.CDLL(None).close, range(3, 4096)))", 1)],
)
def test_a_daemon_that_closes_every_descriptor_keeps_its_own_files(tmp_path, closing, calls):
    daemon = f"""
    import ctypes
    def daemon():
        double(np.ones(3))
        time.sleep(0.5)
        {closing}
        files = [open(f"own{{number}}", "w+") for number in range(12)]
        for _ in range(20):
            double(np.ones(3))
            time.sleep(0.01)
    print(status_of(daemon))
    """
    script = write(tmp_path / "main.py", FORKS + daemon)
    result = cli("record", "-o", "run.jitscope", "--set", "mode=eager", script, cwd=tmp_path)
    assert (result.stdout, {path.stat().st_size for path in tmp_path.glob("own*")}) == ("0\n", {0})
    assert ("closed the session's files" in result.stderr) == (calls == 1)
    assert report(tmp_path / "run.jitscope")["complete"] == (calls > 1)
    assert functions(tmp_path / "run.jitscope")["double"]["calls"] == calls


def test_a_child_goes_on_being_recorded_after_an_exec_that_failed(tmp_path):
    child = """
    def child():
        double(np.ones(3))
        try:
            os.execvp("no-such-program", ["it"])
        except FileNotFoundError:
            double(np.ones(3))
    print(status_of(child))
    """
    assert record(tmp_path, FORKS + child, options=("--set", "mode=eager")) == "0\n"
    assert functions(tmp_path / "run.jitscope")["double"]["calls"] == 2


def test_forks_get_along_with_a_thread_that_uses_sqlite(tmp_path):
    forks = """
    import signal, sqlite3, threading
    def query():
        many = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n) SELECT max(hex(i)) FROM n"
        sqlite3.connect(":memory:").execute(many)
    threading.Thread(target=query, daemon=True).start()
    print({status_of(lambda: (signal.alarm(20), double(np.ones(3)))) for _ in range(30)})
    """
    assert record(tmp_path, FORKS + forks, options=("--set", "mode=eager")) == "{0}\n"
    assert functions(tmp_path / "run.jitscope")["double"]["calls"] == 30


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
def test_the_cap_holds_for_many_children(tmp_path, ending):
    forks = f"""
    for size in range(2, 30):
        double(np.ones(size))
    for _ in range(60):
        status_of(lambda: double(np.ones(3)))
    {ending}
    """
    settings = ("--set", "double:mode=graph", "--set", "dynamic_after=0", "--set", "limit_count=0")
    record(tmp_path, FORKS + forks, options=("--max-size", "1MB", "--set", "mode=eager", *settings))
    whole = report(tmp_path / "run.jitscope")
    assert (tmp_path / "run.jitscope").stat().st_size <= 1_000_000
    assert 0 < whole["folded_calls"] < sum(each["calls"] for each in whole["functions"]) - 4
    assert functions(tmp_path / "run.jitscope")["double"]["calls"] == 88
    assert cli("replay", tmp_path / "run.jitscope").returncode == 0


def test_a_session_that_is_moved_gets_its_children(tmp_path):
    moves = """
    status_of(lambda: double(np.ones(3)))
    os.rename("run.jitscope", "moved.jitscope")
    """
    assert (
        "moved"
        in cli(
            "record", "-o", "run.jitscope", write(tmp_path / "main.py", FORKS + moves), cwd=tmp_path
        ).stderr
    )
    assert functions(tmp_path / "moved.jitscope")["double"]["calls"] == 1
    assert not list(tmp_path.glob("run.*"))


def test_spawned_children_see_the_scripts_own_modules_and_say_how_they_ended(tmp_path):
    write(tmp_path / "app" / "shlex.py", "OWN = True\n")
    source = """
        import multiprocessing, shlex
        import numpy as np

        def fail(x):
            raise SystemExit(5 if shlex.OWN else x)

        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=fail, args=(np.ones(2),))
            child.start()
            child.join()
    """
    assert (
        cli("record", "-o", "run.jitscope", write(tmp_path / "app" / "main.py", source), cwd=tmp_path).stderr
        == ""
    )
    assert report(tmp_path / "run.jitscope")["processes"][1]["outcome"] == "exited with status 5"


@pytest.fixture
def running(tmp_path):
    session = tmp_path / "run.jitscope"
    command = [sys.executable, "-m", "jitscope", "record", "-o", session, "--set", "mode=eager"]
    with subprocess.Popen(
        [*command, write(tmp_path / "main.py", ENDLESS)], cwd=tmp_path, start_new_session=True
    ) as process:
        try:
            wait_until(lambda: session.exists() and len(report(session)["processes"]) == 3)
            yield session, process
        finally:
            (tmp_path / "stop").touch()


def test_live_settings_reach_each_child_and_those_to_come(tmp_path, running):
    session, process = running
    assert cli("set", session, "blend:mode=graph").returncode == 0
    (tmp_path / "more").touch()
    wait_until(lambda: functions(session)["blend"]["compiles"] == 3)
    assert report(session)["live"]
    listed = cli("report", session, "--entries").stdout.partition("Entries of blend")[2].splitlines()[2]
    number, _, pid = listed.split()[:3]
    assert "there is no entry" in cli("evict", session, number).stderr
    assert cli("evict", session, number, "--process", pid).returncode == 0
    wait_until(lambda: functions(session)["blend"]["compiles"] == 4)
    (tmp_path / "stop").touch()
    assert process.wait() == 0

    assert rows(
        session,
        "SELECT pid FROM evictions JOIN entries e ON e.id = entry_id JOIN processes p ON p.id = process",
    ) == [(int(pid),)]
    assert rows(session, "SELECT value FROM settings WHERE origin = 'live'") == [("graph",)]
    assert {path.name for path in tmp_path.glob("run.*")} == {"run.jitscope"}
    assert_reproduced(session)


def test_the_parts_of_a_killed_program_are_folded_by_the_next_reader(tmp_path, running):
    session, process = running
    # A child is listed before its first call is written.
    for part in (tmp_path / "run.jitscope.parts").glob("*.jitscope"):
        wait_until(lambda part=part: functions(part).get("blend", {}).get("calls"))
    before = functions(session)["blend"]["calls"]
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    spare = tmp_path / "spare"
    spare.mkdir()
    subprocess.run(["cp", "-r", *tmp_path.glob("run.*"), spare], check=True)
    wait_until(lambda: not report(session)["live"])
    whole = report(session)
    assert (whole["complete"], len(whole["processes"])) == (False, 3)
    assert functions(session)["blend"]["calls"] >= before
    assert {path.name for path in tmp_path.glob("run.*")} == {"run.jitscope"}

    # A fold that was cut short before the parts were removed counts none twice.
    shutil.copytree(spare / "run.jitscope.parts", tmp_path / "run.jitscope.parts")
    assert report(session) == whole

    damaged = min((spare / "run.jitscope.parts").glob("*.jitscope"))
    damaged.write_bytes(b"torn" * 100)
    damaged.with_name(damaged.name + "-wal").unlink()
    partial = report(spare / "run.jitscope")
    assert [each["name"] for each in partial["processes"]] == ["", "an unreadable part", ""]
    assert 0 < functions(spare / "run.jitscope")["blend"]["calls"] < functions(session)["blend"]["calls"]
    assert damaged.exists()


def test_a_child_that_outlives_its_parent_keeps_the_session_live(tmp_path):
    source = """
        import os, time, warnings
        import numpy as np
        warnings.simplefilter("ignore")

        def double(x):
            return x + x

        if not os.fork():
            os.close(1), os.close(2)
            while not os.path.exists("stop"):
                double(np.ones(3))
                time.sleep(0.002)
    """
    session = tmp_path / "run.jitscope"
    try:
        record(tmp_path, source, options=("--set", "mode=eager"))
        wait_until(lambda: "double" in functions(session))
        assert (report(session)["live"], report(session)["complete"]) == (True, False)
        assert "being recorded" in cli("record", "-o", session, "--force", tmp_path / "main.py").stderr
        assert cli("set", session, "mode=graph").returncode == 0
        wait_until(lambda: functions(session)["double"]["graph_calls"] > 0)
    finally:
        (tmp_path / "stop").touch()
    wait_until(lambda: report(session)["complete"] and not (tmp_path / "run.jitscope.parts").exists())


def test_merge_adds_sessions_up_and_leaves_them_alone(tmp_path):
    for name, calls in (("a", 30), ("b", 12), ("c", 6)):
        record(tmp_path, SINGLE, calls, options=("--set", "mode=graph"), name=name)
    before = (tmp_path / "a").read_bytes()
    assert cli("merge", "-o", "ab", "b", "a", cwd=tmp_path).returncode == 0
    assert cli("merge", "-o", "abc", "c", "ab", cwd=tmp_path).returncode == 0
    assert (tmp_path / "a").read_bytes() == before
    assert (tmp_path / "abc").stat().st_mode & 0o777 == 0o600
    whole = report(tmp_path / "abc")
    assert (whole["complete"], [each["calls"] for each in whole["processes"]]) == (True, [30, 12, 6])
    starts = [each["start_seconds"] for each in whole["processes"]]
    assert starts[0] == 0 < starts[1] < starts[2] < whole["seconds"]
    [scale] = whole["functions"]
    assert [scale[count] for count in COUNTS] == [48, 48, 39, 9, 9, 0]
    parts = [functions(tmp_path / name)["scale"] for name in "abc"]
    assert scale["total_seconds"] == pytest.approx(sum(part["total_seconds"] for part in parts))
    assert_reproduced(tmp_path / "abc")

    for arguments, complaint in (
        (("-o", "new", "ab", "a"), "would count twice"),
        (("-o", "ab", "a", "c"), "exists already"),
        (("-o", "main.py", "--force", "a"), "is not overwritten"),
        (("-o", "new", "a", "main.py"), "is not a jitscope session"),
    ):
        result = cli("merge", *arguments, cwd=tmp_path)
        assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr
    assert not list(tmp_path.glob("new*"))
    assert cli("merge", "-o", "a", "--force", "a", "c", cwd=tmp_path).returncode == 0
    assert functions(tmp_path / "a")["scale"]["calls"] == 36
