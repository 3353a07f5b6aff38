"""Nothing waits long for the compiler: not an exit, a fork or Ctrl-C."""

import os

import pytest
from programs import python, write

# A chain of scalar squares, with a branch each, is one function for LLVM, which takes seconds over it.
PRELUDE = """
import os, signal, sys, threading, time, jitscope, numpy as np
body = "".join(f"    t = (t / {n + 1.5}) ** 2 + x[{n % 5}] ** 2\\n" for n in range(800))
exec(f"def slow(x, log):\\n  try:\\n    log += [1]\\n    t = x[0]\\n{body}  finally:\\n    log.append(2)")
exec(f"def slow_at_once(x, log):\\n    t = x[0]\\n{body}    return t")
small = jitscope.jit(lambda x: x * 2 + 1, mode="graph")
x = np.ones(7)
small(x)
def busy_seconds():
    others = set(os.listdir("/proc/self/task")) - set(map(str, known))
    return sum(int(open(f"/proc/self/task/{each}/schedstat").read().split()[0]) for each in others) / 1e9
def once_the_compiler_is_busy(then):
    def watch():
        known.add(threading.get_native_id())
        while True:
            try:
                if busy_seconds() > 0.2: return then()
            except OSError: pass
            time.sleep(0.005)
    threading.Thread(target=watch, daemon=True).start()
known = {*os.listdir("/proc/self/task")}
def interrupt(name, log):
    once_the_compiler_is_busy(lambda: os.kill(os.getpid(), signal.SIGINT))
    jitted = jitscope.jit(globals()[name], mode="graph")
    try:
        jitted(x, log)
    except KeyboardInterrupt:
        assert busy_seconds() > 0, "the compile has ended"
        return jitted
    raise AssertionError("the compile was not interrupted")
signal.signal(signal.SIGINT, signal.default_int_handler)
np.seterr(over="ignore")
"""


def run(tmp_path, source):
    script = write(tmp_path / "main.py", PRELUDE + source)
    result = python(
        "-W", "ignore::DeprecationWarning", script, env=os.environ | {"JITSCOPE_CACHE_DIR": os.devnull}
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(("name", "log"), [("slow_at_once", []), ("slow", [1, 2])])
def test_ctrl_c_ends_the_wait_and_is_raised_in_the_functions_try(tmp_path, name, log):
    assert run(tmp_path, f"log = []\ninterrupt({name!r}, log)\nprint(log)") == f"{log}\n"


def test_a_handler_that_returns_leaves_the_call_to_its_graph(tmp_path):
    source = """
seen = []
signal.signal(signal.SIGUSR1, lambda number, frame: seen.append(frame.f_code.co_name))
once_the_compiler_is_busy(lambda: os.kill(os.getpid(), signal.SIGUSR1))
jitted = jitscope.jit(slow, mode="graph")
jitted(x, [])
print(seen, jitscope.stats(jitted)["graph_calls"])
"""
    assert run(tmp_path, source) == "['slow'] 1\n"


def test_the_process_ends_before_the_compile_does(tmp_path):
    source = """
import atexit
kept = interrupt("slow_at_once", [])
atexit._run_exitfuncs()
print(busy_seconds() > 0, jitscope.stats(kept)["compiles"])
"""
    assert run(tmp_path, source) == "True 0\n"


def test_a_child_forked_in_the_midst_of_llvm_runs_old_code_and_compiles_new(tmp_path):
    source = """
kept = interrupt("slow_at_once", [])
if (child := os.fork()) == 0:
    fresh = jitscope.jit(lambda x: np.sqrt(x * 9).sum(), mode="graph")
    print(small(x)[0], fresh(x), jitscope.stats(fresh)["graph_calls"])
    del small
    sys.exit(5)
compiles = jitscope.stats(kept)["compiles"]
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), compiles)
"""
    assert run(tmp_path, source) == "3.0 21.0 1\n5 0\n"


def test_a_small_graph_does_not_queue_behind_a_large_one(tmp_path):
    source = """
kept = interrupt("slow_at_once", [])
print(jitscope.jit(lambda x: (x * 3).sum(), mode="graph")(x), jitscope.stats(kept)["compiles"])
"""
    assert run(tmp_path, source) == "21.0 0\n"
