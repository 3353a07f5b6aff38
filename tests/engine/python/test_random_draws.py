"""Draws inside a graph give Python's very stream, and leave the generator as Python would."""

import random
import re
import threading

import numpy as np
import pytest
from oracle import (
    assert_same,
    assert_same_warnings,
    is_wholly_compiled,
    noise,
    observe,
    ramp,
    reasons_of,
    sharing,
)

import jitscope
from jitscope import _engine

# Each is an expression in the generator g, the int n, the float s and the vector v.
OF_BOTH = """
g.random(), g.random(n), g.random((2, n)), g.random(size=None), g.uniform(), g.uniform(-s, s, 3)
g.uniform(v, v + 1), g.standard_normal(), g.standard_normal(n), g.normal(), g.normal(s, 2)
g.normal(size=(n, 1)), g.normal(v, s, (2, len(v))), g.normal(0, [0.2, 0.03]), g.normal(v[:, None], v)
g.lognormal(s), g.lognormal(v, sigma=0.1), g.normal(v[0], n), g.exponential(), g.exponential(v)
g.standard_exponential(n), g.laplace(s, 2), g.logistic(v), g.gumbel(size=n), g.poisson(), g.poisson(s * 100)
g.poisson(v), g.binomial(n, 0.3), g.binomial(900, v / 9), g.geometric(1 / n, 3), g.beta(s, 2), g.beta(v, 0.5)
g.gamma(s, 2, n), g.standard_gamma(0.2), g.chisquare(n), g.standard_t(s, 2), g.standard_cauchy()
g.rayleigh(s), g.weibull(v), g.pareto(s), g.vonmises(0, s, 4), g.choice(n), g.choice(v), g.choice(v[::-1], n)
g.choice([-1, 1], size=(2, 2)), g.choice(np.flatnonzero(v > 1)), g.choice(v, p=v / v.sum())
g.choice(3, n, p=[0.5, 0, 0.5]), g.choice(v, 2, replace=False), g.choice(n, replace=False), g.permutation(n)
g.choice(n, 2, replace=False), g.choice(n, (1, 2)), g.choice(3, (2, 1), False, [0.5, 0.25, 0.25])
g.permutation(v[::-1]), g.shuffle(v), g.shuffle(v[::2])
g.dirichlet(v), g.dirichlet([s, 1], n), g.multinomial(n, v / v.sum()), g.multinomial(5, [0.5, 0.5], (n, 2))
g.choice(range(n)), g.choice(range(9, 0, -2), n)
g.multivariate_normal(v, np.diag(v) + s), g.multivariate_normal([0, 1], [[2, s], [s, 99]], size=(n, 2))
""".strip().splitlines()
OF_GENERATORS = [
    "g.integers(n), g.integers(-n, n, 4), g.integers(1, n, endpoint=True), g.integers(2**40)",
    "g.integers(1) * v",
]
OF_STATES = [
    "g.rand(), g.rand(n, 2), g.randn(), g.randn(n), g.random_sample(2)",
    "g.randint(n) * v, g.randint(-n, 2**40, size=3)",
]
OF_THE_MODULE = [
    "g.random() * v, g.uniform(s, 9), g.gauss(0, s), g.gauss(0, 1), g.expovariate(s), g.getrandbits(n)",
    "g.randint(1, 6) * v, g.randrange(10), g.choice((1.5, 2.5, 4.0)), g.normalvariate(0, s)",
]
GENERATORS = {
    "pcg64": lambda: np.random.default_rng(1),
    "mt19937": lambda: np.random.Generator(np.random.MT19937(1)),
    "philox": lambda: np.random.Generator(np.random.Philox(1)),
    "state": lambda: np.random.RandomState(1),
    "state on sfc64": lambda: np.random.RandomState(np.random.SFC64(1)),
    "module": lambda: random.Random(1),
}
CASES = [
    *((kind, line) for kind in ("pcg64", "state") for line in OF_BOTH),
    *((kind, line) for kind in ("pcg64", "mt19937", "philox") for line in OF_GENERATORS),
    *((kind, line) for kind in ("state", "state on sfc64") for line in OF_STATES),
    *(("module", line) for line in OF_THE_MODULE),
]


def function_of(expression):
    return eval(f"lambda g, n, s, v: ({expression},)", {"np": np})


def state_of(generator):
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        return repr(generator.get_state(legacy=False))
    return repr(generator.bit_generator.state)


