"""Python numbers that change from call to call become inputs, and still behave as in CPython."""

import dataclasses
import math

import numpy as np
import pytest
from oracle import DTYPES, assert_same, observe, ramp

import jitscope

NUMBERS = [3, 4, 0, -2, 255, 256, 2**63, 10**400, 0.5, 2.5, -0.0, 1e300, math.inf, math.nan, True]


def agree_on_every_number(function, *arguments):
    jitted = jitscope.jit(function, mode="graph", scalars_as_inputs=True, limit_count=0)
    for number in NUMBERS:
        (got, got_after, got_warned), (want, want_after, want_warned) = (
            observe(each, (*arguments, number)) for each in (jitted, function)
        )
        assert_same([got, got_after], [want, want_after], ulps=4)
        assert [noted[:2] for noted in got_warned] == [noted[:2] for noted in want_warned]
    stats = jitscope.stats(jitted)
    assert stats["graph_calls"] > 0, stats["reason"]
    return stats


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_input_is_as_weak_as_a_constant(dtype):
    stats = agree_on_every_number(lambda x, k: (x * k, k / x, x < k, np.where(x, x, k)), ramp(3, dtype=dtype))
    assert stats["compiles"] <= 5, "an int and a float that fit the dtype, two that do not, and a bool"


@pytest.mark.parametrize(
    "expression",
    [
        *("x * (1 / k)", "x + (k * k - 1) % 7", "x * 0.9 ** min(k, 9)", "x * math.sqrt(k)", "x * int(k)"),
        *(
            "x * (-8) ** max(-1, min(k, 2))",
            "x * divmod(k, 2)[0]",
            "x * round(k)",
            "(x + 1, k + 1, -k, k > 1)",
        ),
        *("x + 1 if k > 1 else x - 1", "x + 1 if k else x - 1", "x * isinstance(k, int)", "x * k.real"),
        *("x[k] + 1", "x[:k] + 1", "x**k", "np.power(x, k)", "k**x", "x[0] * k", "x.astype(int)[0] * k"),
        *("x * np.sin(k)", "x * np.float32(k)", "x * (np.float64(2) * k)", "np.array([k, 1]) * 2"),
        *("np.full(2, k) + 1", "np.full(2, k, np.int8) + 1", "np.clip(x, 0, k)", "np.logical_and(x, k)"),
        *("x.astype(int) // k", "x * len([x] * (k % 3))", "x * (k in (3, 4))", "x * {3: 1}.get(k, 2)"),
    ],
)
def test_expression(expression):
    agree_on_every_number(eval(f"lambda x, k: {expression}"), ramp(4, dtype="float32"))


@dataclasses.dataclass
class Clock:
    position: np.ndarray
    steps: int = 0

    def advance(self, rate):
        self.steps += 1
        self.position -= rate / (1 - 0.9**self.steps)


@pytest.mark.parametrize(("dynamic_after", "compiles"), [(1, 2), (3, 4), (0, 20)])
def test_a_counter_and_a_rate_are_widened_together(dynamic_after, compiles):
    jitted = jitscope.jit(Clock.advance, mode="graph", dynamic_after=dynamic_after, limit_count=1)
    got, want = Clock(ramp(3)), Clock(ramp(3))
    for step in range(20):
        jitted(got, 0.1 / (step + 1))
        want.advance(0.1 / (step + 1))
    assert_same(got, want)
    assert (jitscope.stats(jitted)["compiles"], jitscope.stats(jitted)["graph_calls"]) == (compiles, 20)


def test_a_few_recurring_values_stay_constants():
    jitted = jitscope.jit(lambda x, k: x * k, mode="graph", limit_count=1)
    for k in [1, 2, 3] * 3:
        jitted(ramp(2), k)
    assert "k: 3" in jitscope.explain(jitted)
