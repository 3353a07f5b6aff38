"""Times common array expressions on a device, beside CuPy, and checks each result against NumPy's.

device_sweep.py DEVICE [--items N] [--no-peers] [--only TEXT...]. `scripts/check-device` runs it.
"""

import argparse
import importlib.util
import math
import re
import statistics
import sys

import numpy as np
from on_device import copy_bandwidth, ours, placed, seconds_of, with_cupy

import jitscope

# Each with the bytes that it must move, for each item of the arrays that `make_arrays` describes.
EXPRESSIONS = {
    "x + y": 12,
    "d * 2 + 1": 16,
    "u + u": 2,
    "h * h + h": 4,
    "c * c": 16,
    "np.where(x > 0, x, y)": 12,
    "x > y": 9,
    "u.astype(np.float32) / 255": 5,
    "np.exp(x)": 8,
    "np.sin(d)": 16,
    "x[1:] - x[:-1]": 8,
    "u[1:] - u[:-1]": 2,
    "x[::2] + x[1::2]": 6,
    "x[::-1] + y": 12,
    "square + square[0]": 8,
    "square * square[:, :1]": 8,
    "tall - tall[0]": 8,
    "square.T.copy()": 8,
    "square + square.T": 12,
    "cube.transpose(2, 0, 1).copy()": 8,
    "square[1:-1, 2:] + square[1:-1, :-2] + square[2:, 1:-1] + square[:-2, 1:-1]": 8,
    "cube[1:-1, 1:-1, 2:] + cube[1:-1, 2:, 1:-1] + cube[2:, 1:-1, 1:-1]": 8,
    "np.roll(square, 1, axis=0) + np.roll(square, -1, axis=1)": 8,
    "np.concatenate((x, y)) * 2": 16,
    "np.outer(square[0], square[1])": 4,
    "x.sum()": 4,
    "d.sum()": 8,
    "u.sum()": 1,
    "x.max()": 4,
    "x.argmax()": 4,
    "x.std()": 8,
    "(x > 9).any()": 4,
    "x @ y": 8,
    "x / np.sqrt((x * x).sum())": 12,
    "square.sum(axis=0)": 4,
    "square.sum(axis=1)": 4,
    "square.argmax(axis=0)": 4,
    "square.argmax(axis=1)": 4,
    "square - square.mean(axis=0)": 12,
    "square - square.mean(axis=1, keepdims=True)": 8,
    "tall.sum(axis=0)": 4,
    "tall.sum(axis=1)": 5,
    "table.sum(axis=0)": 4,
    "table.max(axis=1)": 4,
    "table / np.sqrt((table * table).sum(axis=1, keepdims=True))": 8,
    "(table - table.mean(axis=0)) / table.std(axis=0)": 16,
    "wide.sum(axis=0)": 5,
    "wide.sum(axis=1)": 4,
    "cube.sum(axis=1)": 4,
    "cube.sum(axis=(0, 2))": 4,
    "cube[1:-1, 1:-1, 1:-1].sum()": 4,
    "cube - cube.mean(axis=1, keepdims=True)": 12,
    "square.max(axis=1).sum()": 4,
    "np.diff(wide * wide, axis=1)": 8,
    "square @ square[0]": 4,
    "square[0] @ square": 4,
    "(square @ square[0]) @ square": 4,
    "tall.T @ tall": 4,
    "n.cumsum()": 16,
    "square.cumsum(axis=0)": 8,
    "square.cumsum(axis=1)": 8,
    "x[picks]": 16,
    "table[picks[: len(table)] // 64]": 8,
}


def make_arrays(items):
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, items), np.float32)
    side, edge = math.isqrt(items), int(items ** (1 / 3))
    return {
        "x": x,
        "y": y,
        "d": x.astype(np.float64),
        "h": x.astype(np.float16),
        "c": x + 1j * y,
        "u": rng.integers(0, 256, items, np.uint8),
        "n": rng.integers(-9, 9, items),
        "picks": rng.integers(0, items, items),
        "square": x[: side**2].reshape(side, side),
        "cube": x[: edge**3].reshape(edge, edge, edge),
        "tall": x.reshape(-1, 4),
        "table": x.reshape(-1, 64),
        "wide": x.reshape(4, -1),
    }


def differs(got, want):
    """Sums in another order differ by a part of the largest result."""
    got = np.asarray(got)
    if got.shape != np.shape(want) or got.dtype != want.dtype:
        return True
    if got.dtype.kind in "biu":
        return not np.array_equal(got, want)
    return not np.array_equal(got, want) and not np.abs(got - want).max() <= 2e-3 * np.abs(want).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("--items", type=int, default=1 << 25, help="a multiple of 64")
    parser.add_argument("--seconds", type=float, default=0.005, help="for each batch of calls")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--only", nargs="+", default=[""], metavar="TEXT", help="expressions that hold one")
    options = parser.parse_args()
    ways = {"graph": ours(options.device, "graph"), "eager": ours(options.device, "eager")}
    if options.device.startswith("cuda") and not options.no_peers and importlib.util.find_spec("cupy"):
        ways["CuPy"] = with_cupy
    arrays = make_arrays(options.items)
    bandwidth = copy_bandwidth(ways.values(), 4 * options.items, options.seconds)
    print(f"The fastest copy moves {bandwidth / 1e9:.0f} GB/s. Times are in microseconds a call.")
    print("".join(f"{way:>10}" for way in ways) + "  of the copy")
    shares, leads, wrong = [], [], 0
    for text, item_bytes in EXPRESSIONS.items():
        if not any(each in text for each in options.only):
            continue
        names = [name for name in arrays if name in re.findall(r"\w+", text)]
        function = eval(f"lambda {', '.join(names)}: {text}", {"np": np})
        arguments = [arrays[name] for name in names]
        tensors = placed(arguments, lambda array: jitscope.asarray(array, device=options.device))
        is_wrong = differs(jitscope.jit(function, mode="graph")(*tensors), function(*arguments))
        times = {way: seconds_of(*ways[way](function, arguments), options.seconds) for way in ways}
        wrong += is_wrong
        shares.append(item_bytes * options.items / times["graph"] / bandwidth)
        if "CuPy" in times:
            leads.append(times["CuPy"] / times["graph"])
        cells = "".join(f"{each * 1e6:10.1f}" for each in times.values())
        print(f"{cells}{shares[-1]:13.0%}  {text}{'  DIFFERS FROM NUMPY' * is_wrong}", flush=True)
    print(f"Of {len(shares)} graphs, the median reaches {statistics.median(shares):.0%} of the copy.")
    if leads:
        mean = statistics.geometric_mean(leads)
        print(f"They are {mean:.2f}x as fast as CuPy, and at worst {min(leads):.2f}x.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
