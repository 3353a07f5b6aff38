"""Python's own complex numbers, to the last bit and the sign of a zero."""

import itertools

import numpy as np
import pytest
from oracle import agree, check, noise, reasons_of

import jitscope

PARTS = [0.0, -0.0, 0.1, -3.7, 1e200, np.inf, np.nan]
FORMS = [
    *("z + w", "z - w", "z * w", "z / w", "-z", "abs(z)", "z**2", "z**5", "z.conjugate()", "z.real - w.imag"),
    *(
        "z + s",
        "s + z",
        "z - s",
        "s - z",
        "z * s",
        "s * z",
        "z / s",
        "z * 2",
        "1j * s",
        "z * x[0]",
        "x[0] * z",
    ),
    *("z * x", "np.exp(z)", "np.array([z, w])", "complex(s)", "np.ones(2, 'F') + z"),
]


def function_of(form):
    source = f"def f(x):\n z, w, s = complex(x[0], x[1]), complex(x[2], x[3]), float(x[2])\n return {form}"
    exec(source, scope := {"np": np})
    return scope["f"]


@pytest.mark.parametrize("form", FORMS)
def test_arithmetic_is_cpythons(form):
    function = function_of(form)
    jitted = check(function, noise(4))
    for seed in range(20):
        agree(function, jitted, [noise(4, seed=seed)])
    for parts in itertools.islice(itertools.product(PARTS, repeat=4), 0, None, 5):
        agree(function, jitted, [np.array(parts)])


def test_a_loop_carries_one_and_an_argument_varies():
    def escape(c, limit):
        z = 0j
        for step in range(limit[0]):
            if abs(z) > 2:
                return step, z
            z = z * z + c
        return -1, z

    jitted = jitscope.jit(escape, mode="graph", dynamic_after=1)
    for real, imaginary in noise(30, 2) / 8:
        agree(escape, jitted, [complex(real, imaginary), np.array([100])])
    stats = jitscope.stats(jitted)
    assert (stats["graph_calls"], stats["callbacks"]) == (30, 0)
    assert "Python complex" not in reasons_of(jitted)
    assert stats["compiles"] <= 3
