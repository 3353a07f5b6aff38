"""Finds the program's own modules, and compiles them so that the engine can take them."""

import ast
import functools
import importlib.machinery
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from jitscope import _engine
from jitscope._adoption import adopt
from jitscope._settings import ProfileCheck
from jitscope._tools import ADAPTERS, AdaptingLoader

# With `-m`, these run the program that people want to see, which may be anywhere under the working folder.
RUNNERS = {"pytest", "unittest", "pdb", "coverage", "cProfile", "IPython", "ipykernel", "ipykernel_launcher"}


Rewrite = Callable[[ast.Module, bytes], None]
#: They change the tree of every module that is instrumented.
standing_rewrites: list[Rewrite] = []


def compile_instrumented(source: bytes, path: str, rewrite: Rewrite | None = None) -> CodeType:
    program: Any = source
    if rewrites := [*filter(None, [rewrite]), *standing_rewrites]:
        program = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        for each in rewrites:
            each(program, source)
    return adopt(compile(program, path, "exec", dont_inherit=True), source)


def cached_at(path: str | None) -> dict[str, str | None]:
    """The global that says where a module's bytecode is kept, which Python 3.15 no longer sets."""
    return {"__cached__": path} if sys.version_info < (3, 15) else {}


class InstrumentingLoader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """What Python has left in __pycache__ spares a large package its compile."""
        path = self.get_filename(fullname)
        source = self.get_data(path)
        plain = None if standing_rewrites else super().get_code(fullname)
        return adopt(plain, source) if plain else compile_instrumented(source, path)

    def set_data(self, *_: object, **__: object) -> None:
        """Leave __pycache__ as it is."""


def is_installed(file: Path) -> bool:
    libraries = (Path(module.__file__ or "").resolve().parent for module in (ast, _engine))
    return any(part.endswith("-packages") for part in file.parts) or any(map(file.is_relative_to, libraries))


def is_module_in(folder: Path, name: str, file: Path) -> bool:
    """By its name, so that an environment inside the folder does not count."""
    expected = folder.joinpath(*name.split("."))
    return file.with_suffix("") in (expected, expected / "__init__")


@functools.cache
def own_folder(entry: str) -> Path | None:
    """An entry of sys.path, unless packages were installed there."""
    folder = Path(entry)
    # From Python 3.15, `Path.glob` imports at its first use, which would lead back here.
    names = next(os.walk(entry), ("", [], []))[1]
    has_packages = any(name.endswith(".dist-info") for name in names)
    return None if has_packages or is_installed(folder.resolve()) else folder


class InstrumentingFinder:
    """Instruments the modules beside the program, in folders that it adds to sys.path, and those named."""

    def __init__(self, program_folder: str, includes: Sequence[str]) -> None:
        self._program_folder = Path(program_folder).resolve()
        self._paths = [Path(include).resolve() for include in includes if os.path.exists(include)]
        self._prefixes = tuple(f"{include}." for include in includes if include not in RUNNERS)
        self._has_runner = not RUNNERS.isdisjoint(includes)
        self._near_folders: dict[str, bool] = {}
        # With no folder of its own, there is no program whose additions would count.
        self._first_path = sys.path if program_folder == os.devnull else sys.path[:]

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        ProfileCheck.remedy = ""

    def _wants(self, name: str, file: Path) -> bool:
        if f"{name}.".startswith(self._prefixes) or any(map(file.is_relative_to, self._paths)):
            return True
        if self._has_runner and file.is_relative_to(self._program_folder) and not is_installed(file):
            return True
        return is_module_in(self._program_folder, name, file)

    def _is_in_added_folder(self, name: str, path: str) -> bool:
        added = (entry for entry in sys.path if entry not in self._first_path and isinstance(entry, str))
        folders = filter(None, (own_folder(os.path.abspath(entry)) for entry in added))
        return any(is_module_in(folder, name, Path(os.path.abspath(path))) for folder in folders)

    def _may_want(self, name: str, folder: str) -> bool:
        """A quick test that spares the thousand modules of a large library the one above."""
        if f"{name}.".startswith(self._prefixes):
            return True
        if folder not in self._near_folders:
            resolved = Path(folder).resolve()
            places = [self._program_folder, *self._paths, *(path.parent for path in self._paths)]
            self._near_folders[folder] = any(map(resolved.is_relative_to, places))
        return self._near_folders[folder]

    def wants_module(self, name: str, path: str) -> bool:
        folder, file = os.path.split(path)
        if self._may_want(name, folder) and self._wants(name, Path(folder).resolve() / file):
            return True
        return (
            sys.path != self._first_path
            and "-packages" not in folder
            and self._is_in_added_folder(name, path)
        )

    def _compile_for_tool(self, path: str, rewrite: Rewrite | None) -> CodeType | None:
        file = Path(path).resolve()
        try:
            is_wanted = self._wants(file.stem, file) or (self._has_runner and not is_installed(file))
            return compile_instrumented(file.read_bytes(), path, rewrite) if is_wanted else None
        except (OSError, SyntaxError, ValueError):
            return None  # The tool meets the same error, and reports it in its own way.

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(fullname, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.origin and type(spec.loader) is importlib.machinery.SourceFileLoader:
            if fullname in ADAPTERS:
                spec.loader = adapting = AdaptingLoader(fullname, spec.origin)
                adapting.compiler = self._compile_for_tool
            elif self.wants_module(fullname, spec.origin):
                spec.loader = InstrumentingLoader(fullname, spec.origin)
        return spec
