"""Times the workloads under NumPy, jitscope and its peers, and prints Markdown: peers.py [NAME...]

Each engine runs each workload in a process of its own, because their thread pools disturb each other. The
processes take short turns, so that a drift in the machine's speed meets them all. Every result is checked.
"""

import argparse
import ast
import contextlib
import importlib
import importlib.util
import inspect
import json
import os
import select
import statistics
import subprocess
import sys
import tempfile
import time
import types

import numpy as np

PEERS = {"Numba": "numba", "Numba, parallel": "numba", "JAX": "jax", "torch.compile": "torch"}
OURS = {
    "exact": {},
    "fast": {"math": "fast"},
    "first compile": {"mode": "graph"},
}
PATIENCE_SECONDS = 60
TURNS = 9
SUITES = ["workloads", "more_workloads", "traps"]
# The counter of a loop whose iterations are independent, and which a user of Numba would give to `prange`.
PARALLEL_LOOPS = {
    "eliminate": "i",
    "orthogonalise": "j",
    "feature_maps": "i",
    "few_are_true": "i",
    "narrow_argmin": "i",
    "one_divisor": "i",
    "group_sums": "k",
    "short_gathered_dots": "page",
    "independent_rows": "i",
}
# torch.compile writes out every iteration of a loop, and then takes longer than the patience allows.
MOST_LINES_FOR_TORCH = 300


def median_call(function, arguments, seconds, least_samples=5):
    start = time.perf_counter()
    function(*arguments)
    batch = max(1, int(2e-3 / (time.perf_counter() - start)))
    samples, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or len(samples) < least_samples:
        start = time.perf_counter()
        for _ in range(batch):
            function(*arguments)
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples)


def with_prange(function, numba):
    tree = ast.parse(inspect.getsource(function))
    tree.body[0].decorator_list = []
    for loop in ast.walk(tree):
        if isinstance(loop, ast.For) and ast.unparse(loop.target) == PARALLEL_LOOPS.get(function.__name__):
            loop.iter.func.id = "prange"
    scope = function.__globals__ | {"prange": numba.prange}
    exec(compile(tree, function.__name__, "exec"), scope)
    return scope[function.__name__]


def count_lines_run(function, make_arguments):
    arguments, events = make_arguments(np.random.default_rng(0)), []

    def trace(frame, event, _):
        events.append(event)
        return trace if frame.f_globals is function.__globals__ else None

    sys.settrace(trace)
    function(*arguments)
    sys.settrace(None)
    return events.count("line")


def wrap(engine, function):
    if engine == "NumPy":
        return function
    module = importlib.import_module(PEERS.get(engine, "jitscope"))
    if engine in OURS:
        return module.jit(function, **OURS[engine])
    if engine == "Numba":
        return module.njit(function)
    if engine == "Numba, parallel":
        return module.njit(with_prange(function, module), parallel=True)
    if engine == "torch.compile":
        return module.compile(function)
    module.config.update("jax_enable_x64", True)
    compiled = module.jit(types.FunctionType(function.__code__, {**function.__globals__, "np": module.numpy}))
    return lambda *arguments: module.block_until_ready(compiled(*arguments))


def agree(got, want, in_every_bit):
    if isinstance(want, tuple):
        return all(agree(*pair, in_every_bit) for pair in zip(got, want, strict=True))
    got, want = np.asarray(got), np.asarray(want)
    if in_every_bit:
        return (got.shape, got.dtype, got.tobytes()) == (want.shape, want.dtype, want.tobytes())
    tolerance = 1e-4 if want.dtype == np.float32 else 1e-9
    return got.shape == want.shape and np.linalg.norm(got * 1.0 - want) <= tolerance * np.linalg.norm(want)


def serve(engine, function, make_arguments):
    """Answers with the first call, and then with a turn for each line of input."""

    def fresh():
        return make_arguments(np.random.default_rng(0))

    def answer(got, **figures):
        is_right = agree(got, want, in_every_bit=engine == "exact")
        print(json.dumps(figures if is_right else {"failed": "wrong"}), file=answers, flush=True)

    answers, sys.stdout = sys.stdout, sys.stderr
    want, wrapped, arguments = function(*fresh()), wrap(engine, function), fresh()
    start = time.perf_counter()
    got = wrapped(*arguments)
    first = time.perf_counter() - start
    if engine == "first compile":
        first = sys.modules["jitscope"].stats(wrapped)["compile_seconds"]
    answer(got, first=first)
    if engine == "JAX":  # Its best case: the data is in its own arrays already.
        put = sys.modules["jax"].device_put
        arguments = [put(each) if isinstance(each, np.ndarray) else each for each in arguments]
    for _ in sys.stdin:
        # Not counted: the threads of the engine before may still spin.
        median_call(wrapped, arguments, 0.15, 1)
        steady = median_call(wrapped, arguments, 0.15, 1)
        answer(wrapped(*fresh()), steady=steady)


