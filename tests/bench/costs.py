"""Measures what the engine costs beside its kernels, and prints Markdown: costs.py [PART...]

The parts are calls, start, memory, threads and growth.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit

import numpy as np
from peers import median_call
from workloads import WORKLOADS

import jitscope

os.environ["JITSCOPE_CACHE_DIR"] = os.devnull


def arguments_of(name):
    return WORKLOADS[name][2](np.random.default_rng(0))


def in_a_new_process(code):
    return float(
        subprocess.check_output([sys.executable, "-c", f"import sys; sys.path[:] = {sys.path}\n{code}"])
    )


def settled(function, arguments, **settings):
    jitted = jitscope.jit(function, **settings)
    jitted(*arguments)
    while jitscope.stats(jitted)["verdict"] == "undecided":
        jitted(*arguments)
    return jitted


def call_ns(function, arguments):
    """A low quantile of short turns, since neighbours on the machine only ever add time."""
    timer = timeit.Timer("f(a, x, y)", globals=dict(zip("faxy", (function, *arguments), strict=True)))
    return statistics.quantiles(timer.repeat(100, 1000), n=10)[0] * 1e6


def calls():
    axpy, arguments = WORKLOADS["axpy"][1], arguments_of("axpy")
    sides = {
        "NumPy": axpy,
        "The verdict is eager": settled(axpy, arguments, adj_coef=1000.0),
        "The verdict is graph": settled(axpy, arguments),
    }
    times = {(name, is_recorded): [] for name in sides for is_recorded in (False, True)}
    with tempfile.TemporaryDirectory() as folder:
        for turn in range(14):
            with jitscope.record(f"{folder}/{turn}.jitscope") if turn % 2 else contextlib.nullcontext():
                for name, side in sides.items():
                    times[name, turn % 2 == 1].append(call_ns(side, arguments))
        print("| A call of `axpy` | ns | Recorded, ns |\n|---|--:|--:|")
        for name in sides:
            print(f"| {name} | {min(times[name, False]):.0f} | {min(times[name, True]):.0f} |")

        session, count = f"{folder}/fast.jitscope", 10_000_000
        fast, (a, x, y) = settled(axpy, arguments), arguments
        with jitscope.record(session):
            seconds = timeit.timeit("f(a, x, y)", number=count, globals={"f": fast, "a": a, "x": x, "y": y})
        report = subprocess.check_output([sys.executable, "-m", "jitscope", "report", session, "--json"])
        dropped, size = json.loads(report)["dropped"], os.path.getsize(session) / count
        print(
            f"\nAt {count / seconds / 1e6:.1f} million calls a second, {dropped} of {count:,} were dropped."
        )
        print(f"A call took {size:.1f} bytes.")


MEDIAN_COMPILE = """
import os
os.environ["JITSCOPE_CACHE_DIR"] = {kernels!r}
import numpy as np, jitscope, workloads
def seconds(function, make):
    jitted = jitscope.jit(function, mode="graph")
    jitted(*make(np.random.default_rng(0)))
    return jitscope.stats(jitted)["compile_seconds"]
print(np.median([seconds(*each[1:]) for each in workloads.WORKLOADS.values()]))
"""


def start():
    code = (
        "import numpy, time; start = time.perf_counter(); import jitscope; print(time.perf_counter() - start)"
    )
    print(f"`import jitscope`: {statistics.median(in_a_new_process(code) for _ in range(9)) * 1e3:.0f} ms.")
    with tempfile.TemporaryDirectory() as kernels:
        cold, warm = (in_a_new_process(MEDIAN_COMPILE.format(kernels=kernels)) * 1e3 for _ in range(2))
    print(f"Median compile, with all workloads in one process: {cold:.0f} ms, and {warm:.1f} ms from disk.")


PEAK_OF_TWO_CALLS = """
import numpy as np, jitscope, workloads
def kib(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(field))
_, function, make = workloads.WORKLOADS[{name!r}]
arguments, function = make(np.random.default_rng(0)), {wrapped}
{before}
with open("/proc/self/clear_refs", "w") as peak:
    peak.write("5")
before = kib("VmRSS")
function(*arguments)
function(*arguments)
print((kib("VmHWM") - before) / 1024)
"""


def memory():
    print("| Workload | NumPy, MiB | jitscope, MiB | With the compiler loaded before |\n|---|--:|--:|--:|")
    graph, load = (
        "jitscope.jit(function, mode='graph')",
        "jitscope.jit(lambda x: -x, mode='graph')(np.ones(9))",
    )
    for name in (name for name, (kind, *_) in WORKLOADS.items() if kind == "fused"):
        peaks = (
            in_a_new_process(PEAK_OF_TWO_CALLS.format(name=name, wrapped=wrapped, before=before))
            for wrapped, before in (("function", ""), (graph, ""), (graph, load))
        )
        print(f"| `{name}` | {' | '.join(f'{peak:.0f}' for peak in peaks)} |")


def ratio_of(slow, fast):
    return statistics.median(median_call(*slow, 0.1) / median_call(*fast, 0.1) for _ in range(9))


def threads():
    def seconds(jitted, arguments, count):
        jitscope.configure(threads=count)
        return median_call(jitted, arguments, 0.1)

    for name in ("black_scholes", "haversine", "gravity"):
        call = jitscope.jit(WORKLOADS[name][1], mode="graph"), arguments_of(name)
        gain = statistics.median(seconds(*call, 1) / seconds(*call, 2) for _ in range(9))
        print(f"Two threads against one, `{name}`: {gain:.2f}×.")
    jitscope.configure(threads=0)


def compile_seconds(ops):
    lines = [f"    x = x * y + {step}.5" for step in range(ops // 2)]
    scope = {}
    exec("\n".join(["def chain(x, y):", *lines, "    return x"]), scope)
    jitted = jitscope.jit(scope["chain"], mode="graph")
    jitted(np.zeros(10_000), np.zeros(10_000))
    return jitscope.stats(jitted)["compile_seconds"]


def growth():
    adam, gelu = (jitscope.jit(WORKLOADS[name][1], mode="graph") for name in ("adam_update", "gelu"))
    sizes = (1 << 27) // 10 * 10, (1 << 27) // 10
    ratio = ratio_of(*((gelu, [np.ones(size, np.float32)]) for size in sizes))
    print(f"Ten times the items, `gelu` from {sizes[1]:,}: {ratio:.1f}× the time.")
    ratio = ratio_of(*((adam, [*np.ones((4, size // 2), np.float32), 10]) for size in sizes))
    print(f"Ten times the items, `adam_update` from {sizes[1] // 2:,}: {ratio:.1f}× the time.")
    compile_seconds(2)
    for ops in (20, 200):
        few, many = (min(compile_seconds(count) for _ in range(3)) for count in (ops, 10 * ops))
        print(f"Ten times the ops, from {ops}: {many / few:.1f}× the compile time ({many * 1e3:.0f} ms).")


PARTS = {part.__name__: part for part in (calls, start, memory, threads, growth)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
        print(flush=True)
