"""Whatever has happened to a session, a command either works or says that it is damaged."""

import contextlib
import json
import os
import re
import shutil
import sqlite3

import pytest
from command_server import forking_cli
from damage import ENDLESS_ROWS, damage, record_original

DAMAGES = int(os.environ.get("DAMAGES", "130"))
SEED = int(os.environ.get("SEED", "0"))
COMMANDS = [
    "report {} --entries",
    "report {} --json",
    "replay {}",
    "replay {} --set mode=graph --set limit_count=1 --json",
    "tune {} -o tuned.json --force",
    "merge -o merged.jitscope --force {}",
    "compare original.jitscope {}",
    "compare {} original.jitscope --json",
    "export {} --format perfetto -o trace.json --force",
    "export {} --format speedscope -o samples.json --force",
    "export {} --format csv --table calls -o calls.csv --force",
    "export {} --format csv --table misses -o misses.csv --force",
]
CLEAR_ERROR = re.compile(
    r"^jitscope: .*(is damaged|is not a jitscope session|has session format"
    r"|too many functions|holds no samples)",
    re.MULTILINE,
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return record_original(tmp_path_factory.mktemp("damage"))


@pytest.fixture(scope="module")
def run(original):
    with forking_cli(original.parent) as run:
        yield run


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def fault_of(command, result, folder):
    if result.returncode == 2 and CLEAR_ERROR.search(result.stderr):
        return None
    if result.returncode != 0:
        return f"status {result.returncode}: {result.stderr[-300:]}"
    if "--json" in command and not is_json(result.stdout):
        return "it printed no JSON"
    if "perfetto" in command and not is_json((folder / "trace.json").read_bytes()):
        return "it wrote no JSON"
    if "speedscope" in command and not is_json((folder / "samples.json").read_bytes()):
        return "it wrote no JSON"
    return None


def test_every_command_works_on_the_original(original, run):
    for command in COMMANDS:
        result = run(*command.format(original.name).split())
        assert result.returncode == 0, result.stderr


def test_no_damage_leads_to_a_crash_a_hang_or_a_riddle(original, run):
    faults, refused = [], 0
    for seed in range(SEED * DAMAGES, (SEED + 1) * DAMAGES):
        copy = original.with_name(f"{seed}.jitscope")
        what = damage(original, copy, seed)
        results = {command: run(*command.format(copy.name).split()) for command in COMMANDS}
        refused += any(result.returncode == 2 for result in results.values())
        own = [
            f"{command.format(copy)} ({what}): {fault}"
            for command, result in results.items()
            if (fault := fault_of(command, result, original.parent))
        ]
        faults += own[:1]
        if not own:
            copy.unlink()
    print(f"{refused} of {DAMAGES} damaged sessions were refused by some command")
    assert not faults, "\n".join(faults)
    assert 0 < refused < DAMAGES


def altered(original, script):
    copy = shutil.copyfile(original, original.with_name("altered.jitscope"))
    with contextlib.closing(sqlite3.connect(copy)) as db:
        db.executescript(script)
    return copy


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("DROP TABLE nodes", "its table `nodes` is missing"),
        ("DROP TABLE entries", "its table `entries` is missing"),
        ("DROP INDEX verdicts_by_entry", "its index `verdicts_by_entry` is missing"),
        ("ALTER TABLE guards RENAME fact TO truth", "its table `guards` lacks the column `fact`"),
        ("ALTER TABLE ops ADD COLUMN name", "its table `ops` is not defined as jitscope defines it"),
        (f"DROP TABLE forms; CREATE VIEW forms AS {ENDLESS_ROWS} SELECT n FROM endless", "`forms` is a view"),
        ("DROP TABLE forms; CREATE VIRTUAL TABLE forms USING dbstat", "`forms` is a virtual table"),
        (
            "ALTER TABLE forms DROP data; ALTER TABLE forms ADD data BLOB AS (zeroblob(9))",
            "is not defined as",
        ),
        (
            "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, '(', '(\"\n')",
            "the session is damaged",
        ),
        ("UPDATE session SET duration_ns = 9223372036854775807", "`duration_ns` holds the impossible number"),
        ("UPDATE call_chunks SET data = zeroblob(3 * 1048577)", "a chunk holds too many calls"),
    ],
)
def test_the_error_says_what_is_wrong(original, run, script, cause):
    result = run("replay", altered(original, script))
    assert result.returncode == 2
    assert cause in result.stderr.splitlines()[0]


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE journal SET data = CAST(replace(data, 'limit_count', 'limit_cound') AS BLOB)",
        "UPDATE evictions SET reason = 'limit_cound', recompiled_as = entry_id",
    ],
)
def test_an_impossible_setting_is_damage_and_not_a_typing_error(original, run, script):
    copy = altered(original, script)
    results = {command: run(*command.format(copy.name).split()) for command in COMMANDS}
    assert not any(fault_of(command, result, original.parent) for command, result in results.items())
    assert any("damaged: it holds the impossible setting" in result.stderr for result in results.values())


def test_a_stored_setting_is_read_in_any_spelling_that_passes_the_check(original, run):
    copy = altered(
        original, "UPDATE journal SET data = CAST(replace(data, 'limit_count', 'LIMIT_count') AS BLOB)"
    )
    assert copy.read_bytes().count(b"LIMIT_count") > 0
    assert (
        json.loads(run("replay", copy, "--json").stdout)["functions"]
        == json.loads(run("replay", original, "--json").stdout)["functions"]
    )


def test_merge_calls_a_broken_constraint_damage(original, run):
    rekey = """
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = replace(sql, 'KEY ({})', 'KEY ({})') WHERE name = 'nodes';
        PRAGMA writable_schema = RESET;"""
    keys = "entry_id, part, position", "entry_id"
    null_in_a_key = "DELETE FROM nodes; INSERT INTO nodes (entry_id) VALUES (1);"
    copy = altered(original, rekey.format(*keys) + null_in_a_key + rekey.format(*reversed(keys)))
    result = run("merge", "-o", "merged.jitscope", "--force", copy)
    assert result.returncode == 2
    assert "constraint failed" in result.stderr and "is damaged" in result.stderr


def test_merge_calls_a_process_listed_twice_damage(original, run):
    copy = altered(original, "INSERT INTO processes (recording) SELECT recording FROM processes")
    result = run("merge", "-o", "merged.jitscope", "--force", copy)
    assert result.returncode == 2
    assert "is damaged: it lists a process twice" in result.stderr


def test_a_replay_says_when_calls_are_missing(original, run):
    assert json.loads(run("replay", original, "--json").stdout)["unknowns"] == []
    copy = altered(original, "DELETE FROM call_chunks WHERE id = 1")
    assert "the session is inconsistent" in run("replay", copy).stdout
    assert "the session is inconsistent" in run("tune", copy, "-o", "tuned.json", "--force").stdout


def test_what_people_add_for_their_own_queries_does_no_harm(original, run):
    script = f"""
        CREATE TABLE notes (text); CREATE INDEX mine ON timings (side);
        CREATE VIEW everything AS {ENDLESS_ROWS} SELECT n FROM endless; ANALYZE; VACUUM"""
    assert (
        run("report", altered(original, script), "--json").stdout == run("report", original, "--json").stdout
    )


def test_a_file_over_the_limit_is_refused(original, run):
    copy = altered(original, "")
    os.truncate(copy, 257 << 30)
    result = run("report", copy)
    copy.unlink()
    assert (result.returncode, "over 256 GiB" in result.stderr) == (2, True)
