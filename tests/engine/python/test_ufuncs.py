"""Every NumPy ufunc and operator, at the edges of every dtype."""

import itertools
import warnings

import numpy as np
import pytest
from oracle import ALL_DTYPES, DTYPES, FLOATS, INTEGERS, agree, check, noise, ramp, reason_for

import jitscope

UFUNCS = sorted(
    {each for each in vars(np).values() if isinstance(each, np.ufunc) and not each.signature},
    key=lambda ufunc: ufunc.__name__,
)
# These may come from a vector math library; all others must give NumPy's bits.
APPROXIMATE = {
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "power", "cbrt", "hypot"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
}
# NumPy's own SIMD and scalar loops disagree on which of two zeros they return.
ANY_ZERO = {"fmax", "fmin"}


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [
            0,
            info.smallest_subnormal,
            info.tiny,
            1e-5,
            0.5,
            1,
            1.5,
            2.5,
            3,
            100,
            800,
            min(1e10, float(info.max) / 2),
            info.max,
            np.inf,
        ]
        return np.array([*sizes, *(-size for size in sizes[1:]), -0.0, np.nan], dtype)
    info = np.iinfo(dtype)
    values = [0, 1, 2, 3, 7, info.bits - 1, info.bits, 100, info.max - 1, info.max]
    return np.array(values + ([-1, -2, -7, info.min + 1, info.min] if info.min else []), dtype)


def is_compiled(ufunc, dtype):
    try:
        loop = ufunc.resolve_dtypes((np.dtype(dtype),) * ufunc.nin + (None,) * ufunc.nout)
    except TypeError:
        return False
    raises = ufunc is np.power and np.dtype(dtype).kind == "i"
    return all(each.name in ALL_DTYPES for each in loop) and not raises


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_every_dtype_at_its_edges(ufunc):
    for dtype in [*DTYPES, "float16"]:
        values = edges(dtype)
        if ufunc.__name__ in ANY_ZERO:
            values = values[values != 0]
        operands = (
            [values] if ufunc.nin == 1 else [np.repeat(values, len(values)), np.tile(values, len(values))]
        )
        ulps = 4 if ufunc.__name__ in APPROXIMATE else 0
        check(lambda *each: ufunc(*each), *operands, compiled=is_compiled(ufunc, dtype), ulps=ulps)


@pytest.mark.parametrize("name", sorted(APPROXIMATE))
@pytest.mark.parametrize("dtype", FLOATS)
def test_each_input_alone_warns_as_in_numpy(name, dtype):
    ufunc = getattr(np, name)
    jitted = jitscope.jit(lambda *each: ufunc(*each), mode="graph")

    def errors_of(function, operands):
        with warnings.catch_warnings(record=True, action="always") as caught:
            function(*operands)
        return [str(warning.message) for warning in caught]

    for values in itertools.product(edges(dtype), repeat=ufunc.nin):
        operands = [np.full(19, value) for value in values]
        assert errors_of(jitted, operands) == errors_of(ufunc, operands), values
    assert jitscope.stats(jitted)["eager_calls"] == 0


@pytest.mark.parametrize("left", DTYPES)
def test_mixed_dtypes_promote(left):
    def mix(a, others):
        return [(a + b, a < b, np.where(a != 0, a, b)) for b in others]

    check(mix, edges(left)[:, None], [edges(right) for right in DTYPES])


@pytest.mark.parametrize("source", DTYPES)
def test_casts(source):
    values = edges(source)
    if source in FLOATS:
        # C leaves a float that does not fit an integer undefined.
        values = np.array([0, -0.0, 0.9, -0.9, 1, 2.5, 99.99, 127], source)
    check(lambda x: [x.astype(target) for target in DTYPES], values)


def test_float_casts_that_do_not_fit_warn():
    check(lambda x: (x.astype(np.int32), x.astype(np.int64), x.astype(np.float32)), edges("float64"))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32"])
@pytest.mark.parametrize(
    "scalar", [True, 3, 2.5, np.int8(3), np.int64(3), np.float32(2), np.float64(2)], ids=repr
)
def test_python_scalars_are_weak_and_numpy_scalars_are_not(dtype, scalar):
    check(lambda x, k: (x * k, k + x, x / k, x > k, np.maximum(x, k)), ramp(5, dtype=dtype), scalar)


@pytest.mark.parametrize("scalar", [256, -1, 2**70])
def test_a_python_int_that_does_not_fit_is_left_to_numpy(scalar):
    for function in (lambda x, k: x + k, lambda x, k: x < k):
        assert "OverflowError" in reason_for(function, ramp(3, dtype="uint8"), scalar)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("constant", [0, 1, 3, 8, 127])
