"""The Python that is captured, and what is said of the rest."""

import collections
import dataclasses
import math

import numpy as np
import pytest
from oracle import check, ramp, reason_for, reasons_of

import jitscope

Pair = collections.namedtuple("Pair", "low high")


@dataclasses.dataclass
class Layer:
    weights: np.ndarray
    gain: float = 2.0

    @property
    def scaled(self):
        return self.weights * self.gain

    @staticmethod
    def activate(x):
        return np.maximum(x, 0)

    @classmethod
    def default_gain(cls):
        return cls.gain

    def __call__(self, x):
        self.last_input = x
        return self.activate(x @ self.scaled) + self.default_gain()


def test_calls_bind_arguments_as_cpython_does():
    def affine(x, /, scale=2, *rest, shift=1.0, **extra):
        return x * scale + shift + sum(rest) + extra.get("x", 0)

    def outer(x):
        options = {"shift": 3}
        return affine(x), affine(x, 3, 4, 5), affine(x, shift=x, x=7), affine(*(x, 2), **options, **{"x": 1})

    check(outer, ramp(3))


@pytest.mark.parametrize(
    "call", ["f()", "f(x, x, x)", "f(x, a=x)", "f(x, c=1)", "f(x, **{'b': 1}, **{'b': 2})"]
)
def test_a_call_that_does_not_fit_raises_as_usual(call):
    assert reason_for(eval(f"lambda x: {call}", {"f": lambda a, b=1: a + b}), ramp(3))


def test_closures_and_comprehensions():
    def outer(x):
        total = x

        def add(k, twice=False):
            nonlocal total
            total = total + k * (2 if twice else 1)

        for k in (1, 2):
            add(k, twice=k == 2)
        late = [lambda: x * k for k in range(3)]  # noqa: B023 - late binding is the point
        return total, [f() for f in late], {name: x + n for n, name in enumerate(("a", "b")) if n}

    check(outer, ramp(3))


def test_containers():
    def shuffle(arrays, named):
        first, *middle, last = arrays
        mine = [last, *middle] + [first] * 2
        mine.append(mine.pop(0) + 1)
        mine += (first - 1,)
        merged = {**named, "c": first, 1: None}
        merged["a"] = merged["a"] * 2
        sums = [a + b for a, b in zip(reversed(arrays), arrays, strict=True)]
        return mine[::-1], merged, sums, list(named), "a" in named, tuple(named.values()), slice(1, len(mine))

    check(shuffle, (ramp(2), ramp(2) * 2, ramp(2) * 3), {"a": ramp(3), "b": 2})


def test_branches_on_what_is_known():
    def pick(x, mode, bias=None):
        if mode in ("up", "down") and x.ndim == 1 and x.dtype == np.float64 and isinstance(x, np.ndarray):
            x = x * math.sqrt(max(2, len(x)))
        assert not isinstance(mode, (int, float))
        return x + (bias if bias is not None else mode and 1) * 2

    check(pick, ramp(3), "up")
    check(pick, ramp(3, 1), "sideways", ramp(2))


def test_objects_methods_and_properties():
    def forward(layers, x, bounds):
        for layer in layers:
            x = layer(x)
        return np.clip(x, bounds.low, bounds.high)

    check(forward, [Layer(ramp(3, 4)), Layer(ramp(4, 2), 0.5)], ramp(5, 3), Pair(0, 9000))


def test_assigned_attributes_are_seen_at_once_and_stored_afterwards():
    def step(first, second):
        first.weights = first.weights + 1
        second.weights -= second.weights * 0.5
        second.gain = (first.weights.max(), "seen")
        return first.weights * second.weights

    one = Layer(ramp(3))
    check(step, one, one)
    jitted = check(step, one, Layer(ramp(3)))
    assert jitted(one, one).tolist() == [1, 2.25, 4]


