"""Times the workloads under NumPy, jitscope and its peers, and prints Markdown: peers.py [--more] [NAME...]

Each engine runs each workload in a process of its own, because their thread pools disturb each other, and
they take turns by workload, so that a drift in the machine's speed meets them all. Every result is checked.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import types

import numpy as np

PEERS = {"Numba": "numba", "Numba, parallel": "numba", "JAX": "jax", "torch.compile": "torch"}
PATIENCE_SECONDS = 60


def median_call(function, arguments, seconds):
    start = time.perf_counter()
    function(*arguments)
    batch = max(1, int(2e-3 / (time.perf_counter() - start)))
    samples, end = [], time.perf_counter() + seconds
    while time.perf_counter() < end or len(samples) < 5:
        start = time.perf_counter()
        for _ in range(batch):
            function(*arguments)
        samples.append((time.perf_counter() - start) / batch)
    return statistics.median(samples)


def wrap(engine, function):
    if engine == "NumPy":
        return function
    module = importlib.import_module(PEERS.get(engine, "jitscope"))
    if engine.startswith("jitscope"):
        return module.jit(function, mode="auto" if engine == "jitscope" else "graph")
    if engine.startswith("Numba"):
        return module.njit(function, parallel=engine != "Numba")
    if engine == "torch.compile":
        return module.compile(function)
    module.config.update("jax_enable_x64", True)
    compiled = module.jit(types.FunctionType(function.__code__, {**function.__globals__, "np": module.numpy}))
    return lambda *arguments: module.block_until_ready(compiled(*arguments))


def agree(got, want):
    if isinstance(want, tuple):
        return all(agree(*pair) for pair in zip(got, want, strict=True))
    got, want = np.asarray(got), np.asarray(want)
    tolerance = 1e-4 if want.dtype == np.float32 else 1e-9
    return got.shape == want.shape and np.linalg.norm(got * 1.0 - want) <= tolerance * np.linalg.norm(want)


def measure_here(engine, function, make_arguments):
    def fresh():
        return make_arguments(np.random.default_rng(0))

    want, wrapped, arguments = function(*fresh()), wrap(engine, function), fresh()
    start = time.perf_counter()
    got = wrapped(*arguments)
    first = time.perf_counter() - start
    if engine == "jitscope, graph":
        stats = sys.modules["jitscope"].stats(wrapped)
        return {"compile": stats["compile_seconds"]} if agree(got, want) else {"failed": "wrong"}
    if not agree(got, want):
        return {"failed": "wrong"}
    if engine == "JAX":  # Its best case: the data is in its own arrays already.
        put = sys.modules["jax"].device_put
        arguments = [put(each) if isinstance(each, np.ndarray) else each for each in arguments]
    median_call(wrapped, arguments, 0.3)
    steady = median_call(wrapped, arguments, 0.4)
    return {"first": first, "steady": steady} if agree(wrapped(*fresh()), want) else {"failed": "wrong"}


def measure(engine, name, kernels):
    command = [sys.executable, __file__, "--as", engine, name]
    try:
        done = subprocess.run(
            command,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
            env=os.environ | {"JITSCOPE_CACHE_DIR": kernels},
        )
    except subprocess.TimeoutExpired:
        return {"failed": f"over {PATIENCE_SECONDS} s"}
    result = json.loads(done.stdout.splitlines()[-1]) if done.returncode == 0 else {"failed": "refused"}
    if "failed" in result and engine not in PEERS:
        sys.exit(f"{engine} failed on {name}: {result['failed']}\n{done.stderr}")
    return result


def print_table(names, peers):
    titles = ["Workload", "NumPy, µs", *peers, "jitscope", "Over the best", "Compile, ms", "From disk, ms"]
    print(f"| {' | '.join(titles)} |")
    print("|---" + "|--:" * (len(peers) + 5) + "|")
    leads, compiles, first_calls = [], [], []
    for name in names:
        with tempfile.TemporaryDirectory() as kernels:
            cold, warm = (measure("jitscope, graph", name, kernels)["compile"] * 1e3 for _ in range(2))
        results = {engine: measure(engine, name, os.devnull) for engine in ["NumPy", "jitscope", *peers]}
        gains = {
            engine: results["NumPy"]["steady"] / each["steady"]
            for engine, each in results.items()
            if "steady" in each
        }
        cells = [
            f"{gains[engine]:.3g}" if engine in gains else results[engine]["failed"]
            for engine in [*peers, "jitscope"]
        ]
        leads.append(gains.pop("jitscope") / max(gains.values()))
        compiles.append((cold, warm))
        first_calls += [results["JAX"]["first"] * 1e3] if "JAX" in gains else []
        figures = f"{results['NumPy']['steady'] * 1e6:,.1f} | {' | '.join(cells)} | {leads[-1]:.2f}"
        print(f"| `{name}` | {figures} | {cold:.0f} | {warm:.1f} |", flush=True)
    cold, warm = map(statistics.median, zip(*compiles, strict=True))
    print(f"\nOver the best: geometric mean {statistics.geometric_mean(leads):.2f}, least {min(leads):.2f}.")
    print(f"Median compile: {cold:.0f} ms, and {warm:.1f} ms from disk.")
    if first_calls:
        print(f"JAX's median first call: {statistics.median(first_calls):.0f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--more", action="store_true", help="run more_workloads.py")
    parser.add_argument("--without", action="append", default=[], choices=PEERS, help="leave out a peer")
    parser.add_argument("--as", dest="engine", help=argparse.SUPPRESS)
    options = parser.parse_args()
    usual, more = (importlib.import_module(name).WORKLOADS for name in ("workloads", "more_workloads"))
    if unknown := set(options.names) - {*usual, *more}:
        parser.error(f"there is no workload {unknown.pop()}; there are {', '.join([*usual, *more])}")
    if options.engine:
        print(json.dumps(measure_here(options.engine, *(usual | more)[options.names[0]][1:])))
        return
    peers = [
        peer
        for peer, module in PEERS.items()
        if peer not in options.without and importlib.util.find_spec(module)
    ]
    print_table(options.names or (more if options.more else usual), peers)


if __name__ == "__main__":
    main()
