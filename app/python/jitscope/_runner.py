"""`jitscope run` and `record`: runs a program as `python` would, with the engine on its code."""

import atexit
import contextlib
import importlib.util
import os
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, ModuleSpec
from types import CodeType, ModuleType, TracebackType
from typing import NoReturn

from jitscope import _engine
from jitscope._child_commands import LOKY_WORKER
from jitscope._children import Family, Part, follow_children, join
from jitscope._cli import ProgramRequest, has_function
from jitscope._engine import Error
from jitscope._free_threading import IS_FREE_THREADED, say_that_nothing_compiles
from jitscope._instrument import InstrumentingFinder, InstrumentingLoader, cached_at, compile_instrumented
from jitscope._notices import tell
from jitscope._recording import Recording, draw_hiding_key
from jitscope._search_path import forget_shadowed_modules
from jitscope._settings import ProfileCheck, load_environment
from jitscope._tools import ADAPTERS, WORKER_ADAPTERS


def check_includes(includes: list[str]) -> None:
    for include in includes:
        top = include.partition(".")[0]
        if not os.path.exists(include) and not (
            top and top not in sys.modules and importlib.util.find_spec(top)
        ):
            print(
                f"jitscope: --include {include} names no folder, and no module that is yet to be imported",
                file=sys.stderr,
            )


def check_scopes(session: str, scopes: set[str], recorder: int) -> None:
    """A misspelt name would otherwise look like a setting that makes no difference."""
    if os.getpid() != recorder:
        return
    # The recorder has said so already if the session is gone.
    with contextlib.suppress(RuntimeError):
        for name in sorted(scopes):
            if not has_function(os.fsencode(session), name):
                tell(f"no function named '{name}' was recorded, so its --set had no effect")


def enter_folder(folder: str, includes: list[str], *, is_the_program: bool) -> None:
    # A safe path has no first entry for us to replace. A folder or archive that is run gets one all the same.
    if is_the_program or not sys.flags.safe_path:
        sys.path[: 0 if sys.flags.safe_path else 1] = [folder]
        forget_shadowed_modules(folder)
    InstrumentingFinder(folder, includes).install()


def load_script(path: str, main: ModuleType) -> CodeType:
    main.__file__ = os.path.join(os.getcwd(), path)
    main.__loader__ = loader = InstrumentingLoader("__main__", main.__file__)
    vars(main).update(cached_at(None))
    try:
        source = loader.get_data(main.__file__)
    except OSError as error:
        raise Error(f"cannot open the script {path}: {error.strerror}") from None
    if b"\0" in source:
        raise Error(f"{path} is not a Python script: it holds binary data")
    return compile_instrumented(source, main.__file__)


def find_runnable(name: str) -> ModuleSpec:
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        spec = None
    if spec is None:
        raise Error(f"there is no module named {name} to run")
    return spec if spec.submodule_search_locations is None else find_runnable(f"{name}.__main__")


def load_from_spec(spec: ModuleSpec, main: ModuleType) -> CodeType:
    vars(main).update(
        __file__=spec.origin,
        **cached_at(spec.cached),
        __loader__=spec.loader,
        __package__=spec.parent,
        __spec__=spec,
    )
    code: CodeType | None = getattr(spec.loader, "get_code", lambda _: None)(spec.name)
    if code is None:
        raise Error(f"the module {spec.name} has no Python code to run")
    return code


def folder_of(target: str, *, is_module: bool) -> str:
    """The one that `python` would put first on the path."""
    if is_module:
        return os.getcwd()
    return (
        os.path.abspath(target) if pkgutil.get_importer(target) else os.path.dirname(os.path.realpath(target))
    )


def includes_of(request: ProgramRequest) -> list[str]:
    """They keep their meaning if the program changes its folder."""
    paths = [os.path.abspath(include) for include in request.includes if os.path.exists(include)]
    return [*request.includes, *paths, *[request.program[0].partition(".")[0]] * request.is_module]


def load_program(words: list[str], includes: list[str], main: ModuleType, *, is_module: bool) -> CodeType:
    target = words[0]
    sys.argv = words
    finder = None if is_module else pkgutil.get_importer(target)
    enter_folder(folder_of(target, is_module=is_module), includes, is_the_program=finder is not None)
    if is_module:
        spec = find_runnable(target)
        sys.argv[0] = spec.origin or target
        return load_from_spec(spec, main)
    if finder:
        if not (found := finder.find_spec("__main__", None)) or not found.origin:
            raise Error(f"{target} is a folder or archive with no __main__.py; name a script")
        if os.path.isfile(found.origin):
            found.loader = InstrumentingLoader("__main__", os.path.abspath(found.origin))
        return load_from_spec(found, main)
    return load_script(target, main)