def test_super_named_tuples_and_getitem():
    class Base:
        def forward(self, x):
            return x + 1

        def __getitem__(self, key):
            return key * 3

    class Other(Base):
        def forward(self, x):
            return super().forward(x * 2)

    class Child(Base):
        def forward(self, x):
            return super().forward(x) * sum([self[k] for k in (1, 2)])  # This makes self a cell.

    class Both(Child, Other):
        pass

    class Backwards(Pair):
        def __iter__(self):
            return iter((self.high, self.low))

    def run(model, pair):
        low, high = pair
        return model.forward(low) - high * pair[0] * len(pair)

    jitted = jitscope.jit(run, mode="graph")
    for model, kind in [(Child(), Pair), (Both(), Pair), (Child(), Backwards)]:
        assert jitted(model, kind(ramp(1), ramp(1) * 5)) == run(model, kind(ramp(1), ramp(1) * 5))
    assert jitscope.stats(jitted)["graph_calls"] == 3


def test_slots_and_updates_through_a_dict():
    class State:
        __slots__ = ("position",)

    def step(state, parameters):
        parameters["w"] -= 1
        state.position = state.position + parameters["w"]

    state, parameters = State(), {"w": ramp(2)}
    state.position = ramp(2)
    jitted = jitscope.jit(step, mode="graph")
    jitted(state, parameters)
    assert (state.position.tolist(), parameters["w"].tolist()) == ([1, 3], [0, 1])
    assert jitscope.stats(jitted)["graph_calls"] == 1


def test_a_try_body_compiles_while_it_does_not_raise():
    def guarded(x, y):
        try:
            return x + y
        except ValueError:
            return -x

    check(guarded, ramp(3), ramp(3))
    assert "broadcast" in reason_for(guarded, ramp(3), ramp(2))


def test_unpacking_an_array():
    def lorenz(state):
        x, y, z = state
        return np.array([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    check(lorenz, ramp(3))
    check(lorenz, ramp(3, 50))


def test_a_fallback_names_its_line():
    def spectrum(x):
        y = x * 2
        return np.linalg.eigvals(y).real

    line = spectrum.__code__.co_firstlineno + 2
    assert f"test_capture.py:{line}: a call to numpy.linalg.eigvals is not compiled" in reason_for(
        spectrum, ramp(4, 4)
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("log.extend([x + 1])", "a change to log, which Python holds"),
        ("x = x * 2; print(end='')", "a call to builtins.print"),
        ("x = x.astype(int, casting='unsafe')", "the argument casting= of .astype"),
        ("x = np.add(x, 1, casting='no')", "the argument casting= of numpy.add"),
        ("x = x / (1 / 0)", "an operation raises ZeroDivisionError"),
        ("x = x * np.log(0)", "an operation on constants warns"),
        ("x = np.ones((2**28, 2**28)).sum()", "larger than this machine"),
        ("x = x.T", "it computes nothing on arrays"),
        ("x = missing + x", "the name missing is not defined"),
        ("x = sum(k for k in x if k > 1)", "a generator"),
    ],
)
def test_reasons(body, reason):
    scope = {"np": np}
    exec(f"def function(x, log):\n    {body}\n    return x", scope)
    assert reason in reason_for(scope["function"], ramp(3), [])


def test_endless_recursion_ends_as_in_cpython():
    def deeper(x):
        return deeper(x + 1)

    jitted = jitscope.jit(deeper, mode="graph")
    with pytest.raises(RecursionError):
        jitted(ramp(1))
    assert "nest over" in reasons_of(jitted)


def test_capture_runs_no_user_code():
    seen = []

    class Loud:
        def __getattr__(self, name):
            seen.append(name)
            return 2

        def __bool__(self):
            seen.append("bool")
            return True

    for function in (lambda x, loud: x * loud.gain, lambda x, loud: x * 2 if loud else x):
        seen.clear()
        assert jitscope.jit(function, mode="graph")(ramp(1), Loud()).tolist() == [2]
        assert len(seen) == 1


def test_subclasses_keep_their_behaviour():
    masked = np.ma.masked_array([1.0, 2.0], [False, True])
    jitted = jitscope.jit(lambda x: (x * 2).sum(), mode="graph")
    assert [jitted(masked.data), jitted(masked)] == [6, 2]
    assert "MaskedArray" in reasons_of(jitted)
