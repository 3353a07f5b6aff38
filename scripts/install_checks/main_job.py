"""Does the main job with an installed `jitscope`, in an empty folder, and checks what came with it."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

NOTICES = {
    "LLVM": "LLVM Exceptions",
    "pybind11": "Redistribution and use",
    "fmt": "Permission is hereby granted",
    "CLI11": "Redistribution and use",
    "nlohmann-json": "Permission is hereby granted",
}
ENGINE = {"_cli", "_engine", "libjitscope_cpu"}
BINARIES = {
    "wheel": ENGINE,
    "gui-wheel": ENGINE,
    "source": ENGINE | {"libfmt"},
    "deb": ENGINE | {"jitscope-desktop"},
}
# A child of `multiprocessing` starts in the same way.
ASK_A_CHILD = """
import pathlib, subprocess, sys
code = "import jitscope, numpy; print(jitscope.__file__); print(numpy.__version__)"
pathlib.Path("child.txt").write_bytes(subprocess.check_output([sys.executable, "-c", code]))
"""


def expect(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"check-install: {complaint}")


class Install:
    def __init__(self, command: str) -> None:
        self.command = command

    def run(self, *words: str | Path, status: int = 0) -> str:
        result = subprocess.run(
            [self.command, *words], capture_output=True, text=True, timeout=600, check=False
        )
        expect(result.returncode == status, f"jitscope {words} gave {result.returncode}: {result.stderr}")
        return result.stderr if status else result.stdout

    def report(self, session: str | Path) -> dict[str, Any]:
        report = json.loads(self.run("report", session, "--json"))
        expect(report["complete"], f"{session} is incomplete")
        return {function["name"]: function for function in report["functions"]}

    def package_of_a_child(self, *starter: str | Path) -> Path:
        Path("ask.py").write_text(ASK_A_CHILD)
        Path("child.txt").unlink(missing_ok=True)
        self.run(*starter, "ask.py")
        module, numpy_version = Path("child.txt").read_text().splitlines()
        expect(numpy_version.startswith("2."), f"sys.executable has NumPy {numpy_version}")
        print(f"sys.executable imports {module} and NumPy {numpy_version}")
        return Path(module).parent


def check_recording(install: Install, examples: Path) -> None:
    install.run("record", "-o", "ripples.jitscope", examples / "ripples.py", "--seconds", "5")
    functions = install.report("ripples.jitscope").values()
    graph_calls = sum(function["graph_calls"] for function in functions)
    expect(graph_calls > 0, "no graph ran:\n" + install.run("report", "ripples.jitscope"))
    expect("shade" in install.run("report", "ripples.jitscope"), "the report lacks a function")
    print(f"ripples.py: {graph_calls} of {sum(function['calls'] for function in functions)} calls ran graphs")


def check_tuning(install: Install, examples: Path) -> None:
    thrash: list[str | Path] = [examples / "thrash.py", "--steps", "120"]
    # Each miss then compiles, however busy the machine is.
    os.environ["JITSCOPE_MODE"] = "graph"
    plain = install.run("record", "-o", "plain.jitscope", *thrash)
    install.run("tune", "plain.jitscope", "-o", "tuned.json")
    tuned = install.run("record", "-o", "tuned.jitscope", "--profile", "tuned.json", *thrash)
    del os.environ["JITSCOPE_MODE"]
    expect(tuned == plain, f"the profile changed the output from {plain} to {tuned}")
    before, after = (install.report(f"{run}.jitscope")["condition"]["compiles"] for run in ("plain", "tuned"))
    expect(after < before, f"the profile took the compiles from {before} to {after}")
    print(f"thrash.py: the profile took the compiles from {before} to {after}")


def check_window(install: Install, examples: Path, picture: Path) -> None:
    expect(
        install.package_of_a_child("gui", "--screenshot", "child.png") == examples.parent,
        "the window runs programs in another environment",
    )
    sessions = Path(os.environ["XDG_DATA_HOME"], "jitscope/sessions")
    script = examples / "ripples.py"
    install.run("gui", script, "--set", "mode=graph", "--screenshot", picture, "--", "--seconds", "1")
    functions = install.report(next(sessions.glob("ripples-*.jitscope"))).values()
    expect(any(function["graph_calls"] for function in functions), "no graph ran in the window's worker")
    expect(picture.stat().st_size > 30_000, f"{picture} is nearly blank")


def check_contents(package: Path, kind: str) -> None:
    files = [file for file in package.rglob("*") if file.is_file()]
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    # So also no double of a vendor's library.
    names = {file.name.partition(".")[0] for file in binaries}
    expect(names == BINARIES[kind], f"the binaries are {sorted(names)}")
    for name in ("py.typed", "_engine.pyi", "_cli.pyi"):
        expect(package / name in files, f"{name} is missing")

    if kind == "gui-wheel":
        window = next(package.parent.glob("jitscope_gui-*.dist-info")) / "licenses"
        for name in ("LICENSES/GPL-3.0-or-later.txt", "third-party/qt6-main", "third-party/fontconfig"):
            expect((window / name).exists(), f"the window lacks {name}")
    if kind != "deb":
        info = next(package.parent.glob("jitscope-*.dist-info"))
        licences = info / "licenses"
        listed = (info / "RECORD").read_text()
        expect("libQt" not in listed and "GPL" not in listed, "the plain package holds Qt or GPL code")
    else:
        licences = Path("/usr/share/doc/jitscope")
        expect((licences / "LICENSES/GPL-3.0-or-later.txt").exists(), "the window's licence is missing")
    expect((licences / "LICENSES/Apache-2.0.txt").exists(), "the licence is missing")
    for name, phrase in NOTICES.items():
        found = list(licences.rglob(f"third-party/{name}.txt"))
        expect(found and phrase in found[0].read_text(), f"the notice of {name} is missing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command")
    parser.add_argument("--version", required=True)
    parser.add_argument("--kind", choices=[*BINARIES, "checkout"], required=True)
    parser.add_argument("--screenshot", type=Path, default=Path("window.png"))
    options = parser.parse_args()
    install = Install(options.command)

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_DATA_HOME=f"{folder}/data", JITSCOPE_CACHE_DIR=f"{folder}/kernels")
        expect(install.run("--version") == f"jitscope {options.version}\n", "--version is wrong")
        expect("jitscope record -o" in install.run("--help"), "--help has no example")
        package = install.package_of_a_child("record", "-o", "ask.jitscope")
        check_recording(install, package / "examples")
        check_tuning(install, package / "examples")
        if options.kind in ("wheel", "source"):
            expect("jitscope[gui]" in install.run("gui", status=2), "gui does not say where to get it")
        else:
            check_window(install, package / "examples", options.screenshot)
        if options.kind != "checkout":
            check_contents(package, options.kind)


if __name__ == "__main__":
    main()
