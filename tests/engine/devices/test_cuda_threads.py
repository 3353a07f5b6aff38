"""Each way in which CUDA shares a loop between threads. Whole numbers add up alike in any order."""

import math
import os
import random

import numpy as np
import pytest
from devices import agree_on_device, check_on
from oracle import noise

import jitscope

GRAPH = ["graph"]


def whole(*shape, dtype="float64", seed=0):
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)


def steps_of(function, *arguments, **tolerances):
    (jitted,) = check_on("cuda", function, *arguments, modes=GRAPH, **tolerances)
    return jitscope.explain(jitted).partition("steps:")[2], jitscope.stats(jitted)["launches"]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((70_001,), None),
        ((3, 20_001), 1),
        ((2, 2, 17_000), -1),
        ((40_001, 3), 0),
        ((3001, 100), 0),
        ((3, 2501, 40), 1),
        ((2, 3, 17_001), (0, 2)),
        ((30_001, 5, 2), (0, 2)),
    ],
)
def test_a_reduction_with_few_results_is_cut_into_slices(shape, axis):
    def folds(x):
        return (x * x).sum(axis), x / x.max(axis, keepdims=True), (x > 8).any(axis)

    assert "slices" in steps_of(folds, whole(*shape))[0]


def test_a_reduction_over_a_view_first_folds_its_rows():
    steps, _ = steps_of(lambda x: abs(x[1:-1, 1:-1, 1:-1]).sum(), whole(30, 40, 50))
    assert "[38*i0 + i1] = sum" in steps


def test_rows_and_columns_that_are_reduced_together():
    def both(x, v):
        return x.sum(axis=0), x.max(axis=1).sum(), (x @ v) @ x, ((v[:40] + 1)[:, None] * x[:40]).sum(axis=0)

    assert "slices" in steps_of(both, whole(301, 130), whole(130, seed=1))[0]


def test_a_few_long_rows_do_not_share_their_outer_loop():
    def differences(x):
        squares = x * x
        return squares[:, 1:] - squares[:, :-1]

    assert steps_of(differences, whole(3, 20_000))[1] == 2
    assert steps_of(differences, whole(300, 200))[1] == 1


def test_sizes_that_are_inputs_choose_the_slices_at_each_call():
    def folds(x):
        return x.sum(axis=0), x.sum(axis=1), x[:, 1:].sum(), x.sum(axis=1).max()

    jitted = jitscope.jit(folds, mode="graph", device="cuda", dynamic_after=1)
    for shape in [(4, 3), (6, 5), (2, 50_001), (50_001, 2), (301, 130), (2, 2)]:
        agree_on_device(folds, jitted, [whole(*shape)])
    assert (jitscope.stats(jitted)["compiles"], jitscope.stats(jitted)["host_fallbacks"]) == (2, 0)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_arrays_that_run_across_each_other(dtype):
    def transposes(x, y, cube):
        return x.T.copy(), x + y.T, cube.transpose(2, 0, 1).copy(), cube.transpose(1, 2, 0) * 2

    check_on("cuda", transposes, *(whole(*each, dtype=dtype) for each in [(70, 131), (131, 70), (17, 33, 3)]))


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128", "bool"])
def test_many_running_sums_keep_numpys_order(dtype):
    def scans(x):
        return x.cumsum(axis=0), x.cumsum(axis=1), x[:, :3].cumsum(axis=0), x.real[:, ::-3].cumprod(axis=1)

    check_on("cuda", scans, noise(75, 133, dtype=dtype), modes=GRAPH)


def test_a_roll_fuses_with_what_uses_it():
    def neighbours(x):
        return np.roll(x, 1, axis=0) + np.roll(x, (-2, 70), axis=(0, 1)) + np.roll(x[::-1], 0, axis=1)

    assert steps_of(neighbours, whole(50, 60))[1] == 1


