"""Says something to the user without disturbing the program."""

import contextlib
import sys


def tell(message: str) -> None:
    """The program goes on even if standard error is closed or full."""
    with contextlib.suppress(OSError, ValueError):
        if sys.stderr:
            print(f"jitscope: {message}", file=sys.stderr, flush=True)
