"""`jitscope record` runs a program as `python` would, and finds its array functions."""

import os
import py_compile

import pytest
from programs import cli, functions, python, report, rows, write
from work_clock import cli_on_the_work_clock


@pytest.fixture
def session(tmp_path):
    return tmp_path / "run.jitscope"


def record(session, source, *options):
    script = write(session.with_name("main.py"), source)
    result = cli("record", "-o", session, *options, script)
    assert (result.returncode, result.stderr) == (0, "")
    return functions(session)


SAME_AS_PYTHON = {
    "environment": """
        "The docstring."
        import sys, __main__, helper
        print(sys.argv, sys.path[0], __name__, __file__, __doc__, __spec__, __package__, sorted(globals()))
        print(input(), vars(__main__) is globals(), "numpy" in sys.modules, helper.double(2), sys.gettrace())
    """,
    "traceback": """
        import numpy as np, helper
        def outer(x):
            return helper.double(x) + np.ones(2)
        outer(np.ones(2))
        (lambda: outer(np.ones(3)))()
    """,
    "syntax error": "def broken(:\n    pass\n",
    "syntax error in a module": "import broken",
    "a module named as one of the library's": "import shlex; print(shlex.double(2))",
    "exit status": "import sys; sys.exit(7)",
    "exit message": "raise SystemExit('giving up')",
    "interrupt": "raise KeyboardInterrupt",
    "threads and exit handlers": """
        import atexit, threading, time
        atexit.register(print, "last")
        threading.Thread(target=lambda: (time.sleep(0.1), print("late"))).start()
    """,
    "introspection": """
        import cloudpickle, copy, functools, inspect, pickle, subprocess, sys, types, numpy as np
        @functools.singledispatch
        def decorated(x): return x + 1
        def scale(x: np.ndarray, k=2, *, shift=0) -> float:
            "Scales."
            return (lambda: x * k + shift)()
        class Base:
            def __init_subclass__(cls): print("subclassed")
            def __new__(cls): return super().__new__(cls)
            def method(self, x): return scale(x)
        class Child(Base): ...
        print(Child().method(np.ones(2)), decorated(np.ones(2)), inspect.signature(scale), scale.__doc__)
        print(inspect.getsource(scale), inspect.getsource(decorated), scale.__code__.co_firstlineno)
        print(isinstance(scale, types.FunctionType), scale.__module__, repr(scale).split()[:2], vars(scale))
        for f in (scale, Base.method):
            print(pickle.loads(pickle.dumps(f)) is f is copy.deepcopy(f), flush=True)
        loader = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(4), 'jitscope' in sys.modules)"
        subprocess.run([sys.executable, "-c", loader], input=cloudpickle.dumps(scale))
    """,
    "deep recursion": """
        import sys, numpy as np
        sys.setrecursionlimit(300_000)
        def plain(n): return n and 1 + plain(n - 1)
        def on_array(x, n): return n and x[0] + on_array(x, n - 1)
        def by_closure(x, n): return n and x[0] + (lambda: by_closure(x, n - 1))()
        print(plain(200_000), on_array(np.ones(1), 200_000), by_closure(np.ones(1), 100_000))
    """,
    "child processes": """
        import multiprocessing, numpy as np
        def square(x): return (x * x).sum()
        if __name__ == "__main__":
            square(np.ones(3))
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(pool.map(square, [np.ones(3)] * 3))
    """,
}


@pytest.mark.parametrize("stack_kib", [512, 8192])
def test_deep_recursion_through_graphs_does_not_use_up_the_c_stack(tmp_path, session, stack_kib):
    source = f"""
        import sys, threading, numpy as np
        sys.setrecursionlimit(100_000)
        threading.stack_size({stack_kib} << 10)
        def on_array(x, n): return n and x[0] + on_array(x, n - 1)
        def by_closure(x, n): return n and x[0] + (lambda: by_closure(x, n - 1))()
        def main(): print(on_array(np.ones(1), 30_000), by_closure(np.ones(1), 30_000))
        threading.Thread(target=main).start()
    """
    write(tmp_path / "main.py", source)
    got = cli("record", "--set", "mode=graph", "-o", session, "main.py", cwd=tmp_path)
    assert (got.stdout, got.stderr, got.returncode) == ("30000.0 30000.0\n", "", 0)


