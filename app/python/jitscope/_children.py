"""Follows a recorded program into the processes that it forks, or spawns through `multiprocessing`."""

import _posixsubprocess
import atexit
import functools
import os
import sys
from collections.abc import Callable, Sequence
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from jitscope import _engine
from jitscope._engine import Error
from jitscope._instrument import InstrumentingFinder, compile_instrumented
from jitscope._recording import Recording, last_fork, tell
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


class Family(NamedTuple):
    """What every process of one recording shares. Paths are absolute."""

    session: str
    session_id: str
    program_folder: str
    includes: list[str]
    settings: list[tuple[str, str, str, str]]
    profile: str
    hides_source: bool
    size_cap: str


class Part:
    """What this process records, if it is a child."""

    recording: Recording | None = None

    @classmethod
    def start(cls, family: Family) -> None:
        cls.recording = None
        try:
            cls.recording = Recording(
                family.session,
                hides_source=family.hides_source,
                size_cap=family.size_cap,
                part_of=family.session_id,
            )
        except Error as error:
            tell(f"process {os.getpid()} is not recorded: {error}")
        cls.finish_at_any_exit()

    @classmethod
    def finish(cls, status: int = 0) -> None:
        if cls.recording:
            cls.recording.note_ending(SystemExit(status))
            cls.recording.finish()

    @classmethod
    @functools.cache
    def finish_at_any_exit(cls) -> None:
        """A forked child usually ends in a way that runs no exit handler."""

        def finishing(leave: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(leave)
            def finish_and_leave(*arguments: Any, **keywords: Any) -> Any:
                cls.finish(arguments[0] if arguments and isinstance(arguments[0], int) else 0)
                return leave(*arguments, **keywords)

            return finish_and_leave

        atexit.register(cls.finish)
        for name in ("_exit", "execv", "execve"):
            setattr(os, name, finishing(getattr(os, name)))


def enter_forked(family: Family) -> None:
    # For its `preexec_fn`, subprocess runs the fork handlers in a child that is about to be replaced.
    forker = sys._getframe().f_back
    if forker and forker.f_globals.get("__name__") == "subprocess":
        return
    if getattr(last_fork, "is_clean", True):
        Part.start(family)
    else:
        tell(f"process {os.getpid()} is not recorded: the disk did not answer when it was forked")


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
        return fork_exec(arguments and with_bootstrap(arguments, family), *others)

    _posixsubprocess.fork_exec = start_process
    os.register_at_fork(after_in_child=functools.partial(enter_forked, family))
