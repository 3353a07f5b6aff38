"""Runs a command as a child, and keeps its time, its peak memory and what it printed."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, NamedTuple


class Run(NamedTuple):
    seconds: float
    #: Of the largest process.
    peak_bytes: int
    #: Negative for a signal.
    status: int
    output: Path
    errors: Path


class RepeatedInput:
    """Gives every run the same standard input, and reads ours only as far as some run does."""

    def __init__(self) -> None:
        # A program's prompts would not be seen, so it gets nothing from a terminal.
        self._has_ended = sys.stdin is None or sys.stdin.isatty()
        self._chunks: list[bytes] = []
        self._reading = threading.Lock()

    def _has_chunk(self, number: int) -> bool:
        if number >= len(self._chunks):
            with self._reading:
                if number >= len(self._chunks) and not self._has_ended:
                    self._read()
        return number < len(self._chunks)

    def _read(self) -> None:
        chunk = b""
        with contextlib.suppress(OSError):
            chunk = os.read(0, 1 << 16)
        self._has_ended = not chunk
        self._chunks += [chunk] * bool(chunk)

    def feed(self, pipe: IO[bytes]) -> None:
        number = 0
        with contextlib.suppress(BrokenPipeError), pipe:
            while self._has_chunk(number):
                pipe.write(self._chunks[number])
                pipe.flush()
                number += 1


class Runs:
    """Their outputs go into `folder`."""

    def __init__(self, folder: Path, working_folder: str | None = None) -> None:
        self.folder = folder
        self._working_folder = working_folder
        self._input = RepeatedInput()
        self._count = 0

    def run(self, arguments: list[str], environment: dict[str, str] | None = None) -> Run:
        """`arguments` are those of this Python."""
        self._count += 1
        output, errors = (self.folder / f"{self._count}.{stream}" for stream in ("out", "err"))
        with output.open("wb") as out, errors.open("wb") as err:
            start = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, *arguments],
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                env=environment,
                cwd=self._working_folder,
            )
        threading.Thread(target=self._input.feed, args=[child.stdin], daemon=True).start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        except BaseException:
            # Ctrl-C has reached it too, and it may have a session to close.
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(1)
            child.kill()
            child.wait()
            raise
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        return Run(seconds, usage.ru_maxrss * 1024, child.returncode, output, errors)