@pytest.mark.parametrize("name", SAME_AS_PYTHON)
def test_a_script_cannot_tell(tmp_path, session, name):
    write(tmp_path / "my folder é" / "main.py", SAME_AS_PYTHON[name])
    write(tmp_path / "my folder é" / "helper.py", "def double(x):\n    return x * 2\n")
    write(tmp_path / "my folder é" / "shlex.py", "from helper import double\n")
    write(tmp_path / "my folder é" / "broken.py", "1 +\n")
    command = ["my folder é/main.py", "-o", "--set", "two words"]
    want = python(*command, cwd=tmp_path, input="typed\n")
    got = cli("record", "-o", session, *command, cwd=tmp_path, input="typed\n")
    assert (got.stdout, got.stderr, got.returncode) == (want.stdout, want.stderr, want.returncode)
    assert not session.exists() if name == "syntax error" else report(session)["complete"]


@pytest.mark.parametrize("command", [["-m", "tool"], ["-m", "tool.__main__"], ["tool"]], ids=str)
def test_modules_and_folders(tmp_path, session, command):
    write(tmp_path / "tool" / "__init__.py", "")
    source = (
        "import sys, numpy as np\ndef f(): return np.ones(2) * 2\nprint(f(), sys.argv, __package__, __name__)"
    )
    write(tmp_path / "tool" / "__main__.py", source)
    got = cli("record", "-o", session, *command, "--force", cwd=tmp_path)
    assert got.stdout == python(*command, "--force", cwd=tmp_path).stdout != ""
    assert list(functions(session)) == ["f"]


def test_every_way_of_reaching_an_array_is_found(session):
    found = record(
        session,
        """
        import numpy as np
        from numpy import ones
        TABLE = np.ones(3)
        def by_argument(x): return x * 2
        def by_container(state): return state["parts"][0] * 2
        def by_global(): return TABLE * 2
        def by_default(x=TABLE): return x * 2
        def made_inside(n): return float(np.arange(n).sum())
        def made_by_import(): return float(ones(3).sum())
        def making_closure(x):
            def by_closure(): return x * 2
            return by_closure
        def late(x): return x + x
        class Model:
            def __init__(self): self.name, self.w = "m", TABLE
            def by_self(self): return self.w * 2
            def no_arrays(self): return self.name.upper()
        def pure(n): return n if n < 2 else pure(n - 1) + pure(n - 2)

        for k in range(500): late(k)
        for _ in range(3):
            by_argument(TABLE), by_container({"parts": [TABLE]}), by_global(), by_default(), made_inside(3)
            made_by_import(), making_closure(TABLE)(), late(TABLE), Model().by_self(), Model().no_arrays()
        pure(20)
        assert type(pure) is type(np.eye)
        """,
        "--set",
        "mode=graph",
    )
    compiled = {name.rpartition(".")[2] for name, stats in found.items() if stats["graph_calls"] == 3}
    reached = {"by_argument", "by_container", "by_global", "by_default", "by_closure", "by_self"}
    assert compiled == {*reached, "made_inside", "made_by_import", "late"}
    assert not {"pure", "Model.no_arrays"} & set(found)


def test_arrays_that_are_hard_to_see(session):
    found = record(
        session,
        """
        import functools, numpy as np
        rng = np.random.default_rng()
        CONFIG = {**{str(n): n for n in range(50)}, "w": np.ones(2)}
        def precompile(f):
            @functools.wraps(f)
            def wrapper(): return f()
            return wrapper
        @precompile
        def by_generator(): return float(rng.normal(size=3).sum())
        @precompile
        def by_key(): return float(CONFIG["w"].sum())
        by_generator(), by_key(), (lambda x: x + 1)(CONFIG["w"])
        """,
    )
    calls = {name: stats["calls"] for name, stats in found.items() if name != "precompile"}
    assert calls == {
        "by_generator": 1,
        "by_key": 1,
        "precompile.<locals>.wrapper": 2,
        "<lambda>:12": 1,
    }


