"""Runs unmodified NumPy functions as compiled graphs or eagerly, whichever is measured to be faster."""

import atexit
from typing import Any

from jitscope import _engine
from jitscope._enable import enable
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
    "enable",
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


def load_ipython_extension(shell: Any) -> None:
    """Add the `%%jitscope` cell magic. `%load_ext jitscope` calls this."""
    from jitscope._magic import register  # noqa: PLC0415 - only a notebook needs it

    register(shell)


atexit.register(_engine.stop_compiling)
del atexit, Any
