"""Compares a compiled call with the same call under NumPy, in everything that a caller can observe."""

import copy
import dataclasses
import re
import warnings

import numpy as np

import jitscope

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64"]
COMPLEXES = ["complex64", "complex128"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
ALL_DTYPES = [*DTYPES, "float16", *COMPLEXES]


def ramp(*shape, dtype="float64"):
    return np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape).astype(dtype)


def noise(*shape, dtype="float64", seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape) * 4
    if np.dtype(dtype).kind == "c":
        values = values + rng.standard_normal(shape) * 4j
    return values.astype(dtype)


def owner_of(array):
    return array.base if isinstance(array.base, np.ndarray) else array


def clone(arguments):
    """Copy arguments deeply, keeping the strides of arrays and the ways in which they overlap."""
    memo, owners = {}, {}
    for array in arguments:
        if type(array) is np.ndarray and array.base is not None and array.size:
            owner = owner_of(array)
            fresh = owners.setdefault(id(owner), owner.copy(order="K"))
            memo[id(owner)] = fresh
            offset = array.ctypes.data - owner.ctypes.data
            view = np.ndarray(array.shape, array.dtype, fresh.ravel(order="K"), offset, array.strides)
            view.flags.writeable = array.flags.writeable
            memo[id(array)] = view
    return copy.deepcopy(arguments, memo)


def assert_same_items(got, want, ulps, rtol):
    if want.dtype.kind == "c":
        # Side by side, so that `rtol` is relative to the largest of both parts.
        assert_same_items(np.stack([got.real, got.imag]), np.stack([want.real, want.imag]), ulps, rtol)
        return
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
        return
    special = ~np.isfinite(want)
    np.testing.assert_array_equal(got[special], want[special])
    zeros = (want == 0) & (got == 0)
    np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(want[zeros]), "the sign of a zero")
    got, want = got[~special], want[~special]
    with np.errstate(all="ignore"):
        gap = np.abs(want) - np.nextafter(np.abs(want), -1)
        allowed = ulps * gap + rtol * np.abs(want).max(initial=0)
        wrong = ~(np.abs(got - want) <= allowed)
    assert not wrong.any(), f"{got[wrong][:5]} instead of {want[wrong][:5]}"


def assert_same(got, want, ulps=0, rtol=0.0):
    assert type(got) is type(want)
    if isinstance(want, np.ndarray | np.generic):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        assert_same_items(np.atleast_1d(got), np.atleast_1d(want), ulps, rtol)
        if want.size > 1:
            long_axes = [axis for axis, extent in enumerate(want.shape) if extent > 1]
            assert [got.strides[axis] for axis in long_axes] == [want.strides[axis] for axis in long_axes]
    elif isinstance(want, float | complex):
        assert_same_items(np.array([got]), np.array([want]), ulps, rtol)
    elif isinstance(want, list | tuple):
        assert len(got) == len(want)
        for got_item, want_item in zip(got, want, strict=True):
            assert_same(got_item, want_item, ulps, rtol)
    elif isinstance(want, dict):
        assert_same(list(got.items()), list(want.items()), ulps, rtol)
    elif dataclasses.is_dataclass(want):
        assert_same(vars(got), vars(want), ulps, rtol)
    else:
        assert got == want


def sharing(result, arguments):
    """Which results own their memory, and which arrays among them and the arguments are one, or share it."""
    results = result if isinstance(result, list | tuple) else [result]
    arrays = [each for each in [*results, *arguments] if isinstance(each, np.ndarray)]
    owners = [each.base is None for each in results if isinstance(each, np.ndarray)]
    return owners, [[(a is b, np.may_share_memory(a, b)) for a in arrays] for b in arrays]


def observe(function, arguments):
    arguments = clone(arguments)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments)
        except Exception as error:
            result = (type(error), str(error))
    noted = [(w.category, str(w.message), w.filename, w.lineno) for w in caught]
    return result, arguments, noted


def assert_same_warnings(got_warnings, want_warnings, same_wording):
    if same_wording:
        # Where NumPy names a line of its own wrapper, a graph names the caller's.
        for position, (_, _, file, line) in enumerate(want_warnings[: len(got_warnings)]):
            if file.startswith(np.__path__[0]):
                got_warnings[position] = (*got_warnings[position][:2], file, line)
        assert got_warnings == want_warnings
    else:
        kinds = [{w[1].partition(" encountered")[0] for w in each} for each in (got_warnings, want_warnings)]
        assert kinds[0] == kinds[1]


def agree(function, jitted, arguments, ulps=0, rtol=0.0, same_wording=True):
    want, want_arguments, want_warnings = observe(function, arguments)
    got, got_arguments, got_warnings = observe(jitted, arguments)
    explanation = jitscope.explain(jitted)
    assert "bug in jitscope" not in explanation, explanation
    assert_same([got, got_arguments], [want, want_arguments], ulps, rtol)
    assert sharing(got, got_arguments) == sharing(want, want_arguments)
    assert_same_warnings(got_warnings, want_warnings, same_wording)


def is_wholly_compiled(jitted):
    stats = jitscope.stats(jitted)
    return stats["graph_calls"] == stats["calls"] and not stats["callbacks"] and not stats["graph_breaks"]


def reasons_of(jitted):
    """What `explain` says of callbacks, graph breaks and calls that ran in CPython."""
    return "".join(
        re.split(r"\n\n(?=callbacks:|graph breaks:|ran in CPython:)", jitscope.explain(jitted))[1:]
    )


def check(function, *arguments, compiled=True, kernels=None, math="exact", ulps=0, rtol=0.0, **options):
    """Return the jitted function. `compiled`: whether it needs no Python at all; None allows both.

    A tolerance is for math=fast, which is then what must compile. The default must still give NumPy's bits.
    """
    if ulps or rtol or math == "fast":
        agree(function, jitscope.jit(function, mode="graph"), arguments, **options)
        jitted = jitscope.jit(function, mode="graph", math="fast")
    else:
        jitted = jitscope.jit(function, mode="graph")
    agree(function, jitted, arguments, ulps, rtol, **options)
    assert compiled in (None, is_wholly_compiled(jitted)), reasons_of(jitted) or jitscope.explain(jitted)
    if kernels is not None:
        assert jitscope.explain(jitted).count("    kernel ") == kernels, jitscope.explain(jitted)
    return jitted


def reason_for(function, *arguments):
    """Check a call that needs Python, and return why."""
    return reasons_of(check(function, *arguments, compiled=False))
