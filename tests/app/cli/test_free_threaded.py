"""On a free-threaded Python, programs keep their parallel threads and are profiled, but not compiled."""

import sys

import pytest
from programs import cli, python, write
from sampled import Run

pytestmark = pytest.mark.skipif("t" not in sys.abiflags, reason="this Python has the GIL")
NOTICE = (
    "jitscope: this Python is free-threaded, so no function or loop is compiled; "
    "`record` still shows where the time goes\n"
)


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    return Run(
        tmp_path_factory.mktemp("threads"),
        """
        def count():
            for _ in a_while():
                total = sum(step * step % 7 for step in range(20_000))  # python

        def transform():
            x = np.ones(2_000_000)  # allocates
            for _ in a_while():
                np.arctan(x)  # native

        threads = [threading.Thread(target=work, name=work.__name__) for work in (count, transform)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()  # waits
        print(sys._is_gil_enabled())
        """,
        errors=NOTICE,
    )


def test_the_lock_stays_off(threads):
    assert threads.result.stdout == "False\n"


def test_the_lines_of_each_thread_are_sampled(threads):
    assert threads.kind("python") == "python"
    assert threads.callee("native") == "np.arctan on float64[2000000]"
    assert threads.line("allocates", threads.report["memory"]["lines"])["held_bytes"] >= 16_000_000


def test_the_report_says_what_was_not_done(threads):
    assert (
        "Python was free-threaded, so no function or loop was compiled"
        in cli("report", threads.session).stdout
    )
    assert [finding for finding in threads.report["findings"] if "jitscope.jit" in finding["remedy"]] == []
    [finding] = threads.findings("native")
    assert "free-threaded" in finding["text"] and "GIL" in finding["remedy"]


@pytest.mark.parametrize("command", [["run"], ["record", "-o", "run.jitscope"], None])
def test_the_interface_works_from_many_threads(tmp_path, command):
    script = write(
        tmp_path / "main.py",
        """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        import jitscope, numpy as np
        jitscope.enable()

        def work(size):
            jitscope.configure(limit_count=1 + size % 9)
            double = jitscope.jit(lambda x: 2 * x, mode="graph")
            assert "free-threaded" in jitscope.stats(double)["reason"]
            assert "free-threaded" in jitscope.explain(double)
            return int(double(np.arange(size)).sum())

        with ThreadPoolExecutor(8) as pool:
            print(list(pool.map(work, range(2000))) == [size * (size - 1) for size in range(2000)])
        print(sys._is_gil_enabled())
        """,
    )
    result = cli(*command, script, cwd=tmp_path) if command else python(script)
    assert (result.returncode, result.stdout, result.stderr) == (0, "True\nFalse\n", NOTICE)


def test_a_bad_setting_is_still_refused():
    assert (
        "sometimes"
        in python("-c", "import jitscope; jitscope.jit(abs, mode='sometimes')").stderr.splitlines()[-1]
    )


def test_tensors_turn_the_lock_on_or_say_that_they_cannot():
    code = (
        "import sys, jitscope; print((jitscope.asarray([1.0, 2.0]) * 2 + 1).tolist(), sys._is_gil_enabled())"
    )
    result = python("-W", "error", "-c", code)
    assert result.stdout == "[3.0, 5.0] True\n"
    assert result.stderr.startswith("jitscope: tensors need the interpreter lock, so it is on from here")
    assert "PYTHON_GIL=0 keeps off" in python("-X", "gil=0", "-c", code).stderr
