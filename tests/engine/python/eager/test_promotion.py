"""Every binary op on tensors, over every pair of dtypes and with Python's numbers, under each policy.

Each pair is a kernel to compile, so each op takes another fifth of them. For all: PAIRS=all pytest THIS_FILE.
"""

import itertools
import operator
import os
import zlib

import numpy as np
import pytest
from oracle import ALL_DTYPES
from tensors import POLICIES, agree_on_tensors

import jitscope

UFUNCS = sorted(
    {each for each in vars(np).values() if isinstance(each, np.ufunc) and each.nin == 2},
    key=lambda ufunc: ufunc.__name__,
)
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "lshift", "rshift", "xor"]
PLAIN = [*ARITHMETIC, "and_", "or_", "lt", "le", "eq", "ne", "gt", "ge"]
IN_PLACE = [f"i{name}" for name in [*ARITHMETIC, "and", "or"]]
ONE_PAIR_IN = 1 if os.environ.get("PAIRS") == "all" else 5
NUMBERS = [True, 2, -1, 300, 2**70, 0.5, 1e300, 1 + 2j]
# These may come from a vector math library.
APPROXIMATE = {"power", "pow", "ipow", "arctan2", "hypot"}


def items(dtype, values):
    whole = np.array(values).reshape(2, 3)
    if np.dtype(dtype).kind == "c":
        return (whole * (1.5 - 0.5j)).astype(dtype)
    return (whole * 1.5 if np.dtype(dtype).kind == "f" else whole).astype(dtype)


def operand_pairs(multiplies):
    for first, second in itertools.product(ALL_DTYPES, repeat=2):
        left, right = items(first, [0, 1, -2, 7, 100, -128]), items(second, [3, 0, 2, 1, 5, 7])
        yield left, (np.vstack([right, right[:1]]) if multiplies else right)
    for dtype, number in itertools.product(ALL_DTYPES, NUMBERS):
        array = items(dtype, [3, 0, 2, 1, 5, 7])
        yield from [(array, number), (number, array)]


@pytest.mark.parametrize(
    "op",
    [*UFUNCS, *(getattr(operator, name) for name in [*PLAIN, *IN_PLACE]), divmod],
    ids=lambda op: op.__name__,
)
def test_pairs_agree_in_value_dtype_warning_and_exception(op):
    def call(left, right):
        return op(left, right)

    runs = [jitscope.jit(call, mode="eager", backend_policy=policy) for policy in POLICIES]
    ulps = 4 if op.__name__ in APPROXIMATE else 0
    first = zlib.crc32(op.__name__.encode()) % ONE_PAIR_IN
    pairs = list(operand_pairs("matmul" in op.__name__))[first::ONE_PAIR_IN]
    for operands, run in itertools.product(pairs, runs):
        try:
            kinds = agree_on_tensors(call, operands, run, ulps=ulps)
        except AssertionError as error:
            error.add_note(f"{operands!r} under {run.__jitscope_settings__}")
            raise
        assert "ndarray" not in str(kinds) or "object" in str(call(*operands).dtype)


def test_python_numbers_are_weak():
    assert (jitscope.asarray([1, 2], "int32") * 0.5).dtype == np.float64
    assert (jitscope.asarray([1, 2], "float32") * 0.5).dtype == np.float32
    with pytest.raises(OverflowError, match="300 out of bounds for uint8"):
        jitscope.asarray([1, 2], "uint8") + 300


def test_an_optional_input_takes_part_only_if_present():
    small = jitscope.asarray([1, 5], "int8")
    assert np.clip(small, np.array([2, 2], "int8"), None).dtype == np.int8
    assert np.clip(small, np.array([2, 2], "int8"), np.array([3, 3], "float32")).dtype == np.float32


@pytest.mark.parametrize("policy", POLICIES)
def test_a_written_input_is_never_converted(policy):
    counts = jitscope.asarray([1, 2], "int32")
    add = jitscope.jit(
        lambda *operands, **out: (np.add if out else operator.iadd)(*operands, **out),
        mode="eager",
        backend_policy=policy,
    )
    with pytest.raises(TypeError) as raised:
        add(counts, 0.5)
    assert all(part in str(raised.value) for part in ["'add'", "input 0", "float64", "int32"])
    with pytest.raises(TypeError, match="output 0 is written"):
        add(np.ones(2), 0.5, out=counts)
    assert counts.tolist() == [1, 2]


def test_an_input_that_is_neither_tensor_nor_scalar_is_named():
    with pytest.raises(TypeError, match="multiply of float64 and NoneType: input 1 is of type NoneType"):
        jitscope.asarray([1.0, 2.0]) * None
    with pytest.raises(TypeError, match="subtract of str and float64: input 0"):
        np.subtract("a", jitscope.asarray([1.0, 2.0]))
    with pytest.raises(TypeError, match="clip of float64 and NoneType and str: input 2"):
        np.clip(jitscope.asarray([1.0, 2.0]), None, "a")
