"""The `%%jitscope` cell magic."""

import os
import shlex
import tempfile
from typing import Any

from IPython.core.error import UsageError

from jitscope import _cli, _engine
from jitscope._enable import enable
from jitscope._engine import Error
from jitscope._recording import Recording


def register(shell: Any) -> None:
    def jitscope(line: str, cell: str) -> None:
        """Run the cell with the engine on, and show where its time went.

        With `%%jitscope -o SESSION` the session is kept, for `jitscope gui` and `tune`, and replaces an
        older one. The engine stays on for later cells, as after `jitscope.enable()`.
        """
        words = shlex.split(line)
        if words and (len(words) != 2 or words[0] not in ("-o", "--output")):
            raise UsageError(
                f"%%jitscope takes only -o SESSION, not {line!r}; for settings, call jitscope.configure"
            )
        if Recording.whole_program:
            raise UsageError(f"this notebook is being recorded already, into {Recording.whole_program}")
        with tempfile.TemporaryDirectory() as folder:
            session = os.path.abspath(words[1]) if words else os.path.join(folder, "cell.jitscope")
            profile_cell(shell, cell, session)

    shell.register_magic_function(jitscope, "cell")


def profile_cell(shell: Any, cell: str, session: str) -> None:
    try:
        enable()
        _engine.touch_all()
        recording = Recording(session, ["-c", "cell"], force=True)
    except Error as error:
        raise UsageError(str(error)) from None
    try:
        result = shell.run_cell(cell)
        if failure := result.error_before_exec or result.error_in_exec:
            recording.note_ending(failure)
    finally:
        recording.finish()
    print(_cli.report_on(os.fsencode(session)), end="")
    if failure:
        # The traceback has been shown, and this stops a run of all cells.
        raise UsageError(f"the cell raised {type(failure).__name__}")
