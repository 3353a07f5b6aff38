"""A session of each format opens, whole, for ever."""

import json
import shutil
from pathlib import Path

import pytest
from programs import cli, report, rows, write

FIXTURES = Path(__file__).parents[2] / "fixtures"
SCHEMA = "SELECT m.name, c.name, c.type FROM sqlite_schema m, pragma_table_info(m.name) c ORDER BY 1, cid"


def assert_holds(now, before):
    """A later release may add fields."""
    if isinstance(before, dict):
        for key, value in before.items():
            assert_holds(now[key], value)
    elif isinstance(before, list):
        for own, value in zip(now, before, strict=True):
            assert_holds(own, value)
    else:
        assert now == before


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("session-*.sqlite")), ids=lambda path: path.stem)
def test_a_kept_session_reads_as_it_did(tmp_path, fixture):
    session = shutil.copy(fixture, tmp_path / "old.jitscope")
    before = json.loads(fixture.with_suffix(".json").read_text())
    # Findings are worked out anew, and may get better.
    del before["findings"]
    assert_holds(report(session), before)
    assert session.read_bytes() == fixture.read_bytes()
    assert cli("merge", "-o", tmp_path / "merged", session).returncode == 0
    for table in ("fallbacks", "detours"):
        reasons = f"SELECT DISTINCT line, reason FROM {table} ORDER BY 1, 2"
        assert rows(tmp_path / "merged", reasons) == rows(session, reasons)
    for each in (session, tmp_path / "merged"):
        replayed = json.loads(
            cli("replay", each, "--json", "--set", "mode=eager", "--function", "spectrum").stdout
        )
        assert {one["name"]: one["calls"] for one in replayed["functions"]}["spectrum"] == 600
    assert cli("tune", session, "-o", tmp_path / "tuned.json").returncode == 0
    assert (
        cli("export", session, "--format", "csv", "--table", "calls", "-o", tmp_path / "calls.csv").returncode
        == 0
    )
    assert len((tmp_path / "calls.csv").read_text().splitlines()) == 1 + sum(
        one["calls"] for one in before["functions"]
    )


def test_a_change_of_the_schema_needs_a_new_version_and_fixture(tmp_path):
    session = tmp_path / "new.jitscope"
    assert cli("record", "-o", session, write(tmp_path / "main.py", "pass")).returncode == 0
    [(version,)] = rows(session, "PRAGMA user_version")
    assert rows(session, SCHEMA) == rows(FIXTURES / f"session-{version}.sqlite", SCHEMA)
