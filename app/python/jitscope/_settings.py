"""Passes settings from Python to the engine, which checks them."""

import atexit
import functools
import os

from jitscope import _engine
from jitscope._notices import tell

Value = str | int | float | type


class ProfileCheck:
    """Says at the exit which parts of the profile fitted nothing."""

    #: A child runs only a part of the program, so only this process can tell.
    process = os.getpid()
    remedy = ". A function without @jitscope.jit needs `jitscope run` or jitscope.enable()"

    @classmethod
    def report(cls) -> None:
        if os.getpid() == cls.process:
            for notice in _engine.profile_notices(cls.remedy):
                tell(notice.decode(errors="replace"))


@functools.cache
def load_environment() -> None:
    """Read the JITSCOPE_ variables, at the first use, so that a bad one does not break the import."""
    _engine.load_environment()
    note_misspelt_variables()
    atexit.register(ProfileCheck.report)


def note_misspelt_variables() -> None:
    names = [name.upper() for name, _, _ in _engine.describe_settings()]
    names += ["PROFILE", "CACHE_DIR", "TRUST_NUMPY", "PYTHON", "PACKAGE"]
    for variable in os.environ:
        name = variable.removeprefix("JITSCOPE_")
        if name == variable or name in names:
            continue
        import difflib  # noqa: PLC0415 - seldom needed

        for meant in difflib.get_close_matches(name.upper(), names, n=1, cutoff=0.75):
            tell(f"{variable} is not a setting, and is ignored; did you mean JITSCOPE_{meant}?")


def as_text(value: Value) -> str:
    """A precision may be given as a type, such as `np.float32`."""
    return value.__name__ if isinstance(value, type) else str(value)


def as_assignments(settings: dict[str, Value], function: str = "") -> list[tuple[str, str, str, str]]:
    return [(name, as_text(value), function, "") for name, value in settings.items()]


def configure(*, profile: str | os.PathLike[str] | None = None, **settings: Value) -> None:
    """Change settings for every function, from its next call, or load a tuning profile.

    If a value or the profile is invalid, nothing changes.
    """
    load_environment()
    _engine.configure(as_assignments(settings), None if profile is None else os.fsencode(profile), False)
