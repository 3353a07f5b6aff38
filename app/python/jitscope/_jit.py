"""The decorator, and what can be asked of a decorated function."""

import functools
import sys
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any, TypeVar, overload

from jitscope import _copies, _engine
from jitscope._free_threading import IS_FREE_THREADED, say_that_nothing_compiles
from jitscope._settings import Value, as_assignments, load_environment

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def jit(function: Function, /, **settings: Value) -> Function: ...
@overload
def jit(**settings: Value) -> Callable[[Function], Function]: ...
def jit(function: Any = None, /, **settings: Value) -> Any:
    """Put the engine on a function. The settings hold for this function only."""
    if function is None:
        if "function" in settings:
            raise TypeError("jitscope.jit takes the function by position, not as function=")
        return functools.partial(jit, **settings)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(jit(function.__func__, **settings))
    if not callable(function):
        raise TypeError(f"jitscope.jit takes a function, not {type(function).__name__}")
    if _engine.is_jitted(function):
        return jit(function.__wrapped__, **function.__jitscope_settings__ | settings)

    load_environment()
    assignments = as_assignments(settings, function="this function")
    if IS_FREE_THREADED:
        for name, value, *_ in assignments:
            _engine.check_setting(name, value)
        say_that_nothing_compiles()
        return function
    jitted = _engine.jit(function, assignments)
    functools.update_wrapper(jitted, function)
    jitted.__jitscope_settings__ = settings
    return jitted


def stats(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the counts and times of a decorated function. A time that was never measured is None."""
    return _engine.stats(function)


def explain(function: Callable[..., Any]) -> str:
    """Describe a decorated function's entries, guards, graphs and kernels, and why it ran in CPython."""
    return _engine.explain(function)


def pickles_by_value(caller: FrameType) -> bool:
    """Whether it is one of the picklers that send `__main__` along, for a process that cannot import it."""
    return not {"cloudpickle", "dill"}.isdisjoint(type(caller.f_locals.get("self")).__module__.split("."))


def reduce_jitted(jitted: Any) -> str | tuple[Any, ...]:
    """Pickle by name where that finds it again, and otherwise as the function to decorate."""
    name: str = getattr(jitted, "__qualname__", "")
    found = sys.modules.get(getattr(jitted, "__module__", ""))
    for part in name.split("."):
        found = getattr(found, part, None)
    by_value = pickles_by_value(sys._getframe(1))
    if found is jitted and not (jitted.__module__ == "__main__" and by_value):
        return name
    if by_value and type(jitted.__wrapped__) is FunctionType:
        return _copies.restore, (jitted.__wrapped__, jitted.__jitscope_settings__)
    return functools.partial(jit, **jitted.__jitscope_settings__), (jitted.__wrapped__,)
