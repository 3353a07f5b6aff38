"""Adopts the code of a program that is running already."""

import gc
import linecache
import os
import sys
from collections import defaultdict
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType

from jitscope import _engine
from jitscope._adoption import adopt_compiled
from jitscope._children import Family, current_family, follow_children
from jitscope._instrument import InstrumentingFinder, is_installed
from jitscope._recording import Recording
from jitscope._tools import ADAPTERS

IPYTHON_COMPILER = "IPython.core.compilerop"


def script_file() -> str | None:
    """A notebook has none, and neither has a program that a tool such as pytest runs."""
    file = getattr(sys.modules.get("__main__"), "__file__", None)
    return file if isinstance(file, str) and not is_installed(Path(file).resolve()) else None


def files_of_the_program(finder: InstrumentingFinder) -> set[str]:
    files = set()
    for name, module in list(sys.modules.items()):
        # Not by getattr, which would load a lazy module.
        file = (
            object.__getattribute__(module, "__dict__").get("__file__")
            if issubclass(type(module), ModuleType)
            else None
        )
        if isinstance(file, str) and file.endswith(".py") and finder.wants_module(name, file):
            files.add(file)
    return files


def is_a_cell(function: FunctionType) -> bool:
    cached = getattr(linecache, "cache", {}).get(function.__code__.co_filename, ())
    return function.__globals__.get("__name__") == "__main__" and len(cached) == 4 and cached[1] is None


def adopt_running(files: set[str]) -> None:
    objects = gc.get_objects()
    functions = [
        each
        for each in objects
        if type(each) is FunctionType and (each.__code__.co_filename in files or is_a_cell(each))
    ]
    codes: dict[str, list[CodeType]] = defaultdict(list)
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_filename in files and frame.f_code.co_name == "<module>":
            codes[frame.f_code.co_filename].append(frame.f_code)
    for function in functions:
        codes[function.__code__.co_filename].append(function.__code__)
    for file, own in codes.items():
        adopt_compiled(file, own)
    _engine.adopt_existing(functions + list(filter(_engine.is_jitted, objects)))


def take_up_program(
    includes: list[str], settings: list[tuple[str, str, str, str]], profile: str, *, caller: str
) -> None:
    includes = [*includes, *(os.path.abspath(each) for each in includes if os.path.exists(each))]
    script = script_file()
    before = current_family()
    family = before or Family(
        os.path.dirname(os.path.realpath(script)) if script else os.getcwd(),
        [],
        [],
        "",
        from_command_line=False,
    )
    new_includes = [each for each in includes if each not in family.includes]
    follow_children(
        family._replace(
            includes=family.includes + new_includes,
            # The later of two wins, and the command line's must.
            settings=settings + family.settings if family.from_command_line else family.settings + settings,
            profile=profile or family.profile,
        )
    )
    if before and not new_includes:
        return
    if not Recording.whole_program:
        _engine.touch_only_what_was_tuned()
    finder = InstrumentingFinder(os.devnull if before else family.program_folder, new_includes)
    finder.install()
    if not before and IPYTHON_COMPILER in sys.modules:
        ADAPTERS[IPYTHON_COMPILER](sys.modules[IPYTHON_COMPILER], lambda *_: None)
    files = files_of_the_program(finder)
    adopt_running(files if before else files | {caller, script or caller})
