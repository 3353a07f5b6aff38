"""What differs on a free-threaded build of Python, where programs are profiled and not compiled."""

import functools
import sys

from jitscope import _engine
from jitscope._notices import tell

IS_FREE_THREADED = "t" in sys.abiflags


@functools.cache
def say_that_nothing_compiles() -> None:
    tell(
        "this Python is free-threaded, so no function or loop is compiled; "
        "`record` still shows where the time goes"
    )


def has_gil() -> bool:
    return bool(getattr(sys, "_is_gil_enabled", lambda: True)())


def need_gil() -> None:
    """CPython turns the lock on when it loads a module that has not declared itself safe without one."""
    if has_gil():
        return
    import importlib.util  # noqa: PLC0415 - `import jitscope` is spared these
    import warnings  # noqa: PLC0415

    spec = importlib.util.spec_from_file_location("jitscope._with_gil", _engine.__file__)
    assert spec
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        importlib.util.module_from_spec(spec)
    if not has_gil():
        raise _engine.Error("tensors need the interpreter lock, which -X gil=0 or PYTHON_GIL=0 keeps off")
    tell(
        "tensors need the interpreter lock, so it is on from here; "
        "on a free-threaded Python, NumPy runs their ops"
    )
