import contextlib
import os
import random
import sqlite3

import pytest
from damage import ROW_DAMAGES, damage, flip_bytes, record_original
from programs import cli

DAMAGES = int(os.environ.get("DAMAGES", "4"))
SEED = int(os.environ.get("SEED", "0"))
VIEWS = [
    "summary",
    "flame",
    "memory",
    "timings",
    "timeline",
    "guards",
    "cache",
    "source",
    "tuner",
    "compare",
    "ops",
    "devices",
]


def test_the_window_shows_a_damaged_session_or_refuses_it(tmp_path):
    original, faults = record_original(tmp_path), []
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_DATA_HOME": str(tmp_path)}
    for seed in range(SEED * DAMAGES, (SEED + 1) * DAMAGES):
        copy, picture = tmp_path / f"{seed}.jitscope", tmp_path / f"{seed}.png"
        what = damage(original, copy, seed, [*ROW_DAMAGES, flip_bytes])
        rng = random.Random(seed)
        options = ["--view", rng.choice(VIEWS), "--against", original]
        options += rng.choice([[], ["--set", "limit_count=1"]])
        result = cli("gui", copy, *options, "--screenshot", picture, env=environment)
        is_refused = result.returncode == 2 and "session" in result.stderr.replace(str(copy), "")
        if not is_refused and not (result.returncode == 0 and picture.exists()):
            faults.append(f"{copy} {options} ({what}): status {result.returncode}: {result.stderr[-300:]}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("change", "shown"),
    [("value = 'two'", "limit_count=two"), ("name = 'threads', function = 'f'", "f:threads=2")],
)
def test_an_impossible_setting_is_damage_and_not_a_typing_error(tmp_path, change, shown):
    session = record_original(tmp_path)
    with contextlib.closing(sqlite3.connect(session)) as db:
        db.executescript(f"UPDATE settings SET {change} WHERE name = 'limit_count'")
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "XDG_DATA_HOME": str(tmp_path)}
    result = cli("gui", session, "--screenshot", tmp_path / "window.png", env=environment)
    assert result.returncode == 2
    assert f"damaged: it holds the impossible setting {shown}" in result.stderr
