"""Passes settings from Python to the engine, which checks them."""

import functools
import os

from jitscope import _engine

Value = str | int | float


@functools.cache
def load_environment() -> None:
    """Read the JITSCOPE_ variables, at the first use, so that a bad one does not break the import."""
    _engine.load_environment()


def as_assignments(settings: dict[str, Value], function: str = "") -> list[tuple[str, str, str, str]]:
    return [(name, str(value), function, "") for name, value in settings.items()]


def configure(*, profile: str | os.PathLike[str] | None = None, **settings: Value) -> None:
    """Change settings for every function, from its next call, or load a tuning profile.

    If a value or the profile is invalid, nothing changes.
    """
    load_environment()
    _engine.configure(as_assignments(settings), None if profile is None else os.fsencode(profile), False)