def load_command(words: list[str], includes: list[str], main: ModuleType) -> CodeType:
    """As `python -c` does."""
    sys.argv = ["-c", *words[1:]]
    main.__loader__ = BuiltinImporter
    forget_shadowed_modules(os.getcwd())
    InstrumentingFinder(os.getcwd(), includes).install()
    return compile_instrumented(os.fsencode(words[0]), "<string>")


def program_frames(trace: TracebackType | None) -> TracebackType | None:
    """Drop the frames that lead into this module, or into our loader through the import machinery."""
    kept: list[TracebackType] = []
    while trace:
        module = trace.tb_frame.f_globals.get("__name__")
        if module == __name__:
            kept.clear()
        elif module == InstrumentingLoader.__module__:
            while kept and kept[-1].tb_frame.f_code.co_filename.startswith("<frozen importlib"):
                kept.pop()
        else:
            kept.append(trace)
        trace = trace.tb_next
    for entry in reversed(kept):
        trace = TracebackType(trace, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return trace


def hide_own_frames() -> None:
    """Let the interpreter report the pending exception as if it had run the program itself."""
    program_hook: Callable[..., object] = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        trace = program_frames(trace)
        program_hook(kind, error.with_traceback(trace), trace)

    sys.excepthook = hook


def start_recording(request: ProgramRequest, family: Family) -> Recording:
    hiding_key = draw_hiding_key(keeps_source=not request.hides_source)
    recording = Recording(
        request.session,
        ["-m"] * request.is_module + request.program,
        includes=request.includes,
        force=request.force,
        hiding_key=hiding_key,
        size_cap=request.size_cap,
    )
    Recording.whole_program = request.session
    scopes = {function for _, _, function, _ in request.settings if function}
    atexit.register(check_scopes, os.path.abspath(request.session), scopes, os.getpid())
    # Registered now, so it runs after the program's own handlers and threads, and after its children end.
    atexit.register(recording.finish)
    follow_children(
        family._replace(
            session=os.path.abspath(request.session),
            session_id=recording.id,
            hiding_key=hiding_key,
            size_cap=request.size_cap,
        )
    )
    return recording


def new_main() -> ModuleType:
    main = ModuleType("__main__")
    # What the interpreter puts into a fresh __main__ depends on its version.
    launcher = vars(sys.modules["__main__"])
    vars(main).update(
        {name: launcher[name] for name in ("__builtins__", "__annotations__") if name in launcher}
    )
    sys.modules["__main__"] = main
    return main


def run_main(prepare: Callable[[ModuleType], tuple[CodeType, Recording | None]]) -> int:
    """Return 2 if the program cannot start. Whatever it raises passes through, SystemExit included."""
    main = new_main()
    code = recording = None
    try:
        code, recording = prepare(main)
        _engine.run_as_outermost(code, vars(main))
    except BaseException as error:
        if recording := Part.recording or recording:
            recording.note_ending(error)
        if code is None and isinstance(error, Error):
            ProfileCheck.process = 0
            print(f"jitscope: {error}", file=sys.stderr)
            return 2
        hide_own_frames()
        raise
    return 0


def run_program(request: ProgramRequest) -> int:
    def prepare(main: ModuleType) -> tuple[CodeType, Recording | None]:
        family = Family(
            program_folder=folder_of(request.program[0], is_module=request.is_module),
            includes=includes_of(request),
            settings=request.settings,
            profile=request.profile and os.path.abspath(request.profile),
        )
        _engine.configure(request.settings, os.fsencode(request.profile) or None, True)
        load_environment()
        if IS_FREE_THREADED:
            say_that_nothing_compiles()
        if not request.session:
            _engine.touch_only_what_was_tuned()
        code = load_program(request.program, family.includes, main, is_module=request.is_module)
        if not request.is_module:
            check_includes(request.includes)
        if request.session:
            return code, start_recording(request, family)
        follow_children(family)
        return code, None

    return run_main(prepare)


def run_child(family: Family, options: list[str]) -> NoReturn:
    """Run what a command would have run, had `_child_commands` not put this in front of it."""
    words = sys.argv[1:]
    sys.orig_argv = options + words

    def prepare(main: ModuleType) -> tuple[CodeType, Recording | None]:
        join(family)
        includes = family.includes
        if words[0] == "-c":
            return load_command(words[1:], includes, main), None
        if words[0] != "-m":
            return load_program(words, includes, main, is_module=False), None
        if words[1].endswith(LOKY_WORKER):
            ADAPTERS.update(WORKER_ADAPTERS)
            InstrumentingFinder(family.program_folder, includes).install()
        return load_program(words[1:], includes, main, is_module=True), None

    sys.exit(run_main(prepare))
