"""`jitscope.enable`: what `jitscope run` does, from inside a program."""

import os
import sys
from collections.abc import Sequence

from jitscope import _engine
from jitscope._free_threading import IS_FREE_THREADED, say_that_nothing_compiles
from jitscope._settings import Value, as_assignments, configure


def enable(
    profile: str | os.PathLike[str] | None = None, include: Sequence[str] = (), **settings: Value
) -> None:
    """Put the engine on the program's own functions and loops, and on those of its children.

    That is the script or notebook, the module that calls this, the modules beside the script, and each
    package, module or folder in `include`, whether they have been imported yet or not. Nothing is recorded.
    """
    from jitscope._late_adoption import take_up_program  # noqa: PLC0415 - `import jitscope` is spared it

    configure(profile=profile, **settings)
    if IS_FREE_THREADED:
        say_that_nothing_compiles()
    includes = [include] if isinstance(include, str | os.PathLike) else include
    take_up_program(
        [os.fspath(each) for each in includes],
        as_assignments(settings),
        "" if profile is None else os.path.abspath(profile),
        caller=sys._getframe(1).f_code.co_filename,
    )
    _engine.hook_running_frames()
