"""The `jitscope` command."""

import os
import signal
import sys

from jitscope import _cli

NO_WINDOW = """\
jitscope: this install has no window, so that it needs no Qt. To get one, in a checkout of jitscope:
  scripts/run [SCRIPT | SESSION]    builds the window and opens it
  scripts/package deb               makes a Debian package that has it
The window opens sessions that were recorded here. `jitscope report SESSION` prints one without it."""


def open_window(arguments: list[str]) -> int:
    window = os.path.join(os.path.dirname(_cli.__file__), "jitscope-desktop")
    if not os.path.exists(window):
        print(NO_WINDOW, file=sys.stderr)
        return 2
    # Python ignores these signals, and the window would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    return os.execve(window, [window, *arguments], {**os.environ, "JITSCOPE_PYTHON": sys.executable})


def main() -> int:
    request = _cli.run_command_line([os.fsencode(word) for word in sys.argv[1:]])
    if isinstance(request, _cli.WindowRequest):
        return open_window(request.arguments)
    if isinstance(request, _cli.RecordRequest):
        from jitscope._runner import record_program  # noqa: PLC0415 - the other commands start faster without it

        return record_program(request)
    return request


if __name__ == "__main__":
    sys.exit(main())
