"""Has pytest, pdb, IPython and cloudpickle, which get code without the import system, run adopted code.

None has a public way in. If a release lacks the private one, that code runs as it is, unrecorded.
"""

import ast
import functools
import importlib.machinery
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from jitscope import _engine
from jitscope._adoption import adopt, adopt_compiled

#: Gives the code of a file, after changing its tree as it is told, or None if the file is not to be recorded.
Compiler = Callable[[str, Callable[[ast.Module, bytes], None] | None], CodeType | None]
Adapter = Callable[[ModuleType, Compiler], None]


def adapt_pytest(rewrite: ModuleType, compiler: Compiler) -> None:
    """Pass the code off as cached, so that pytest neither compiles it nor tries to store it."""
    read_cached = getattr(rewrite, "_read_pyc", None)
    if read_cached is None:
        return

    def read(source: Path, *arguments: Any, **keywords: Any) -> Any:
        def rewrite_asserts(tree: ast.Module, text: bytes) -> None:
            hooks = (hook for hook in sys.meta_path if isinstance(hook, rewrite.AssertionRewritingHook))
            rewrite.rewrite_asserts(tree, text, str(source), getattr(next(hooks, None), "config", None))

        return compiler(str(source), rewrite_asserts) or read_cached(source, *arguments, **keywords)

    vars(rewrite)["_read_pyc"] = read


def adapt_pdb(pdb: ModuleType, compiler: Compiler) -> None:
    script: Any = getattr(pdb, "_ScriptTarget", None)
    plain_code = getattr(script, "code", None)
    if isinstance(plain_code, property):
        script.code = property(lambda self: compiler(str(self.filename), None) or plain_code.__get__(self))


def adapt_ipython(compilerop: ModuleType, _: Compiler) -> None:
    """It compiles a cell one statement at a time, and keeps the text where tracebacks look."""
    import linecache  # noqa: PLC0415 - a script starts faster without it

    cell_compiler: Any = getattr(compilerop, "CachingCompiler", None)
    if cell_compiler is None:
        return
    compile_plain = cell_compiler.__call__

    def compile_cell(self: Any, *arguments: Any, **keywords: Any) -> Any:
        code = compile_plain(self, *arguments, **keywords)
        text = "".join(linecache.getlines(code.co_filename)) if isinstance(code, CodeType) else ""
        return adopt(code, text.encode(errors="replace")) if text else code

    cell_compiler.__call__ = compile_cell


@functools.cache
def adopted_copy_of(code: CodeType, file: str, name: str) -> CodeType:
    """Each task brings a new copy, and code compares equal whatever its file and qualified name."""
    adopt_compiled(file, [code])
    return code


def adapt_cloudpickle(cloudpickle: ModuleType, _: Compiler) -> None:
    """A worker gets the functions of the script by value."""
    make_plain = getattr(cloudpickle, "_make_function", None)
    if make_plain is None:
        return

    @functools.wraps(make_plain)
    def make_function(code: CodeType, scope: dict[str, Any], *others: Any) -> Any:
        if scope.get("__name__") != "__main__":
            return make_plain(code, scope, *others)
        function = make_plain(adopted_copy_of(code, code.co_filename, code.co_qualname), scope, *others)
        _engine.adopt_existing([function])
        return function

    vars(cloudpickle)["_make_function"] = make_function


WORKER_ADAPTERS: dict[str, Adapter] = {
    "cloudpickle.cloudpickle": adapt_cloudpickle,
    "joblib.externals.cloudpickle.cloudpickle": adapt_cloudpickle,
}
ADAPTERS: dict[str, Adapter] = {
    "_pytest.assertion.rewrite": adapt_pytest,
    "pdb": adapt_pdb,
    "IPython.core.compilerop": adapt_ipython,
}


class AdaptingLoader(importlib.machinery.SourceFileLoader):
    """Loads one of the modules in `ADAPTERS`."""

    compiler: Compiler

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        ADAPTERS[self.name](module, self.compiler)
