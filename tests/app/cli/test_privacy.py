"""What a session holds of the program, with and without --no-source."""

import json
import struct

import pytest
from programs import cli, functions, report, rows, write

COUNTS = ("calls", "graph_calls", "hits", "misses", "compiles", "evictions")

PROGRAM = """
    import numpy as np
    import jitscope

    RATES = {"key-of-the-dict": 0.31415926535}
    interest = {70123456: 2.0}
    TABLE = np.full(64, 1234.56789012)

    def price(x, margin, label, table):
        # a comment to be kept from strangers
        if label == "gold-customer":
            x = x * 27182.81828 + RATES["key-of-the-dict"]
        return x * margin + table + TABLE

    def count(x, limit):
        if limit > 555444333:
            x = x + limit * interest[70123456]
        print("printed-words", file=None, end="")
        return x

    weights = jitscope.const(np.full(64, 4321.09876543))
    for step in range(40):
        label = ("gold-customer", "it's plain-customer")[step % 2]
        price(np.full(64, 8765.43210987), 16180.33988 + step % 5, label, TABLE)
        count(np.ones(2 + step % 3), 987654321 + step)
    jitscope.jit(lambda w: w * 2)(weights)
"""
WORDS = [
    "strangers",
    "gold-customer",
    "plain-customer",
    "key-of-the-dict",
    "printed-words",
    "token-on-the-line",
]
NUMBERS = [27182.81828, 16180.33988, 0.31415926535, 987654321, 555444333, 70123456]
ARRAY_ITEMS = [1234.56789012, 8765.43210987, 4321.09876543]


def varint(number):
    packed = bytearray()
    while number >= 0x80:
        packed.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*packed, number])


def spellings(number):
    bits = number if isinstance(number, int) else struct.unpack("q", struct.pack("d", number))[0]
    return [
        str(number)[:7].encode(),
        varint(bits),
        varint(2 * bits),
        struct.pack("<q", bits),
        struct.pack(">q", bits),
    ]


def recorded(folder, name, *options, source=PROGRAM):
    script = write(folder / "main.py", source)
    result = cli("record", "-o", folder / name, "--set", "mode=graph", *options, script, "token-on-the-line")
    assert result.returncode == 0, result.stderr
    return folder / name


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("privacy")
    return recorded(folder, "open.jitscope"), recorded(folder, "closed.jitscope", "--no-source")


def test_a_session_holds_source_and_scalars_but_no_array_contents(sessions):
    contents = sessions[0].read_bytes()
    assert [word for word in WORDS if word.encode() not in contents] == []
    assert varint(2 * 987654321) in contents
    without_the_source = (
        contents.replace(b"np.full(64, 1234.56", b"")
        .replace(b"np.full(64, 8765.43", b"")
        .replace(b"np.full(64, 4321.09", b"")
    )
    assert [text for item in ARRAY_ITEMS for text in spellings(item) if text in without_the_source] == []
    assert [session.stat().st_mode & 0o777 for session in sessions] == [0o600, 0o600]


def test_no_source_leaves_out_code_numbers_and_strings(sessions):
    contents = sessions[1].read_bytes()
    secrets = [word.encode() for word in WORDS] + [
        text for each in NUMBERS + ARRAY_ITEMS for text in spellings(each)
    ]
    assert [text for text in secrets if text in contents] == []
    assert b"x: float64[64]" in contents
    assert report(sessions[1])["program"].endswith("main.py")


@pytest.mark.parametrize("what_if", [(), ("--set", "dynamic_after=0"), ("--set", "limit_count=2")])
def test_it_replays_as_one_with_source_does(sessions, what_if):
    def counts(session):
        outcome = json.loads(cli("replay", session, "--json", *what_if).stdout)
        return {each["name"]: [each[count] for count in COUNTS] for each in outcome["functions"]}

    assert counts(sessions[1]) == counts(sessions[0])
    assert counts(sessions[1])["price"][0] == functions(sessions[1])["price"]["calls"] == 40


def test_a_reason_quotes_nothing_of_the_program(tmp_path):
    source = """
        import contextlib
        import numpy as np

        def reshape(x):
            return (x * 2).reshape(918273, 5)

        def pad(x):
            return np.pad(x * 2, 1, mode="it's secretword")

        def add_up(x):
            return np.sum(x * 2, **{"account 41112222": 1})

        for function in (reshape, pad, add_up):
            with contextlib.suppress(TypeError, ValueError):
                function(np.ones(4))
    """
    secrets = (b"918273", b"secretword", b"41112222")
    reasons = "SELECT group_concat(reason) FROM detours"
    [(shown,)] = rows(recorded(tmp_path, "open.jitscope", source=source), reasons)
    assert all(secret in shown.encode() for secret in secrets)
    closed = recorded(tmp_path, "closed.jitscope", "--no-source", source=source)
    assert [secret for secret in secrets if secret in closed.read_bytes()] == []


def test_children_keep_to_it(tmp_path):
    source = """
        import multiprocessing
        import numpy as np

        def scale(by):
            return np.ones(3) * by  # a comment to be kept from strangers

        if __name__ == "__main__":
            scale(27182.81828)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.map(scale, [27182.81828] * 3)
    """
    session = recorded(tmp_path, "run.jitscope", "--no-source", source=source)
    assert functions(session)["scale"]["calls"] == 4
    assert rows(session, "SELECT count(*), count(DISTINCT signature) FROM entries") == [(2, 1)]
    assert [text for text in (b"strangers", *spellings(27182.81828)) if text in session.read_bytes()] == []
