"""Compiles source so that each function it defines is handed to the engine as it is made."""

import ast
import importlib.abc
import importlib.machinery
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from jitscope import _engine
from jitscope._tools import ADAPTERS, AdaptingLoader

# An AST cannot hold the hook itself, so this stands in for it until the code is compiled.
PLACEHOLDER = "\0jitscope adoption hook\0"
# `type` treats these specially, and only if they are exactly functions.
IMPLICITLY_BOUND = {"__new__", "__init_subclass__", "__class_getitem__"}
# Other compilers read the bytecode of what they decorate, and would trip over the hook.
COMPILERS = {"jit", "njit", "cfunc", "vectorize", "guvectorize", "compile"}
# With `-m`, these run the program that people want to see, which may be anywhere under the working folder.
RUNNERS = {"pytest", "unittest", "pdb", "coverage", "cProfile"}


def hook_at(node: ast.expr | ast.stmt) -> ast.expr:
    # The compiler folds the condition away, but no longer warns that a string is called.
    hook = ast.IfExp(ast.Constant(True), ast.Constant(PLACEHOLDER), ast.Constant(None))
    hook.lineno = hook.end_lineno = node.lineno
    hook.col_offset = hook.end_col_offset = node.col_offset
    return hook


def is_compiler(decorator: ast.expr) -> bool:
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    return (getattr(callee, "attr", None) or getattr(callee, "id", None)) in COMPILERS


class HookInserter(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if any(map(is_compiler, node.decorator_list)):
            return node
        self.generic_visit(node)
        if node.name not in IMPLICITLY_BOUND:
            node.decorator_list.append(hook_at(node))
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self.generic_visit(node)
        return ast.copy_location(ast.Call(hook_at(node), [node], []), node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return node  # An annotation may be kept as text.

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node


def with_hook(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=tuple(map(with_hook, constant.co_consts)))
    return _engine.adoption_hook() if isinstance(constant, str) and constant == PLACEHOLDER else constant


def compile_instrumented(
    source: bytes, path: str, rewrite: Callable[[ast.Module, bytes], None] | None = None
) -> CodeType:
    try:
        tree: Any = compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        if rewrite:
            rewrite(tree, source)
        tree = ast.fix_missing_locations(HookInserter().visit(tree))
        code: CodeType = with_hook(compile(tree, path, "exec", dont_inherit=True))
    except RecursionError:
        print(f"jitscope: {path} nests too deeply to be recorded; it runs as it is", file=sys.stderr)
        code = compile(source, path, "exec", dont_inherit=True)
    return code


class InstrumentingLoader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        """Bypass __pycache__, which must neither supply plain code nor receive ours."""
        path = self.get_filename(fullname)
        return compile_instrumented(self.get_data(path), path)


def is_installed(file: Path) -> bool:
    libraries = (Path(module.__file__ or "").resolve().parent for module in (ast, _engine))
    return any(part.endswith("-packages") for part in file.parts) or any(map(file.is_relative_to, libraries))


class InstrumentingFinder(importlib.abc.MetaPathFinder):
    """Instruments the modules beside the program, and those named as a package, module or path."""

    def __init__(self, program_folder: str, includes: Sequence[str]) -> None:
        self._program_folder = Path(program_folder).resolve()
        self._paths = [Path(include).resolve() for include in includes if os.path.exists(include)]
        self._prefixes = tuple(f"{include}." for include in includes if include not in RUNNERS)
        self._has_runner = not RUNNERS.isdisjoint(includes)

    def _wants(self, name: str, file: Path) -> bool:
        if f"{name}.".startswith(self._prefixes) or any(map(file.is_relative_to, self._paths)):
            return True
        if self._has_runner and file.is_relative_to(self._program_folder) and not is_installed(file):
            return True
        # By its name, so that an environment inside the program's folder does not count.
        expected = self._program_folder.joinpath(*name.split("."))
        return file.with_suffix("") in (expected, expected / "__init__")

    def _compile_for_tool(
        self, path: str, rewrite: Callable[[ast.Module, bytes], None] | None
    ) -> CodeType | None:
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
            origin = Path(spec.origin)
            if fullname in ADAPTERS:
                spec.loader = adapting = AdaptingLoader(fullname, spec.origin)
                adapting.compiler = self._compile_for_tool
            elif self._wants(fullname, origin.parent.resolve() / origin.name):
                spec.loader = InstrumentingLoader(fullname, spec.origin)
        return spec
