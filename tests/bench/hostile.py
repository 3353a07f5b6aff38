"""Programs that no cache can help, for timing `auto` against Python: hostile.py NAME [jit]

Without arguments, it lists them.
"""

import sys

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

if __name__ == "__main__" and len(sys.argv) == 1:
    print(*PROGRAMS)
elif __name__ == "__main__":
    function, calls = globals()[sys.argv[1]]()
    if "jit" in sys.argv:
        import jitscope

        function = jitscope.jit(function)
    for arguments in calls:
        function(*arguments)
