"""Makes SQLite's writes in this process wait, through the hook that it has for such tests."""

import contextlib
import ctypes
import sys
import threading
import time
from ctypes import CFUNCTYPE, c_char_p, c_int, c_int64, c_size_t, c_ssize_t, c_void_p

from jitscope import _engine

Write = CFUNCTYPE(c_ssize_t, c_int, c_void_p, c_size_t, c_int64)
may_write, has_stalled = threading.Event(), threading.Event()
writers = set()
real_write = Write(("pwrite64", ctypes.CDLL(None)))


class Vfs(ctypes.Structure):
    _fields_ = (
        ("numbers", c_int * 3),
        ("pointers", c_void_p * 16),
        ("set_system_call", CFUNCTYPE(c_int, c_void_p, c_char_p, c_void_p)),
    )


@Write
def stalled_write(*arguments):
    writers.add(threading.get_ident())
    has_stalled.set()
    may_write.wait()
    return real_write(*arguments)


@contextlib.contextmanager
def stalled_disk():
    """Gives a function that says whether a write is waiting."""
    # The engine's SQLite, which in a wheel is not Python's.
    find = ctypes.CDLL(_engine.__file__).sqlite3_vfs_find
    find.restype = ctypes.POINTER(Vfs)
    vfs = find(None)
    assert vfs.contents.set_system_call(vfs, b"pwrite64", stalled_write) == 0
    try:
        yield has_stalled.is_set
    finally:
        vfs.contents.set_system_call(vfs, b"pwrite64", None)
        may_write.set()
        # Unlike a real write, this one needs the GIL to return, and a recording ends with the GIL held.
        while writers & sys._current_frames().keys():
            time.sleep(0.001)
