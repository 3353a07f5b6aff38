"""Damages copies of a session, each in a way that its seed decides."""

import contextlib
import random
import re
import shutil
import sqlite3

from devices import DOUBLES, environment_with_doubles
from programs import cli, write

PROGRAM = """
    import os, threading, numpy as np, jitscope

    def inner(x, k): return np.tanh(x) * k
    def outer(x, k): return inner(x, k).sum() + inner(x[1:], 2).max()
    def ranked(x): return np.flipud(x * 2) + 1
    def looped(x, n):
        for _ in range(n): x = x * 0.5 + 1
        return x
    def view(x): return x.T
    @jitscope.jit(mode="graph", precision="float32", limit_count=1)
    def mixed(x): return np.exp(-x * x).mean()
    @jitscope.jit(mode="graph", device=os.environ.get("DEVICE", "cpu"))
    def away(x): return x * 2 + 1

    def work(steps):
        for step in range(steps):
            x = np.ones(300 + step % 5, "df"[step % 2])
            outer(x, step % 3), ranked(x), looped(x, 20), view(x)

    work(30)
    thread = threading.Thread(target=work, args=(10,))
    thread.start(), thread.join()
    jitscope.configure(limit_count=2)
    for size in (5, 6, 5):
        mixed(np.ones(size)), away(np.ones(9)), jitscope.asarray(np.ones(9)) + 1
    work(20)
"""
NUMBERS = [0, -1, 1, 2, 3, 7, 64, 255, 9999, 2**24 - 1, 2**31 - 1, -(2**31), 2**32 - 1, 2**32, 2**40]
NUMBERS += [2**62, 2**63 - 1, -(2**63), 0.5, 1e-320, 1e300, -1e300, float("inf"), float("-inf")]
STRAYS = [
    None,
    "",
    "text",
    "%1 {} %s",
    '"\\\n',
    "\0",
    "x" * 5000,
    "cuda:255",
    b"",
    b"\xff\xfe\x80",
    b"\0" * 9,
]
ENDLESS_ROWS = "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless)"


def record_original(folder):
    """A session with rows in nearly every table."""
    session = folder / "original.jitscope"
    environment = environment_with_doubles(DEVICE="ascend") if DOUBLES.exists() else None
    result = cli("record", "-o", session, write(folder / "program.py", PROGRAM), env=environment)
    assert result.returncode == 0, result.stderr
    return session


