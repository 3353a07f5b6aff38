"""What the sampler finds. Each line under test runs for long, so that no share here is a close call."""

import json
import textwrap

import pytest
from programs import cli, python, recording, report, rows, wait_until, write

PRELUDE = """\
import sys, threading, time
import numpy as np

def a_while(seconds=0.25):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield

"""


class Run:
    def __init__(self, folder, source, *options):
        self.script = write(folder / "main.py", PRELUDE + textwrap.dedent(source))
        self.session = folder / "run.jitscope"
        self.result = cli("record", "-o", self.session, *options, self.script)
        assert (self.result.returncode, self.result.stderr) == (0, "")
        self.report = report(self.session)

    def number(self, mark):
        lines = self.script.read_text().splitlines()
        [number] = (number for number, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))
        return number

    def line(self, mark, among=None):
        lines = self.report["lines"] if among is None else among
        [line] = (one for one in lines if (one["file"], one["line"]) == (str(self.script), self.number(mark)))
        return line

    def kind(self, mark):
        breakdown = self.line(mark)["breakdown"]
        return max(breakdown, key=breakdown.get)

    def callee(self, mark):
        return next(iter(self.line(mark)["calls"]))

    def findings(self, mark):
        return [finding for finding in self.report["findings"] if finding["line"] == self.number(mark)]

    def speedscope(self):
        return json.loads(cli("export", self.session, "--format", "speedscope", "-o", "-").stdout)

    def stacks(self, profile=0):
        exported = self.speedscope()
        names = [frame["name"] for frame in exported["shared"]["frames"]]
        return {tuple(names[frame] for frame in stack) for stack in exported["profiles"][profile]["samples"]}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    write(folder / "slow_module.py", "import time\ntime.sleep(0.1)\n")
    return Run(
        folder,
        """
        import fractions, zlib, jitscope
        import slow_module

        def squares(count):
            for step in range(count):
                yield step * step % 7 + step // 3 - step % 5  # generator

        def inner(x):
            return np.sin(x) * np.cos(x)  # inlined

        @jitscope.jit(mode="graph")
        def outer(x):
            y = np.tanh(x) + np.exp(x)  # fused
            return inner(y)

        x = np.random.default_rng(0).random(2_000_000)
        data = x.tobytes()[:1_000_000]
        for _ in a_while():
            sum(squares(100_000))
        for _ in a_while():
            np.arctan(x)  # native
            after = 1  # after
        for _ in a_while():
            outer(x)
        for _ in a_while():
            sum(map(fractions.Fraction, range(1, 3000), range(2, 3001)))  # library
        for _ in a_while():
            zlib.compress(data)  # unlocked
        time.sleep(0.3)  # sleep
        """,
    )


def test_the_parts_add_up_to_the_run(mixed):
    breakdown = mixed.report["breakdown"]
    assert sum(breakdown.values()) == pytest.approx(mixed.report["wall_seconds"])
    assert mixed.report["wall_seconds"] == pytest.approx(mixed.report["seconds"])
    assert breakdown.pop("unsampled") < 1e-3
    assert all(breakdown.values())


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("generator", "python"),
        ("native", "native"),
        ("unlocked", "native"),
        ("library", "libraries"),
        ("sleep", "waiting"),
        ("fused", "graphs"),
        ("inlined", "graphs"),
    ],
)
def test_a_line_has_the_kind_of_its_work(mixed, mark, kind):
    assert mixed.kind(mark) == kind


def test_a_long_call_is_charged_to_its_own_line_with_its_arrays(mixed):
    assert mixed.callee("native") == "np.arctan on float64[2000000]"
    after = [line["seconds"] for line in mixed.report["lines"] if line["line"] == mixed.number("after")]
    assert sum(after) < mixed.line("native")["seconds"] / 4
    assert mixed.callee("sleep") == "time.sleep"
    assert mixed.callee("library").startswith("fractions: ")


def test_only_the_programs_own_lines_are_listed(mixed):
    assert {line["file"].rpartition("/")[2] for line in mixed.report["lines"]} == {
        "main.py",
        "slow_module.py",
    }
    assert 2 in [line["line"] for line in mixed.report["lines"] if "import numpy" in line["calls"]]


def test_a_kernel_is_a_leaf_beneath_the_functions_that_were_inlined(mixed):
    stacks = mixed.stacks()
    assert any(
        stack[:3] == ("<module>", "outer", "inner") and "kernel" in stack[3] for stack in stacks if stack[3:]
    )
    assert ("<module>", "time.sleep", "(waiting)") in stacks
    # A generator is never cut off from its caller.
    assert all(stack[0] == "<module>" for stack in stacks if "squares" in stack)


