"""Compares what runs printed, allowing for lines that differ between plain runs too."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from jitscope._timed_runs import Run

NOTICE = b"jitscope: "
MOST_DIFFERENCES = 20
LONGEST_SHOWN = 200


class Difference(TypedDict):
    """A side that has no such line has None."""

    stream: str
    line: int
    python: str | None
    jitscope: str | None


@dataclass
class Comparison:
    #: Lines that every plain run printed alike, those of them that jitscope did not, and the rest.
    steady_lines: int = 0
    differing_lines: int = 0
    varying_lines: int = 0
    differences: list[Difference] = field(default_factory=list)


def lines_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from (line for line in file if path.suffix != ".err" or not line.startswith(NOTICE))


def notices_of(run: Run) -> list[str]:
    with run.errors.open("rb") as file:
        return [line.decode(errors="replace").rstrip() for line in file if line.startswith(NOTICE)]


def last_error_of(run: Run) -> str:
    """Our notices may follow the program's traceback, so they count only if the program said nothing."""
    lines = [line for line in run.errors.read_bytes().splitlines() if line.strip()]
    own = [line for line in lines if not line.startswith(NOTICE)]
    return (own or lines or [b""])[-1].decode(errors="replace").strip()[:LONGEST_SHOWN]


def shown_pair(plain: bytes | None, other: bytes | None) -> list[str | None]:
    """A long line is shown from just before the two differ."""
    pairs = enumerate(zip(plain or b"", other or b"", strict=False))
    first = next((place for place, (left, right) in pairs if left != right), 0)
    start = first - LONGEST_SHOWN // 4 if first > LONGEST_SHOWN // 2 else 0
    pieces = (None if line is None else line[start : start + LONGEST_SHOWN] for line in (plain, other))
    return [
        None if piece is None else "…" * bool(start) + piece.decode(errors="replace").rstrip("\n")
        for piece in pieces
    ]


def compare_stream(stream: str, plain: list[Path], others: list[Path], comparison: Comparison) -> None:
    lengths = {sum(1 for _ in lines_of(path)) for path in plain}
    with contextlib.ExitStack() as files:
        readers = [files.enter_context(contextlib.closing(lines_of(path))) for path in plain + others]  # type: ignore[type-var]
        has_varied = False
        for number, lines in enumerate(itertools.zip_longest(*readers), 1):
            expected = set(lines[: len(plain)])
            has_varied = has_varied or len(expected) > 1
            # Where the lengths vary, later lines need not be the same ones.
            if len(expected) > 1 or (has_varied and len(lengths) > 1):
                comparison.varying_lines += 1
                continue
            comparison.steady_lines += 1
            wrong = [line for line in lines[len(plain) :] if line not in expected]
            if not wrong:
                continue
            comparison.differing_lines += 1
            if len(comparison.differences) < MOST_DIFFERENCES:
                python, jitscope = shown_pair(lines[0], wrong[0])
                comparison.differences.append(
                    Difference(stream=stream, line=number, python=python, jitscope=jitscope)
                )


def compare(plain: Sequence[Run], others: Sequence[Run]) -> Comparison:
    comparison = Comparison()
    compare_stream("stdout", [run.output for run in plain], [run.output for run in others], comparison)
    compare_stream("stderr", [run.errors for run in plain], [run.errors for run in others], comparison)
    return comparison
