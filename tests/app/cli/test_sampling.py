"""What the sampler finds. Each line under test runs for long, so that no share here is a close call."""

import pytest
from programs import cli, python, recording, report, rows, wait_until, write
from sampled import Run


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
        "--set",
        "<module>:mode=eager",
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
        "--set",
        "mode=eager",
    )
    assert run.callee("call") == "tool: work"
    # A stray sample on the line itself may make a small finding of its own.
    finding, *strays = run.findings("call")
    assert sum(each["seconds"] for each in strays) < finding["seconds"] / 4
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
