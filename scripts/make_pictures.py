"""Records the bundled examples, and photographs the window on them for docs/window.md."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The pictures show a first run.
os.environ["JITSCOPE_CACHE_DIR"] = os.devnull

RECORDINGS = {
    "ripples": "ripples.py --seconds 4",
    "thrash": "thrash.py",
    "roomy": "--set limit_count=12 thrash.py",
    "batches": "batches.py",
    "tensors": "tensors.py",
}

PICTURES = {
    "summary": "ripples.jitscope",
    "flame": "ripples.jitscope",
    "memory": "batches.jitscope --theme dark",
    "timings": "batches.jitscope",
    "timeline": "ripples.jitscope --range 0.05:0.3 --theme dark",
    "guards": "thrash.jitscope",
    "cache": "thrash.jitscope --range 0:0.6",
    "source": "ripples.jitscope --function shade --theme dark",
    "tuner": "thrash.jitscope --set limit_count=12",
    "compare": "thrash.jitscope --against roomy.jitscope",
    "ops": "tensors.jitscope",
}


def jitscope(folder: str, *words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "jitscope", *words], cwd=folder, check=True)


def main() -> None:
    pictures = ROOT / "docs" / "pictures"
    pictures.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for example in (ROOT / "resources" / "examples").glob("*.py"):
            Path(folder, example.name).write_bytes(example.read_bytes())
        for name, program in RECORDINGS.items():
            jitscope(folder, "record", "-o", f"{name}.jitscope", *program.split())
        for view, scene in PICTURES.items():
            jitscope(folder, "gui", *scene.split(), "--view", view, "--screenshot", pictures / f"{view}.png")


if __name__ == "__main__":
    main()