def test_the_export_follows_speedscopes_format(mixed):
    exported = mixed.speedscope()
    [profile] = exported["profiles"]
    assert (profile["type"], profile["name"], profile["unit"]) == ("sampled", "MainThread", "seconds")
    assert len(profile["samples"]) == len(profile["weights"])
    assert sum(profile["weights"]) == pytest.approx(profile["endValue"])
    assert {"name": "<module>", "file": str(mixed.script), "line": mixed.number("sleep")} in exported[
        "shared"
    ]["frames"]


def test_the_report_begins_with_where_the_time_went(mixed):
    text = cli("report", mixed.session).stdout
    assert (
        text.index("Where the main thread's time went") < text.index("Hottest lines") < text.index("verdict")
    )
    assert f"main.py:{mixed.number('sleep')} in <module>" in text


def test_each_way_to_write_an_operation_is_named(tmp_path):
    run = Run(
        tmp_path,
        """
        import contextlib
        x, m = np.ones(1_000_000), np.ones((400, 400), "f4")
        order = np.arange(1_000_000)[::-1].copy()

        def in_a_generator(x, flag):
            for _ in a_while(0.1):
                try:
                    with contextlib.nullcontext():
                        yield np.sin(x if flag else m, out=None)  # keywords
                finally:
                    pass

        def in_a_handler():
            try:
                raise KeyError
            except KeyError:
                for _ in a_while(0.1):
                    [1, 2, np.cos(*[x])]  # starred

        for _ in in_a_generator(x, True):
            pass
        in_a_handler()
        for _ in a_while(0.1):
            m @ m  # product
        for _ in a_while(0.1):
            x[order]  # gather
        for _ in a_while(0.1):
            x[order] = x  # scatter
        for _ in a_while(0.1):
            x >= order  # comparison
        for _ in a_while(0.1):
            order.cumsum()  # method
        """,
        "--set",
        "mode=eager",
    )
    long, indexes = "float64[1000000]", "int64[1000000]"
    assert {
        mark: run.callee(mark)
        for mark in ("keywords", "starred", "product", "gather", "scatter", "comparison", "method")
    } == {
        "keywords": f"np.sin on {long}",
        "starred": "np.cos",
        "product": "a @ b on float32[400, 400], float32[400, 400]",
        "gather": f"a[i] on {long}, {indexes}",
        "scatter": f"a[i] = b on {long}, {long}, {indexes}",
        "comparison": f"a >= b on {long}, {indexes}",
        "method": f"order.cumsum on {indexes}",
    }


def test_a_scalar_loop_in_a_graph_has_its_own_lines(tmp_path):
    run = Run(
        tmp_path,
        """
        import jitscope

        @jitscope.jit(mode="graph")
        def two_loops(x, few, many):
            total = 0.0
            for i in range(few):
                total = total * 0.5 + x[i % 4]  # short
            for i in range(many):
                total = total * 0.25 + x[i % 4]  # long
            return total

        for _ in a_while():
            two_loops(np.ones(4), jitscope.mutable(10), jitscope.mutable(5_000_000))
        """,
    )
    assert (run.kind("long"), run.callee("long")) == ("graphs", "scalar loop")
    short = [line["seconds"] for line in run.report["lines"] if line["line"] == run.number("short")]
    assert sum(short) < run.line("long")["seconds"] / 4


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_threads_and_children_are_sampled_under_their_names(tmp_path, method):
    run = Run(
        tmp_path,
        f"""
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_a_thread(new_name):
            if new_name:
                threading.current_thread().name = new_name
            for _ in a_while(0.1):
                sum(range(100_000))  # thread

        def in_a_child():
            for _ in a_while():
                sum(range(100_000))  # child

        if __name__ == "__main__":
            for name, new_name in ("rödel", None), ("first", "second"):
                thread = threading.Thread(target=in_a_thread, args=(new_name,), name=name)
                thread.start()
                thread.join()  # join
            child = multiprocessing.get_context({method!r}).Process(target=in_a_child)
            child.start()
            child.join()
        """,
    )
    assert [run.kind(mark) for mark in ("thread", "child", "join")] == ["python", "python", "waiting"]
    assert sorted(thread["name"] for thread in run.report["threads"]) == ["MainThread"] * 2 + [
        "rödel",
        "second",
    ]
    assert len({thread["pid"] for thread in run.report["threads"]}) == 2
    # The frames in which a parent forked are none of the child's.
    assert all("<module>" not in stack for stack in run.stacks(-1) if "in_a_child" in stack)

    assert cli("merge", "-o", tmp_path / "merged", run.session).returncode == 0
    assert report(tmp_path / "merged")["lines"] == run.report["lines"]


