"""Packs the built window, Qt and every library that they need into the wheel jitscope-gui.

auditwheel's own repair would leave OpenGL, X11 and GLib to the system, and a server often has none of them.
So the libraries are copied here, and auditwheel only checks the result.
"""

import argparse
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLUGINS = [
    "platforms/libqxcb.so",
    "platforms/libqwayland-generic.so",
    "platforms/libqoffscreen.so",
    "wayland-shell-integration/libxdg-shell.so",
    "wayland-decoration-client/libbradient.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "iconengines/libqsvgicon.so",
    "imageformats/libqsvg.so",
]
# For a system that has none.
FONTS = ["DejaVuSans.ttf", "SourceCodePro-Regular.ttf"]
# glibc and GCC's runtime, which every manylinux system has.
SYSTEM = (
    "ld-linux",
    "libc.",
    "libdl.",
    "libm.",
    "libpthread.",
    "libresolv.",
    "librt.",
    "libgcc_s.",
    "libstdc++.",
)
# No copied file leads to these. Their code is compiled in, or came with Qt, or lies in another conda package.
ALSO_CREDITED = ["fmt", "nlohmann_json", "libstdcxx", "qt6-main", "icu", "freetype"]

METADATA = """\
Metadata-Version: 2.4
Name: jitscope-gui
Version: {version}
Summary: The window of jitscope, with Qt inside
License-Expression: GPL-3.0-or-later
Requires-Python: {requires-python}
Requires-Dist: jitscope=={version}
"""


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


class Bundle:
    """The package's folder, and the files of others that were copied into it."""

    def __init__(self, folder: Path, library_folders: list[Path]) -> None:
        self.folder = folder
        self.library_folders = library_folders
        self.sources: set[Path] = set()

    def add_file(self, source: Path, name: str) -> Path:
        copy = self.folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
        self.sources.add(source.resolve())
        return copy

    def add_binary(self, source: Path, name: str) -> None:
        copy = self.add_file(source, name)
        # Unlike RUNPATH, RPATH comes before LD_LIBRARY_PATH, which may hold another Qt.
        libraries = os.path.relpath(self.folder / "lib", copy.parent)
        output_of("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{libraries}", copy)
        for needed in output_of("patchelf", "--print-needed", copy).split():
            if not needed.startswith(SYSTEM) and not (self.folder / "lib" / needed).exists():
                self.add_binary(self.find_library(needed), f"lib/{needed}")

    def find_library(self, name: str) -> Path:
        for folder in self.library_folders:
            if (folder / name).exists():
                return folder / name
        sys.exit(f"jitscope: the window needs {name}, which no package in environment.yml has")


def copy_notices(sources: set[Path], prefixes: list[Path], destination: Path) -> None:
    """Those of each conda package that gave a file."""
    for prefix in prefixes:
        for record in prefix.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            if package["name"] in ALSO_CREDITED or sources & {
                prefix.resolve() / file for file in package["files"]
            }:
                folder = destination / package["name"]
                texts = Path(package["extracted_package_dir"], "info/licenses")
                if texts.exists():
                    shutil.copytree(texts, folder, dirs_exist_ok=True)
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "PACKAGE.txt").write_text("{name}, under {license}\n".format_map(package))


def check_platform(wheel: Path, platform: str) -> None:
    verdict = json.loads(output_of("auditwheel", "show", "--json", wheel))
    if verdict["overall_tag"] != platform:
        wheel.unlink()
        sys.exit(
            f"jitscope: auditwheel finds that the window is not {platform}:\n{json.dumps(verdict, indent=2)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--platform", required=True)
    parser.add_argument("--wheel-dir", type=Path, required=True)
    parser.add_argument("--prefix", type=Path, action="append", required=True, help="a conda environment")
    options = parser.parse_args()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    qt = Path(str(importlib.metadata.distribution("PySide6-Essentials").locate_file("PySide6/Qt")))
    staged = options.build / "staged"
    shutil.rmtree(staged, ignore_errors=True)

    bundle = Bundle(staged / "jitscope_gui", [folder / "lib" for folder in (qt, *options.prefix)])
    stripped = options.build / "stripped"
    output_of("strip", "-o", stripped, options.build / "python/jitscope/jitscope-desktop")
    bundle.add_binary(stripped, "jitscope-desktop")
    for plugin in PLUGINS:
        bundle.add_binary(qt / "plugins" / plugin, f"plugins/{plugin}")
    for font in FONTS:
        bundle.add_file(options.prefix[-1] / "fonts" / font, f"fonts/{font}")
    for name in ("qt.conf", "fonts.conf", "jitscope.svg"):
        bundle.add_file(ROOT / "resources/desktop" / name, name)
    (bundle.folder / "__init__.py").write_text('"""Holds the window, which `jitscope gui` starts."""\n')

    name = f"jitscope_gui-{project['version']}"
    tag = f"py3-none-{options.platform}"
    info = staged / f"{name}.dist-info"
    shutil.copytree(ROOT / "LICENSES", info / "licenses/LICENSES")
    copy_notices(bundle.sources, options.prefix, info / "licenses/third-party")
    (info / "METADATA").write_text(METADATA.format_map(project))
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: jitscope\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    options.wheel_dir.mkdir(parents=True, exist_ok=True)
    output_of("wheel", "pack", staged, "--dest-dir", options.wheel_dir)
    check_platform(options.wheel_dir / f"{name}-{tag}.whl", options.platform)


if __name__ == "__main__":
    main()