class Contestant(contextlib.AbstractContextManager):
    def __init__(self, engine, name, kernels=os.devnull):
        self.engine, self.name, self.failure, self.turns = engine, name, None, []
        self.process = subprocess.Popen(
            [sys.executable, __file__, "--as", engine, name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if engine in PEERS else None,
            bufsize=0,
            env=os.environ | {"JITSCOPE_CACHE_DIR": kernels},
        )
        self.first = self.read("first")

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def read(self, figure):
        answer = {"failed": f"over {PATIENCE_SECONDS} s"}
        if select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]:
            answer = json.loads(self.process.stdout.readline() or '{"failed": "refused"}')
        if "failed" in answer:
            self.failure = answer["failed"]
            self.process.kill()
            if self.engine not in PEERS:
                sys.exit(f"{self.engine} failed on {self.name}: {self.failure}")
        return answer.get(figure)

    def take_turn(self):
        if not self.failure:
            self.process.stdin.write(b"\n")
            self.turns.append(self.read("steady"))


def compile_ms(name, kernels):
    with Contestant("first compile", name, kernels) as contestant:
        return contestant.first * 1e3


def race(engines, name, turns):
    with contextlib.ExitStack() as running:
        field = {engine: running.enter_context(Contestant(engine, name)) for engine in engines}
        for _ in range(turns):
            for contestant in field.values():
                contestant.take_turn()
    return field


def print_table(workloads, peers, turns):
    maths = ["exact", "fast"]
    titles = [
        "Workload",
        "NumPy, µs",
        *peers,
        *maths,
        "Lead, exact",
        "Lead, fast",
        "Compile, ms",
        "From disk, ms",
    ]
    print(f"| {' | '.join(titles)} |")
    print("|---" + "|--:" * (len(titles) - 1) + "|")
    leads, compiles, first_calls = {math: [] for math in maths}, [], []
    for name, (_, *workload) in workloads.items():
        with tempfile.TemporaryDirectory() as kernels:
            cold, warm = (compile_ms(name, kernels) for _ in range(2))
        too_long = {"torch.compile"} if count_lines_run(*workload) > MOST_LINES_FOR_TORCH else set()
        field = race(["NumPy", *maths, *(peer for peer in peers if peer not in too_long)], name, turns)
        steady = {engine: statistics.median(each.turns) for engine, each in field.items() if not each.failure}
        gains = {engine: steady["NumPy"] / seconds for engine, seconds in steady.items()}
        shown = {engine: each.failure or f"{gains[engine]:.3g}" for engine, each in field.items()}
        cells = [shown.get(engine, "not tried") for engine in [*peers, *maths]]
        best = max(gain for engine, gain in gains.items() if engine not in maths)
        for math in maths:
            leads[math].append(gains[math] / best)
            cells.append(f"{leads[math][-1]:.2f}")
        compiles.append((cold, warm))
        first_calls += [field["JAX"].first * 1e3] if "JAX" in gains else []
        figures = f"{steady['NumPy'] * 1e6:,.1f} | {' | '.join(cells)}"
        print(f"| `{name}` | {figures} | {cold:.0f} | {warm:.1f} |", flush=True)
    print()
    for math, each in leads.items():
        mean = statistics.geometric_mean(each)
        print(f"Over the best, {math}: geometric mean {mean:.2f}, least {min(each):.2f}.")
    cold, warm = map(statistics.median, zip(*compiles, strict=True))
    print(f"Median compile: {cold:.0f} ms, and {warm:.1f} ms from disk.")
    if first_calls:
        print(f"JAX's median first call: {statistics.median(first_calls):.0f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--turns", type=int, default=TURNS)
    parser.add_argument("--without", action="append", default=[], choices=PEERS, help="leave out a peer")
    parser.add_argument("--as", dest="engine", help=argparse.SUPPRESS)
    options = parser.parse_args()
    known = {name: row for suite in SUITES for name, row in importlib.import_module(suite).WORKLOADS.items()}
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no workload {unknown.pop()}; there are {', '.join(known)}")
    if options.engine:
        serve(options.engine, *known[options.names[0]][1:])
        return
    peers = [
        peer
        for peer, module in PEERS.items()
        if peer not in options.without and importlib.util.find_spec(module)
    ]
    print_table({name: known[name] for name in options.names or known}, peers, options.turns)


if __name__ == "__main__":
    main()
