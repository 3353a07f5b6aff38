"""Times single ops in `mode=graph` against NumPy, over dtypes, layouts and sizes, and lists those that lose.

op_sweep.py [--sizes N,N] [--all] [TEXT...] takes the ops that contain one of the texts.
"""

import argparse
import statistics
import timeit
import warnings

import numpy as np

import jitscope

ROUNDS = 5
SECONDS_PER_TURN = 0.001
AIM = 0.8
SIZES = "4,1024,65536,10000000"
INTEGERS = ["uint8", "int16", "int32", "int64"]
FLOATS = ["float32", "float64"]
REALS = [*INTEGERS, *FLOATS]
NUMBERS = [*REALS, "complex128"]
# x and y are vectors, and a and b the same as matrices. Half of the mask m is true, and few of the mask s.
# k holds positions, and d is a number that the graph does not know.
OPS = {
    "x + y; x * y; x * d; -x; abs(x); x * x + y; x == y; x.sum(); x.mean(); x.cumsum(); x.prod()": NUMBERS,
    "a.sum(0); a.sum(1); a + b[0]; a + b[:, :1]; a.T.copy(); x.dot(y); x += y": NUMBERS,
    "x.copy(); x[:] = y; x[1:] = x[:-1]; x[:-1] = x[1:]; x[:] = d; np.roll(x, 3)": ["bool", *NUMBERS],
    "np.concatenate([x, y]); np.where(m, x, y); x[k]; x[k] = y": ["bool", *NUMBERS],
    "x[m]; x[s]; x[m] = 0; x[s] = 0; x[m] = y[m]; x[s].sum(); x[m].sum()": ["bool", *NUMBERS],
    "x / y; x > y; np.maximum(x, y); np.clip(x, 2, 9); x.max(); x.argmax(); x.argmin(); x.std()": REALS,
    "a.max(0); a.max(1); a.argmax(0); a.argmax(1); x.astype(np.float32); x.astype(np.int32)": REALS,
    "np.diff(x); np.count_nonzero(x); np.sign(x); x // y; x // d; x % d; x // 7; x ** 2; x.any()": REALS,
    "(x > 1).any(); (x > 1).all(); (x > 1).argmax(); np.flatnonzero(x == 5); (x == y).sum()": REALS,
    "x & y; x << 2; x >> y; ~x": INTEGERS,
    "np.sqrt(x); np.exp(x); np.log(x); np.sin(x); np.tanh(x); x ** y; np.floor(x); np.isnan(x)": FLOATS,
    "x / y; x.conj(); x.real + x.imag; np.exp(x)": ["complex128"],
    "m.any(); s.any(); m.all(); (~s).all(); m.argmax(); s.argmax(); m.argmin(); m & s; ~m; m.sum()": ["bool"],
    "np.count_nonzero(m); np.nonzero(m); np.nonzero(s); a.any(0); a.any(1); a.all(1); np.nonzero(a)": [
        "bool"
    ],
}
LAYOUTS = {"dense": 1, "strided": 2, "reversed": -1}


def operands(size, dtype, step):
    generator = np.random.default_rng(0)
    columns = 2 ** (size.bit_length() // 2)
    rows, length = size // columns, size * abs(step)

    def vector():
        items = generator.uniform(1, 30, length)
        return (items > 15 if dtype == "bool" else items.astype(dtype))[::step]

    x, y = vector(), vector()
    m, s = ((generator.random(length) < share)[::step] for share in (0.5, 0.002))
    a, b = (each[: rows * columns].reshape(rows, columns) for each in (x, y))
    return {
        "x": x,
        "y": y,
        "a": a,
        "b": b,
        "m": m,
        "s": s,
        "k": generator.permutation(size),
        "d": x[:1].max(),
    }


def function_of(op):
    """It takes only the operands that it uses, so that it pays for no other guards."""
    names = [name for name in compile(op, op, "exec").co_names if name in set("xyabmskd")]
    is_statement = " = " in op or " += " in op
    scope = {"np": np}
    exec(f"def op({', '.join(names)}): {op if is_statement else 'return ' + op}", scope)
    return scope["op"], names


def gain(op, given):
    plain, names = function_of(op)
    arguments = [given[name].copy() if name == "d" else given[name] for name in names]
    before = given["x"].copy()
    sides = plain, jitscope.jit(function_of(op)[0], mode="graph")
    timers = [timeit.Timer(lambda side=side: side(*arguments)) for side in sides]
    once = [min(timer.repeat(3, 1)) for timer in timers]
    count = max(1, int(SECONDS_PER_TURN / max(once)))
    turns = [[timer.timeit(count) for timer in timers] for _ in range(ROUNDS)]
    given["x"][:] = before
    return statistics.median(theirs / ours for theirs, ours in turns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", nargs="*", default=[""])
    parser.add_argument("--sizes", default=SIZES)
    parser.add_argument("--all", action="store_true", help="also list those that do not lose")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    for size in map(int, options.sizes.split(",")):
        gains = {}
        for dtype in ["bool", *NUMBERS]:
            ops = [op for row, dtypes in OPS.items() if dtype in dtypes for op in row.split("; ")]
            for layout, step in LAYOUTS.items():
                given = operands(size, dtype, step)
                for op in ops:
                    if any(text in op for text in options.texts):
                        gains.setdefault(op, {})[f"{dtype} {layout}"] = gain(op, given)
        every = [each for cases in gains.values() for each in cases.values()]
        losing = sum(each < AIM for each in every)
        mean = statistics.geometric_mean(every)
        print(f"{size} items: {mean:.2f}× NumPy, {losing} of {len(every)} under {AIM}")
        for op, cases in gains.items():
            shown = [f"{case} {each:.2f}" for case, each in cases.items() if options.all or each < AIM]
            if shown:
                print(f"  {op}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
