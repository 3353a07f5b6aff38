"""Times single ops on tensors against NumPy, and PyTorch if it is installed, and prints a Markdown table.

The sides take turns, so that a drift in the machine's speed meets them all.
"""

import importlib.util
import statistics
import sys
import timeit

import numpy as np

import jitscope

ROUNDS = 15
SECONDS_PER_TURN = 0.01
# Of the vectors x and y, the mask m, the positions k, and a and b, which are x and y as squares.
SMALL = ["x + y", "x * 2.0", "np.exp(x)", "x.sum()", "x[2:9]"]
LARGE = """x + y; x * 2.0; x / y; x += y; x > y; -x; x ** 2; np.sqrt(y); np.exp(x); np.log(y); np.sin(x)
np.tanh(x); np.maximum(x, y); np.where(m, x, y); np.clip(x, -1, 1); k + k; m & m; x.sum(); x.max()
x.argmax(); x.mean(); x.std(); x.cumsum(); a.sum(0); a.sum(1); a + b[0]; a + b.T; a @ b; x @ y; x.copy()
x.astype(np.float16); np.concatenate([x, y]); x[k]; x[m]; x[1:] = y[1:]; x[m] = 0"""


def operands(size, dtype, convert):
    generator, side = np.random.default_rng(0), int(size**0.5)
    x, y = generator.standard_normal(size).astype(dtype), generator.uniform(1, 2, size).astype(dtype)
    arrays = {"x": x, "y": y, "m": x > 0, "k": generator.integers(size, size=size)}
    arrays |= {"a": x.reshape(side, side), "b": y.reshape(side, side)}
    return {name: convert(array) for name, array in arrays.items()}


def measure(statement, size, dtype, converters):
    """Return each side's median time in µs, and the median ratio of the second's to the first's."""
    timers = []
    for convert in converters:
        scope = {"np": np, "given": operands(size, dtype, convert)}
        timers.append(timeit.Timer(statement, "x, y, m, k, a, b = given.values()", globals=scope))
        timers[-1].timeit(3)
    count = max(1, int(3 * SECONDS_PER_TURN / timers[0].timeit(3)))
    turns = [[timer.timeit(count) / count * 1e6 for timer in timers] for _ in range(ROUNDS)]
    return *map(statistics.median, zip(*turns, strict=True)), statistics.median(
        turn[1] / turn[0] for turn in turns
    )


def main():
    sides = [np.asarray, jitscope.asarray]
    torch = [importlib.import_module("torch").from_numpy] if importlib.util.find_spec("torch") else []
    print("| 16 items | NumPy, µs | Tensor, µs | Tensor over NumPy | PyTorch, µs |\n|---|--:|--:|--:|--:|")
    for statement in SMALL:
        plain, ours, *theirs, ratio = measure(
            statement, 16, "float64", sides + torch * ("np." not in statement)
        )
        pytorch = f"{theirs[0]:.2f}" if theirs else "-"
        print(f"| `{statement}` | {plain:.2f} | {ours:.2f} | {ratio:.2f} | {pytorch} |")
    print("\n| A million items | NumPy in float64, µs | Tensor over NumPy | In float32 |\n|---|--:|--:|--:|")
    for statement in sys.argv[1:] or LARGE.replace("\n", "; ").split("; "):
        (plain, _, double), (*_, single) = (
            measure(statement, 10**6, each, sides) for each in ("float64", "float32")
        )
        print(f"| `{statement}` | {plain:,.0f} | {double:.2f} | {single:.2f} |", flush=True)


if __name__ == "__main__":
    main()
