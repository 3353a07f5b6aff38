"""`jitscope run` and `jitscope.enable`: the engine on unchanged code, with no session."""

import json

import pytest
from programs import cli, functions, python, write

# NumPy allocates a temporary for `x * 2`, and a fused graph does not. That shows which side ran.
PROBE = """
import tracemalloc
import numpy as np

def is_fused(function):
    x = np.ones(20_000)
    call, scope = compile("function(x)", "", "eval"), {"function": function, "x": x}  # No graph inlines this.
    eval(call, scope)
    tracemalloc.start()
    eval(call, scope)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak < x.nbytes
"""
TOTAL = "def {}(x):\n    return (x * 2 + 1).sum()\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "probe.py", PROBE)
    return tmp_path


def output_of(result):
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def two_functions(folder):
    source = "from probe import is_fused\n" + TOTAL.format("first") + TOTAL.format("second")
    return write(folder / "main.py", source + "print(is_fused(first), is_fused(second))\n")


def profile_of(folder, functions, **rest):
    return write(folder / "tuned.json", json.dumps({"version": 1, "functions": functions, **rest}))


def test_run_compiles_and_leaves_no_file(folder):
    script = two_functions(folder)
    assert output_of(python("-B", script)) == "False False\n"
    assert output_of(cli("run", "--set", "mode=graph", script)) == "True True\n"
    assert sorted(path.name for path in folder.iterdir()) == ["main.py", "probe.py"]


def test_run_is_python_to_the_program(folder):
    script = write(folder / "main.py", "import sys\nprint(sys.argv, __name__, sys.path[0])\n1 / 0\n")
    for program in ([script, "--set", "-x"], ["-m", "main", "a"]):
        plain, ours = python(*program), cli("run", *program)
        assert (ours.returncode, ours.stdout) == (1, plain.stdout)
        assert ours.stderr.splitlines()[-3:] == plain.stderr.splitlines()[-3:]
    for words, message in (([], "run needs a script"), (["none.py"], "cannot open the script none.py")):
        result = cli("run", *words)
        assert result.returncode == 2 and message in result.stderr


def test_a_tuned_profile_limits_what_is_touched(folder):
    script = two_functions(folder)
    cli("record", "-o", "run.jitscope", script)
    cli("tune", "run.jitscope", "-o", "made.json")
    hardware = json.loads((folder / "made.json").read_text())["hardware"]
    named = {"__main__.first": {}}
    tuned = profile_of(folder, named, settings={"mode": "graph"}, hardware=hardware)
    assert output_of(cli("run", "--profile", tuned, script)) == "True False\n"
    assert output_of(cli("run", "--profile", tuned, "--set", "limit_count=4", script)) == "True True\n"
    by_hand = profile_of(folder, named, settings={"mode": "graph"})
    assert output_of(cli("run", "--profile", by_hand, script)) == "True True\n"


VERDICT = {"signature": "x: flaot64[:]", "size_class": 14, "side": "graph"}


@pytest.mark.parametrize("command", [["run"], ["record", "-o", "run.jitscope"]])
@pytest.mark.parametrize(
    ("advice", "notice"),
    [
        (
            {"__main__.frist": {}},
            "'__main__.frist' (did you mean '__main__.first'?), which jitscope did not find",
        ),
        ({"main.first": {}}, "names 'main.first'"),
        ({"first": {"widen": ["x.shap[0]"]}}, "no size or number of that name (did you mean 'x.shape[0]'?)"),
        (
            {"first": {"verdicts": [VERDICT]}},
            "'x: flaot64[:]', which no call of first had; it has none for 'x: float64[:]'",
        ),
    ],
)
def test_what_fits_nothing_in_a_profile_gets_a_notice(folder, command, advice, notice):
    tuned = profile_of(folder, advice, settings={"mode": "graph"})
    result = cli(*command, "--profile", tuned, two_functions(folder))
    assert result.stdout == "True True\n"
    assert notice in result.stderr and result.stderr.count("\n") == 1


def test_a_function_that_this_run_does_not_call_gets_no_notice(folder):
    script = write(folder / "main.py", TOTAL.format("first"))
    advice = {"__main__.first": {"widen": ["x.shape[0]"]}, "__main__.<module>, loop at line 3": {}}
    assert output_of(cli("run", "--profile", profile_of(folder, advice), script)) == ""


def test_a_profile_for_undecorated_code_says_how_to_run_it(folder, monkeypatch):
    script = write(folder / "main.py", "import jitscope\njitscope.configure()\n" + TOTAL.format("first"))
    monkeypatch.setenv("JITSCOPE_PROFILE", str(profile_of(folder, {"__main__.first": {}})))
    assert "needs `jitscope run` or jitscope.enable()" in python(script).stderr


