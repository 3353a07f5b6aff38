"""Runs unmodified NumPy functions as compiled graphs or eagerly, whichever is measured to be faster."""

import atexit

from jitscope import _engine
from jitscope._engine import Error
from jitscope._jit import explain, jit, stats
from jitscope._markers import const, mutable
from jitscope._precision import autocast
from jitscope._pyfunc import pyfunc
from jitscope._recording import record
from jitscope._settings import configure
from jitscope._tensor import RowTensor, Tensor, asarray, from_dlpack, synchronize

__all__ = [
    "Error",
    "RowTensor",
    "Tensor",
    "asarray",
    "autocast",
    "configure",
    "const",
    "explain",
    "from_dlpack",
    "jit",
    "mutable",
    "pyfunc",
    "record",
    "stats",
    "synchronize",
]
__version__ = _engine.version

atexit.register(_engine.stop_compiling)
del atexit
