"""float16, complex64 and complex128."""

import itertools

import numpy as np
import pytest
from oracle import ALL_DTYPES, COMPLEXES, DTYPES, check, noise, ramp, reason_for

import jitscope

NEW = ["float16", *COMPLEXES]
RTOL = {"float16": 4e-3, "complex64": 1e-6, "complex128": 1e-14}
LAYOUTS = {
    "c": lambda x: x,
    "transposed": lambda x: x.T,
    "strided": lambda x: x[::-1, ::2],
    "reversed": lambda x: x[:, ::-1],
}


def every_half():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    return np.append(halves[~np.isnan(halves)], np.float16("nan"))


def complex_edges(dtype):
    info = np.finfo(dtype)
    parts = [0.0, -0.0, 1, -2, info.max, info.tiny, np.inf, -np.inf, np.nan]
    return np.array([complex(*pair) for pair in itertools.product(parts, repeat=2)], dtype)


def test_every_float16_rounds_after_each_op():
    def compute(x, y):
        return x + y, x - y, x * y, x / y, np.sqrt(x), (x + 2048) - 2048, x < y, -x, abs(x), np.rint(x)

    x = every_half()
    check(compute, x, np.random.default_rng(0).permutation(x))


def test_every_float16_casts():
    check(lambda x: [x.astype(to) for to in ("bool", "float32", "float64", "complex64")], every_half())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_cast_to_float16_rounds_once(dtype):
    steps = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(dtype)
    ties = np.append((steps[1:] + steps[:-1]) / 2, np.array([65520, 1e30, 1e-30, np.inf, np.nan], dtype))
    near = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    check(lambda x: x.astype(np.float16), near)


@pytest.mark.parametrize("dtype", ["uint16", "int32", "uint64"])
def test_an_integer_beyond_float16_warns(dtype):
    check(lambda x: x.astype(np.float16), np.array([0, 2049, 65519, 65535], dtype))


@pytest.mark.parametrize("new", NEW)
@pytest.mark.parametrize("other", ALL_DTYPES)
def test_promotion_and_casts(new, other):
    def mix(a, b):
        return a + b, b * a, a == b, np.where(a != 2, a, b), np.concatenate([a, b]), b.astype(a.dtype)

    check(mix, ramp(9, dtype=new), ramp(9, dtype=other), compiled=new in COMPLEXES or other not in COMPLEXES)


def test_float16_to_integers():
    check(lambda x: [x.astype(to) for to in DTYPES], np.array([0, -0.0, 0.9, -0.9, 2.5, 127], np.float16))


@pytest.mark.parametrize("dtype", ["int8", "float32", "float64", *NEW])
@pytest.mark.parametrize(
    "scalar", [3, 0.1, 2 - 1j, np.float16(3), np.complex64(2j), np.complex128(1)], ids=repr
)
def test_python_scalars_are_weak(dtype, scalar):
    check(lambda x, k: (x * k, k - x, x / k, x == k, np.where(x == 2, k, x)), ramp(5, dtype=dtype), scalar)


@pytest.mark.parametrize("dtype", NEW)
def test_a_changing_number_becomes_an_input(dtype):
    x = noise(9, dtype=dtype)
    scale = jitscope.jit(lambda x, k: x * k, mode="graph", scalars_as_inputs=True)
    for k in [0.1, -0.0, 1e-7, 3e-5, 1 / 3, 2049.0, 2051.0, np.nan]:
        np.testing.assert_array_equal(scale(x, k), x * k, strict=True)
    assert (jitscope.stats(scale)["compiles"], jitscope.stats(scale)["eager_calls"]) == (1, 0)


def test_a_number_beyond_float16_is_left_to_numpy():
    assert "warns" in reason_for(lambda x: x + 65520.0, ramp(3, dtype="float16"))


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("length", [1, 3, 8, 37])
def test_complex_arithmetic(dtype, layout, length):
    def exact(z, w):
        return z + w, z - w, -z, z.conj(), z == w, z != z, np.isnan(z), z / w, z.copy(), z.astype(bool)

    def rounded(z, w):
        return (
            z * w,
            z**2,
            abs(z),
            np.angle(z),
            np.angle(z, deg=True),
            np.exp(z),
            np.sqrt(z),
            z**-1,
            z**0.5,
            z**3,
        )

    z, w = (LAYOUTS[layout](noise(3, length, dtype=dtype, seed=seed)) for seed in (0, 1))
    check(exact, z, w)
    check(rounded, z, w, rtol=RTOL[dtype])


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize(
    "name", ["add", "subtract", "multiply", "divide", "equal", "less", "maximum", "logical_and"]
)
def test_complex_edges(dtype, name):
    ufunc, values = getattr(np, name), complex_edges(dtype)
    check(lambda z, w: ufunc(z, w), np.repeat(values, len(values)), np.tile(values, len(values)), ulps=1)


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_unary_complex_edges(dtype):
    check(
        lambda z: (abs(z), np.isfinite(z), np.isinf(z), np.conj(z), np.nan_to_num(z)),
        complex_edges(dtype),
        ulps=2,
    )


