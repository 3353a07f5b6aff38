"""Finds the functions whose results move under inexact settings, by keeping some from each of two runs."""

import ast
import atexit
import functools
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from jitscope import _engine, _instrument
from jitscope.__main__ import main
from jitscope._precision import error_between

MOST_ITEMS = 4096
MOST_PARTS = 64
TOP_LEVEL = "<module>"

#: By function and the number of its call, in the order in which they first returned.
Results = dict[str, dict[int, dict[str, Any]]]
results: Results = {}
calls: dict[str, int] = {}


class Movement(TypedDict):
    """Errors are the largest difference in one array or number, over its largest magnitude."""

    function: str
    first_call: int
    first_error: float
    largest_error: float
    part: str


def numbers_in(value: Any, label: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Give copies of the floats that it holds. None of the program's code runs."""
    numpy = sys.modules.get("numpy")
    kind = type(value)
    if issubclass(kind, _engine.TensorBase):
        yield from numbers_in(value._payload, label, depth)
    elif kind in (float, complex) or (numpy and issubclass(kind, numpy.inexact)):
        yield label, complex(value)
    elif numpy and kind is numpy.ndarray:
        if value.dtype.kind in "fc":
            yield label, value.flat[:: value.size // MOST_ITEMS + 1]
    elif depth > 0 and kind in (list, tuple, dict):
        items = value.items() if kind is dict else enumerate(value)
        for _, (key, item) in zip(range(MOST_PARTS), items, strict=False):
            if type(key) in (int, str):
                yield from numbers_in(item, f"{label}[{key!r}]", depth - 1)
    elif depth > 0 and kind.__dictoffset__ and not issubclass(kind, type | type(sys)):
        for name, item in list(object.__getattribute__(value, "__dict__").items())[:MOST_PARTS]:
            yield from numbers_in(item, f"{label}.{name}", depth - 1)


def keep(name: str, number: int, values: dict[str, Any]) -> None:
    parts = (part for label, value in values.items() for part in numbers_in(value, label, 2))
    results.setdefault(name, {})[number] = dict(
        part for _, part in zip(range(MOST_PARTS), parts, strict=False)
    )


def watch(function: Any) -> Callable[..., Any]:
    """Keep the result and the arguments, which it may have changed, after calls 1, 2, 4 and so on."""
    name = f"{function.__module__}.{function.__qualname__}".removeprefix("__main__.")
    parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
    calls.setdefault(name, 0)

    def note(result: Any, arguments: tuple[Any, ...]) -> None:
        calls[name] = number = calls[name] + 1
        if number.bit_count() == 1:
            keep(name, number, {"its result": result, **dict(zip(parameters, arguments, strict=False))})

    @functools.wraps(function)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        result = function(*arguments, **keywords)
        note(result, arguments)
        return result

    return watched


def add_watches(tree: ast.Module, _: bytes) -> None:
    for node in ast.walk(tree):
        # A decorator may need the function itself.
        if isinstance(node, ast.FunctionDef) and not node.decorator_list:
            decorator = ast.parse("__import__('jitscope._results')._results.watch", mode="eval").body
            for part in ast.walk(decorator):
                ast.copy_location(part, node)
            node.decorator_list.append(decorator)


def save(file: str, process: int) -> None:
    if os.getpid() != process:
        return
    scope = vars(sys.modules["__main__"])
    keep(TOP_LEVEL, 1, {name: value for name, value in scope.items() if not name.startswith("__")})
    Path(file).write_bytes(pickle.dumps(results))


def run_and_keep() -> int:
    """The `jitscope` command, with the file for the results in front of its arguments."""
    atexit.register(save, sys.argv.pop(1), os.getpid())
    _instrument.standing_rewrites.append(add_watches)
    return main()


def movements(exact_file: Path, other_file: Path) -> list[Movement]:
    """In the order in which the functions first returned, so a cause comes before what it moved."""
    exact, other = (pickle.loads(file.read_bytes()) for file in (exact_file, other_file))
    moved: list[Movement] = []
    for name, by_call in exact.items():
        errors = [
            (number, error, label)
            for number, parts in by_call.items()
            for label, value in parts.items()
            if label in other.get(name, {}).get(number, {})
            and (error := error_between(other[name][number][label], value)) > 0
        ]
        if errors:
            first_call = errors[0][0]
            _, largest, part = max(errors, key=lambda each: each[1])
            first = max(error for number, error, _ in errors if number == first_call)
            moved.append(
                Movement(
                    function=name, first_call=first_call, first_error=first, largest_error=largest, part=part
                )
            )
    return moved