def agree_in_turn(function, kind, *calls, **settings):
    """Make the calls one after the other, on one generator for each side."""
    jitted = jitscope.jit(function, mode="graph", **settings)
    theirs, ours = GENERATORS[kind](), GENERATORS[kind]()
    for arguments in calls:
        want = observe(lambda *rest: function(theirs, *rest), arguments)
        got = observe(lambda *rest: jitted(ours, *rest), arguments)
        assert_same(got[:2], want[:2])
        assert sharing(*got[:2]) == sharing(*want[:2])
        assert_same_warnings(got[2], want[2], same_wording=True)
        assert state_of(ours) == state_of(theirs)
    assert "bug in jitscope" not in jitscope.explain(jitted)
    return jitted


def test_every_method_has_a_case():
    used = " ".join(OF_BOTH + OF_GENERATORS + OF_STATES)
    assert set(re.findall(r"g\.(\w+)", used)) == set(_engine.drawing_names())


@pytest.mark.parametrize(("kind", "line"), CASES)
def test_draws_stay_in_the_graph(kind, line):
    calls = [(3 + step % 4, 0.5 + step, ramp(3 + step % 3)) for step in range(12)]
    jitted = agree_in_turn(function_of(line), kind, *calls, dynamic_after=1)
    assert is_wholly_compiled(jitted), reasons_of(jitted)


@pytest.mark.parametrize(("kind", "line"), CASES)
def test_bad_arguments_raise_after_the_same_draws(kind, line):
    calls = [
        (4, 1.5, ramp(4)),
        (5, 2.5, ramp(5)),
        (0, 1.5, ramp(4)),
        (-1, 1.5, ramp(4)),
        (4, 1.5, ramp(0)),
        (4, 1.5, -ramp(4)),
    ]
    calls += [(4, special, ramp(4)) for special in (0.0, -0.0, -1.0, np.inf, np.nan, 1e308)]
    calls += [(4, 1.5, np.array([1, special, 2, 3])) for special in (0, np.nan)]
    if "vonmises" in line:
        calls = [call for call in calls if call[1] < 1e300]
    agree_in_turn(function_of(line), kind, *calls, dynamic_after=1)


@pytest.mark.parametrize("kind", ["pcg64", "state"])
def test_correlated_draws_have_numpys_bits_owner_and_warning(kind):
    def draw(g, mean, covariance):
        one = g.multivariate_normal(mean, covariance)
        return one, g.multivariate_normal(mean, covariance, 3), one.base is None

    spreads = [noise(size, size, seed=seed) for size in (1, 2, 5, 20) for seed in range(3)]
    calls = [(each[0], each @ each.T) for each in spreads]
    agree_in_turn(draw, kind, *calls, *((each[0], each) for each in spreads), (ramp(2), np.zeros((2, 2))))


def test_the_global_generators_are_followed_through_seeding():
    def walk(x):
        for step in range(30):
            x[np.random.randint(len(x))] += np.random.randn() + random.random()
            if step == 20:
                np.random.seed(3)
        return x

    results = []
    for function in (walk, jitscope.jit(walk, mode="graph")):
        np.random.seed(1)
        random.seed(1)
        results.append((function(np.zeros(4)), np.random.randn(), random.random()))
    assert_same(*results)


@pytest.mark.parametrize("kind", ["pcg64", "state", "module"])
def test_no_draw_is_repeated_or_dropped_at_a_failed_check(kind):
    def climb(g, x, height):
        for step in range(40):
            g.random()
            x[step] = g.random()
            height = height * 1000 + int(g.random() * 9) + sum(g.random() for _ in range(2)) // 9
            height = int(height) + 1
        return height

    agree_in_turn(climb, kind, (np.zeros(50), 1), (np.zeros(3), 1))


def test_a_subclass_keeps_its_own_methods():
    class Loaded(np.random.RandomState):
        def rand(self):
            return 0.25

        def randint(self, *_, **__):
            return np.int64(1)

    jitted = jitscope.jit(lambda g, x: x * g.rand() + g.choice(x), mode="graph")
    assert jitted(Loaded(1), np.array([4.0, 8.0])).tolist() == [9.0, 10.0]


def test_threads_share_a_generator_without_losing_or_repeating_a_draw():
    def fill(g, out):
        for place in range(len(out)):
            out[place] = g.random()

    shared, jitted, parts = np.random.default_rng(1), jitscope.jit(fill, mode="graph"), []
    fill_at_once = jitscope.jit(lambda g, out: np.copyto(out, g.random(len(out))), mode="graph")

    def work(function):
        for _ in range(20):
            parts.append(out := np.zeros(20_000))
            function(shared, out)

    ways = [jitted, jitted, fill_at_once, lambda g, out: g.random(out=out)]
    threads = [threading.Thread(target=work, args=[way]) for way in ways]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(np.sort(np.concatenate(parts)), np.sort(np.random.default_rng(1).random(80 * 20_000)))
    assert jitscope.stats(jitted)["graph_calls"] > 0
