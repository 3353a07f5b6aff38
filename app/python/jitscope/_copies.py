"""Lets the copies of a function that arrive by value share their graphs.

Dask sends a script's functions anew with each task. Each copy keeps its own globals and closure, which the
guards check as they do for the closures of one `def`.
"""

import functools
from types import CellType, CodeType, FunctionType
from typing import Any

from jitscope import _engine
from jitscope._settings import Value, as_assignments, load_environment

MOST_FUNCTIONS = 512


@functools.lru_cache(MOST_FUNCTIONS)
def first_copy_of(code: CodeType, file: str, name: str) -> CodeType:
    """Code compares equal whatever its file and qualified name."""
    return code


def share_code(function: FunctionType, seen: set[FunctionType]) -> None:
    """Guards know a function by its code object, so that holds for the helpers that came with it too."""
    seen.add(function)
    code = function.__code__
    function.__code__ = first_copy_of(code, code.co_filename, code.co_qualname)
    for helper in list(function.__globals__.values()):
        if type(helper) is FunctionType and helper.__globals__ is function.__globals__ and helper not in seen:
            share_code(helper, seen)


@functools.lru_cache(MOST_FUNCTIONS)
def lender_for(
    code: CodeType, identity: int, module: str, name: str, settings: tuple[tuple[str, Value], ...]
) -> Any:
    """`identity` tells equal code objects apart."""
    # It keeps none of the first copy's data alive.
    bare = FunctionType(code, {"__name__": module}, closure=tuple(CellType() for _ in code.co_freevars))
    bare.__qualname__ = name
    load_environment()
    return _engine.jit(bare, as_assignments(dict(settings), function="this function"))


def restore(function: FunctionType, settings: dict[str, Value]) -> Any:
    """Pickles name this, so it keeps its place and its arguments."""
    share_code(function, set())
    code = function.__code__
    lender = lender_for(code, id(code), function.__module__, function.__qualname__, tuple(settings.items()))
    jitted = functools.update_wrapper(_engine.jit_like(lender, function), function)
    vars(jitted)["__jitscope_settings__"] = settings
    return jitted