def test_a_threads_own_name_property_is_never_run(tmp_path):
    run = Run(
        tmp_path,
        """
        class Worker(threading.Thread):
            @property
            def name(self):
                return self.job

            def run(self):
                self.job = "late"
                print(self.name)

        Worker().start()
        """,
    )
    assert run.result.stdout == "late\n"


def test_a_second_recording_is_refused_without_harm_to_the_first(tmp_path):
    source = f"""
        import contextlib, jitscope, numpy as np
        with jitscope.record({str(tmp_path / "first")!r}):
            with contextlib.suppress(jitscope.Error), jitscope.record({str(tmp_path / "second")!r}):
                pass
            kept = np.empty(4 << 20)
            with contextlib.suppress(MemoryError):
                kept.resize(1 << 55, refcheck=False)
            other = np.empty(4 << 20)
        """
    assert python(write(tmp_path / "main.py", source)).returncode == 0
    assert report(tmp_path / "first")["memory"]["peak_array_bytes"] >> 20 == 64


def test_memory_is_put_down_to_the_lines_that_made_it(tmp_path):
    run = Run(
        tmp_path,
        """
        def elsewhere():
            global other
            other = np.ones(5 << 20)  # thread

        kept = np.ones(10 << 20)  # kept
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        (kept * 2).sum()  # temporary
        del kept
        for _ in range(100):
            other.copy()  # churn
        """,
        "--set",
        "mode=eager",
    )
    memory, mebibyte = run.report["memory"], 1 << 20
    held = {
        mark: run.line(mark, memory["lines"])["held_bytes"]
        for mark in ("kept", "thread", "temporary", "churn")
    }
    assert {mark: round(size / mebibyte) for mark, size in held.items()} == {
        "kept": 80,
        "thread": 40,
        "temporary": 80,
        "churn": 0,
    }
    assert round(memory["peak_array_bytes"] / mebibyte) == 200
    assert memory["peak_resident_bytes"] > 200 * mebibyte
    assert run.line("churn", memory["lines"])["allocated_bytes"] == 4000 * mebibyte


def test_small_arrays_are_counted_by_samples(tmp_path):
    run = Run(tmp_path, "kept = [np.empty(100) for _ in range(400_000)]  # small")
    line = run.line("small", run.report["memory"]["lines"])
    assert line["held_bytes"] == pytest.approx(320e6, rel=0.2)
    assert line["allocated_bytes"] == pytest.approx(320e6, rel=0.2)


def test_signals_timers_descriptors_and_numpy_are_left_alone(tmp_path):
    source = """
        import os, signal
        ticks = []
        signal.signal(signal.SIGPROF, lambda *_: ticks.append(1))
        print(signal.getitimer(signal.ITIMER_PROF), signal.getitimer(signal.ITIMER_REAL))
        signal.setitimer(signal.ITIMER_PROF, 0.01, 0.01)
        for _ in a_while():
            pass
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(bool(ticks), threading.active_count(), len(sys._current_frames()))
        print(np._core.multiarray.get_handler_name(np.ones(10)))
        """
    run = Run(tmp_path, source)
    assert run.result.stdout == python(run.script).stdout


def test_a_call_that_never_returns_shows_live_and_after_a_kill(tmp_path):
    script = write(tmp_path / "main.py", "import time\n\ndef stuck():\n    time.sleep(1000)\n\nstuck()\n")
    session = tmp_path / "run.jitscope"
    with recording(session, script):
        wait_until(lambda: [line["line"] for line in report(session)["lines"][:1]] == [4])
    after = report(session)
    assert (after["complete"], after["lines"][0]["function"]) == (False, "stuck")
    assert sum(after["breakdown"].values()) == pytest.approx(after["wall_seconds"])


def test_a_frame_that_an_exception_left_behind_gets_no_time(tmp_path):
    run = Run(
        tmp_path,
        """
        def fail():
            raise KeyError  # stale

        x = np.ones(1_000_000)
        for _ in a_while():
            try:
                fail()
            except KeyError:
                np.sin(x)  # running
        """,
    )
    stale = [line["seconds"] for line in run.report["lines"] if line["line"] == run.number("stale")]
    assert sum(stale) < run.line("running")["seconds"] / 4


def test_frames_that_come_and_go_do_no_harm(tmp_path):
    run = Run(
        tmp_path,
        """
        sys.setrecursionlimit(10_000)

        def deep(depth):
            return deep(depth - 1) if depth else sum(range(300_000))  # deep

        def churn():
            for number, _ in enumerate(a_while(0.3)):
                made = {}
                exec(compile(f"def fé{number}(): return sum(range(3000))", f"<made {number}>", "exec"), made)
                thread = threading.Thread(target=made[f"fé{number}"])
                thread.start()
                thread.join()

        churn()
        for _ in a_while():
            deep(5000)
        """,
    )
    assert run.kind("deep") == "python"
    assert sum(run.report["breakdown"].values()) == pytest.approx(run.report["wall_seconds"])


