"""`np.fft` through NumPy's own loops, on any number of threads."""

import numpy as np
import pytest
from oracle import agree, check, noise

import jitscope

FORMS = """
fft(x), ifft(x), fft(x, 7), ifft(x, 30, 0), fft(x, axis=0, norm="ortho"), ifft(x, norm="forward")
fft(x, norm="forward"), ifft(x, None, -1, "ortho"), fftn(x), ifftn(x, axes=(0,)), fftn(x, [5], [-1], None)
rfft(x.real), rfft(x.real, 9), rfft(x.real, 20, 0, "ortho"), irfft(x), irfft(x, 9), irfft(x, 1, 0, "forward")
fft2(x), ifft2(x, (3, 70)), fft2(x, axes=(1, 0)), fft2(x, axes=None), rfft2(x.real), irfft2(x), irfftn(x)
rfftn(x.real), rfft2(x.real, axes=(1, 0)), irfft2(x, x.shape[-2:]), irfftn(x, (4, 5), (0, 1), "ortho")
""".strip().splitlines()
LAYOUTS = {
    "c": lambda x: x,
    "fortran": np.asfortranarray,
    "mixed": lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
    "strided": lambda x: np.repeat(x, 2, axis=-1)[::-1, ..., ::2],
}


def function_of(expression):
    return eval(f"lambda x: ({expression},)", {name: getattr(np.fft, name) for name in np.fft.__all__})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(6, 5), (131, 257), (3, 6000), (19, 1, 23, 34)], ids=str)
@pytest.mark.parametrize("line", FORMS)
def test_transforms_give_the_same_bits_and_layouts(line, shape, layout):
    check(function_of(line), LAYOUTS[layout](noise(*shape, dtype="complex128")))


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex64", "int64", "int8", "bool"])
@pytest.mark.parametrize("line", FORMS)
def test_other_dtypes_agree(line, dtype):
    check(function_of(line), noise(8, 6, dtype=dtype))


@pytest.mark.parametrize("line", FORMS)
def test_one_entry_serves_any_size_and_contents(line):
    function = function_of(line)
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    for shape in [(4, 5), (6, 8), (7, 9), (90, 64), (2, 2), (1, 3), (3, 1)]:
        agree(function, jitted, (noise(*shape),))
    for special in (np.nan, np.inf, 1e308):
        x = noise(90, 64)
        x[-1] = special
        agree(function, jitted, (x,))


@pytest.mark.parametrize(
    "call",
    [
        "fft(x, 0)",
        "fft(x, -1)",
        "fft(x, 2.0)",
        "fft(x, (2,))",
        "fft(x, axis=2)",
        "fft(x, norm='unit')",
        "rfft(x * 1j)",
        "irfft(x[:, :1])",
        "fft(x[0, 0])",
        "fft(x[:0]), fft(x[:, :0], 3), rfft(x[:0])",
        "fft(x[:, :0])",
        "fft2(x[0])",
        "fft2(x, 3)",
        "fft2(x, (3,))",
        "fft2(x, (-1, 3))",
        "fft2(x, (None, 3))",
        "fftn(x, (2, 3))",
        "fftn(x, axes=0)",
        "fftn(x, axes=(0, 0))",
        "fftn(x, axes=())",
    ],
)
def test_odd_arguments_do_what_they_do_in_numpy(call):
    check(function_of(call), noise(4, 6), compiled=None)


def test_each_axis_is_a_call_of_its_own_with_no_python_in_between():
    jitted = jitscope.jit(function_of("fft2(x)"), mode="graph")
    jitted(noise(4, 6))
    assert jitscope.explain(jitted).count("call: numpy.fft.fft2") == 2
