"""Compares a call on a device with the same call under NumPy, and steers the vendors' doubles."""

import ctypes
import os
import pathlib

import numpy as np
import pytest
from oracle import assert_same, observe, sharing
from tensors import each_leaf, is_array

import jitscope

DOUBLES = pathlib.Path(jitscope.__file__).parents[2] / "doubles"
# Set by scripts/check-device, whose build has no doubles, no sessions and no code for the CPU.
REAL_DEVICE = os.environ.get("REAL_DEVICE")
DEVICES = [REAL_DEVICE] if REAL_DEVICE else ["cuda", "ascend"]
needs_doubles = pytest.mark.skipif(
    REAL_DEVICE is not None, reason="it needs the whole build, with its doubles"
)
MODES = ["graph", "eager"]
MATH_FUNCTIONS = [np.exp, np.exp2, np.expm1, np.log, np.log2, np.log10, np.log1p, np.cbrt, np.sin, np.cos]
MATH_FUNCTIONS += [np.tan, np.arcsin, np.arccos, np.arctan, np.sinh, np.cosh, np.tanh]
MATH_FUNCTIONS += [np.arcsinh, np.arccosh, np.arctanh]


def environment_with_doubles(**more):
    return os.environ | {"LD_LIBRARY_PATH": str(DOUBLES)} | more


class Double:
    """The state of one vendor's double, as in `double["queued"]`."""

    def __init__(self, file):
        self.library = ctypes.CDLL(str(DOUBLES / file))
        self.library.double_get.restype = ctypes.c_longlong

    @classmethod
    def of(cls, device):
        return cls("libcuda.so.1" if device.startswith("cuda") else "libacl_rt.so")

    def __getitem__(self, name):
        return self.library.double_get(name.encode())

    def __setitem__(self, name, value):
        self.library.double_set(name.encode(), ctypes.c_longlong(value))


def host_fallbacks_of(jitted):
    return jitscope.explain(jitted).partition("\nhost fallbacks:\n")[2].partition("\n\n")[0]


def agree_on_device(function, jitted, arguments, ulps=0, rtol=0.0):
    """As `oracle.agree`, but for the floating-point warnings, which a device does not give."""
    want, want_arguments, _ = observe(function, arguments)
    got, got_arguments, _ = observe(jitted, arguments)
    explanation = jitscope.explain(jitted)
    assert "bug in jitscope" not in explanation, explanation
    assert "NVRTC" not in explanation, explanation
    assert_same([got, got_arguments], [want, want_arguments], ulps, rtol)
    assert sharing(got, got_arguments) == sharing(want, want_arguments)


def check_on(device, function, *arguments, modes=MODES, on_host=False, calls=1, **tolerances):
    """Return the jitted function of each mode. `on_host`: whether the host must help; None allows both."""
    functions = []
    for mode in modes:
        jitted = jitscope.jit(function, mode=mode, device=device)
        for _ in range(calls):
            agree_on_device(function, jitted, arguments, **tolerances)
        stats = jitscope.stats(jitted)
        has_helped = stats["host_fallbacks"] + stats["callbacks"] + stats["graph_breaks"] > 0
        assert on_host in (None, has_helped), jitscope.explain(jitted)
        if on_host is False:
            assert stats["launches"] > 0
            assert stats[f"{mode}_calls"] == calls
        functions.append(jitted)
    return functions


def on_device_tensors(function, device):
    """Make it take and give NumPy's arrays, with tensors on that device in between."""

    def bring_back(leaf):
        if not isinstance(leaf, jitscope.Tensor):
            return leaf
        if isinstance(leaf, np.generic):
            return leaf._payload
        assert leaf.device == device
        return np.asarray(leaf)

    def call(*arguments):
        given = [
            jitscope.asarray(each, device=device) if is_array(each) and each.ndim else each
            for each in arguments
        ]
        result = each_leaf(bring_back, function(*given))
        for array, tensor in zip(arguments, given, strict=True):
            if tensor is not array:
                array[...] = bring_back(tensor)
        return result

    return call


def agree_on_device_tensors(function, arguments, device, run=None, ulps=0, rtol=0.0):
    want, want_arguments, _ = observe(function, arguments)
    got, got_arguments, _ = observe(on_device_tensors(run or function, device), arguments)
    # What comes back is a copy, so it has strides of its own.
    dense = lambda leaf: np.ascontiguousarray(leaf) if isinstance(leaf, np.ndarray) else leaf  # noqa: E731
    assert_same(each_leaf(dense, [got, got_arguments]), each_leaf(dense, [want, want_arguments]), ulps, rtol)
