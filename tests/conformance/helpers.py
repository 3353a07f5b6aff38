"""What the cases share."""

import math
import warnings

import numpy as np

# Names of warning categories that are left out of the comparison.
UNCOMPARED = set()


def attempt(fn, *args, **kwargs):
    """Return the result or exception name of a call, and its warning categories."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = ["returned", fn(*args, **kwargs)]
        except Exception as error:
            outcome = ["raised", type(error).__name__]
    return [*outcome, sorted({w.category.__name__ for w in caught} - UNCOMPARED)]


def ramp(*shape, dtype=np.float64):
    """Return a fresh C-ordered array holding 1, 2, 3, ..."""
    return np.arange(1, math.prod(shape) + 1).reshape(shape).astype(dtype)
