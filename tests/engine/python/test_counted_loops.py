"""Scalar loops run in stretches and in vectors, and must still do what Python does, to the last warning.

For a longer run: PROGRAMS=20000 SEED=1 pytest THIS_FILE. Another SEED gives other programs.
"""

import math
import os
import random

import numpy as np
import pytest
from oracle import agree, check, noise
from programs import wait_until

import jitscope

PROGRAMS = int(os.environ.get("PROGRAMS", "300"))
FIRST = int(os.environ.get("SEED", "0")) * 1_000_000
IN_ONE_TEST = 50

HEADS = [
    "for i in range(n):",
    "for i in range(n):",
    "for i in range(2, n - 2):",
    "for i in range(2, n - 2):",
    "for i in range(n - 3, 1, -1):",
    "for i in range(d, n, 2):",
    "for i in range(0, n, abs(d) + 1):",
    "for i in range(-n, n // 2):",
    "for i, v in enumerate(y):",
    "i = 1\n    while i < n - 3:\n        i += 1",
]
USUAL_INDICES = ["i"] * 12 + ["i - 1", "i + 1", "i - 2", "i - d", "i - d", "n - 1 - i"]
OTHER_INDICES = [
    "(i + 1) % n",
    "(i - 1) % n",
    "i // 2",
    "i // 40",
    "k[i]",
    "d",
    "i - k[3]",
    "min(i + 1, n - 1)",
]
OTHER_INDICES += ["i - 1 if i > 0 else 0", "count", "2 * i - n", "i - np.int64(d)"]
CONDITIONS = ["i > d", "i == d", "i != 9", "i < n - 20", "d > 0", "i % 3 == 0", "k[i] > 20", "count < 30"]


class Writer(random.Random):
    def index(self):
        return self.choice(USUAL_INDICES if self.random() < 0.85 else OTHER_INDICES)

    def item(self, names):
        name = self.choice(names)
        if name == "a":
            return f"a[{self.index()}, {self.choice('012d')}]"
        return f"b[{self.choice('01')}, {self.index()}]" if name == "b" else f"{name}[{self.index()}]"

    def value(self, depth=2):
        if depth == 0 or self.random() < 0.2:
            return (
                self.item("xxyyzab")
                if self.random() < 0.75
                else self.choice(["i", "t", "t", "2", "w", "total"])
            )
        forms = ["({} + {})"] * 3 + [
            "({} - {})",
            "({} * {})",
            "({} * {})",
            "({} / {})",
            "min({}, {})",
            "max({}, {})",
        ]
        forms += [
            "abs({})",
            self.choice(["({} ** 2)", "(abs({}) ** 0.5)", "math.sqrt(abs({}))", "np.sin({})"]),
        ]
        forms += [self.choice(["({} // 3)", "({} % (d + 1))", "({} if i > 4 else {})", "int({} > {})"])]
        return self.choice(forms).format(self.value(depth - 1), self.value(depth - 1))

    def condition(self):
        if self.random() < 0.4:
            return self.choice(CONDITIONS)
        return f"{self.value(1)} {self.choice('<>')} {self.choice(['total', '3', self.value(0)])}"

    def block(self, depth):
        return [line for _ in range(self.randint(1, 1 + depth)) for line in self.statement(depth)]

    def statement(self, depth):
        dice = self.random()
        if depth and dice < 0.3:
            lines = [f"if {self.condition()}:", *("    " + line for line in self.block(depth - 1))]
            if self.random() < 0.4:
                lines += ["else:", *("    " + line for line in self.block(depth - 1))]
            return lines
        if dice < 0.75:
            return [f"{self.item('zzzxab')} {self.choice(['=', '=', '+='])} {self.value()}"]
        leaving = ["break", "continue", "continue"] if depth < 2 else []
        forms = ["t = {}", "t = {}", "total += {}", "total += {}", "total = {}", "count += 1", *leaving]
        return [self.choice(forms).format(self.value())]

    def program(self):
        start = ["n, count, total = len(x), 0, x[0]", self.choice(HEADS), f"    t = {self.item('xy')}"]
        lines = [*start, *("    " + line for line in self.block(2)), "return count, total, i"]
        return "def loop(x, y, z, a, b, k, d, w):\n" + "".join(f"    {line}\n" for line in lines)


def arguments_for(rng, dtype, step, is_shared):
    n = int(rng.integers(30, 160))

    def array(*shape):
        items = rng.integers(1, 12, shape) if np.dtype(dtype).kind != "f" else rng.uniform(-1, 6, shape)
        items = items.astype(dtype)
        if rng.random() < 0.15:
            odd = (
                [0, np.inf, np.nan, np.finfo(dtype).max]
                if items.dtype.kind == "f"
                else [0, np.iinfo(dtype).max]
            )
            items.flat[rng.integers(items.size, size=3)] = odd[rng.integers(len(odd))]
        return items

    x, y, z = (array(n * abs(step) + 40) for _ in range(3))
    z = x[int(rng.choice([0, 1, 3, 40])) :] if is_shared else z
    vectors = [each[: n * abs(step)][::step] for each in (x, y, z)]
    d = int(rng.choice([0, 1, 1, 2, 2, -1, 8, 35]))
    return [*vectors, array(n, 3), array(2, n), rng.integers(-5, n, n), d, array(1)[0]]