def test_tiny_loops_share_one_launch():
    def update(p, f, h):
        p = f @ p @ f.T + np.eye(6)
        return p - np.outer(p @ h, h) / (h @ h), p[0, 1]

    assert steps_of(update, whole(6, 6), whole(6, 6, seed=1), whole(6, seed=2))[1] == 1


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_long_serial_work_goes_to_the_host(dtype):
    def serial(x):
        return (1 + x / 1e4).cumprod(), (1 + x / 1e4).cumprod(axis=1), (1 + x / 1e4).prod()

    (jitted,) = check_on("cuda", serial, noise(2, 3000, dtype=dtype), modes=["graph"], on_host=True)
    assert jitscope.stats(jitted)["host_fallbacks"] == 3


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_long_running_sums_stay_on_the_device(dtype):
    def sums(x):
        return x.cumsum(), x.cumsum(axis=1), x.T.cumsum(axis=0), x[0, ::-2].cumsum()

    # Whole numbers add up alike in any order.
    check_on("cuda", sums, np.rint(noise(3, 4099)).astype(dtype), modes=["graph"])
    check_on("cuda", lambda x: x.cumsum(), np.full(1100, -0.0).astype(dtype))
    jitted = jitscope.jit(lambda x: x.cumsum(), mode="graph", device="cuda")
    for size in [2000, 3000, 140_000, 65_537, 65_538, 257, 2, 1]:
        agree_on_device(np.cumsum, jitted, [np.rint(noise(size)).astype(dtype)])
    assert jitscope.stats(jitted)["host_fallbacks"] == 0


@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128", "uint8"])
def test_of_two_items_for_one_place_the_later_wins(dtype):
    def assign(x, a, picks, values):
        x[picks] = values[:, 0]
        a[picks] = values
        a[::-1].T[:, picks[:40]] = values[:40].T
        a[picks[:600].reshape(20, 30), 1] = values[:30, 1]

    def fill(x, a, picks, values):
        x[picks] = 7
        a[picks] = values[0]

    picks = np.random.default_rng(0).integers(-50, 50, 700)
    arguments = np.zeros(50, dtype), np.zeros((50, 3), dtype), picks, noise(700, 3, dtype=dtype)
    check_on("cuda", assign, *arguments, on_host=dtype == "uint8")
    check_on("cuda", fill, *arguments)


EXPRESSIONS = [
    *("{x}.sum({axes})", "{x}.max({axes})", "({x} * {x}).sum({axes})", "({x} > 8).any({axes})"),
    *("{x}.argmin({axis})", "{x} - {x}.min({axes}, keepdims=True)", "{x}.cumsum({axis})", "{x}.T + 1"),
    *("{x}.max({axis}).sum()", "({x} - {x}.max({axis}, keepdims=True)).sum({axes})", "{x}.T.copy()"),
    *("np.roll({x}, 3, {axis}) + {x}", "np.diff({x} * 2, axis={axis})", "{x} @ {x}[(0,) * (x.ndim - 1)]"),
]
VIEWS = ["x", "x", "x", "x[1:]", "x[..., 1:]", "x[..., ::-1]", "x.T"]


def random_shape(choices, rank, items):
    shares = [choices.choice([0, 0.2, 1, 1, 3]) + 0.01 for _ in range(rank)]
    return [2 + round(math.pow(items, share / sum(shares))) for share in shares]


def test_generated_shapes_agree_with_numpy():
    """For a longer run on a GPU: SHAPES=500 MOST_ITEMS=10000000 SEED=1."""
    first, most_items = int(os.environ.get("SEED", "0")) << 32, int(os.environ.get("MOST_ITEMS", "60000"))
    for seed in range(first, first + int(os.environ.get("SHAPES", "10"))):
        choices = random.Random(seed)
        rank = choices.choice([1, 2, 2, 2, 3, 3, 4])
        texts = [
            text.format(
                x=choices.choice(VIEWS),
                axis=choices.randrange(rank),
                axes=tuple(sorted(choices.sample(range(rank), choices.randint(1, rank)))),
            )
            for text in choices.sample(EXPRESSIONS, choices.randint(1, 3))
        ]
        function = eval(f"lambda x: [{', '.join(texts)}]")
        mode, dtype = choices.choice(["graph", "graph", "eager"]), choices.choice(["f8", "i4", "i1"])
        jitted = jitscope.jit(function, mode=mode, device="cuda", dynamic_after=1)
        for _ in range(choices.choice([1, 1, 3])):
            shape = random_shape(choices, rank, most_items ** choices.choice([0.4, 0.7, 0.9, 1, 1]) / 2**rank)
            print(seed, mode, dtype, shape, texts)
            agree_on_device(function, jitted, [whole(*shape, dtype=dtype)])