def test_integer_ops_with_a_constant(dtype, constant):
    check(lambda x, k: (x // k, x % k, x**k, x << k, x >> k), edges(dtype), constant)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "exponent", [2, 2.0, 0.5, -1, -1.0, 0, 1, 3, 1.5, np.float32(0.5), np.float64(2)], ids=repr
)
def test_float_powers(dtype, exponent):
    compiled = np.lib.NumpyVersion(np.__version__) >= "2.3.0" or not isinstance(exponent, np.generic)
    check(lambda x, k: (x**k, np.power(x, k)), edges(dtype), exponent, ulps=4, compiled=compiled)


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>", "<", "!="])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "float32"])
def test_operators_on_scalars_warn_as_scalar_math_does(symbol, dtype):
    function = eval("lambda x: [x[0] @ x[1], x[2] @ x[2], x[1] @ x[0], x[2] @ 2]".replace("@", symbol))
    values = np.sort(edges(dtype)[np.isfinite(edges(dtype))])
    is_refused_by_numpy = (
        symbol in ("&", "|", "^", "<<", ">>") if dtype in FLOATS else (dtype, symbol) == ("bool", "-")
    )
    check(function, np.array([0, values[0], values[-1]], dtype), compiled=not is_refused_by_numpy)


def test_unary_operators_on_scalars():
    check(lambda x: [(-k, abs(k), +k, ~k) for k in x], np.array([-128, -1, 0, 5], np.int8))
    check(lambda x: [-k for k in x], np.array([0, 5], np.uint8))
    check(lambda x: [k**0.5 for k in x], np.array([-np.inf, -0.0, -1, 4]))


def test_clip():
    values = edges("float64")
    check(lambda x: (np.clip(x, -1, 2), x.clip(0.0), x.clip(max=1), np.clip(x, np.nan, 1)), values)
    check(lambda x: np.clip(x[:, None], x, 2.0), values)
    check(lambda x: np.clip(x, 7, 3), ramp(9, dtype="int16"))


def test_outer_products():
    check(lambda a, b: (np.subtract.outer(a, b), np.outer(a, b)), noise(3, 4), noise(5, dtype="float32"))


@pytest.mark.parametrize("length", [*range(20), 31, 32, 33, 63, 64, 65, 127, 16383, 16385, 40001])
def test_vector_tails_touch_nothing_beyond_the_array(length):
    def fill(x, small, large):
        small[:] = x * 3
        large[:] = np.sqrt(x) + x[::-1]

    small, large = np.full(length + 2, 9, np.uint8), np.full(length + 2, 9.0)
    jitscope.jit(fill, mode="graph")(ramp(length, dtype="uint16"), small[1:-1], large[1:-1])
    x = ramp(length, dtype="uint16")
    assert small.tolist() == [9, *(x * 3).astype(np.uint8).tolist(), 9]
    assert large.tolist() == [9, *(np.sqrt(x) + x[::-1]).tolist(), 9]


def test_a_chain_of_ops_is_one_kernel():
    check(
        lambda x, y: np.where(x > y, np.tanh(x) * 2, np.logaddexp(x, y)),
        noise(50, 7),
        noise(7),
        kernels=1,
        ulps=4,
    )


@pytest.mark.parametrize("dtype", ["longdouble", "clongdouble", "m8[s]", ">f8", "object", "longlong"])
def test_other_dtypes_run_in_cpython(dtype):
    jitted = jitscope.jit(lambda x: x + x, mode="graph")
    x = ramp(3, dtype=dtype)
    assert (jitted(x) == x + x).all()
    assert "dtype" in jitscope.stats(jitted)["reason"]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_one_divisor_that_only_the_run_knows(dtype):
    def divide(x, d):
        return x // d, x % d

    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    jitted = jitscope.jit(divide, mode="graph")
    sizes = [
        0,
        1,
        2,
        3,
        7,
        49,
        127,
        255,
        1000,
        32767,
        65535,
        2**31 - 1,
        2**32 - 1,
        10**12,
        2**48 - 1,
        2**48,
        2**62,
    ]
    for d in [each for size in sizes for each in (size, -size) if limits.min <= each <= limits.max]:
        anywhere = rng.integers(limits.min, limits.max, 300, dtype, endpoint=True).tolist()
        multiples = [each - each % (d or 1) + step for each in [0, d, *anywhere] for step in (-1, 0, 1)]
        items = [
            min(max(each, limits.min), limits.max) for each in [limits.min, limits.max, *anywhere, *multiples]
        ]
        agree(divide, jitted, [np.array(items, dtype), np.dtype(dtype).type(d)])
