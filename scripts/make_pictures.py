"""Records the bundled examples, and photographs the window on them for the docs."""

import os
import subprocess
import sys
import tempfile
import time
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
    "first": "quakes.py",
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


def take_tutorial_pictures(folder: str, pictures: Path) -> None:
    jitscope(folder, "gui", "first.jitscope", "--screenshot", pictures / "tutorial-summary.png")
    script = Path(folder, "quakes.py")
    when = "start + timedelta(seconds=step / 2)"
    script.write_text(
        script.read_text().replace(f"        when = {when}\n", "").replace("(when)", f"({when})")
    )
    recorder = [
        sys.executable,
        "-m",
        "jitscope",
        "record",
        "-o",
        "live.jitscope",
        "quakes.py",
        "--hours",
        "2000",
    ]
    with subprocess.Popen(recorder, cwd=folder):
        time.sleep(3)
        jitscope(folder, "set", "live.jitscope", "limit_count=12")
    scene = ["live.jitscope", "--view", "cache", "--function", "shaking"]
    jitscope(folder, "gui", *scene, "--screenshot", pictures / "tutorial-cache.png")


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
        take_tutorial_pictures(folder, pictures)


if __name__ == "__main__":
    main()
