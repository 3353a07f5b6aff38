"""State and argument properties that change between calls."""

import builtins
import enum
import types

import numpy as np
from helpers import attempt, ramp

GAIN = 2.0
TABLE = None


def case_global_rebound_between_calls(jit):
    global GAIN

    @jit
    def f(x):
        return x * GAIN + 1

    x = ramp(5, dtype=np.int32)
    out = []
    for value in (2.0, 2.0, 3.0, 3, np.float32(3), ramp(2, 1), 2.0):
        GAIN = value
        out.append(f(x))
    return out


def case_global_array_mutated_in_place(jit):
    global TABLE
    TABLE = ramp(4)

    @jit
    def f(x):
        return x * np.sqrt(TABLE) + TABLE.sum() + TABLE[0]

    x = ramp(4)
    out = [f(x), f(x)]
    TABLE[0] = 81.0
    out.append(f(x))
    TABLE *= 4
    return [*out, f(x)]


def case_global_rebound_by_callee_mid_call(jit):
    global GAIN
    GAIN = 2.0

    def bump():
        global GAIN
        GAIN += 1

    @jit
    def f(x):
        before = x * GAIN
        bump()
        return before - x * GAIN * 10

    return [[f(ramp(3)) for _ in range(3)], GAIN]


def case_builtin_shadowed_by_new_global(jit):
    @jit
    def f(x):
        return abs(x - 3) + 1

    x = ramp(5)
    out = [f(x), f(x)]
    globals()["abs"] = lambda v: builtins.abs(v) * -10
    try:
        out.append(f(x))
    finally:
        del globals()["abs"]
    return [*out, f(x)]


def case_same_code_with_different_globals(jit):
    def template(x):
        return x * GAIN - 1

    spaces = [{"GAIN": 2}, {"GAIN": -4.5}]
    fs = [jit(types.FunctionType(template.__code__, space)) for space in spaces]
    out = [f(ramp(3)) for f in fs + fs]
    spaces[0]["GAIN"] = 9
    return out + [f(ramp(3)) for f in fs]


def case_property_runs_once_per_read(jit):
    class Meter:
        reads = 0

        @property
        def level(self):
            self.reads += 1
            return float(self.reads)

    @jit
    def f(x, meter):
        return x * meter.level - meter.level

    meter = Meter()
    return [[f(ramp(3), meter) for _ in range(4)], meter.reads]


def case_callee_defaults_replaced(jit):
    def affine(x, scale=2.0, *, shift=1.0):
        return x * scale + shift

    @jit
    def f(x):
        return affine(x) - x

    x = ramp(3)
    out = [f(x), f(x)]
    affine.__defaults__ = (7.0,)
    out.append(f(x))
    affine.__kwdefaults__["shift"] = -3.0
    return [*out, f(x)]


def case_dict_contents_and_order_change(jit):
    weights = {"a": 2.0, "b": 3.0}

    @jit
    def f(x):
        for value in weights.values():
            x = x * value + 1
        return x + weights.get("bias", 0.0)

    x = ramp(3)
    out = [f(x), f(x)]
    weights["a"] = weights.pop("a")
    out.append(f(x))
    weights["b"] = -1.0
    out.append(f(x))
    weights["bias"] = 10.0
    return [*out, f(x)]


def case_list_nested_in_tuple_changes(jit):
    @jit
    def f(x, spec):
        y = x * 0
        for c in spec[0]:
            y = y * x + c
        return y * spec[1]

    x, spec = ramp(4, dtype=np.int64), ([1, 2], 3)
    out = [f(x, spec), f(x, spec)]
    spec[0].append(5)
    out.append(f(x, spec))
    spec[0][0] = 1.0
    out.append(f(x, spec))
    spec[0].clear()
    return [*out, f(x, spec)]


def case_callee_rebound_or_code_swapped(jit):
    def step(v):
        return v + 1

    def other(v):
        return v * 9

    @jit
    def f(x):
        return step(x * 2) - 1

    x = ramp(3)
    out = [f(x), f(x)]
    step.__code__ = other.__code__
    out.append(f(x))
    step = np.negative
    return [*out, f(x)]


