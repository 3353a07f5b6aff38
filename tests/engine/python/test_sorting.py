"""Builtins that order, search or fold numbers."""

import numpy as np
import pytest
from oracle import agree, check, noise

import jitscope

# Each is an expression in the vector v and the list xs of its items.
FORMS = [
    "sorted(v), sorted(v[::-2], reverse=True), sorted(xs), sorted(xs, reverse=True), v + 1",
    "sorted(v[:4]), sorted((v[3], v[0], v[1]), reverse=True), sorted([]), sorted(float(a) for a in v[:3])",
    "sorted(v)[len(v) // 2], np.array(sorted(v)) * 2",
    "max(v), min(v[::-1]), any(v), all(v), any(v > 99), all(v == v)",
    "v[1] in v, 2 in v, 99.5 not in v, v.argmax() in [0, 3, 5], 1 in [v.argmin(), v.argmax()]",
    "max(range(4), key=lambda k: v[k]), min(v[:5], key=abs), min([v[0], v[1]], key=lambda a: -float(a))",
    "[v[0], v[1], v[2]].index(max(v[:3])), (v[3], v[0]).index(v[0])",
]


def function_of(form):
    return eval(f"lambda v, xs: ({form},)", {"np": np})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "uint8", "bool"])
@pytest.mark.parametrize("size", [5, 12, 300])
def test_they_stay_in_the_graph(form, dtype, size):
    v = noise(size, dtype="int64").astype(dtype)
    check(function_of(form), v, v.tolist())


@pytest.mark.parametrize("form", FORMS)
def test_ties_nans_and_short_vectors(form):
    function = function_of(form)
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    for size in (9, 5, 2, 1, 0):
        for special in ([1.0], [0.0, -0.0], [-0.0, 0.0], [np.nan, 1], [1, 2, np.nan], [np.inf, -np.inf]):
            v = np.resize(np.array(special, float), size)
            agree(function, jitted, [v, v.tolist()])


def test_a_short_list_is_sorted_in_place():
    def middles(x):
        total = 0.0
        for row in x:
            three = [row[0], row[1], row[2]]
            three.sort()
            total += three[1]
        return total, three

    check(middles, noise(20, 3))


@pytest.mark.parametrize(
    "form",
    [
        "sorted(v, key=abs)",
        "sorted([v[0], 1])",
        "sorted(v * 1j)",
        "max(v[None])",
        "[v[0]].index(v[1] + 1.5, 0)",
    ],
)
def test_anything_else_is_left_to_python(form):
    check(function_of(form + ", v + 1"), noise(9), [], compiled=False)