def test_packages_that_were_installed_into_a_folder_are_libraries(tmp_path, monkeypatch):
    write(tmp_path / "target" / "tool-1.0.dist-info" / "METADATA", "")
    write(tmp_path / "target" / "tool" / "__init__.py", "def work(x):\n    return (x * 2.5 + x) / x\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "target"), prepend=":")
    (tmp_path / "program").mkdir()
    run = Run(
        tmp_path / "program",
        "import tool\nx = np.ones(100_000)\nfor _ in a_while():\n    tool.work(x)  # call",
    )
    assert run.callee("call") == "tool: work"
    [finding] = run.findings("call")
    assert (finding["kind"], finding["remedy"].endswith("--include tool")) == ("library", True)


def test_a_block_in_a_program_is_sampled_too(tmp_path):
    source = f"import jitscope, time\nwith jitscope.record({str(tmp_path / 'run')!r}):\n    time.sleep(0.2)"
    assert python("-c", source).returncode == 0
    assert [(line["file"], line["line"]) for line in report(tmp_path / "run")["lines"][:1]] == [
        ("<string>", 3)
    ]


def test_no_source_keeps_lines_but_no_thread_names_or_kernels(tmp_path):
    run = Run(
        tmp_path,
        """
        def work(x):
            return np.arcsinh(x) * 2  # graph

        threading.current_thread().name = "secret"
        for _ in a_while():
            work(np.ones(100_000))
        """,
        "--no-source",
        "--set",
        "mode=graph",
    )
    assert (run.kind("graph"), run.callee("graph")) == ("graphs", "kernel 0")
    assert b"secret" not in run.session.read_bytes()
    assert rows(run.session, "SELECT * FROM sources") == []


def test_hot_code_that_was_never_tried_is_named_by_its_line(tmp_path):
    run = Run(
        tmp_path,
        """
        def main():
            x = np.ones(100_000)
            for _ in a_while():
                x = np.sin(x) + 1  # in main

        main()
        x, m = np.ones(100_000), np.ones((300, 300))
        for _ in a_while():
            x = np.cos(x) + 1  # top
        for _ in a_while():
            m @ m  # product
        numbers = list(range(100_000))
        for _ in a_while():
            sorted(numbers)  # plain
        """,
    )
    assert [finding["kind"] for finding in run.findings("plain")] == ["python"]
    assert [finding["function"] for mark in ("in main", "top") for finding in run.findings(mark)] == [
        "main",
        "the top level",
    ]
    assert "only once" in run.findings("in main")[0]["text"]
    assert run.findings("product") == []


def test_a_slow_callback_is_not_told_to_save_microseconds(tmp_path):
    run = Run(
        tmp_path,
        """
        def step(x):
            y = np.roll(x * 2, int(x[0]))
            time.sleep(0.024)  # pause
            return y + 1

        for _ in range(10):
            step(np.ones(100))
        """,
        "--set",
        "mode=graph",
    )
    [step] = run.report["functions"]
    [pause] = (exit for exit in step["detours"] if exit["line"] == run.number("pause"))
    assert "microseconds" not in pause["remedy"]
    assert not any("np.where" in exit["remedy"] for exit in step["detours"])
    assert sum(finding["seconds"] for finding in run.findings("pause")) < pause["seconds"] / 4


def test_a_recursion_does_not_lose_its_time_at_every_level(tmp_path):
    run = Run(
        tmp_path,
        """
        def descend(x, depth):
            y = np.unique(x * 2) + 1
            if y[0] > 0 and depth > 0:
                return descend(x, depth - 1)
            time.sleep(0.05)

        for _ in range(10):
            descend(np.ones(8), 6)
        """,
        "--set",
        "mode=graph",
    )
    lost = sum(finding["seconds"] for finding in run.report["findings"])
    assert lost <= run.report["wall_seconds"] - run.report["breakdown"]["waiting"]


def test_a_run_that_jitscope_made_slower_says_so_first(tmp_path, monkeypatch):
    """Each call waits for a compile, and then runs for a microsecond."""
    monkeypatch.setenv("JITSCOPE_CACHE_DIR", "/dev/null")
    source = """
        def first(x):
            return np.sqrt(x * 2 + 1).sum()

        for size in range(2, 60):
            first(np.ones(size))
        """
    run = Run(tmp_path, source, "--set", "mode=graph", "--set", "dynamic_after=0")
    assert "waiting for a compile for first" in run.report["slowdown"]["text"]
    assert cli("report", run.session).stdout.splitlines()[2].startswith("jitscope made this run slower")
