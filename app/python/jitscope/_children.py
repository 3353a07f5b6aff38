"""Follows a recorded program into the processes that it forks, or spawns through `multiprocessing`."""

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
from jitscope._engine import Error
from jitscope._instrument import InstrumentingFinder, compile_instrumented
from jitscope._notices import tell
from jitscope._recording import Recording
from jitscope._search_path import forget_shadowed_modules

SPAWN_COMMAND = "from multiprocessing.spawn import spawn_main"
FORK_SERVER_COMMAND = "from multiprocessing.forkserver import main"

# The working folder stays off the path meanwhile, or a file in it could stand in for a standard module.
BOOTSTRAP = """
import sys
path = sys.path[:]
sys.path[:] = [*filter(None, path), {package_folder!a}]
try:
    from jitscope._children import Family, enter_spawned
    enter_spawned(Family(*{family!a}), {is_server})
except ImportError as error:
    print("jitscope: a child process is not recorded:", error, file=sys.stderr)
finally:
    sys.path[:] = path
"""


#: `is_replaced` says that what this thread forks is about to become another program.
next_child = threading.local()


class Family(NamedTuple):
    """What every process of one recording shares. Paths are absolute."""

    session: str
    session_id: str
    program_folder: str
    includes: list[str]
    settings: list[tuple[str, str, str, str]]
    profile: str
    hiding_key: str
    size_cap: str


class Part:
    """What this process records, if it is a child."""

    family: Family | None = None
    recording: Recording | None = None

    @classmethod
    def start(cls, family: Family) -> None:
        cls.recording = None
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


def enter_forked(family: Family) -> None:
    # For a `preexec_fn`, the fork handlers run in such a child too. If subprocess was imported before the
    # recording began, only its frame shows that.
    forker = sys._getframe().f_back
    if not getattr(next_child, "is_replaced", False) and (
        not forker or forker.f_globals.get("__name__") != "subprocess"
    ):
        Part.start(family)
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
    vars(main).update(__file__=path, __cached__=None, __package__="")
    with open(path, "rb") as script:
        code = compile_instrumented(script.read(), path)
    exec(code, vars(main))
    return dict(vars(main))


def enter_spawned(family: Family, is_server: bool) -> None:
    """A fork server runs none of the program's work, and outlives it, so only its children are recorded."""
    from multiprocessing import spawn  # noqa: PLC0415 - a program that spawns nothing is spared the import

    try:
        _engine.configure(family.settings, os.fsencode(family.profile) or None, True)
    except Error as error:
        tell(f"process {os.getpid()} runs without the settings of the command line: {error}")
    Recording.whole_program = family.session
    if not is_server:
        Part.start(family)
    follow_children(family)
    plain = vars(spawn)["runpy"]
    vars(spawn)["runpy"] = SimpleNamespace(run_module=plain.run_module, run_path=run_main_script)
    spawn.spawn_main = noting_the_ending(spawn.spawn_main)
    forget_shadowed_modules(family.program_folder)
    sys.meta_path.insert(0, InstrumentingFinder(family.program_folder, family.includes))


def with_bootstrap(arguments: Sequence[Any], family: Family) -> Sequence[Any]:
    """Put our own code in front of the command with which `multiprocessing` starts an interpreter."""
    for position, word in enumerate(arguments):
        if position == 0 or arguments[position - 1] != "-c" or not isinstance(word, str):
            continue
        is_server = FORK_SERVER_COMMAND in word
        if is_server or word.startswith(SPAWN_COMMAND):
            package_folder = os.path.dirname(os.path.dirname(_engine.__file__))
            bootstrap = BOOTSTRAP.format(
                package_folder=package_folder, family=tuple(family), is_server=is_server
            )
            return [*arguments[:position], f"exec({bootstrap!a}, {{}}); {word}", *arguments[position + 1 :]]
    return arguments


def follow_children(family: Family) -> None:
    fork_exec: Callable[..., int] = _posixsubprocess.fork_exec

    @functools.wraps(fork_exec)
    def start_process(arguments: Sequence[Any] | None, *others: Any) -> int:
        next_child.is_replaced = True
        try:
            return fork_exec(arguments and with_bootstrap(arguments, family), *others)
        finally:
            next_child.is_replaced = False

    _posixsubprocess.fork_exec = start_process
    os.register_at_fork(after_in_child=functools.partial(enter_forked, family))
