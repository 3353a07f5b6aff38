import inspect
import os
import pathlib
import pickle
import threading
import weakref

import numpy as np
import pytest
from programs import functions, python, report, rows, wait_until

import jitscope


@jitscope.jit
def decorated(x, k=2):
    """Scales."""
    return x * k


def double(x):
    return x * 2


def call_until_decided(jitted, *arguments):
    wait_until(lambda: jitted(*arguments) is not None and jitscope.stats(jitted)["verdict"] != "undecided")


def test_a_jitted_function_looks_like_the_original():
    assert (decorated.__name__, decorated.__doc__, decorated.__defaults__) == ("decorated", "Scales.", (2,))
    assert str(inspect.signature(decorated)) == "(x, k=2)"
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    copy = pickle.loads(pickle.dumps(jitscope.jit(double, mode="graph")))
    assert copy(np.ones(1)) == 2
    assert jitscope.stats(copy)["graph_calls"] == 1


def test_methods_and_other_callables():
    class Model:
        gain = 3

        @jitscope.jit(mode="graph")
        def method(self, x):
            return x * self.gain

        @jitscope.jit(mode="graph")
        @classmethod
        def by_class(cls, x):
            return x * cls.gain

        def __call__(self, x):
            return x * self.gain

    model = Model()
    for jitted in (
        model.method,
        Model.by_class,
        jitscope.jit(model, mode="graph"),
        jitscope.jit(model.__call__, mode="graph"),
    ):
        assert jitted(np.ones(1)) == 3
        assert jitscope.stats(jitted)["graph_calls"] == 1
    assert jitscope.jit(np.sqrt)(np.array([4.0])) == 2


def test_a_jitted_function_is_freed():
    jitted = jitscope.jit(double, mode="graph")
    jitted(np.ones(2))
    reference = weakref.ref(jitted)
    del jitted
    assert reference() is None


def test_stats_say_none_for_a_side_never_measured():
    jitted = jitscope.jit(double, mode="eager")
    jitted(np.ones(2))
    stats = jitscope.stats(jitted)
    assert (stats["calls"], stats["eager_calls"], stats["compiles"], stats["graph_seconds"]) == (
        1,
        1,
        0,
        None,
    )
    assert 0 < stats["eager_seconds"] <= stats["total_seconds"]


def test_a_verdict_takes_sample_count_calls_of_each_kind(tmp_path):
    session = tmp_path / "run.jitscope"
    jitted = jitscope.jit(double, sample_count=3, adj_coef=1e6)
    with jitscope.record(session):
        call_until_decided(jitted, np.ones(2))
        jitted(np.ones(2))
    timings = rows(session, "SELECT side, duration_ns FROM timings ORDER BY rowid")
    assert [side for side, _ in timings] == ["graph"] * 3 + ["eager"] * 3
    medians = [sorted(duration for _, duration in samples)[1] for samples in (timings[:3], timings[3:])]
    assert rows(session, "SELECT side, graph_ns, eager_ns FROM verdicts") == [("eager", *medians)]
    recorded = functions(session)["double"]
    assert {key: recorded[key] for key in jitscope.stats(jitted)} == jitscope.stats(jitted)
    assert recorded["graph_calls"] == 1 + 3


def test_a_recording_that_starts_late_inherits_entries_but_not_their_cost(tmp_path):
    jitted = jitscope.jit(double, mode="graph")
    jitted(np.ones(2))
    for name in ("first", "second"):
        with pytest.raises(KeyError), jitscope.record(tmp_path / name):
            jitted(np.ones(2))
            raise KeyError
        stats = functions(tmp_path / name)["double"]
        assert [stats[key] for key in ("calls", "hits", "entries", "compiles", "compile_seconds")] == [
            1,
            1,
            1,
            0,
            0,
        ]
        assert report(tmp_path / name)["outcome"] == "raised KeyError"


def test_bad_input_changes_nothing(tmp_path):
    with pytest.raises(jitscope.Error, match="above -1"):
        jitscope.configure(mode="eager", adj_coef=-1)
    with pytest.raises(ValueError, match="did you mean 'limit_count'"):
        jitscope.jit(double, limit_cont=1)
    with pytest.raises(TypeError, match="takes a function"):
        jitscope.jit("graph")
    with pytest.raises(TypeError, match="decorated with"):
        jitscope.stats(double)
    with (
        jitscope.record(tmp_path / "a"),
        pytest.raises(jitscope.Error, match="already"),
        jitscope.record(tmp_path / "b"),
    ):
        pass
    assert os.listdir(tmp_path) == ["a"]
    assert jitscope.stats(jitscope.jit(double))["reason"] == "not called yet"