def test_a_quick_helper_without_arrays_is_let_go(session):
    found = record(
        session,
        """
        import numpy as np
        def helper(v): return v if v >= 0 else np.sqrt(-v)
        for n in range(5000): helper(n)
        """,
    )
    assert found["helper"]["calls"] == 1024
    assert "later calls were not recorded" in found["helper"]["reason"]


def test_only_modules_beside_the_script_or_included_are_recorded(tmp_path, session):
    for module in [
        "app/beside.py",
        "app/package/inner.py",
        "app/env/named.py",
        "app/env/other.py",
        "far/away.py",
    ]:
        write(tmp_path / module, "def double(x):\n    return x * 2\n")
    script = write(
        tmp_path / "app" / "main.py",
        """
        import beside, package.inner, named, other, away, numpy as np
        for module in (beside, package.inner, named, other, away):
            module.double(np.ones(2))
        """,
    )
    path = os.pathsep.join(
        [str(tmp_path / "app/env"), str(tmp_path / "far"), os.environ.get("PYTHONPATH", "")]
    )
    includes = ["--include", "named", "--include", tmp_path / "far"]
    assert (
        cli("record", "-o", session, *includes, script, env=os.environ | {"PYTHONPATH": path}).returncode == 0
    )
    modules = {function["module"] for function in report(session)["functions"]}
    assert modules == {"beside", "package.inner", "named", "away"}
    assert not list(tmp_path.glob("**/beside*.pyc"))


def test_a_folder_that_the_program_adds_to_its_path_is_recorded_unless_pip_filled_it(tmp_path, session):
    for module in ["common/layers.py", "target/installed.py", "target/installed-1.dist-info/RECORD"]:
        write(tmp_path / module, "def double(x):\n    return x * 2\n")
    script = write(
        tmp_path / "chapter" / "main.py",
        """
        import os, sys
        sys.path += [os.pardir, "../target"]
        import common.layers, installed, numpy as np
        print(common.layers.double(np.ones(1)), installed.double(np.ones(1)))
        """,
    )
    assert cli("record", "-o", session, script, cwd=script.parent).stdout == "[2.] [2.]\n"
    assert {function["module"] for function in report(session)["functions"]} == {"common.layers"}


