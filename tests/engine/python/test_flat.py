"""`array.flat`: compiled where it is a vector, and left to NumPy where it is more."""

import numpy as np
import pytest
from oracle import check, noise


def function_of(body):
    scope = {"np": np}
    exec("def function(x, k):\n" + "".join(f"    {line}\n" for line in body.split("; ")), scope)
    return scope["function"]


@pytest.mark.parametrize(
    "body",
    [
        "return x.flat[k], x.flat[-1], x.flat[2:9:3]",
        "x.flat[k] = 2; x.flat[::5] += 1.5; x.flat[:3] = x[1, :3] * 2",
        "total = 0; for each in x.flat: total += each; return total",
        "items = x.flat; items[k] += 1; return items[k]",
    ],
)
def test_items_slices_and_loops_compile(body):
    check(function_of(body), noise(4, 4), np.int64(6))
    check(function_of(body), noise(4, 4).T, np.int64(6), compiled=False)
    check(function_of(body), noise(4, 4), np.int64(60), compiled=None)
    check(function_of(body), noise(4, 4, dtype="int8"), np.int64(6), compiled=None)


@pytest.mark.parametrize(
    "body",
    [
        "x.flat[:] = x[0] * 2",
        "x.flat[1:] = x.ravel()[:-1]",
        "x.flat = 3",
        "return x.flat[[1, 2]], x.flat[True], x.flat[...]",
        "return list(x.flat), len(x.flat), np.sum(x.flat)",
        "items = x.flat; for each in items: break; return next(items), items.index",
    ],
)
def test_its_other_uses_are_numpys(body):
    check(function_of(body), noise(4, 4), np.int64(6), compiled=None)