def cut(path, rng):
    data = path.read_bytes()
    size = rng.choice([rng.randrange(len(data)), 4096 * rng.randrange(len(data) // 4096)])
    path.write_bytes(data[:size])
    return f"cut to {size} bytes"


def flip_bytes(path, rng):
    data = bytearray(path.read_bytes())
    count = rng.choice([1, 4, 30])
    for place in rng.sample([place for place, byte in enumerate(data) if byte], count):
        data[place] ^= 1 << rng.randrange(8)
    path.write_bytes(data)
    return f"{count} flipped bits"


def swap_pages(path, rng):
    data = bytearray(path.read_bytes())
    to, source = (4096 * rng.randrange(len(data) // 4096) for _ in range(2))
    data[to : to + 4096] = rng.choice([data[source : source + 4096], bytes(4096)])
    path.write_bytes(data)
    return f"another page at {to}"


def tables_of(db):
    names = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    return {name: {row[1]: row[2] for row in db.execute(f"PRAGMA table_info({name})")} for name in names}


def some_rows(db, rng, table):
    """A condition that holds for all rows, or for those that share a value with one."""
    column = rng.choice([name for name, kind in tables_of(db)[table].items() if kind != "REAL"])
    values = db.execute(f"SELECT quote({column}) FROM {table}").fetchall()
    return f"{column} IS {rng.choice(values)[0]}" if rng.random() < 0.6 else "1"


def filled_column(db, rng, kinds):
    return rng.choice(
        [
            (table, column)
            for table, columns in tables_of(db).items()
            if db.execute(f"SELECT 1 FROM {table}").fetchone()
            for column, kind in columns.items()
            if kind in kinds
        ]
    )


def alter_schema(db, rng):
    table, columns = rng.choice(list(tables_of(db).items()))
    names, last = ", ".join(columns), list(columns)[-1]
    others = ", ".join(list(columns)[:-1])
    script = rng.choice(
        [
            "",
            f"CREATE TABLE {table} AS SELECT {others} FROM old",
            f"CREATE TABLE {table} AS SELECT {others}, {last} AS renamed FROM old",
            f"CREATE TABLE {table} AS SELECT {names} FROM old UNION ALL SELECT {names} FROM old",
            f"CREATE VIEW {table} AS {ENDLESS_ROWS} SELECT {names} FROM endless, old",
            f"CREATE VIRTUAL TABLE {table} USING dbstat",
            f"CREATE TABLE {table} AS SELECT {others} FROM old;"
            f"ALTER TABLE {table} ADD COLUMN {last} AS (hex(zeroblob(100000000)))",
        ]
    )
    script = f"ALTER TABLE {table} RENAME TO old; {script}"
    db.executescript(script)
    return script


def set_values(db, rng, kinds, values):
    table, column = filled_column(db, rng, kinds)
    statement = f"UPDATE OR IGNORE {table} SET {column} = ? WHERE {some_rows(db, rng, table)}"
    value = rng.choice(values)
    with contextlib.suppress(sqlite3.IntegrityError):  # A rowid takes only integers.
        db.execute(statement, [value])
    return f"{statement[:200]}, with {value!r:.40}"


def set_numbers(db, rng):
    return "; ".join(set_values(db, rng, ["INTEGER", "REAL"], NUMBERS) for _ in range(rng.choice([1, 1, 3])))


def set_wrong_types(db, rng):
    return "; ".join(
        set_values(db, rng, ["INTEGER", "REAL", "TEXT", "BLOB"], STRAYS) for _ in range(rng.choice([1, 3]))
    )


def delete_rows(db, rng):
    table, _ = filled_column(db, rng, ["INTEGER"])
    statement = f"DELETE FROM {table} WHERE {some_rows(db, rng, table)}"
    db.execute(statement)
    return statement[:200]


def shuffle_journal(db, rng):
    """Each record stays whole, but comes at the wrong time, or is another function's."""
    rows = db.execute("SELECT tick, function_id, kind, data FROM journal").fetchall()
    (tick, own, *_), (_, other, kind, data) = rng.sample(rows, 2)
    function = rng.choice([own, other, 0, 9999])
    db.execute(
        "UPDATE journal SET function_id = ?, kind = ?, data = ? WHERE tick = ?", [function, kind, data, tick]
    )
    return f"tick {tick} holds a `{kind}` of function {function}"


def garble_packed_data(db, rng):
    """Small changes, after which the data often still unpacks."""
    table = rng.choice(["journal", "patterns", "forms", "call_chunks", "sample_chunks"])
    row, data = rng.choice(db.execute(f"SELECT rowid, data FROM {table}").fetchall())
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3])):
        place = rng.randrange(len(data))
        data[place] = rng.choice([0, 1, 2, 4, 127, data[place] ^ 1 << rng.randrange(8)])
    db.execute(f"UPDATE {table} SET data = ? WHERE rowid = ?", [bytes(data), row])
    return f"garbled data in row {row} of {table}"


def misspell(db, rng):
    """One letter of a word that is still text, in a column or in packed data."""
    table, column = filled_column(db, rng, ["TEXT", "BLOB"])
    cells = db.execute(f"SELECT CAST({column} AS BLOB) FROM {table} WHERE {column} NOT NULL").fetchall()
    word = rng.choice(
        sorted({word for (cell,) in cells for word in re.findall(rb"\w{3,}", cell)}) or [b"none"]
    )
    wrong = bytearray(word)
    wrong[rng.randrange(len(word))] ^= 1 << rng.randrange(7)
    kind = tables_of(db)[table][column]
    db.execute(
        f"UPDATE OR IGNORE {table} SET {column} = CAST(replace({column}, ?, ?) AS {kind})",
        [word, bytes(wrong)],
    )
    return f"{word} is {bytes(wrong)} in {table}.{column}"


FILE_DAMAGES = [cut, flip_bytes, swap_pages]
ROW_DAMAGES = [set_numbers, garble_packed_data] * 3 + [
    set_wrong_types,
    delete_rows,
    shuffle_journal,
    misspell,
]
ALL_DAMAGES = [*FILE_DAMAGES, alter_schema, *ROW_DAMAGES]


def damage(original, copy, seed, ways=ALL_DAMAGES):
    """Return what was done."""
    shutil.copyfile(original, copy)
    rng, way = random.Random(seed), ways[seed % len(ways)]
    if way in FILE_DAMAGES:
        return way(copy, rng)
    with contextlib.closing(sqlite3.connect(copy, isolation_level=None)) as db:
        db.execute("PRAGMA synchronous = OFF")
        return way(db, rng)
