"""The `jitscope` command."""

import os
import signal
import sys

from jitscope import _cli

NO_WINDOW = """\
jitscope: the window is not installed. It is a package of its own, since it brings Qt along:
  pip install 'jitscope[gui]'       add --find-links FOLDER if the wheels are in a folder
`jitscope report SESSION` prints a session without it."""
PACKAGE = os.path.dirname(_cli.__file__)


def find_window() -> str | None:
    """A checkout and the Debian package have it in this package. With pip, it is in one of its own."""
    import importlib.util  # noqa: PLC0415

    separate = importlib.util.find_spec("jitscope_gui")
    folders = [PACKAGE, *((separate and separate.submodule_search_locations) or ())]
    return next(
        filter(os.path.exists, (os.path.join(folder, "jitscope-desktop") for folder in folders)), None
    )


def open_window(arguments: list[str]) -> int:
    window = find_window()
    if window is None:
        print(NO_WINDOW, file=sys.stderr)
        return 2
    # Python ignores these signals, and the window would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    environment = {**os.environ, "JITSCOPE_PYTHON": sys.executable, "JITSCOPE_PACKAGE": PACKAGE}
    return os.execve(window, [window, *arguments], environment)


def can_show_a_window() -> bool:
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    return has_display and find_window() is not None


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
