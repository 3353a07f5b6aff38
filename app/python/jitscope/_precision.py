"""Mixed precision: the `autocast` block, and the error that a recording samples."""

import contextlib
import math
import sys
import types
from typing import Any

from jitscope import _engine
from jitscope._settings import as_text, load_environment


class autocast(contextlib.ContextDecorator):
    """Run the ops on tensors, and jitted functions, in `float16` or `float32` on this thread.

    Blocks nest, and `keep` turns it off inside one.
    """

    def __init__(self, precision: Any = "float16") -> None:
        load_environment()
        self.precision = _engine.check_setting("precision", as_text(precision))

    def __enter__(self) -> None:
        _engine.enter_autocast(self.precision)

    def __exit__(self, *exception: object) -> None:
        _engine.leave_autocast()


def mentions_autocast(function: object) -> bool:
    """Return whether the function's own code refers to `autocast`, or to such a block, under any name."""
    if not isinstance(function, types.FunctionType):
        return False
    names = function.__code__.co_names
    reached = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The cell is still empty.
            reached.append(cell.cell_contents)
    has_package = "jitscope" in names or any(each is sys.modules["jitscope"] for each in reached)
    return (has_package and "autocast" in names) or any(
        each is autocast or type(each) is autocast for each in reached
    )


def error_between(mixed: Any, full: Any) -> float:
    """Return the largest difference in any part of a result, over that part's largest magnitude."""
    import numpy as np

    mixed, full = (each._payload if isinstance(each, _engine.TensorBase) else each for each in (mixed, full))
    if isinstance(full, dict) and isinstance(mixed, dict):
        return error_between(list(mixed.values()), list(full.values()))
    if isinstance(full, list | tuple) and isinstance(mixed, list | tuple):
        return max(map(error_between, mixed, full), default=0.0) if len(mixed) == len(full) else math.inf
    numeric = np.ndarray | np.generic | int | float | complex
    if mixed is full or not isinstance(full, numeric) or not isinstance(mixed, numeric):
        return 0.0
    got, want = np.asarray(mixed), np.asarray(full)
    if got.dtype.kind not in "biufc" or want.dtype.kind not in "biufc":
        return 0.0
    if got.shape != want.shape:
        return math.inf
    is_finite = np.isfinite(want)
    want = want[is_finite].astype(np.result_type(want, np.float64))
    gap = float(np.abs(got[is_finite] - want).max(initial=0))
    if not math.isfinite(gap):
        return math.inf
    return gap / (float(np.abs(want).max(initial=0)) or 1)
