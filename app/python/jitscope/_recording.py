"""Starts and ends a recording."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator, Sequence

from jitscope import _engine
from jitscope._settings import load_environment


class Recording:
    #: The session of `jitscope record` or the window, if this process runs under one.
    whole_program: str | None = None

    def __init__(
        self, path: str | os.PathLike[str], program: list[str], *, force: bool, includes: Sequence[str] = ()
    ) -> None:
        load_environment()
        self._recorder = _engine.Recorder(
            os.fsencode(path),
            os.fsencode(shlex.join(program)),
            os.fsencode(shlex.join(includes)),
            os.fsencode(sys.executable or ""),
            force,
        )
        self._outcome = ""

    def note_ending(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._outcome = "interrupted"
        elif not isinstance(error, SystemExit):
            self._outcome = f"raised {type(error).__name__}"
        elif error.code not in (None, 0):
            self._outcome = f"exited with status {error.code if isinstance(error.code, int) else 1}"

    def finish(self) -> None:
        if trouble := self._recorder.finish(self._outcome):
            print(f"jitscope: part of the recording was lost: {os.fsdecode(trouble)}", file=sys.stderr)


@contextlib.contextmanager
def record(path: str | os.PathLike[str], *, force: bool = False) -> Iterator[None]:
    """Record the calls of jitted functions, on every thread, into a session file.

    A file that has contents is overwritten only with `force`.
    """
    if Recording.whole_program:
        print(
            f"jitscope: these calls go to {Recording.whole_program}, not to {os.fspath(path)}",
            file=sys.stderr,
        )
        yield
        return
    recording = Recording(path, sys.argv, force=force)
    try:
        yield
    except BaseException as error:
        recording.note_ending(error)
        raise
    finally:
        recording.finish()
