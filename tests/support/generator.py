"""Writes NumPy programs from a source of random choices: ops, dtypes, shapes, strides, aliasing and loops.

Results are compared bit for bit. Only the CPU promises that of float sums, math functions, complex products
and floats that are cast to integers, so programs for another device leave those out.
"""

import contextlib
import math
import random
import warnings

import numpy as np
from oracle import clone

DTYPES = [
    *("int64", "float64", "int64", "float64", "float32", "int32", "uint8", "bool", "float16", "complex128"),
    *("int8", "int16", "uint16", "uint32", "uint64", "complex64"),
]
SLICES = [":", ":", ":", "1:", ":-1", "1:", ":-1", "::-1", "::2", "1::2", "0", "-1", ":1", "None"]
MOVING = ["{}", "{}", "{} % 2", "-{}", "{}:", ":{}", "{} - 1 :", "{0} : {0} + 2", "{}::-1", "{}::2"]
NUMBERS = [
    *("{n} + {m}", "{n} - {m}", "{n} * 3 + 1", "{n} * 1000003", "{n} // 2", "{n} % 3", "-{n}", "abs({n})"),
    *("{n} / 4", "{n} // {m}", "{n} % {m}", "{n} < {m}", "{n} & {m}", "{n} << 9", "{n} >> 1", "not {n}"),
    *("min({n}, {m})", "max({n}, {m}, 2)", "int({item})", "float({item})", "{item}", "{item} + {n}"),
    *("math.floor({n} * 0.75)", "math.sqrt({n})", "len({x})", "{n} if {item} > 3 else {m}", "{item}.item()"),
]
ROUNDED_NUMBERS = [
    "{item} ** 2",
    "{n} ** 1.5",
    "math.exp({n} / 7)",
    "math.log({n})",
    "np.tanh({item})",
    "abs({item})",
]
FUNCTIONS = [
    "exp",
    "expm1",
    "exp2",
    "log",
    "log1p",
    "log2",
    "log10",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arctan",
    "sinh",
    "cosh",
    "tanh",
    "arcsinh",
    "cbrt",
    "sqrt",
    "abs",
    "square",
    "reciprocal",
    "conj",
    "angle",
]
POWERS = ["2", "3", "0.5", "-1", "1.5", "2.0", "-0.5", "1", "0", "1.7"]
KEPT = [
    "{0}.copy()",
    "{0}.T.copy()",
    "np.stack([{0}, {0}])",
    "{0} + 1",
    "{0}.max(0) + 0",
    "np.roll({0}, 1)",
    "{0}[-1]",
]
# Each is of an array x, another y, an integer n and an item.
LIBRARY_CALLS = [
    *(
        "np.sort({x})",
        "np.argsort({x}, kind='stable')",
        "np.unique({x})",
        "np.argwhere({x} > 5)",
        "np.median({x}, 0)",
    ),
    *(
        "np.searchsorted(np.sort({x}.ravel()), {y})",
        "np.bincount(({x} | 0).ravel() % 5)",
        "np.isin({x}, {y})",
    ),
    *(
        "np.convolve({x}.ravel()[:9], [1, 2, 1], 'same')",
        "np.interp({x}, [0, 4, 9], [1, 0, 3])",
        "np.fft.fft({x})",
    ),
    *(
        "np.delete({x}, {n}, 0)",
        "np.percentile({x}, 30)",
        "np.maximum.accumulate({x})",
        "np.gradient({x}, axis=0)",
    ),
    *(
        "np.linalg.det({x})",
        "np.linalg.solve({x}, {y})",
        "np.linalg.inv({x})",
        "np.cross({x}[..., :3], {y}[..., :3])",
    ),
    *(
        "math.hypot({item}, {n})",
        "np.einsum('...i,...i', {x}, {y})",
        "np.max(log)",
        "np.array(log) * 1",
        "len(log)",
    ),
    *("log[-1]", "log[{n}]", "sum(log)", "sorted(log)[0]", "sorted([{item}, {item} - 3])[1]", "max({x})"),
    *("sorted({x})[-1]", "any({x})", "{item} in {x}", "np.linalg.slogdet({x})[1]", "np.linalg.eigvalsh({x})"),
]
DRAWS = [
    *(
        "rng.random()",
        "rng.normal({item}, 2)",
        "rng.integers({n} + 1)",
        "rng.random({x}.shape)",
        "rng.poisson({x})",
    ),
    *("rng.choice({x}.ravel())", "rng.permutation({x}.ravel())", "rng.uniform({x}, {y} + 9)", "state.rand()"),
    *("state.randn({n} % 4)", "state.normal({x})", "state.randint(-2, {n})", "state.binomial({n}, 0.3)"),
    *(
        "state.choice(5, {n} % 7, replace=False)",
        "state.exponential({item})",
        "dice.random()",
        "dice.gauss({n}, 1)",
    ),
    "dice.randrange(9)",
    "state.multivariate_normal([{item}, 1], [[2, 1], [1, {n}]])",
]
MOST_ITEMS = 200_000
# NumPy itself does, on a strided array and a Python int beyond its dtype.
COMPARISONS_MAY_CRASH = np.__version__.startswith("2.0.")