def test_a_module_is_recorded_from_the_bytecode_that_python_would_run(tmp_path, session):
    module = write(tmp_path / "beside.py", "def double(x):\n    return x * 2\n")
    py_compile.compile(module, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    write(module, "def double(x):\n    return x * 3\n")
    script = write(tmp_path / "main.py", "import beside, numpy as np; print(beside.double(np.ones(1)))")
    assert cli("record", "-o", session, script).stdout == "[2.]\n"
    assert [function["name"] for function in report(session)["functions"]] == ["double"]


NESTED = """
    import itertools, jitscope, numpy as np
    def child(x): return np.tanh(x) * 2
    def parent(x): return child(x) + child(x + 1)
    x = np.ones(100)
    for _ in range(20): parent(x)
    # Not a loop, which would inline them both.
    def is_undecided(_): return jitscope.stats(parent)["verdict"] == "undecided"
    list(map(parent, itertools.takewhile(is_undecided, itertools.repeat(x))))
"""


def test_a_closure_that_a_graph_makes_is_recorded(session):
    found = record(
        session,
        """
        import numpy as np
        def make_scaler(x):
            weights = x / x.sum()
            def scale(y): return y * weights
            return scale
        for _ in range(5): make_scaler(np.ones(3))(np.ones(3))
        """,
        "--set",
        "mode=graph",
    )
    assert (found["make_scaler"]["graph_calls"], found["make_scaler.<locals>.scale"]["calls"]) == (5, 5)


def test_children_settle_before_their_parent_compiles(session):
    # On the real clock, a stall may spend the budget before the child's turn.
    script = write(session.with_name("main.py"), NESTED)
    assert cli_on_the_work_clock("record", "-o", session, "--set", "adj_coef=-0.99", script).returncode == 0
    found = functions(session)
    [(child_settled,), (parent_sampled,)] = rows(
        session,
        """SELECT min(time_ns) FROM verdicts JOIN functions ON id = function_id WHERE name = 'child'
           UNION ALL
           SELECT min(time_ns) FROM timings JOIN functions ON id = function_id WHERE name = 'parent'""",
    )
    assert child_settled < parent_sampled
    parent, child = found["parent"], found["child"]
    assert (child["callers"], child["reason"]) == (["parent"], "inlined into parent")
    assert child["calls"] == 2 * parent["eager_calls"]
    assert (parent["eager_contains_compiled"], child["eager_contains_compiled"]) == (True, False)
    assert parent["self_seconds"] + child["self_seconds"] == pytest.approx(parent["total_seconds"])
    assert "* includes compiled functions" in cli("report", session).stdout


def test_a_callee_that_only_ran_inlined_is_listed(session):
    child = record(session, NESTED, "--set", "mode=graph")["child"]
    assert (child["calls"], child["verdict"], child["reason"]) == (0, "inlined", "inlined into parent")


def test_a_setting_can_be_narrowed_to_one_function(session, monkeypatch):
    monkeypatch.setenv("JITSCOPE_MODE", "graph")
    found = record(session, NESTED.partition("#")[0], "--set", "mode=eager", "--function", "child")
    assert (found["child"]["calls"], found["child"]["misses"]) == (40, 0)
    assert "it calls child, whose mode is eager" in found["parent"]["detours"][0]["reason"]


def test_a_script_that_records_itself_still_runs(tmp_path, session):
    script = write(tmp_path / "main.py", "import jitscope\nwith jitscope.record('own'): print('inside')")
    result = cli("record", "-o", session, script, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "inside\n")
    assert f"these calls go to {session}, not to own" in result.stderr


def test_a_decorated_function_counts_once(session):
    record(session, "import jitscope, numpy as np\ndef f(x): return x * 2\njitscope.jit(f)(np.ones(2))")
    assert rows(session, "SELECT name, calls FROM functions") == [("f", 1)]


def test_guards_misses_compiles_and_evictions_reach_the_tables(session):
    source = "import numpy as np\ndef f(x):\n    return x * 2\nfor n in (3, 3, 4, 3, 5): f(np.ones(n))"
    stats = record(session, source, "--set", "mode=graph", "--set", "limit_count=2")["f"]
    assert [stats[key] for key in ("calls", "hits", "misses", "compiles", "evictions", "entries")] == [
        5,
        2,
        3,
        3,
        1,
        2,
    ]
    entries = [("x: float64[3]", 2, 1), ("x: float64[4]", 0, 1), ("x: float64[5]", 0, 1)]
    assert rows(session, "SELECT signature, hits, compile_ns > 0 FROM entries") == entries
    assert rows(session, "SELECT entry_id, subject, line, failures FROM guards WHERE failures") == [
        (1, "x", 3, 2),
        (2, "x", 3, 2),
    ]
    assert rows(session, "SELECT reason FROM misses")[0] == ("x.shape[0]: 3 → 4",)
    assert rows(session, "SELECT entry_id, reason FROM evictions") == [(2, "limit_count")]
    assert rows(
        session, "SELECT sum(calls) FROM call_chunks UNION SELECT sum(calls) FROM call_summaries"
    ) == [(5,)]


def test_reasons_that_take_turns_do_not_fill_the_session(session):
    source = """
        import numpy as np
        def twice(x):
            return x * 2
        for _ in range(500):
            twice(np.ones(3, object))
            twice(np.ones(3, np.longdouble))
    """
    assert record(session, source, "--set", "mode=graph")["twice"]["calls"] == 1000
    assert rows(session, "SELECT count(*) FROM fallbacks") == [(2,)]
    assert rows(session, "SELECT count(*) FROM standings")[0][0] < 30
