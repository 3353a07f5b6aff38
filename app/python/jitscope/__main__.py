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
WINDOW = os.path.join(os.path.dirname(_cli.__file__), "jitscope-desktop")


def open_window(arguments: list[str]) -> int:
    if not os.path.exists(WINDOW):
        print(NO_WINDOW, file=sys.stderr)
        return 2
    # Python ignores these signals, and the window would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    return os.execve(WINDOW, [WINDOW, *arguments], {**os.environ, "JITSCOPE_PYTHON": sys.executable})


def can_show_a_window() -> bool:
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    return has_display and os.path.exists(WINDOW)


def main() -> int:
    words = sys.argv[1:] or ["gui"] * can_show_a_window()
    request = _cli.run_command_line([os.fsencode(word) for word in words])
    if isinstance(request, int):
        return request
    if isinstance(request, _cli.WindowRequest):
        return open_window(request.arguments)
    # Each command starts faster without the others' modules.
    if request.command == "verify":
        from jitscope._verify import verify  # noqa: PLC0415

        return verify(request)
    if request.command == "tune":
        from jitscope._reruns import tune_by_reruns  # noqa: PLC0415

        return tune_by_reruns(request)
    if request.command == "example":
        from jitscope._examples import copy_or_list  # noqa: PLC0415

        return copy_or_list(request.program)
    from jitscope._runner import run_program  # noqa: PLC0415

    return run_program(request)


if __name__ == "__main__":
    sys.exit(main())
