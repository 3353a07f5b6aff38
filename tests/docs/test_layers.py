"""Includes run one way, in the order of the table in docs/architecture.md."""

import pathlib
import re

import pytest

ROOT = pathlib.Path(__file__).parents[2]
SOURCES = [
    path
    for top in ("engine", "storage", "views", "app")
    for path in sorted((ROOT / top).rglob("*"))
    if path.suffix in (".h", ".cpp")
]
# A library's headers, and the folders that may include them.
CONFINED = {
    "Qt": (r"#include <Q", ("views/models", "views/widgets", "views/pages", "app/desktop")),
    "Python": (r"#include <(Python\.h|pybind11|numpy)", ("engine/python", "app")),
    "LLVM": (r"#include <llvm", ("engine/devices/cpu",)),
    "SQLite": (r"#include <sqlite3", ("storage/sqlite", "storage/format")),
    "a CPython version": (r"PY_MINOR_VERSION|PY_VERSION_HEX|Py_Version", ("engine/python/bytecode",)),
}


def folder_of(path):
    return path.parent.relative_to(ROOT).as_posix()


def layers():
    section = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    return re.findall(r"^\| `([a-z/]+)` \|", section, re.MULTILINE)


def test_every_folder_has_its_row():
    assert sorted(layers()) == sorted({folder_of(source) for source in SOURCES})


def test_a_folder_includes_only_those_before_it():
    rank = {folder: position for position, folder in enumerate(layers())}
    upward = [
        (source.relative_to(ROOT).as_posix(), header)
        for source in SOURCES
        for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)
        if rank[folder_of(ROOT / header)] > rank[folder_of(source)]
    ]
    assert upward == []


@pytest.mark.parametrize("library", CONFINED)
def test_a_library_stays_in_its_folders(library):
    pattern, folders = CONFINED[library]
    users = {folder_of(source) for source in SOURCES if re.search(pattern, source.read_text())}
    assert users
    assert [folder for folder in users if not folder.startswith(folders)] == []


def test_every_reason_in_the_table_is_given_somewhere():
    codes = re.findall(r"^REASON\((\w+)", (ROOT / "engine/reasons/table.def").read_text(), re.MULTILINE)
    given = {code for source in SOURCES for code in re.findall(r"Why::(\w+)", source.read_text())}
    assert sorted(given) == sorted(codes)
