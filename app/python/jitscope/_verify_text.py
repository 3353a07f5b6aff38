"""What `jitscope verify` prints."""

import math
import signal
from typing import Any

MOST_DIFFERENCES = 5
MOST_MOVED = 10


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def status_text(status: int) -> str:
    return str(status) if status >= 0 else signal.strsignal(-status) or f"signal {-status}"


def time_lines(summary: dict[str, Any]) -> list[str]:
    lines = [f"{'':10}{'wall time':>10}{'fastest to slowest':>22}{'peak memory':>13}  exit status"]
    for side in ("python", "jitscope"):
        runs = summary[f"{side}_runs"]
        lines.append(
            f"{side:10}{summary[f'{side}_seconds']:8.2f} s{f'{min(runs):.2f} to {max(runs):.2f} s':>22}"
            f"{summary[f'{side}_peak_bytes'] / 2**20:9.0f} MiB  {status_text(summary[f'{side}_status'])}"
        )
    plain, compiled = summary["python_runs"], summary["jitscope_runs"]
    if min(plain) <= max(compiled) and min(compiled) <= max(plain):
        verdict = "The two cannot be told apart: their times overlap."
    elif summary["speedup"] > 1:
        verdict = f"jitscope is {summary['speedup']:.2f} times as fast, start-up included."
    else:
        verdict = f"jitscope takes {1 / summary['speedup']:.2f} times as long, start-up included."
    return [*lines, "", verdict]


def output_lines(summary: dict[str, Any]) -> list[str]:
    lines = []
    if summary["python_status"]:
        lines.append(f"The program fails under plain Python too. {summary['last_error']}".strip())
    if not summary["same_status"]:
        lines.append("The exit status DIFFERS.")
    if summary["varying_lines"]:
        lines.append(
            f"The program's own plain runs differ, in {counted(summary['varying_lines'], 'line')} of "
            "output that cannot be compared. It may print times, or draw random numbers without a seed."
        )
    elif not summary["repeatable"]:
        lines.append("The program's own plain runs differ, in their exit status.")
    if summary["same_output"] is False:
        lines.append(f"The output DIFFERS, in {counted(summary['differing_lines'], 'line')}:")
        for each in summary["differences"][:MOST_DIFFERENCES]:
            lines.append(f"  {each['stream']}, line {each['line']}")
            for side in ("python", "jitscope"):
                lines.append(f"    {side:10}{'(no such line)' if each[side] is None else each[side]}")
    elif summary["same_output"]:
        lines.append("The output is the same." if summary["steady_lines"] else "Neither printed anything.")
    elif summary["steady_lines"]:
        lines.append(f"The rest of the output, {counted(summary['steady_lines'], 'line')}, is the same.")
    return lines


def error_text(error: float) -> str:
    return f"{error:.1e}" if math.isfinite(error) else "another shape, or not finite"


def movement_lines(settings: str, moved: list[Any] | None) -> list[str]:
    if moved is None:
        return [
            f"How far {settings} moves results is unknown, because a run ended without its exit handlers."
        ]
    if not moved:
        return [f"With {settings}, no result that was compared moved."]
    lines = [f"With {settings}, these results moved, relative to their largest magnitude:"]
    for each in moved[:MOST_MOVED]:
        if each["function"] == "<module>":
            lines.append(
                f"  the script's globals at its end: by up to {error_text(each['largest_error'])}, "
                f"in {each['part']}"
            )
        else:
            lines.append(
                f"  {each['function']}: by {error_text(each['first_error'])} at call {each['first_call']}, "
                f"and by up to {error_text(each['largest_error'])}, in {each['part']}"
            )
    return lines + [f"  and those of {len(moved) - MOST_MOVED} more functions"] * (len(moved) > MOST_MOVED)


def as_text(summary: dict[str, Any]) -> str:
    lines = time_lines(summary) + output_lines(summary)
    if summary["inexact_settings"]:
        lines += movement_lines(" and ".join(summary["inexact_settings"]), summary["moved"])
        if summary["moved"] and not summary["repeatable"]:
            lines.append("If the program draws random numbers without a seed, that moves them too.")
    return "\n".join([*lines, *summary["notices"], ""])
