"""Keeps jitscope's own imports from changing what a program imports."""

import sys
from importlib.machinery import PathFinder


def forget_shadowed_modules(folder: str) -> None:
    """Under `python`, a signal.py beside the script wins over the library's, which jitscope has imported."""
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        is_from_a_file = getattr(getattr(module, "__spec__", None), "has_location", False)
        if (
            is_from_a_file
            and top != "jitscope"
            and (own := PathFinder.find_spec(top, [folder]))
            and own.origin
        ):
            del sys.modules[name]