@pytest.mark.parametrize("first", range(FIRST, FIRST + PROGRAMS, IN_ONE_TEST))
def test_generated_loops_agree_with_python(first):
    in_vectors = 0
    for seed in range(first, first + IN_ONE_TEST):
        writer, rng, scope = Writer(seed), np.random.default_rng(seed), {"np": np, "math": math}
        source = writer.program()
        exec(source, scope)
        jitted = jitscope.jit(scope["loop"], mode="graph")
        dtype = writer.choice(["float64"] * 4 + ["float32", "int64", "int32", "uint8"])
        step, is_shared = writer.choice([1, 1, 1, 1, 2, -1]), writer.random() < 0.15
        for _ in range(5):
            try:
                agree(scope["loop"], jitted, arguments_for(rng, dtype, step, is_shared))
            except AssertionError as error:
                raise AssertionError(f"seed {seed}, {dtype}:\n{source}") from error
        in_vectors += "at a time" in jitscope.explain(jitted)
    assert in_vectors >= IN_ONE_TEST // 10


def scaled(x, y, d):
    for i in range(len(x)):
        y[i] = 2 * x[i - d] + y[i]


def clipped(x, y, d):
    for i in range(len(x)):
        y[i] = x[i] if x[i] > 0 else y[i] / d


def summed(x, y, d):
    total = x[0]
    for i in range(len(x)):
        total += 1 / math.sqrt(x[i] * x[i] + y[i] * y[i] + d)
    return total


def periodic(x, y, d):
    for i in range(len(x)):
        y[i] = x[i - 1] - d * x[i] + x[(i + 1) % len(x)]


def powers(x, y, d):
    for i in range(len(x)):
        y[i] = (x[i] ** 2 + d) ** 0.5


@pytest.mark.parametrize("function", [scaled, clipped, summed, periodic, powers])
def test_independent_iterations_run_in_vectors(function):
    jitted = check(function, noise(20_000), noise(20_000, seed=1), 3)
    assert "at a time" in jitscope.explain(jitted)


def test_a_recurrence_does_not():
    def smooth(x):
        for i in range(1, len(x)):
            x[i] = 0.5 * x[i] + 0.5 * x[i - 1]

    assert "at a time" not in jitscope.explain(check(smooth, noise(500)))


@pytest.mark.parametrize("start", [2**63 - 500, -(2**63) + 500])
@pytest.mark.parametrize("step", [3, -3, 2**61])
def test_a_counter_that_overflows_in_a_stretch(start, step):
    def count(out, start, step):
        at = start
        for i in range(len(out)):
            at += step
            out[i] = at > 0
        return at

    for kind in int, np.int64:
        check(count, np.zeros(400), kind(start), kind(step), compiled=None)


def test_a_large_graph_from_the_background_gets_its_vectors_once_it_is_hot():
    def passes(x, y):
        for i in range(len(x)):
            y[i] = 2 * x[i - 1] + x[i] * x[i - 2] - x[i - 3] / 3
        for i in range(len(x)):
            y[i] += 2 * x[i - 1] + x[i] * x[i - 2] - x[i - 4] / 5
        return y

    jitted, x = jitscope.jit(passes), noise(2000)
    want = passes(x, np.empty(2000)).tobytes()
    notes = []

    def has_vectors():
        assert all(jitted(x, np.empty(2000)).tobytes() == want for _ in range(20))
        notes.append(jitscope.explain(jitted))
        return "at a time" in notes[-1]

    wait_until(has_vectors)
    assert any("control code" in each and "at a time" not in each for each in notes)


def one_item(a, lengths, k):
    count = 0
    for i in range(100):
        row = a[: lengths[i]]
        if len(row) <= k:
            break
        count += int(row[k] > i)
    return count


def one_item_without_a_guard(a, lengths, k):
    for i in range(100):
        lengths[i] = a[: lengths[i]][k] > i


def recurrence(a, lengths, k):
    for i in range(100):
        row = a[: lengths[i]]
        if len(row) <= k + i:
            break
        row[k + i] = row[k + i - 1] * 2 + 1


def carried_length(a, lengths, k):
    n, total = len(a), 0.0
    for i in range(10**9, 10**9 + 100):
        total += math.sqrt(a[:n][i]) / (i + 1) / (i + 2)
        n = lengths[i - 10**9]
    return total


@pytest.mark.parametrize("function", [one_item, one_item_without_a_guard, recurrence, carried_length])
@pytest.mark.parametrize("k", [3, 10**9])
def test_an_item_is_not_read_before_its_view_is_known_to_have_it(function, k):
    check(function, np.arange(200), np.arange(100, 200), k, compiled=None)
