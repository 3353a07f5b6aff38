"""Hands the functions and loops of compiled code to the engine."""

import itertools
import re
from collections.abc import Iterable
from types import CodeType

from jitscope import _engine

# What another compiler's decorator is given is that compiler's to run.
COMPILER = re.compile(rb"\s*@\s*([\w.]+\.)?(jit|njit|cfunc|vectorize|guvectorize|compile)\s*(\(|#|$)")
DEFINITION = re.compile(rb"\s*def\b")


def is_for_another_compiler(function: CodeType, lines: list[bytes]) -> bool:
    """A function's first line is that of its first decorator."""
    if function.co_name == "<lambda>":
        return False
    rest = (lines[number] for number in range(function.co_firstlineno - 1, len(lines)))
    return any(map(COMPILER.match, itertools.takewhile(lambda line: not DEFINITION.match(line), rest)))


def adopt(code: CodeType, source: bytes) -> CodeType:
    """Return the code to run in its place."""
    lines = source.splitlines()
    return _engine.adopt_functions(code, lambda function: is_for_another_compiler(function, lines))


def adopt_compiled(file: str, codes: Iterable[CodeType]) -> None:
    """For code that is in use already. Its functions still need `adopt_existing`."""
    import linecache  # noqa: PLC0415 - seldom needed

    # Outer code first, so that it holds the hooks of what it defines.
    ordered = sorted(codes, key=lambda code: (code.co_name != "<module>", code.co_firstlineno))
    holder = compile("", file, "exec").replace(co_consts=(None, *ordered))
    adopt(holder, "".join(linecache.getlines(file)).encode(errors="replace"))
