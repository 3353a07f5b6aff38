"""Tells which commands start this Python on work that may use NumPy, and puts jitscope in front of them."""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jitscope import _engine

SPAWN_COMMAND = "from multiprocessing.spawn import spawn_main"
FORK_SERVER_COMMAND = "from multiprocessing.forkserver import main"
LOKY_WORKER = "loky.backend.popen_loky_posix"
RECORDS_ITSELF = "jitscope.record"
IMPORT = re.compile(r"(?:^|;)[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*|[^;#\n]*)", re.MULTILINE)

# The working folder stays off the path meanwhile, or a file in it could stand in for a standard module.
BOOTSTRAP = """
import sys
path = sys.path[:]
sys.path[:] = [*filter(None, path), {package_folder!a}]
try:
    from jitscope._children import Family, enter_spawned
    from jitscope._runner import run_child
except ImportError as error:
    print("jitscope: a child process runs without the engine:", error, file=sys.stderr)
    {fallback}
else:
    sys.path[:] = path
    {entry}(Family(*{family!a}), {argument!a})
"""


def bootstrap(family: Sequence[Any], entry: str, argument: object, fallback: str) -> str:
    package_folder = os.path.dirname(os.path.dirname(_engine.__file__))
    text = BOOTSTRAP.format(
        package_folder=package_folder, family=tuple(family), entry=entry, argument=argument, fallback=fallback
    )
    return f"exec({text!a}, {{}})"


def is_this_python(candidates: Iterable[str]) -> bool:
    """Two environments may link to one interpreter, so its folder counts too."""
    found = next(filter(os.path.isfile, candidates), None)
    if not found or not os.path.isfile(sys.executable or ""):
        return False
    folders = (os.path.dirname(os.path.abspath(each)) for each in (found, sys.executable))
    return os.path.samefile(found, sys.executable) and os.path.samefile(*folders)


def start_of_program(words: list[str]) -> int | None:
    """Give the place of the script, the -m or the -c, unless an option asks for something else."""
    position = 1
    while position < len(words) and re.fullmatch(r"-([bBdEIOPqRsSuv]+|[WX].*)", words[position]):
        position += 2 if words[position] in ("-W", "-X") else 1
    has_target = position + 1 < len(words) and words[position] in ("-m", "-c")
    is_script = position < len(words) and not words[position].startswith("-")
    return position if has_target or is_script else None


def imports_in(source: str, package: str = "") -> set[str]:
    """Give the modules that it may import, and RECORDS_ITSELF if it does."""
    names = {RECORDS_ITSELF} if RECORDS_ITSELF in source else set()
    # A parser would repeat the child's warnings here.
    for origin, listed in IMPORT.findall(source):
        dots = len(origin) - len(origin.lstrip("."))
        base = [package.rsplit(".", dots - 1)[0] if dots else "", origin[dots:]]
        names.update(
            ".".join(filter(None, [*base, name])) for name in re.findall(r"(?:^|,)[\s(]*([\w.*]+)", listed)
        )
    return names


@functools.lru_cache(256)
def imports_of(path: str, package: str = "") -> frozenset[str]:
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            return frozenset(imports_in(Path(path).read_text("utf-8-sig", "replace"), package))
    return frozenset()


def may_gain(program: list[str], folder: str, includes: Sequence[str]) -> bool:
    """A small script takes less time than starting the engine, so it or its own modules must import NumPy."""
    if program[0] == "-m":
        if program[1].endswith(LOKY_WORKER):
            return True
        waiting = {f"{program[1]}.__main__"}
    elif program[0] == "-c":
        waiting = imports_in(program[1])
    else:
        script = os.path.realpath(os.path.join(folder, program[0]))
        folder = os.path.dirname(script)
        waiting = set(imports_of(script))
    seen = {""}
    while waiting:
        seen.add(module := waiting.pop())
        stem = os.path.join(folder, *module.split("."))
        package = module.rpartition(".")[0]
        waiting |= {
            package,
            *imports_of(f"{stem}.py", package),
            *imports_of(f"{stem}/__init__.py", module),
        } - seen
    return RECORDS_ITSELF not in seen and not seen.isdisjoint(["numpy", "scipy", *filter(None, includes)])


def with_bootstrap(
    arguments: Sequence[Any],
    executables: Iterable[Any],
    folder: Any,
    family: Sequence[Any],
    includes: Sequence[str],
) -> Sequence[Any]:
    """Give the arguments to start the child with. `folder` is its working folder, or None for ours."""
    try:
        words = list(map(os.fsdecode, arguments))
        folder = os.fsdecode(folder or ".")
        candidates = [os.path.join(folder, os.fsdecode(each)) for each in executables]
    except (TypeError, ValueError):
        return arguments  # Starting it gives the error.
    start = start_of_program(words)
    if start is None or any("\0" in word for word in [folder, *words]):
        return arguments
    options, program = words[:start], words[start:]
    is_server = program[0] == "-c" and FORK_SERVER_COMMAND in program[1]
    if is_server or (program[0] == "-c" and program[1].startswith(SPAWN_COMMAND)):
        entry = bootstrap(family, "enter_spawned", is_server, "sys.path[:] = path")
        return [*options, "-c", f"{entry}; {program[1]}", *program[2:]]
    if not is_this_python(candidates) or not may_gain(program, folder, includes):
        return arguments
    plain = f"import os; os.execv(sys.executable, {options!a} + sys.argv[1:])"
    return [*options, "-c", bootstrap(family, "run_child", options, plain), *program]
