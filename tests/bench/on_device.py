"""Times the workloads on a device, with their data resident, beside CuPy and torch.compile where installed.

on_device.py DEVICE [--scale 16] [--no-peers] [--only WORKLOAD...]. `scripts/check-device` runs it.
"""

import argparse
import importlib.util
import math
import statistics
import time
import types

import numpy as np
from workloads import WORKLOADS

import jitscope

# Arrays that each call must read or write whole, in units of its first argument.
PASSES = {"gelu": 2, "layer_norm": 2, "softmax": 2, "adam_update": 7, "life": 2}


def scaled(name, scale):
    """Return its arguments, with `scale` times the work."""
    arguments = WORKLOADS[name][2](np.random.default_rng(0))
    rows = len(arguments[0])
    wanted = max(2, round(rows * (math.sqrt(scale) if name == "gravity" else scale)))
    return [
        np.resize(each, (wanted, *each.shape[1:]))
        if isinstance(each, np.ndarray) and len(each) == rows
        else each
        for each in arguments
    ]


def seconds_of(call, wait, least_seconds):
    """The median of five batches, each of which ends when the device has."""

    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    batch(4)
    calls = max(1, min(5000, int(least_seconds / batch(2))))
    return statistics.median(batch(calls) for _ in range(5))


def placed(arguments, upload):
    return [upload(each) if isinstance(each, np.ndarray) else each for each in arguments]


def ours(device, mode):
    def prepare(function, arguments):
        jitted = jitscope.jit(function, mode=mode, device=device)
        tensors = placed(arguments, lambda array: jitscope.asarray(array, device=device))
        return lambda: jitted(*tensors), lambda: jitscope.synchronize(device)

    return prepare


def with_cupy(function, arguments):
    cupy = importlib.import_module("cupy")
    ported = types.FunctionType(function.__code__, function.__globals__ | {"np": cupy})
    arrays = placed(arguments, cupy.asarray)
    return lambda: ported(*arrays), cupy.cuda.Device().synchronize


def with_torch(function, arguments):
    torch = importlib.import_module("torch")
    compiled = torch.compile(torch.compiler.wrap_numpy(function))
    tensors = placed(arguments, lambda array: torch.from_numpy(array).cuda())
    return lambda: compiled(*tensors), torch.cuda.synchronize


def copy_bandwidth(ways, items, least_seconds):
    """The bytes that the fastest of them reads and writes in a second, when it copies an array."""
    block = np.random.default_rng(0).random(items, np.float32)
    return 2 * block.nbytes / min(seconds_of(*way(copy, [block]), least_seconds) for way in ways)


def copy(x):
    return x.copy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--scale", type=float, default=16, help="of the fused workloads")
    parser.add_argument("--seconds", type=float, default=0.05, help="for each batch of calls")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS, metavar="WORKLOAD")
    options = parser.parse_args()
    ways = {mode: ours(options.device, mode) for mode in ("graph", "eager")}
    if options.device.startswith("cuda") and not options.no_peers:
        peers = [("CuPy", "cupy", with_cupy), ("torch.compile", "torch", with_torch)]
        ways |= {name: prepare for name, module, prepare in peers if importlib.util.find_spec(module)}

    def measure(way, function, arguments):
        try:
            return seconds_of(*ways[way](function, arguments), options.seconds)
        except Exception as error:
            if way in ("graph", "eager"):
                raise
            print(f"{way} could not run {function.__name__}: {type(error).__name__}")
            return None

    copiers = [prepare for way, prepare in ways.items() if way != "torch.compile"]
    bandwidth = copy_bandwidth(copiers, max(2, int(options.scale * (1 << 23))), options.seconds)
    print(f"The fastest copy moves {bandwidth / 1e9:.0f} GB/s. Times are in microseconds a call.")
    print(f"{'':16}" + "".join(f"{way:>15}" for way in ways) + f"{'of the copy':>15}")
    ratios = {way: [] for way in ways if way != "graph"}
    for name, (kind, function, make_arguments) in WORKLOADS.items():
        if kind == "loop" or name not in options.only:
            continue
        arguments = (
            scaled(name, options.scale) if kind == "fused" else make_arguments(np.random.default_rng(0))
        )
        times = {way: measure(way, function, arguments) for way in ways}
        share = (
            f"{PASSES[name] * arguments[0].nbytes / times['graph'] / bandwidth:.0%}" if name in PASSES else ""
        )
        cells = [f"{each * 1e6:.1f}" if each else "-" for each in times.values()]
        print(f"{name:16}" + "".join(f"{cell:>15}" for cell in [*cells, share]), flush=True)
        for way, found in ratios.items():
            if kind == "fused" and times[way]:
                found.append(times[way] / times["graph"])
    for way, found in ratios.items():
        if found:
            mean = statistics.geometric_mean(found)
            print(f"On {len(found)} fused workloads, graphs are {mean:.2f}x as fast as {way}.")


if __name__ == "__main__":
    main()