class Generators:
    rng, state, dice = np.random.default_rng(), np.random.RandomState(np.random.PCG64()), random.Random()
    start = np.random.PCG64(0).state

    def seed(self):
        self.rng.bit_generator.state = self.start
        self.state.set_state(self.start)
        self.dice.seed(0)


def scope_of(values):
    generators = {name: getattr(Generators(), name) for name in ("rng", "state", "dice", "seed")}
    return {"np": np, "math": math, "opaque": np.ma.getdata, "log": [], **generators, **values}


class Program:
    """Grows line by line, keeping mostly the lines that NumPy runs without raising."""

    def __init__(self, choices, most_statements, rounds=True):
        self.random, self.pick, self.rounds = choices, choices.choice, rounds
        self.lines, self.loops, self.depth, self.names_made = [], 0, 1, 0
        rank = choices.randint(1, 3)
        large = (40_000, 200, 30)[rank - 1 : rank]
        extents = self.pick([(4,), (1, 2, 3, 4), (6, 9), (12,), (2, 33), (0, 3), large])
        self.is_large = extents == large
        self.shape = [self.pick(extents) for _ in range(rank)]
        self.layouts = [self.layout() for _ in range(3)]
        self.overlap = self.pick([None, None, None, None, 0, 1, -1])
        self.number = self.pick([2, 0, 1, 3, -1, 11])
        # Whole numbers tie, and keep branches busy. Fractions round.
        self.has_fractions = rounds and self.chance(60)
        self.values = dict(zip("abcn", clone(self.arguments()), strict=True))
        self.calls_library = rounds and self.chance(35)
        Generators().seed()
        self.add_statements(choices.randint(1, most_statements))

    def chance(self, percent):
        return self.random.randrange(100) >= 100 - percent

    def layout(self):
        return self.pick(DTYPES), self.pick("CCF"), [self.pick([1, 1, 1, 1, -1, 2]) for _ in self.shape]

    def items(self, seed, shape, kind):
        generator = np.random.default_rng(seed)
        if kind not in "fc" or not self.has_fractions:
            return generator.integers(0, 9, shape)
        real = generator.uniform(-1, 9, shape)
        return real if kind == "f" else real + generator.uniform(-2, 2, shape) * 1j

    def arguments(self, growth=0):
        """With `growth`, the same kinds of arguments at another size."""
        arrays = []
        for seed, (dtype, order, steps) in enumerate(self.layouts):
            room = [(extent + growth) * abs(step) for extent, step in zip(self.shape, steps, strict=True)]
            whole = self.items(seed, room, np.dtype(dtype).kind).astype(dtype, order=order)
            arrays.append(whole[tuple(slice(None, None, step) for step in steps)])
        if self.overlap is not None:
            rows = np.concatenate([arrays[0], arrays[0][:1]])
            arrays[:2] = [[rows[1:]] * 2, [rows[1:], rows[:-1]], [rows[1:], rows[:0:-1]]][self.overlap]
        return [*arrays, self.number + growth]

    def names(self, wanted):
        return [name for name, value in self.values.items() if wanted(value)]

    def name(self):
        names = self.names(lambda value: np.ndim(value) > 0) or list(self.values)
        return self.pick(names[-3:] if self.chance(50) else names)

    def scalar(self):
        return self.pick([*self.names(lambda value: np.ndim(value) == 0)[::-1], "2"])

    def integer(self):
        return self.pick(self.names(lambda value: type(value) is int)[::-1][:3] or ["1"])

    def index(self, name):
        def part():
            return (
                self.pick(MOVING).format(self.integer())
                if self.chance(10 + 30 * self.loops)
                else self.pick(SLICES)
            )

        return ", ".join(part() for _ in range(np.ndim(self.values[name]))) or "..."

    def item(self):
        name = self.name()
        forms = [f"{self.integer()} % {name}.shape[{{}}]", self.integer(), "0", "-1"]
        parts = [self.pick(forms).format(axis) for axis in range(np.ndim(self.values[name]))]
        return f"{name}[{', '.join(parts)}]"

    def operand(self):
        name = self.name()
        form = self.random.randrange(8)
        return name if form < 5 else f"{name}[{self.index(name)}]" if form < 7 else f"{name}.T"

    def picker(self, name):
        """An advanced index."""
        return self.pick(
            [
                lambda: f"{name} > 3",
                lambda: f"{self.operand()} > 4",
                lambda: f"({self.operand()} | 0) % len({name})",
                lambda: f"{self.pick([':', '0', '...', '[0, -1]', 'None'])}, [{self.integer()}, 0]",
                lambda: f"[[0], [-1]], {self.pick([':', '0', '::-1, [1, 0]'])}",
            ]
        )()

    def library_call(self):
        form = self.pick(self.pick([LIBRARY_CALLS, DRAWS]))
        parts = {"x": self.operand, "y": self.operand, "n": self.integer, "item": self.item}
        return form.format(**{key: make() for key, make in parts.items() if f"{{{key}}}" in form})

    def expression(self):
        if self.calls_library and self.chance(50):
            return self.library_call()
        pick, x, y = self.pick, self.operand(), self.operand

        def axis():
            return f"axis={pick([None, 0, 1, -1, -1, (0, 1), (0, 2)])}, keepdims={pick([True, True, False])}"

        def binary():
            right = pick([y, y, self.scalar, self.item])()
            sign = pick(["+", "-", "*", "+", "-", "/", "//", "%", "<", "^", ">>"])
            return (
                f"{x} < np.asarray({right})"
                if sign == "<" and COMPARISONS_MAY_CRASH
                else f"{x} {sign} {right}"
            )

        def gathered():
            name = self.name()
            return f"{name}[{self.picker(name)}]"

        def few():
            """None, one or a few items, of which only the run knows the number."""
            name = self.name()
            return pick(
                [f"{name}[{name} {pick(['>', '>='])} {pick([f'{name}.max()', '8', '99'])}]"] * 2
                + [f"{name}[: {self.integer()} % 3]", f"{name}[..., : {self.integer()} % 3]"]
            )

        def total():
            return pick(["sum", "sum", "mean", "var", "std", "prod", "linalg.norm"])

        rounded = [
            lambda: f"{few()}.{pick(['sum(0)', 'mean()'])}",
            lambda: f"np.{total()}({x}, {axis()})",
            lambda: f"np.{total()}({x} * {y()}, {axis()})",
            lambda: f"np.{total()}({x})",
            lambda: f"sum({x})",
            lambda: f"np.{pick(FUNCTIONS)}({x})",
            lambda: f"np.{pick(FUNCTIONS)}({x} / 3) * {y()}",
            lambda: f"np.{pick(['arctan2', 'hypot', 'fmax', 'maximum', 'dot'])}({x}, {y()})",
            lambda: f"({x} + 0.0) ** {pick([*POWERS, y()])}",
            lambda: f"{pick([x, '(1 + 2j)'])} * ({y()} * {pick(['0.3j', '(0.7 - 0.1j)'])})",
            lambda: f"{x}.{pick(['max', 'min'])}({axis()})",
            lambda: f"{x} @ {y()}",
            lambda: f"({x} * 1.5).astype({pick(DTYPES)!r})",
        ]
        unrounded = [
            lambda: f"{x}.{pick(['max', 'min'])}({axis()}) + 0",
            lambda: f"({x} | 0) @ ({y()} | 0)",
        ]
        forms = [
            *(rounded if self.rounds else unrounded),
            *[binary] * 9,
            few,
            lambda: f"{few()}.{pick(['squeeze()', 'squeeze(-1)', 'ravel()', 'T.copy()'])}",
            lambda: x,
            gathered,
            gathered,
            lambda: f"np.where({x} > 3, {y()}, {y()})",
            lambda: f"({x} > 2).sum({axis()})",
            lambda: f"({x} | 1).{pick(['sum', 'prod'])}({axis()})",
            lambda: f"{x}.argmax({axis()})",
            lambda: f"{x}.cumsum({pick([None, 0, -1])})",
            lambda: (
                f"{x}.{pick(['copy()', 'ravel()', 'reshape(2, -1)', 'real.astype(float)', 'nonzero()[-1]'])}"
            ),
            lambda: f"np.roll({x}, {pick([1, -2])}, {pick([0, -1])})",
            lambda: f"np.concatenate([{x}, {y()}], {pick([0, -1])})",
            lambda: f"np.{pick(['zeros', 'arange'])}({self.integer()} % 9)",
            lambda: f"opaque({x})",
        ]
        return pick(forms)()

    def number_expression(self):
        if self.calls_library and self.chance(30):
            return self.library_call()
        form = self.pick(NUMBERS + ROUNDED_NUMBERS * self.rounds)
        parts = {"n": self.scalar, "m": self.scalar, "item": self.item, "x": self.name}
        return form.format(**{key: make() for key, make in parts.items() if f"{{{key}}}" in form})

    def condition(self):
        return self.pick(
            [
                lambda: f"{self.item()} > {self.pick([3, 5, self.scalar()])}",
                lambda: f"{self.integer()} % 3 == 1",
                lambda: f"({self.operand()} > 7).any()",
                lambda: f"{self.scalar()} < 4 or {self.item()} == 2",
            ]
        )()

    def new_name(self):
        self.names_made += 1
        return f"v{self.names_made}"

    def add_statements(self, count):
        start = len(self.lines)
        for _ in range(count):
            if self.depth < 4 and self.chance(34 - 8 * self.depth):
                self.pick([self.add_loop, self.add_loop, self.add_branch, self.add_loop, self.add_try])()
            elif self.chance(15):
                self.add_overwrite()
            else:
                any(self.attempt(*self.statement()) for _ in range(3))
        if len(self.lines) == start:
            self.add("pass")

    def statement(self):
        """A target, an operator and a value."""
        name, form = self.name(), self.random.randrange(20)
        if form < 6:
            return name if self.depth > 1 and self.chance(60) else self.new_name(), "=", self.expression()
        if form < 10:
            target = self.scalar() if self.chance(60) else self.new_name()
            return self.new_name() if target == "2" else target, "=", self.number_expression()
        if form == 10:
            other = self.name()
            return f"{name}, {other}", "=", f"{other}, {name}"
        if form == 11 or (self.calls_library and self.chance(25)):
            return "_", "=", f"log.append({self.scalar()})"
        operator = self.pick(["=", "=", "+=", "-=", "*="])
        if form < 14:
            return self.item(), operator, self.number_expression()
        if form == 14:
            return f"{name}[{self.picker(name)}]", operator, self.pick([self.scalar, self.expression])()
        return self.pick([f"{name}[...]", f"{name}[{self.index(name)}]"]), operator, self.expression()

    def add(self, line):
        self.lines.append("    " * self.depth + line)

    @contextlib.contextmanager
    def block(self, head, **bound):
        """What is made inside is forgotten afterwards, as it may be unbound."""
        self.add(head)
        outer = set(self.values)
        self.values |= bound
        self.depth += 1
        yield
        self.depth -= 1
        self.values = {name: value for name, value in self.values.items() if name in outer}

    def add_overwrite(self):
        """Keeps something of an array, and then stores over it, which fusion must not reorder."""
        name = self.name()
        self.attempt(self.new_name(), "=", self.pick(KEPT).format(name))
        updates = ["{0} * 2", "{0}[::-1]", "{0} - {0}.max(0)"]
        if self.rounds:
            updates += [f"np.{self.pick(FUNCTIONS)}({{0}})"] * 3 + ["{0} - {0}.mean(-1, keepdims=True)"]
        self.attempt(f"{name}[...]", self.pick(["=", "=", "+="]), self.pick(updates).format(name))

    def add_branch(self):
        condition = self.condition()
        with self.block(f"if {condition}:" if self.is_valid(condition) else "if n:"):
            self.add_statements(self.random.randint(1, 2))
            if self.chance(40):
                self.add(self.pick(["break", "continue"] * self.loops + [f"return {self.name()}, log"]))
        if self.chance(40):
            with self.block("else:"):
                self.add_statements(1)

    def add_try(self):
        with self.block("try:"):
            self.add_statements(2)
        with self.block(self.pick(["except (IndexError, ArithmeticError, ValueError):", "finally:"])):
            any(self.attempt(*self.statement()) for _ in range(3)) or self.add("pass")

    def add_loop(self):
        i, row, x = self.new_name(), self.new_name(), self.name()
        ranges = ["9", "1, 11", "3", "12, 0, -1", "0, 30, 3", f"min({self.integer()}, 10)"]
        heads = [(f"for {i} in range({self.pick(ranges)}):", {i: 1})] * 2 + [(f"while {i} < 5:", {i: 1})]
        if np.ndim(self.values[x]) and 0 < len(self.values[x]) < 40:
            both = {i: 0, row: self.values[x][0]}
            heads += [
                (f"for {i} in range(len({x})):", {i: 0}),
                (f"for {i}, {row} in enumerate({x}):", both),
                (f"for {i}, {row} in zip(range(10), {self.pick([x, f'reversed({x})'])}):", both),
            ]
        head, bound = self.pick(heads)
        if self.loops == 2 - self.is_large:
            return
        # The body may assign any name that it knows, so the counter of a while loop has one that it does not.
        is_while = head.startswith("while")
        if is_while:
            self.add(f"{i}_ = 0")
        self.loops += 1
        with self.block(head.replace(i, f"{i}_") if is_while else head, **bound):
            if is_while:
                self.add(f"{i} = {i}_ = {i}_ + 1")
            self.add_statements(self.random.randint(1, 4))
        self.loops -= 1

    def is_valid(self, expression):
        try:
            with warnings.catch_warnings(action="ignore"):
                bool(eval(expression, scope_of(self.values)))
        except Exception:
            return False
        return True

    def is_allowed(self, target, operator, source, value):
        kind = np.asarray(value).dtype.kind if not isinstance(value, tuple) else "i"
        if not self.rounds and kind == "c" and any(sign in operator + source for sign in "*/"):
            return False
        if "[" not in target:
            # In a loop, a shape that grows would grow without end.
            if isinstance(value, tuple) and "," in target:
                return self.loops == 0 or np.size(value[0]) == np.size(value[1])
            old = self.values.get(target)
            return (
                old is None
                or self.depth == 1
                or (np.size(value) <= np.size(old) and (np.ndim(old) == 0 or np.ndim(value) == np.ndim(old)))
            )
        if self.rounds:
            return True
        destination = self.values[target.partition("[")[0]].dtype
        if destination.kind == "c" and operator == "*=":
            return False
        return destination.kind in "fc" or kind in "biu" or np.ndim(value) == 0

    def attempt(self, target, operator, source):
        scope, line = scope_of({"log": [1.5, 2.0], **self.values}), f"{target} {operator} {source}"
        try:
            with warnings.catch_warnings(action="ignore"):
                value = eval(source, scope)
                if not isinstance(value, tuple) and np.size(value) > MOST_ITEMS:
                    return False
                if not self.is_allowed(target, operator, source, value):
                    return False
                exec(line, scope)
        except Exception:
            return False
        self.add(line)
        self.values |= {name: scope[name] for name in target.split(", ") if name in scope and name != "_"}
        return True

    def source(self):
        names = list(self.values)
        # With few results, most values stay in registers. With all, each one is checked.
        some = [*(self.pick(names) for _ in range(self.random.randint(0, 2))), names[-1]]
        results = ", ".join(names if self.chance(40) else some)
        start = "log = []"
        if self.calls_library:
            start = "seed(); log = [1.5, 2.0]"
            results += ", rng.random(), state.randn(), dice.random()"
        return "\n".join(
            ["def program(a, b, c, n):", f"    {start}", *self.lines, f"    return {results}, log"]
        )
