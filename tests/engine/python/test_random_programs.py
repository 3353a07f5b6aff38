"""Random mixes of views, stores, broadcasts and reductions, which must give NumPy's bits and warnings.

This is the test of fusion's dependence analysis. For a longer run: PROGRAMS=20000 pytest THIS_FILE.
"""

import os
import random
import warnings

import numpy as np
import pytest
from oracle import check, clone

import jitscope

BATCHES = 10
PROGRAMS = int(os.environ.get("PROGRAMS", "400"))


class Program:
    """Grows line by line, keeping only the lines that NumPy runs without raising."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        rank = self.random.randint(1, 3)
        extents = self.random.choice(
            [(1, 2, 3, 4), (4,), (6, 9), (33,), (2, 70), (20_000, 150, 30)[rank - 1 : rank]]
        )
        self.shape = [self.random.choice(extents) for _ in range(rank)]
        self.arguments = [self.array(seed + number) for number in range(3)]
        self.values = dict(zip("abc", clone(self.arguments), strict=True))
        for _ in range(self.random.randint(3, 40)):
            self.attempt(self.statement())

    def array(self, seed):
        dtype = self.random.choice(["int64", "int64", "int32", "uint8", "float64", "float32"])
        shape = [2 * extent if self.random.random() < 0.2 else extent for extent in self.shape]
        array = (
            np.random.default_rng(seed).integers(0, 9, shape).astype(dtype, order=self.random.choice("CCF"))
        )
        steps = [
            whole // kept * self.random.choice([1, 1, 1, -1])
            for whole, kept in zip(shape, self.shape, strict=True)
        ]
        return array[tuple(slice(None, None, step) for step in steps)]

    def name(self):
        names = [name for name, value in self.values.items() if np.ndim(value) or self.random.random() < 0.1]
        return self.random.choice(names[-3:] if self.random.random() < 0.6 else names)

    def index(self, name):
        parts = [":", ":", ":", "1:", ":-1", "1:", ":-1", "::-1", "::2", "1::2", "0", "-1", ":1", "None"]
        return ", ".join(self.random.choice(parts) for _ in range(np.ndim(self.values[name]))) or "..."

    def operand(self):
        name = self.name()
        forms = [name] * 5 + [f"{name}[{self.index(name)}]"] * 2 + [f"{name}.T"]
        return self.random.choice(forms)

    def expression(self):
        pick = self.random.choice
        x, y, z = self.operand(), self.operand(), self.operand()
        axis = f"axis={pick([None, 0, 1, -1, -1, (0, 1), (0, 2)])}, keepdims={pick([True, True, False])}"
        binary = f"{x} {pick(['+', '-', '*', '+', '-', '/', '//', '<', '^'])} {pick([y, y, y, 3])}"
        return pick(
            [
                *[binary] * 8,
                x,
                f"np.where({x} > 3, {y}, {z})",
                # Float sums may be reordered, and which zero is the maximum is not defined.
                f"({x} > 2).sum({axis})",
                f"({x} | 1).{pick(['sum', 'prod'])}({axis})",
                f"{x}.{pick(['max', 'min'])}({axis}) + 0",
                f"{x}.argmax({axis})",
                f"({x} | 0) @ ({y} | 0)",
                f"{x}.{pick(['copy()', 'ravel()', 'reshape(2, -1)', 'astype(float)'])}",
                f"np.roll({x}, 1, {pick([0, -1])})",
                f"np.concatenate([{x}, {y}], {pick([0, -1])})",
            ]
        )

    def statement(self):
        if self.random.random() < 0.7:
            return f"v{len(self.lines)} = {self.expression()}"
        name = self.name()
        target = self.random.choice([f"{name}[...]", f"{name}[{self.index(name)}]"])
        return f"{target} {self.random.choice(['=', '=', '+=', '-=', '*='])} {self.expression()}"

    def attempt(self, line):
        # A float that does not fit an integer has no defined value.
        target, _, source = line.partition(" = ")
        scope = {"np": np, **self.values}
        try:
            with warnings.catch_warnings(action="ignore"):
                if (
                    source
                    and "[" in target
                    and not np.can_cast(
                        eval(source, scope).dtype, scope[target.partition("[")[0]].dtype, "same_kind"
                    )
                ):
                    return
                exec(line, scope)
        except (TypeError, ValueError, IndexError, OverflowError, MemoryError):
            return
        fresh = {name: value for name, value in scope.items() if name[0] == "v" and name not in self.values}
        if all(np.size(value) < 200_000 for value in fresh.values()):
            self.lines.append(line)
            self.values |= fresh

    def source(self):
        results = ", ".join(
            [*self.random.sample(list(self.values), self.random.randint(0, 2)), list(self.values)[-1]]
        )
        return (
            "def program(a, b, c):\n"
            + "".join(f"    {line}\n" for line in self.lines)
            + f"    return {results},"
        )


@pytest.mark.parametrize("batch", range(BATCHES))
def test_random_programs_agree_with_numpy(batch):
    seeds = range(batch, PROGRAMS, BATCHES)
    compiled = 0
    for seed in seeds:
        program = Program(seed)
        source, scope = program.source(), {"np": np}
        exec(source, scope)
        try:
            jitted = check(scope["program"], *program.arguments, compiled=None)
        except AssertionError as error:
            layouts = [(each.dtype.name, each.shape, each.strides) for each in program.arguments]
            error.add_note(f"seed {seed}, on {layouts}:\n{source}")
            raise
        compiled += jitscope.stats(jitted)["graph_calls"]
    assert compiled > 0.7 * len(seeds)
