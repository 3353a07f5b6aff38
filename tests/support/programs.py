"""Runs the command line and small programs in processes of their own."""

import contextlib
import json
import sqlite3
import subprocess
import sys
import textwrap
import time


def write(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip("\n"))
    return path


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)


def cli(*arguments, **options):
    return python("-m", "jitscope", *arguments, **options)


def report(session):
    result = cli("report", session, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def functions(session):
    return {function["name"]: function for function in report(session)["functions"]}


def rows(session, sql):
    with contextlib.closing(sqlite3.connect(f"file:{session}?mode=ro", uri=True)) as connection:
        return connection.execute(sql).fetchall()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)


@contextlib.contextmanager
def recording(session, script):
    """Record a script that runs until it is killed."""
    with subprocess.Popen([sys.executable, "-m", "jitscope", "record", "-o", session, script]) as process:
        try:
            wait_until(session.exists)
            yield process
        finally:
            process.kill()
