"""Float sums take NumPy's order in every layout, at every size and on any number of threads.

For a longer run: SUMS=20000 pytest THIS_FILE.
"""

import os
import random

import numpy as np
import pytest
from oracle import COMPLEXES, FLOATS, agree, check, is_wholly_compiled, noise

import jitscope

SUMS = int(os.environ.get("SUMS", "250"))
# On either side of a leaf, of a batch, of NumPy's buffer and of a chunk.
LENGTHS = [1, 2, 7, 8, 9, 63, 64, 65, 127, 128, 129, 1000, 1025, 4096, 4097, 8192, 8193, 20_000, 300_001]


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
def test_a_vector_of_any_length(dtype):
    def totals(x):
        return x.sum(), (x + 1).mean(), x[::-2].sum(), x.var(), np.linalg.norm(x)

    widened = jitscope.jit(totals, mode="graph", dynamic_after=1)
    for length in LENGTHS:
        check(totals, noise(length, dtype=dtype))
        agree(totals, widened, [noise(length, dtype=dtype)])
    assert is_wholly_compiled(widened)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
def test_rows_whose_leaves_end_anywhere_in_a_vector(dtype):
    for length in [72, 136, 143, 250, 264, 512, 768, 777, 1024, 2047]:
        check(lambda x: (x.sum(1), np.sin(x).sum(1)), noise(3, length, dtype=dtype))


@pytest.mark.parametrize("threads", [1, 2, 3, 8])
def test_threads_do_not_change_a_sum(threads):
    def totals(x):
        return x.sum(), x.sum(0), np.exp(x).sum(1), x[:, 1:].sum(), (x * x).T.mean(1), x.sum(dtype=float)

    jitscope.configure(threads=threads)
    try:
        for shape in [(700, 900), (5, 100_003), (100_003, 5)]:
            check(totals, noise(*shape, dtype="float32"))
    finally:
        jitscope.configure(threads=0)


def random_array(pick):
    extents = pick([(1, 2, 3, 5, 8, 9), (1, 3, 17, 40, 130), (2, 3, 100, 3000, 5000), (2, 7, 9000, 20_000)])
    shape = [pick(extents) for _ in range(pick([1, 2, 2, 3, 3, 4]))]
    if np.prod(shape) > 400_000:
        return random_array(pick)
    dtype = pick([*FLOATS, *FLOATS, *COMPLEXES, "float16", "int64", "int8"])
    steps = [pick([1, 1, 1, 1, -1, 2]) for _ in shape]
    room = [extent * abs(step) + pick([0, 0, 1]) for extent, step in zip(shape, steps, strict=True)]
    whole = np.asarray(noise(*room, dtype=dtype), order=pick("CCF"))
    if dtype == "int64":
        whole *= 3**35
    array = whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]
    return array.swapaxes(0, pick([0, 0, -1, array.ndim // 2]))


def random_sum(generator):
    pick = generator.choice
    array = random_array(pick)
    axes = pick([None, tuple(axis for axis in range(array.ndim) if generator.random() < 0.5), 0, -1])
    call = pick(
        [
            *["np.sum(x, axes)", "np.mean(x, axes)"] * 3,
            *("np.var(x, axes)", "np.nansum(x, axes)", "np.sum(x * 3 + x, axes)", "np.linalg.norm(x)"),
            *("np.sum(x, axes, dtype=np.result_type(x, float))", "np.sum(x, axes, initial=3)", "sum(x)"),
            *("np.sum(x, axes, where=x.real > 0)", "np.linalg.norm(x, axis=-1)", "np.linalg.norm(x, 1, 0)"),
            *("x.sum(axes), x.max(0), x.sum()", "x - x.mean(axes, keepdims=True)", "np.sin(x).sum(axes)"),
            "np.broadcast_to(x[:1], x.shape).sum(axes)",
        ]
    )
    return eval(f"lambda x: ({call})", {"np": np, "axes": axes}), array, f"{call} over {axes}"


def test_random_layouts_axes_and_dtypes():
    differing, compiled = [], 0
    for seed in range(SUMS):
        function, array, text = random_sum(random.Random(seed))
        jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
        try:
            # The second size makes extents inputs.
            for each in [array[1:], array][seed % 3 != 0 :]:
                agree(function, jitted, [each], same_wording=False)
        except AssertionError:
            differing.append(f"{seed}: {text} of {array.dtype} {array.shape} {array.strides}")
        compiled += is_wholly_compiled(jitted)
    assert not differing, "\n".join(differing)
    assert compiled > 0.7 * SUMS


@pytest.mark.parametrize("dtype", ["float16", *FLOATS, *COMPLEXES])
def test_the_builtin_sum_adds_one_row_after_the_other(dtype):
    check(lambda x: (sum(x), sum(x[0]), sum(x.T)), noise(300, 300, dtype=dtype))


def test_the_builtin_sum_warns_for_each_row():
    check(lambda x: sum(x), np.array([[np.inf, np.inf], [-np.inf, 1], [1, -np.inf]] * 4), compiled=False)


def test_a_cast_sum_of_no_items_keeps_the_order_of_its_array():
    check(lambda x: x[:, :, 1:].sum(-1), np.ones((3, 4, 1), "int8", order="F"))


def test_a_variance_names_the_ufunc_that_overflows():
    check(lambda x: x.var(), np.array([1e200, -1e200]))


def test_a_norm_warns_as_dot_does():
    check(lambda x: np.linalg.norm(x), np.full(50, 1e30, "float32"))


def test_a_sum_fuses_with_what_it_adds_up():
    check(lambda x, y: (np.exp(x) * y).sum(axis=1), noise(50, 300), noise(50, 300), kernels=1)


def test_another_buffer_size_is_left_to_numpy():
    def total(x):
        return x.sum(dtype=float)

    jitted = check(total, noise(20_000, dtype="float32") ** 9)
    with np.errstate():
        np.setbufsize(1024)
        agree(total, jitted, [noise(20_000, dtype="float32") ** 9])
    assert "np.setbufsize" in jitscope.explain(jitted)


def test_einsum_is_called_unless_math_is_fast():
    def squares(x):
        return np.einsum("ij,ij->i", x, x)

    assert "call: numpy.einsum" in jitscope.explain(check(squares, noise(9, 200)))
    assert "call:" not in jitscope.explain(check(squares, noise(9, 200), rtol=1e-14))
