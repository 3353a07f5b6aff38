"""By default, math functions, powers, complex numbers, zeros and temporaries come out as NumPy's do."""

import math
import os
import sys

import numpy as np
import pytest
from oracle import COMPLEXES, FLOATS, agree, check, noise, reason_for, reasons_of
from programs import python

import jitscope

UNARY = [
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arccos",
    "arctan",
    "sinh",
    "cosh",
    "tanh",
    "arcsinh",
    "arccosh",
    "arctanh",
    "cbrt",
    "sqrt",
]
POWERS = [-2, -1, -1.0, -0.5, 0, 0.0, 0.5, 1, 1.0, 1.5, 2, 2.0, 2.5, 3, 4, 1.7]
VIEWS = ["x", "x.T", "x[:, ::2]", "x[::-1]", "x[:, ::-1]", "x[:, 0]", "x[0, ::-1]", "x[:1, :1]", "x[0, :1]"]


def function_of(expression):
    return eval(f"lambda x: ({expression})", {"np": np, "math": math})


def positive(*shape, dtype="float64"):
    return np.random.default_rng(0).uniform(0.01, 3, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", *FLOATS])
@pytest.mark.parametrize("name", UNARY)
def test_a_function_of_an_array_and_of_its_items(name, dtype):
    function = getattr(np, name)

    def apply(x):
        each = np.empty_like(x[:500])
        for index in range(len(each)):
            each[index] = function(x[index])
        return function(x) * 2, each

    with np.errstate(invalid="ignore"):
        check(apply, positive(40_003, dtype=dtype))


@pytest.mark.parametrize("dtype", ["float16", *FLOATS, *COMPLEXES])
@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(view, dtype):
    forms = [
        "np.exp({0})",
        "np.log({0})",
        "np.tan({0})",
        "{0} ** 1.7",
        "{0} * ({0} + 0.1)",
        "abs({0})",
        "{0} ** 2",
    ]
    forms += ["np.exp({0}, out={0})", "np.multiply({0}, {0} / 3, out={0})", "np.log(abs({0}), out={0})"]
    x = noise(60, 50, dtype=dtype) / 4 if dtype in COMPLEXES else positive(60, 50, dtype=dtype)
    for form in forms:
        check(function_of(form.format(view)), x, compiled=None)


@pytest.mark.parametrize("dtype", FLOATS)
def test_items_that_lie_far_apart(dtype):
    check(lambda x: (np.exp(x[:, 1]), np.log(x[:, 2])), positive(20, 2**19 + 8, dtype=dtype), compiled=None)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("power", POWERS)
def test_powers_of_arrays_scalars_and_python_floats(power, dtype):
    def powers(x):
        each = np.empty((3, len(x)))
        for index in range(len(x)):
            each[0, index] = x[index] ** power
            each[1, index] = float(x[index]) ** power
            each[2, index] = np.power(x[index], power)
        return x**power, np.power(x, power), x * x[0] ** power, each

    check(powers, positive(20_000, dtype=dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (4,), (4, 1), (4, 4)])
def test_exponents_of_any_shape(shape, dtype):
    exponents = np.resize(np.array([0.5, 2, -1, 1.7], dtype), shape)
    for base in [positive(4, 4, dtype=dtype), positive(4, 4, dtype=dtype).T, -np.zeros(1, dtype)]:
        with np.errstate(all="ignore"):
            check(lambda x, p: np.power(x, p), base, exponents, compiled=None)


def test_the_math_module():
    def apply(x):
        each = np.empty((len(x), 4))
        for index in range(len(x)):
            v = x[index]
            each[index, 0], each[index, 1] = math.exp(v) + math.log10(v), math.pow(v, 2)
            each[index, 2], each[index, 3] = math.hypot(v, 0.3), math.atan2(v, 0.3) * math.tanh(v)
        return each

    check(apply, positive(3000), compiled=None)


def test_scalar_roots_and_squares_round_as_pow_does():
    def apply(x):
        each = np.empty((len(x), 3))
        for index in range(len(x)):
            each[index] = math.pow(x[index], 0.5), float(x[index]) ** 0.5, math.pow(x[index], 2)
        return each

    x = np.exp(np.random.default_rng(0).uniform(-100, 100, 300_000))
    # Some of these are where a square root is not what C's pow gives.
    assert (apply(x)[:, 0] != np.sqrt(x)).any()
    near_powers = np.outer(4.0 ** np.arange(-3, 4), 1 + np.arange(-8, 9) * 2.0**-53).ravel()
    check(apply, np.concatenate([x, near_powers, [0.0, -0.0, 5e-324]]))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_complex_arithmetic(dtype):
    def apply(a, b):
        each = np.empty((7, 300), a.dtype)
        for index in range(300):
            x, y = a[index], b[index]
            each[0, index], each[1, index], each[2, index] = x * y, x / y, abs(x)
            each[3, index], each[4, index] = np.abs(x), np.square(x)
            each[5, index], each[6, index] = np.multiply(x, y), x**2
        return a * b, a / b, abs(a), a**2, a * 0.3j, np.exp(a), a**3, each

    check(apply, noise(3001, dtype=dtype), noise(3001, dtype=dtype, seed=1))
    for form in [
        "x.prod(0)",
        "x.prod(1)",
        "x.cumprod(0)",
        "np.vdot(x, x + 1)",
        "x @ x",
        "np.outer(x[0], x[1])",
    ]:
        check(function_of(form), noise(9, 9, dtype=dtype), compiled=None)


@pytest.mark.parametrize("dtype", ["float16", *FLOATS])
def test_zeros_that_tie(dtype):
    def extremes(x):
        return x.max(), x.min(0), x.max(1), np.ptp(x), x.max(initial=-0.0), x.argmax(), np.fmax(x, x[::-1])

    def pairs(x):
        return np.maximum(x, x[::-1]), np.minimum(x, 0), np.maximum(-0.0, x), x.clip(0, 1), x.clip(x[0], 1)

    for extent in [3, 8, 37]:
        jitted = check(extremes, noise(extent, extent, dtype=dtype))
        for seed in range(8):
            zeros = noise(extent, extent, dtype=dtype, seed=seed) * 0
            agree(extremes, jitted, [zeros])
        assert "0.0 and -0.0 tie" in reasons_of(jitted)
        check(pairs, zeros)


def test_a_tie_does_not_repeat_a_store():
    def apply(x, count):
        count += 1
        most = x.max()
        count += 1
        return most

    check(apply, np.array([0.0, -0.0, 0.0, -0.0]), np.zeros(3), compiled=False)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize("form", ["np.dot({}, {})", "np.inner({}, {})", "{} @ {}", "np.tensordot({}, {}, 1)"])
def test_products_in_any_layout(form, dtype):
    views = [
        "x[:40, :40]",
        "x[:40, :40].copy()",
        "x[::2, ::2].T",
        "x[:39:-1, :40]",
        "x[::2, 0]",
        "x[0, :39:-1]",
    ]
    pairs = ", ".join(form.format(left, right) for left in views for right in views)
    check(function_of(pairs), noise(80, 80, dtype=dtype))
    for left, right in [
        ("x[:, :1]", "x[:1, :1]"),
        ("x[0, :1]", "x[:1]"),
        ("x[:, :1]", "x[:1]"),
        ("x[0, :1]",) * 2,
    ]:
        for items in [noise(9, 9, dtype=dtype), noise(9, 9, dtype=dtype) * (np.arange(9) % 2)]:
            check(function_of(form.format(left, right)), items, compiled=None)
    check(lambda x: (np.vdot(x, x.T), np.vdot(x[::-1, 0], x[0])), noise(80, 80, dtype=dtype), compiled=None)


@pytest.mark.parametrize("form", ["np.dot({}, {})", "np.inner({}, {})", "{} @ {}", "np.tensordot({}, {}, 1)"])
def test_products_that_cast_an_operand(form):
    views = ["{}[0, :40, :40]", "{}[0, ::2, ::2].T", "{}[0, :39:-1, :40]", "{}[0, ::2, 0]"]
    if "@" in form:
        views += [
            "{}[:, :40, :40]",
            "{}[:, :40, :40].transpose(0, 2, 1)",
            "{}.T[:40, :40].transpose(2, 1, 0)",
        ]
    pairs = ", ".join(form.format(left.format("x"), right.format("y")) for left in views for right in views)
    function, narrow, wide = eval(f"lambda x, y: ({pairs})"), noise(3, 80, 80, dtype="int8"), noise(3, 80, 80)
    check(function, narrow, wide)
    check(function, wide, np.asfortranarray(narrow))


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("other", ["x[j]", "5", "5.0", "5 + 1j", "np.float64(5)", "np.int8(5)"])
def test_complex_scalars_are_ordered_by_their_real_parts_first(other, dtype):
    parts = [5, 6, np.nan]
    items = np.array([complex(real, imaginary) for real in parts for imaginary in [0, *parts]], dtype)
    tests = ", ".join(f"x[i] {sign} {other}, {other} {sign} x[i]" for sign in ["<", "<=", ">", ">="])
    function = eval(f"lambda x, at: [({tests}) for i, j in [(at[0], at[1])]]")
    jitted = jitscope.jit(function, mode="graph")
    for pair in np.ndindex(len(items), len(items)):
        agree(function, jitted, [items, np.array(pair)])
    assert jitscope.stats(jitted)["graph_calls"] > 0


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_matrix_product_of_one_infinite_item(dtype):
    check(lambda x: (x @ x, x[0] @ x[0]), np.full((1, 1), complex(np.inf, 1), dtype))


@pytest.mark.parametrize("dtype", FLOATS + COMPLEXES)
@pytest.mark.parametrize(
    "copy", ["x.copy()", "np.concatenate([x[:-1], x])", "np.stack([x, x])", "x.astype('D')"]
)
def test_a_copy_is_taken_before_a_math_function_overwrites_it(copy, dtype):
    scope = {"np": np}
    exec(f"def apply(x):\n    old = {copy}\n    x[...] = np.arctan(x)\n    return old", scope)
    check(scope["apply"], noise(12, dtype=dtype))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_complex_mean_names_its_division(dtype):
    check(lambda x: (x.mean(), x.mean(0), x.mean(keepdims=True)), np.full((2, 2), complex(np.inf, 1), dtype))


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_a_complex_product_in_place_of_what_turns_out_to_be_one_item(dtype):
    def scale(x, y, count):
        x[: count[0]] *= y[: count[0]]

    for seed in range(20):
        check(scale, *noise(2, 3, dtype=dtype, seed=seed), np.array([1]), compiled=None)


@pytest.mark.parametrize("extent", [100, 300])
@pytest.mark.parametrize(
    "form",
    [
        *("x * 2 + x.T", "x.T * 2 + x", "x + x.T * 2", "x - x.T * 2", "x.T * 2 - x", "x.T * 2 / (x + 1)"),
        *("(y := x.T * 2) + x, y", "(x.T * 2)[:] + x", "(x * 2).T + x", "(x.T > 1) & (x > 1)"),
        *("x.T.astype('f') + x", "x.T * 2 + x.astype('f')", "x.T * 2 + x[0]", "np.add(x.T * 2, x)"),
        *("np.sort(x.T) + x", "x.T * 2 + np.sort(x)", "x.T * 2 + (np.sort(x), x)[1]", "(x.T * 2 + x).sum(0)"),
        *("sum([x.T, x, x])", "[x.T * 2][0] + x", "(x.T * 2 if x[0, 0] > 1 else x.T + 1) + x"),
        *("(z := x * (1 + 1j)) * (z + 0.3)", "(0.3 + 0.7j) * (x + 0.1j)", "(x + 0.2j) * (x * 0.3j + 1)"),
        *("(x[0, 0] + 0.7j) * (x + 0.1j)", "(z := x + 1j) * np.sort(z)", "(z := x + 1j).T * (z + 0.3)"),
    ],
)
def test_a_temporary_that_numpy_reuses(form, extent):
    function = function_of(form)
    jitted = check(function, positive(extent, extent), compiled=None if "s" in form else True)
    for _ in range(3):
        agree(function, jitted, [positive(extent, extent)])


def test_the_setting_is_part_of_the_guards():
    jitted, x = jitscope.jit(lambda x: np.sin(x).sum(), mode="graph"), noise(5000)
    try:
        jitscope.configure(math="fast")
        assert jitted(x) == pytest.approx(np.sin(x).sum())
    finally:
        jitscope.configure(math="exact")
    assert jitted(x) == np.sin(x).sum()
    assert jitscope.stats(jitted)["compiles"] == 2
    assert "fast math" in jitscope.explain(jitted)


def test_a_reversed_operand_names_the_setting_that_compiles_it():
    assert "math=fast" in reason_for(lambda x: np.exp(x[::-1]) + 1, noise(50))


QUICK_MATH = """
import numpy as np
from oracle import agree
import jitscope

rng = np.random.default_rng(0)
odd = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, 1e-300, 1e300, 1, -1, 2.0**20, 2.0**-24]
angles = [rng.uniform(-end, end, 300_000) for end in (0.2, 7, 2e6)] + [np.arange(-2000, 2000) * (np.pi / 2)]
bases = [rng.uniform(-3, 30, 200_000), np.exp(rng.uniform(-100, 100, 100_000)), np.arange(3000.0)]
cases = [(lambda x: (np.sin(x), np.cos(x)), angles)]
cases += [(lambda x, y=y: x**y, bases) for y in (1.5, 3, -0.5, -1.5, -2, 6, -12, 15.5, 16, 17, 0.3)]
for function, arrays in cases:
    jitted = jitscope.jit(function, mode="graph")
    for items in [*arrays, np.tile(odd, 50), arrays[0][:15], arrays[0][:900:3]]:
        agree(function, jitted, [items])
"""


@pytest.mark.parametrize("without", ["", "AVX512F AVX512_SKX X86_V4 AVX512_ICL AVX512_SPR"])
def test_faster_sines_and_powers_have_numpys_bits(without):
    """Without AVX-512, NumPy's power is glibc's too."""
    environment = os.environ | {"NPY_DISABLE_CPU_FEATURES": without, "PYTHONPATH": os.pathsep.join(sys.path)}
    result = python("-c", QUICK_MATH, env=environment)
    assert result.returncode == 0, result.stderr