@pytest.mark.parametrize(
    "call", ["jitscope.enable(include=['far'], mode='graph')", "jitscope.enable(**options)"]
)
def test_enable_takes_what_came_before_it_and_what_comes_after(folder, monkeypatch, call):
    for module in ("before", "after", "away/far", "away/other"):
        write(folder / f"{module}.py", TOTAL.format("total"))
    monkeypatch.setenv("PYTHONPATH", str(folder / "away"), prepend=":")
    source = f"""
import jitscope, before, far, other
from probe import is_fused
def outer():
    def closure(x):
        return (x * 2 + 1).sum()
    return closure
class Model:
    def total(self, x):
        return (x * 2 + 1).sum()
{TOTAL.format("early")}
@jitscope.jit(mode="eager")
{TOTAL.format("decorated")}
made, code = outer(), early.__code__
options = dict(include="far", mode="graph")
try:
    {call}
    {call}
finally:
    import after
{TOTAL.format("late")}
print(*map(is_fused, [early, late, made, outer(), Model().total, before.total, after.total, far.total]))
print(is_fused(other.total), is_fused(decorated), jitscope.stats(decorated)["calls"], early.__code__ is code)
"""
    assert output_of(python(write(folder / "main.py", source))) == "True " * 7 + "True\nFalse False 2 True\n"


@pytest.mark.parametrize("in_function", [False, True])
def test_enable_takes_over_the_loops_of_the_running_frame(folder, in_function):
    body = """
for attempt in range(2):
    jitscope.enable(mode="graph")
x, total = np.arange(50.0), 0.0
with jitscope.record("run.jitscope"):
    for step in range(100_000):
        total += (x * step).sum()
print(total)
"""
    if in_function:
        body = "def main():" + body.replace("\n", "\n    ") + "\nmain()\n"
    script = write(folder / "main.py", "import jitscope, numpy as np\n" + body)
    assert output_of(python(script)) == f"{1225.0 * sum(range(100_000))}\n"
    (loop,) = (row for row in functions("run.jitscope").values() if row["kind"] == "loop")
    assert loop["graph_calls"] > 0


def test_enable_changes_nothing_if_a_value_is_invalid(folder):
    source = "import jitscope\ntry:\n    jitscope.enable(mode='graph', limit_cuont=3)\n"
    source += "except jitscope.Error as error:\n    print(error)\n"
    script = write(folder / "main.py", source + two_functions(folder).read_text())
    assert output_of(python(script)).endswith("did you mean 'limit_count'?\nFalse False\n")


CHILDREN = {
    "fork": "with multiprocessing.get_context('fork').Pool(1) as pool: print(pool.apply(work))",
    "spawn": "with multiprocessing.get_context('spawn').Pool(1) as pool: print(pool.apply(work))",
    "loky": "print(*{*joblib.Parallel(2)(joblib.delayed(work)() for _ in range(6))})",
    "script": "subprocess.run([sys.executable, '-u', '-W', 'error', 'child.py'], check=True)",
    "module": "subprocess.run([sys.executable, '-m', 'child'], close_fds=False, check=True)",
    "command": "subprocess.run([sys.executable, '-c', 'import child'], check=True)",
}


def parent_of(folder, start, prologue=""):
    work = f"from probe import is_fused\n{TOTAL.format('total')}def work():\n    return is_fused(total)\n"
    write(folder / "child.py", work + "print(work())\n")
    imports = "import multiprocessing, subprocess, sys" + ", joblib" * (start == "loky")
    main = f"if __name__ == '__main__':\n    {prologue or 'pass'}\n    {CHILDREN[start]}\n"
    return write(folder / "main.py", f"{imports}\n{work}{main}")


@pytest.mark.parametrize("start", CHILDREN)
def test_children_get_the_engine(folder, start):
    assert output_of(python(parent_of(folder, start))) == "False\n"
    assert output_of(cli("run", "--set", "mode=graph", parent_of(folder, start))) == "True\n"
    enabling = parent_of(folder, start, "import jitscope; jitscope.enable(mode='graph')")
    assert output_of(python(enabling)) == "True\n"


@pytest.mark.parametrize(("start", "calls"), [("loky", 12), ("script", 2), ("module", 2), ("command", 2)])
def test_record_follows_them_too(folder, start, calls):
    output_of(cli("record", "-o", "run.jitscope", "--set", "total:mode=graph", parent_of(folder, start)))
    assert functions("run.jitscope")["total"]["graph_calls"] == calls


def test_a_followed_child_cannot_tell(folder):
    shown = "print(sys.argv, sys.orig_argv[1:], sys.path[0], sys.flags, __name__, sorted(globals()), input())"
    write(folder / "child.py", f"import sys, numpy\n{shown}\nraise ValueError('no')\n")
    source = f"""
        import subprocess, sys
        command = {"import sys, numpy;" + shown!r}
        for words in (["-OB", "child.py", "-c"], ["-m", "child"], ["-c", command, "x"], ["none.py"]):
            ended = subprocess.run([sys.executable, *words], input=b"in", capture_output=True)
            print(ended.returncode, ended.stdout, ended.stderr.splitlines()[-1:], b"jitscope" in ended.stderr)
    """
    script = write(folder / "main.py", source)
    assert output_of(cli("run", script)) == output_of(python(script))


def test_children_that_cannot_gain_are_left_alone(folder):
    write(folder / "small.py", "import sys\nprint('jitscope._runner' in sys.modules)\n")
    write(folder / "large.py", "import probe, small\n")
    write(
        folder / "own.py", "import jitscope, probe, small\nwith jitscope.record('own.jitscope'):\n    pass\n"
    )
    source = """
        import subprocess, sys
        for name in ("small", "large", "own"):
            subprocess.run([sys.executable, name + ".py"])
    """
    result = cli("record", "-o", "run.jitscope", write(folder / "main.py", source))
    assert output_of(result) == "False\nTrue\nFalse\n"
    assert (folder / "own.jitscope").exists()