def case_numpy_function_monkey_patched(jit):
    @jit
    def f(x):
        return np.tanh(x * 0.5) + 1

    x, calls, original = ramp(3), [], np.tanh

    def replacement(v):
        calls.append(v.shape)
        return v * -3

    out = [f(x), f(x)]
    np.tanh = replacement
    try:
        out += [f(x), f(x)]
    finally:
        np.tanh = original
    return [out, f(x), calls]


def case_equal_tuples_of_different_element_type(jit):
    @jit
    def f(x, pair):
        return x * pair[0] + pair[1], np.copysign(x, pair[1])

    x = ramp(3, dtype=np.int8)
    return [f(x, pair) for pair in ((1, 0), (1.0, 0), (True, False), (1, 0.0), (1, -0.0), (1, 0))]


def case_signed_zero_and_nan_scalars(jit):
    @jit
    def f(x, k):
        if k != k:
            return x + k
        return x * k, np.arctan2(k, -x)

    x = ramp(3)
    return [f(x, k) for k in (0.0, 0.0, -0.0, float("nan"), float("nan"), 0.0, -0.0)]


def case_object_id_reused_after_free(jit):
    class Box:
        def __init__(self, k):
            self.k = k

    @jit
    def f(x, box, fn):
        return fn(x * box.k) + 1

    out = []
    for k in range(12):
        box, fn = Box(k), (lambda v, shift=k: v - shift)
        out.append(f(ramp(3), box, fn))
        del box, fn
    return out


def case_dtype_changes_at_equal_itemsize(jit):
    @jit
    def f(x):
        return x + x * 2

    dtypes = ("f8", "i8", "u8", "c8", "m8[s]", "m8[ms]", "f4", "i4", "u4", "f8")
    results = [f(ramp(4, dtype=d)) for d in dtypes]
    return [[r.dtype.str, r.view("i8") if r.dtype.kind == "m" else r] for r in results]


def case_strides_change_at_equal_shape(jit):
    @jit
    def f(x):
        return x * 2 + x[0]

    big = ramp(8, 8)
    views = (
        ramp(4, 4),
        ramp(4, 4).T,
        big[::2, ::2],
        big[:4, 2:6],
        big[3::-1, :3:-1],
        np.broadcast_to(ramp(4), (4, 4)),
        ramp(4, 4),
    )
    return [f(v) for v in views]


def case_byte_order_changes(jit):
    @jit
    def f(x):
        y = x * 3 + 1
        x += 1
        return y, y.sum()

    out = []
    for code in ("<f8", ">f8", "<i4", ">i4", "<f8"):
        x = ramp(40, dtype=code)
        y, total = f(x)
        out.append([y, y.dtype.str, total, x.dtype.str, x.tolist()])
    return out


def case_unaligned_and_packed_field_inputs(jit):
    @jit
    def f(x):
        x *= 2
        return x * x + 1

    shifted = np.zeros(8 * 67 + 1, np.uint8)[1:].view(np.float64)
    packed = np.zeros(67, dtype=[("tag", "u1"), ("value", "f8")])
    shifted[:] = packed["value"] = ramp(67)
    packed["tag"] = 7
    out = [f(ramp(67)), f(ramp(67)), f(shifted), f(packed["value"])]
    return [out, shifted.copy(), packed["value"].copy(), packed["tag"].copy()]


def case_sequence_after_array_argument(jit):
    @jit
    def f(x, y):
        return x * 2 + y

    a = ramp(2)
    pairs = (
        (a, a),
        (a, a),
        ([1.0, 2.0], [3.0]),
        ([1.0], a),
        ((1, 2), (3,)),
        (2, 3),
        ("ab", "c"),
        (a, None),
    )
    return [attempt(f, x, y) for x, y in pairs]


def case_flag_enum_and_none_select_branch(jit):
    class Mode(enum.Enum):
        UP = 1
        DOWN = 2

    @jit
    def f(x, mode, bias=None):
        y = x * 2 if mode is Mode.UP else x / 2
        if bias is not None:
            y = y + bias + 1
        return y * 3 if isinstance(bias, int) else y

    x = ramp(3)
    return [f(x, mode, bias) for bias in (None, 0, 0.0, False, x, None) for mode in Mode]
