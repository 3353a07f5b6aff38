"""Runs the sampler, and tells it what it cannot find out without the interpreter lock."""

import contextlib
import dis
import functools
import os
import sys
import threading
from typing import Any

from jitscope import _engine
from jitscope._notices import tell


class NumPyWatcher:
    """A finder that finds nothing. It starts the count of arrays once NumPy has loaded its core."""

    @staticmethod
    def find_spec(fullname: str, *_: object) -> None:
        if fullname == "numpy.lib":
            _engine.watch_arrays()


class Sampling:
    #: That of the recording in progress, and its process.
    current: _engine.Sampler | None = None
    process = 0

    def __init__(self, *, is_quiet: bool) -> None:
        self.sampler: _engine.Sampler | None = None
        if Sampling.current and Sampling.process == os.getpid():
            return  # A second recording is about to be refused, and must not disturb the first.
        note_library_folders()
        try:
            self.sampler = _engine.Sampler(dis, set(sys.stdlib_module_names))
        except _engine.Error as error:
            if not is_quiet:
                tell(f"only calls are recorded, and no lines or memory: {error}")
            return
        Sampling.current, Sampling.process = self.sampler, os.getpid()
        follow_thread_names()
        for thread in threading.enumerate():
            announce(thread)
        if "numpy" not in sys.modules and NumPyWatcher not in sys.meta_path:
            sys.meta_path.insert(0, NumPyWatcher)
        # Shells put each cell where tracebacks look.
        for file in list(getattr(sys.modules.get("linecache"), "cache", ())):
            if isinstance(file, str):
                _engine.offer_cell_source(file)

    def stop(self) -> None:
        if not self.sampler:
            return
        self.sampler.stop()
        if Sampling.current is self.sampler:
            Sampling.current = None
            with contextlib.suppress(ValueError):
                sys.meta_path.remove(NumPyWatcher)


@functools.cache
def note_library_folders() -> None:
    """Python's own, and those of PYTHONPATH into which packages were installed, as with `pip --target`."""
    _engine.note_library_folder(os.path.dirname(dis.__file__))
    for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
        with contextlib.suppress(OSError):
            if any(name.endswith(".dist-info") for name in os.listdir(folder)):
                _engine.note_library_folder(os.path.abspath(folder))


def announce(thread: threading.Thread) -> None:
    """It runs none of a subclass's code, since a failure here would leave `Thread.start` waiting for ever."""
    fields = object.__getattribute__(thread, "__dict__")
    # After a fork, the id that it holds may still be the parent's.
    is_this_one = fields.get("_ident") == threading.get_ident()
    native_id, name = (
        threading.get_native_id() if is_this_one else fields.get("_native_id"),
        fields.get("_name"),
    )
    if (sampler := Sampling.current) and isinstance(native_id, int) and isinstance(name, str):
        sampler.name_thread(native_id, name)


@functools.cache
def follow_thread_names() -> None:
    """Each new thread notes its id before it runs its target, so no frame of ours stays on its stack."""
    thread_class: Any = threading.Thread
    note_id, name = thread_class._set_native_id, thread_class.name

    @functools.wraps(note_id)
    def note_id_and_announce(thread: threading.Thread) -> None:
        note_id(thread)
        announce(thread)

    def rename(thread: threading.Thread, new_name: str) -> None:
        name.fset(thread, new_name)
        announce(thread)

    thread_class._set_native_id = note_id_and_announce
    thread_class.name = name.setter(rename)
