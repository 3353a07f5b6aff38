"""Mixed precision: the `autocast` block, and the error that a recording samples."""

import contextlib
import math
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