def test_threads_share_a_function_whose_entries_are_being_evicted(tmp_path):
    jitted = jitscope.jit(lambda x: np.sqrt(x * x) + 1, mode="graph", limit_count=1)
    wrong = []

    def work(size):
        x = np.arange(size, dtype=float)
        wrong.extend(size for _ in range(25) if not (jitted(x) == x + 1).all())

    threads = [threading.Thread(target=work, args=(100_000 + number % 2,)) for number in range(4)]
    with jitscope.record(tmp_path / "run"):
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert not wrong
    assert jitscope.stats(jitted)["evictions"] > 0
    assert rows(tmp_path / "run", "SELECT count(DISTINCT thread), sum(calls) FROM call_chunks") == [(4, 100)]


PRELUDE = """
import os, threading, jitscope, numpy as np
f = jitscope.jit(lambda x: np.sin(x) * 2)
x = np.ones(300_000)
def in_daemon(work):
    jitscope.configure(mode="graph")
    threading.Thread(target=work, daemon=True).start()
"""


def test_a_child_forked_during_a_compile_finishes_it():
    source = """
f(x)
if (child := os.fork()) == 0:
    while jitscope.stats(f)["graph_calls"] < 3: f(x)
    raise SystemExit(5)
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert python("-c", PRELUDE + source).stdout == "5\n"


def test_the_code_generator_registers_no_fork_handler():
    """That would hang the test above, but only before glibc 2.36."""
    engine = pathlib.Path(jitscope._engine.__file__)
    assert b"__register_atfork" in engine.read_bytes()
    assert b"__register_atfork" not in engine.with_name("libjitscope_cpu.so").read_bytes()


def test_recursion_goes_as_deep_as_in_python():
    source = "import sys; sys.setrecursionlimit(10**7)\ng = jitscope.jit(lambda n: n and 1 + g(n - 1))\n"
    assert (
        python("-c", f"{PRELUDE}{source}print(g(10**6), jitscope.stats(g)['calls'] > 0)").stdout
        == "1000000 True\n"
    )


BUSY_AT_EXIT = {
    "compiling in the background": "pass",
    "a daemon thread is in a kernel": "in_daemon(lambda: [f(x).size for _ in iter(int, 1)])",
    "a daemon thread compiles": "in_daemon(lambda: [f(x[:n]).size for n in range(9999)])",
}


@pytest.mark.parametrize("case", BUSY_AT_EXIT)
def test_the_process_exits_cleanly_while(case):
    for _ in range(3):
        result = python("-c", f"{PRELUDE}{BUSY_AT_EXIT[case]}\nf(x)")
        assert (result.returncode, result.stderr) == (0, "")


def test_the_environment_sets_defaults_that_configure_overrides():
    call = "f(x)\nprint(jitscope.stats(f)['reason'])\n"
    source = f"{PRELUDE}{call}jitscope.configure(mode='graph')\n{call}"
    result = python("-c", source, env=os.environ | {"JITSCOPE_MODE": "eager"})
    assert result.stdout == "mode is eager\nmode is graph\n"


def test_markers_and_errors_pickle_by_their_public_names():
    for marker in (
        jitscope.mutable(2),
        jitscope.mutable([1.5], dynamic_len=True),
        jitscope.const(np.ones(2)),
    ):
        assert repr(pickle.loads(pickle.dumps(marker))) == repr(marker)
        assert b"_engine" not in pickle.dumps(marker)
    assert b"_engine" not in pickle.dumps(jitscope.Error("why"))
    count = jitscope.jit(lambda items: np.float64(len(items)) * 2, mode="graph")
    for length in (1, 2, 3):
        marker = pickle.loads(pickle.dumps(jitscope.mutable([0.5] * length, dynamic_len=True)))
        assert count(marker) == 2 * length
    assert jitscope.stats(count)["compiles"] == 1


def test_a_precision_may_be_a_type():
    assert jitscope.jit(lambda x: x * 2, precision=np.float32, mode="graph")(np.ones(3)).dtype == np.float32


def test_the_function_is_not_a_keyword():
    with pytest.raises(TypeError, match="by position"):
        jitscope.jit(function=double)


def test_only_what_is_promised_is_public():
    assert {name for name in dir(jitscope) if not name.startswith("_")} - {
        "dask",
        "load_ipython_extension",
    } == set(jitscope.__all__)
