"""Starts and ends a recording."""

import contextlib
import os
import shlex
import sys
from collections.abc import Iterator, Sequence

from jitscope import _engine
from jitscope._notices import tell
from jitscope._sampling import Sampling
from jitscope._settings import load_environment


def draw_hiding_key(*, keeps_source: bool) -> str:
    return "" if keeps_source else os.urandom(24).hex()


class Recording:
    #: The session of `jitscope record` or the window, if this process runs under one.
    whole_program: str | None = None

    def __init__(
        self,
        path: str | os.PathLike[str],
        program: Sequence[str] = (),
        *,
        includes: Sequence[str] = (),
        name: str = "",
        force: bool = False,
        hiding_key: str = "",
        size_cap: str = "",
        part_of: str = "",
    ) -> None:
        """With `part_of`, the id of the session at `path`, this process writes a part of it."""
        load_environment()
        if hiding_key:
            program = program[: 2 if program[:1] == ["-m"] else 1]
        self._sampling = Sampling(is_quiet=bool(part_of))
        try:
            self._recorder = _engine.Recorder(
                os.fsencode(path),
                program=os.fsencode(shlex.join(program)),
                includes=os.fsencode(shlex.join(includes)),
                interpreter=os.fsencode(sys.executable or ""),
                name=os.fsencode(name),
                force=force,
                hiding_key=hiding_key,
                size_cap=size_cap,
                part_of=part_of,
                sampler=self._sampling.sampler,
            )
        except BaseException:
            self._sampling.stop()
            raise
        self.id = self._recorder.id
        self._outcome = ""

    def note_ending(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._outcome = "interrupted"
        elif not isinstance(error, SystemExit):
            self._outcome = f"raised {type(error).__name__}"
        elif error.code not in (None, 0):
            self._outcome = f"exited with status {error.code if isinstance(error.code, int) else 1}"

    def finish(self) -> None:
        self._sampling.stop()
        if losses := self._recorder.finish(self._outcome):
            tell(os.fsdecode(losses))


@contextlib.contextmanager
def record(
    path: str | os.PathLike[str], *, force: bool = False, source: bool = True, max_size: int | str = 0
) -> Iterator[None]:
    """Record where every thread of this process spends its time, and the calls of jitted functions.

    A file that has contents is overwritten only with `force`. Without `source`, the session holds no code,
    numbers or strings of the program. To stay under `max_size`, such as "100MB", old calls are folded into
    the totals.
    """
    if Recording.whole_program:
        tell(f"these calls go to {Recording.whole_program}, not to {os.fspath(path)}")
        yield
        return
    # Past this generator and the context manager around it.
    _engine.note_user_file(sys._getframe(2).f_code.co_filename)
    recording = Recording(
        path, sys.argv, force=force, hiding_key=draw_hiding_key(keeps_source=source), size_cap=str(max_size)
    )
    try:
        yield
    except BaseException as error:
        recording.note_ending(error)
        raise
    finally:
        recording.finish()
