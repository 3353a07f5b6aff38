"""The `jitscope` command."""

import os
import signal
import sys

from jitscope import _cli


def open_window(arguments: list[str]) -> int:
    window = os.path.join(os.path.dirname(_cli.__file__), "jitscope-desktop")
    if not os.path.exists(window):
        print("jitscope: this build has no window; build it with -DJITSCOPE_DESKTOP=ON", file=sys.stderr)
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
