"""Records and tunes the workers of a Dask cluster. It needs the `distributed` package."""

import os
import re
import sys
import tempfile
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import WorkerPlugin

from jitscope import _engine
from jitscope._engine import Error
from jitscope._instrument import InstrumentingFinder
from jitscope._notices import tell
from jitscope._recording import Recording, draw_hiding_key
from jitscope._settings import ProfileCheck, Value, as_assignments, configure

if TYPE_CHECKING:
    from distributed import Client, Worker

__all__ = ["Plugin", "collect"]


class ProcessPart:
    """A process has one recording, which its workers share if they are threads."""

    lock = threading.Lock()
    recording: Recording | None = None
    path: Path | None = None
    workers = 0

    @classmethod
    def finish(cls) -> None:
        recording, cls.recording = cls.recording, None
        if recording:
            recording.finish()


class Plugin(WorkerPlugin):
    """Loads a profile and settings on each worker, and records a part for each into `folder` on its machine.

    The profile is read here, and travels with the plugin. Besides jitted functions, the engine is put on
    those of the packages in `include` that a worker has yet to import. Without a folder, nothing is recorded.
    """

    name = "jitscope"

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        profile: str | os.PathLike[str] | None = None,
        include: Sequence[str] = (),
        source: bool = True,
        max_size: int | str = 0,
        **settings: Value,
    ) -> None:
        self._folder = None if folder is None else os.path.abspath(folder)
        self._profile = b"" if profile is None else _engine.check_profile(os.fsencode(profile))
        self._includes = [include] if isinstance(include, str) else list(include)
        self._hiding_key = draw_hiding_key(keeps_source=source)
        self._size_cap = str(_engine.check_size_cap(str(max_size)))
        # Only a worker knows which devices it has.
        for name, value, *_ in as_assignments(settings):
            if name != "device":
                _engine.check_setting(name, value)
        self._settings: dict[str, Any] = settings

    def setup(self, worker: "Worker") -> None:
        if self._profile:
            ProfileCheck.process = 0
            _engine.load_profile_text(self._profile)
        configure(**self._settings)
        with ProcessPart.lock:
            ProcessPart.workers += 1
            if self._includes and ProcessPart.workers == 1:
                self._include()
            if self._folder is not None and not ProcessPart.recording:
                self._record(Path(self._folder), f"worker {worker.name}")

    def teardown(self, worker: "Worker") -> None:
        with ProcessPart.lock:
            ProcessPart.workers = max(0, ProcessPart.workers - 1)
            if ProcessPart.workers == 0:
                ProcessPart.finish()

    def _include(self) -> None:
        for include in self._includes:
            if include in sys.modules:
                tell(f"a worker has imported {include} already, so only its decorated functions are recorded")
        InstrumentingFinder(os.devnull, self._includes).install()

    def _record(self, folder: Path, name: str) -> None:
        if Recording.whole_program:
            tell(f"the calls of {name} go to {Recording.whole_program}, not to {folder}")
            return
        folder.mkdir(parents=True, exist_ok=True)
        # A worker that is restarted keeps its name.
        path = folder / f"{re.sub(r'[^0-9A-Za-z]+', '-', name)[:100]}-{uuid.uuid4().hex[:8]}.jitscope"
        ProcessPart.recording = Recording(
            path,
            ["dask", "worker"],
            name=name,
            includes=self._includes,
            hiding_key=self._hiding_key,
            size_cap=self._size_cap,
        )
        ProcessPart.path = path


def read_whole(session: Path) -> bytes:
    if not os.path.exists(f"{session}-wal"):
        return session.read_bytes()
    # A reader has it open, so its last calls are still in the log.
    with tempfile.TemporaryDirectory(prefix="jitscope-") as folder:
        whole = Path(folder, "whole.jitscope")
        _engine.merge([os.fsencode(session)], os.fsencode(whole), False)
        return whole.read_bytes()


def finish_and_read() -> dict[str, bytes]:
    with ProcessPart.lock:
        ProcessPart.finish()
        return {ProcessPart.path.name: read_whole(ProcessPart.path)} if ProcessPart.path else {}


def collect(client: "Client", path: str | os.PathLike[str], *, force: bool = False) -> None:
    """End the recording on each worker, fetch the parts, and merge them into one session here.

    No shared file system is needed. The parts stay on the workers, so a call that fails can be made again.
    """
    if not force and os.path.exists(path) and os.path.getsize(path) > 0:
        raise Error(f"{os.fspath(path)} exists already; choose another name, or pass force=True")
    # Workers in one process all give the same.
    parts = {name: part for own in client.run(finish_and_read).values() for name, part in own.items()}
    if not parts:
        raise Error("no worker has recorded anything; register jitscope.dask.Plugin with a folder first")
    with tempfile.TemporaryDirectory(prefix="jitscope-") as folder:
        files = [Path(folder, f"{number}.jitscope") for number in range(len(parts))]
        for file, part in zip(files, parts.values(), strict=True):
            file.write_bytes(part)
        _engine.merge(list(map(os.fsencode, files)), os.fsencode(path), force)
