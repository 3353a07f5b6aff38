"""Follows a program into the processes that it forks, and into the Pythons that it starts."""

import _posixsubprocess
import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple, NoReturn

from jitscope import _engine
from jitscope._child_commands import with_bootstrap
from jitscope._engine import Error
from jitscope._instrument import InstrumentingFinder, cached_at, compile_instrumented
from jitscope._notices import tell
from jitscope._recording import Recording
from jitscope._search_path import forget_shadowed_modules
from jitscope._settings import ProfileCheck, load_environment

#: `is_replaced` says that what this thread forks is about to become another program.
next_child = threading.local()


class Family(NamedTuple):
    """What every process of one run shares. Paths are absolute."""

    program_folder: str
    includes: list[str]
    settings: list[tuple[str, str, str, str]]
    profile: str
    from_command_line: bool = True
    #: Empty if nothing is recorded.
    session: str = ""
    session_id: str = ""
    hiding_key: str = ""
    size_cap: str = ""


class Part:
    """What this process records, if it is a child."""

    family: Family | None = None
    recording: Recording | None = None

    @classmethod
    def start(cls, family: Family) -> None:
        cls.recording = None
        if not family.session:
            return
        try:
            cls.recording = Recording(
                family.session,
                hiding_key=family.hiding_key,
                size_cap=family.size_cap,
                part_of=family.session_id,
            )
        except Error as error:
            tell(f"process {os.getpid()} is not recorded: {error}")
        cls.finish_at_any_exit()
        cls.family = family

    @classmethod
    def finish(cls, status: int = 0) -> None:
        recording, cls.recording = cls.recording, None
        if recording:
            recording.note_ending(SystemExit(status))
            recording.finish()

    @classmethod
    @functools.cache
    def finish_at_any_exit(cls) -> None:
        """A forked child usually ends in a way that runs no exit handler."""
        leave = os._exit

        @functools.wraps(leave)
        def finish_and_leave(status: int) -> NoReturn:
            # After a KeyboardInterrupt here, the child would run on into its parent's code.
            try:
                cls.finish(status)
            finally:
                leave(status)

        os._exit = finish_and_leave
        atexit.register(cls.finish)
        for name in ("execv", "execve", "execvp", "execvpe", "closerange"):
            setattr(os, name, cls.between_parts(getattr(os, name)))

    @classmethod
    def between_parts(cls, function: Callable[..., Any]) -> Callable[..., Any]:
        """For what takes the part's files away. If the process goes on, so does its recording."""

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            family = cls.family if cls.recording else None
            cls.finish()
            try:
                return function(*arguments, **keywords)
            finally:
                if family:
                    cls.start(family)

        return call


def enter_forked() -> None:
    # For a `preexec_fn`, the fork handlers run in such a child too. If subprocess was imported before the
    # recording began, only its frame shows that.
    forker = sys._getframe().f_back
    if not getattr(next_child, "is_replaced", False) and (
        not forker or forker.f_globals.get("__name__") != "subprocess"
    ):
        Part.start(Followed.family)
        _engine.resume_looking_for_loops()


def noting_the_ending(spawn_main: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(spawn_main)
    def run(*arguments: Any, **keywords: Any) -> None:
        try:
            spawn_main(*arguments, **keywords)
        except BaseException as error:
            if Part.recording:
                Part.recording.note_ending(error)
            raise

    return run


def run_main_script(path: str, run_name: str) -> dict[str, Any]:
    """Stand in for `runpy.run_path`, with which a spawned child imports the script."""
    main = sys.modules[run_name] = ModuleType(run_name)
    vars(main).update(__file__=path, **cached_at(None), __package__="")
    with open(path, "rb") as script:
        code = compile_instrumented(script.read(), path)
    exec(code, vars(main))
    return dict(vars(main))


def join(family: Family, *, is_recorded: bool = True) -> None:
    """Give a new interpreter the settings of the run, and its part of the recording."""
    ProfileCheck.process = 0
    try:
        _engine.configure(family.settings, os.fsencode(family.profile) or None, family.from_command_line)
        load_environment()
    except Error as error:
        tell(f"process {os.getpid()} runs without the settings of its parent: {error}")
    if family.session:
        Recording.whole_program = family.session
    else:
        _engine.touch_only_what_was_tuned()
    if is_recorded:
        Part.start(family)
    follow_children(family)


def enter_spawned(family: Family, is_server: bool) -> None:
    """A fork server runs none of the program's work, and outlives it, so only its children are recorded."""
    # The working folder may hold a file that stands in for a standard module.
    path, sys.path[:] = sys.path[:], filter(None, sys.path)
    from multiprocessing import spawn  # noqa: PLC0415 - a program that spawns nothing is spared the import

    join(family, is_recorded=not is_server)
    sys.path[:] = path
    plain = vars(spawn)["runpy"]
    vars(spawn)["runpy"] = SimpleNamespace(run_module=plain.run_module, run_path=run_main_script)
    spawn.spawn_main = noting_the_ending(spawn.spawn_main)
    forget_shadowed_modules(family.program_folder)
    InstrumentingFinder(family.program_folder, family.includes).install()


class Followed:
    """What the next child gets, once children are followed."""

    family: Family


def current_family() -> Family | None:
    return getattr(Followed, "family", None)


def follow_children(family: Family) -> None:
    Followed.family = family
    watch_for_children()


@functools.cache
def watch_for_children() -> None:
    fork_exec: Callable[..., int] = _posixsubprocess.fork_exec
    posix_spawn: Callable[..., int] = os.posix_spawn

    def command_for(arguments: Sequence[Any], executables: Sequence[Any], folder: Any) -> Sequence[Any]:
        return with_bootstrap(arguments, executables, folder, Followed.family, Followed.family.includes)

    @functools.wraps(fork_exec)
    def start_process(arguments: Sequence[Any] | None, *others: Any) -> int:
        executables, _, _, folder, *_ = others
        next_child.is_replaced = True
        try:
            return fork_exec(arguments and command_for(arguments, executables, folder), *others)
        finally:
            next_child.is_replaced = False

    @functools.wraps(posix_spawn)
    def spawn_process(path: Any, arguments: Any, /, *others: Any, **options: Any) -> int:
        is_a_list = isinstance(arguments, list | tuple)
        return posix_spawn(
            path, command_for(arguments, [path], None) if is_a_list else arguments, *others, **options
        )

    _posixsubprocess.fork_exec = start_process
    os.posix_spawn = spawn_process
    if getattr(subprocess := sys.modules.get("subprocess"), "_fork_exec", None) is fork_exec:
        vars(subprocess)["_fork_exec"] = start_process
    os.register_at_fork(after_in_child=enter_forked)