@pytest.mark.parametrize("divisor", [0j, 1e-320j, complex(np.inf, 1), complex(np.nan, 1), 2j], ids=repr)
@pytest.mark.parametrize("dividend", [0j, 1 + 1j, complex(np.inf, 1), 1e308 + 1e308j], ids=repr)
def test_each_complex_quotient_alone_warns_as_in_numpy(dividend, divisor):
    check(lambda z, w: z / w, np.full(5, dividend), np.full(5, divisor))


@pytest.mark.parametrize("dtype", NEW)
def test_scalars(dtype):
    check(lambda x: (x[0] * x[1], x[0] + 2, x[1] / x[2], -x[0], x[0].real), noise(3, dtype=dtype))
    check(lambda x: (x[1].item(), complex(x.sum())), ramp(3, dtype=dtype), compiled=dtype == "float16")
    check(lambda x: (bool(x[0]), x[0] == x[1], x[2].conj()), ramp(3, dtype=dtype))
    check(lambda x: x[0] * x[0] * x[0], np.array([np.finfo(dtype).max / 2], dtype))


def test_a_python_complex_times_a_float64_scalar_is_pythons():
    assert type(check(lambda x: 1j * x.sum(), ramp(3))(ramp(3))) is complex
    check(lambda x: x.sum() * 1j, ramp(3))


@pytest.mark.parametrize("dtype", COMPLEXES)
@pytest.mark.parametrize("shape", [(), (1,), (5, 7)], ids=str)
def test_real_and_imag_are_writable_views(dtype, shape):
    def update(z):
        doubled = z * 2
        z.real *= 3
        part = z.imag
        part += z.real
        z += 1j
        z.real = np.imag(z)
        return doubled + z, part, np.real(z), (z + z).imag * 2

    check(update, np.array(noise(*shape, dtype=dtype)))


def test_a_complex_array_need_only_be_aligned_to_its_parts():
    z = np.arange(41.0)[1:].view(np.complex128)
    shifted = jitscope.jit(lambda z: np.add(z, 1j, out=z), mode="graph")
    assert shifted(z).tolist() == [complex(k, k + 2) for k in range(1, 41, 2)]
    assert jitscope.stats(shifted)["graph_calls"] == 1


def test_a_cast_that_discards_the_imaginary_part_is_left_to_numpy():
    def assign(z):
        x = np.zeros(3)
        x[:] = z
        return x

    for function in (
        assign,
        lambda z: z.astype(float),
        lambda z: np.float32(z[0]),
        lambda z: z.sum(dtype=float),
    ):
        assert "complex to real" in reason_for(function, ramp(3, dtype="complex128"))
    for function in (lambda z: float(z.sum()), lambda z: z.real + np.full(3, np.complex64(1j), float)):
        reason_for(function, ramp(3, dtype="complex128"))


@pytest.mark.parametrize("dtype", NEW)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_reductions(dtype, layout, axis):
    def reduce(x, axis):
        return x.sum(axis), x.mean(axis), x.var(axis), x.std(axis), x.any(axis), np.linalg.norm(x, axis=axis)

    check(reduce, LAYOUTS[layout](noise(9, 21, dtype=dtype) + 2), axis, rtol=RTOL[dtype])


@pytest.mark.parametrize("dtype", COMPLEXES)
def test_long_complex_sums_and_products(dtype):
    check(
        lambda z: (z.sum(), z[:9].prod(), z[:12].reshape(3, 4).prod(0)),
        noise(100_003, dtype=dtype) + 1,
        rtol=RTOL[dtype],
    )
    assert "complex" in reason_for(lambda z: z.argmax(), noise(3, dtype=dtype))


def test_the_norm_of_an_infinite_complex_row_warns():
    check(lambda z: np.linalg.norm(z, axis=1), np.full((2, 3), complex(np.inf, 1)), same_wording=False)


def test_float16_reductions_round_where_numpys_do():
    check(lambda x: (x.sum(), x.mean(), x.max(), x.argmin()), np.full(5000, 1.5, np.float16))
    check(lambda x: (x.prod(), x.prod(0), x.prod(1), x.min(0)), noise(3, 4, dtype="float16") / 2)
    check(lambda x: (x.sum(), x.mean()), np.full(5000, 100, np.float16), same_wording=False)


@pytest.mark.parametrize("dtype", NEW)
def test_products_and_creation(dtype):
    def build(a, b):
        made = np.zeros(3, a.dtype), np.ones_like(a), np.full(2, a[0, 0]), np.eye(2, dtype=a.dtype)
        return a @ b, a[0] @ b, np.dot(a, b[:, 0]), made, np.array([1, 2.5], a.dtype), np.array([1, 2j])

    check(build, noise(4, 5, dtype=dtype), noise(5, 3, dtype=dtype, seed=1))


def test_a_complex_chain_is_one_kernel():
    check(
        lambda z, c: np.where(abs(z) < 2, z * z + c, z),
        noise(99, dtype="complex128"),
        0.3j,
        kernels=1,
        rtol=1e-15,
    )
