"""Programs that no cache can help, for timing `auto` against Python: hostile.py NAME [SESSION]

It prints the seconds of the plain function and of the decorated one, which take turns on the same calls.
The second include the import, and a recording if a session is named. Without arguments, it lists the names.
"""

import contextlib
import itertools
import sys
import time

import numpy as np


def label(x, name):
    return x * len(name) + 1


def pad(x, width):
    return np.zeros((width, 2)).sum() + (x * x).sum()


def mix(x, y):
    return (x + y).sum()


def product(a, b):
    return a @ b


def new_string_each_call():
    x = np.ones(5000)
    return label, ((x, f"run {step}") for step in range(500_000))


def new_string_each_tiny_call():
    x = np.ones(8)
    return label, ((x, f"run {step}") for step in range(1_400_000))


def new_size_each_call():
    x = np.ones(200_000)
    return pad, ((x[:step], step) for step in range(2, 55_000))


def new_layout_each_call():
    dice = np.random.default_rng(0)
    kinds = [np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.float32, np.float64]
    arrays = [np.ones((2,) * 14, kind).transpose(dice.permutation(14)) for kind in kinds for _ in range(40)]
    return mix, (
        (arrays[left], arrays[right]) for left, right in dice.integers(320, size=(18_000, 2)).tolist()
    )


def only_blas():
    a = np.ones((200, 200))
    return product, ((a, a) for _ in range(12_000))


PROGRAMS = [
    "new_string_each_call",
    "new_string_each_tiny_call",
    "new_size_each_call",
    "new_layout_each_call",
    "only_blas",
]


def race(plain, calls, session=None):
    start = time.perf_counter()
    import jitscope  # noqa: PLC0415 - the import is part of the cost

    seconds = {plain: 0, jitscope.jit(plain): time.perf_counter() - start}
    turns = itertools.cycle([list(seconds), list(seconds)[::-1]])
    with jitscope.record(session, force=True) if session else contextlib.nullcontext():
        while block := list(itertools.islice(calls, 500)):
            for function in next(turns):
                start = time.perf_counter()
                for arguments in block:
                    function(*arguments)
                seconds[function] += time.perf_counter() - start
    return seconds.values()


if __name__ == "__main__":
    print(*(race(*globals()[sys.argv[1]](), *sys.argv[2:]) if sys.argv[1:] else PROGRAMS))
