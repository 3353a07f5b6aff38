"""Runs clang-tidy on every source file, skipping those that have passed with the same contents.

A file's key covers its compile command, the project headers that it includes, the configuration and the
tool's version. Passes are remembered outside the checkout, so that a fresh clone starts warm.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "default"
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jitscope-build" / "clang-tidy"
# Earlier releases also match inside system headers, which takes five times as long.
TIDY = "clang-tidy-22"


@functools.cache
def direct_includes(source: Path) -> list[Path]:
    names = re.findall(r'^#include "([^"]+)"', source.read_text(), re.MULTILINE)
    return [ROOT / name for name in names if (ROOT / name).exists()]


def with_includes(source: Path) -> list[Path]:
    found = [source]
    for file in found:
        found += [header for header in direct_includes(file) if header not in found]
    return found


def key_of(source: Path, command: str, tool: bytes) -> str:
    digest = hashlib.sha256(tool + command.replace(str(ROOT), "").encode())
    for file in with_includes(source):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def is_batch(source: Path) -> bool:
    return source.name.startswith("batch_")


def batch_options(source: Path) -> list[str]:
    """A batch only includes sources, which clang-tidy would pass over as it does others' headers."""
    return [r"--header-filter=/(app|engine|storage|views)/[a-z_/]*\.(h|cpp)$"] if is_batch(source) else []


def check(source: Path, command: str, tool: bytes) -> bool:
    marker = PASSES / key_of(source, command, tool)
    if marker.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", *batch_options(source), "-p", BUILD, source],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode == 0:
        marker.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    PASSES.mkdir(parents=True, exist_ok=True)
    tool = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    commands = {
        Path(row["file"]): row["command"] for row in json.loads((BUILD / "compile_commands.json").read_text())
    }
    sources = [source for source in commands if not source.is_relative_to(BUILD) or is_batch(source)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(source, commands[source], tool), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
