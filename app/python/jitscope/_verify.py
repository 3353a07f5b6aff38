"""`jitscope verify`: a program under plain Python and under jitscope, in turns."""

import importlib.util
import json
import math
import os
import shutil
import signal
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from jitscope import _engine
from jitscope._cli import ProgramRequest
from jitscope._engine import Error
from jitscope._notices import tell
from jitscope._output_comparison import compare, last_error_of, notices_of
from jitscope._recording import Recording
from jitscope._results import Movement, movements
from jitscope._settings import ProfileCheck, load_environment
from jitscope._timed_runs import Run, Runs
from jitscope._verify_text import as_text

EXACT_VALUES = {"math": "exact", "precision": "keep", "device": "cpu"}
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(_engine.__file__))


def entering(module: str, function: str) -> list[str]:
    """The arguments with which this Python calls it, even if the package was only lent to this process."""
    return [
        "-c",
        f"import sys; path = sys.path[:]; sys.path[:] = [*filter(None, path), {PACKAGE_FOLDER!a}]; "
        f"from {module} import {function}; sys.path[:] = path; sys.exit({function}())",
    ]


JITSCOPE = entering("jitscope.__main__", "main")


def plain_environment() -> dict[str, str]:
    """A program that uses jitscope by itself compiles nothing either, unless it sets a mode."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("JITSCOPE_")}
    return others | {"JITSCOPE_MODE": "eager"}


def setting_words(settings: list[tuple[str, str, str, str]]) -> list[str]:
    return [
        f"--set={function}{':' * bool(function)}{name}{'@' * bool(device)}{device}={value}"
        for name, value, function, device in settings
    ]


def find_movements(runs: Runs, options: list[str], rest: list[str]) -> list[Movement] | None:
    """`options` are the inexact run's alone, and `rest` ends with the program. None if a run left nothing."""
    keeping = entering("jitscope._results", "run_and_keep")
    exact, other = runs.folder / "exact.results", runs.folder / "other.results"
    runs.run([*keeping, str(exact), "run", *rest], plain_environment())
    runs.run([*keeping, str(other), "run", *options, "--set=mode=graph", *rest])
    return movements(exact, other) if exact.exists() and other.exists() else None


def check_request(request: ProgramRequest) -> None:
    """What would fail only on jitscope's side must not pass for a difference."""
    ProfileCheck.process = 0
    _engine.configure(request.settings, os.fsencode(request.profile) or None, True)
    load_environment()
    target = request.program[0]
    if request.is_module:
        top = target.partition(".")[0]
        if not top or not (
            os.path.exists(top) or os.path.exists(f"{top}.py") or importlib.util.find_spec(top)
        ):
            raise Error(f"there is no module named {target} to run")
    elif not os.path.exists(target):
        raise Error(f"cannot open the script {target}: No such file or directory")
    if request.session:
        # It is refused here for whatever `record` would refuse it.
        Recording(request.session, force=request.force).finish()
    if request.kept_in:
        os.makedirs(request.kept_in, exist_ok=True)


def summarise(plain: list[Run], compiled: list[Run]) -> dict[str, Any]:
    comparison = compare(plain, compiled)
    statuses = {run.status for run in plain}
    odd = next((run for run in compiled if run.status not in statuses), compiled[-1])
    is_repeatable = comparison.varying_lines == 0 and len(statuses) == 1
    summary: dict[str, Any] = {}
    for side, runs in (("python", plain), ("jitscope", compiled)):
        summary[f"{side}_seconds"] = statistics.median(run.seconds for run in runs)
        summary[f"{side}_runs"] = [run.seconds for run in runs]
        summary[f"{side}_peak_bytes"] = max(run.peak_bytes for run in runs)
    return summary | {
        "speedup": summary["python_seconds"] / summary["jitscope_seconds"],
        "python_status": plain[0].status,
        "jitscope_status": odd.status,
        "same_status": odd.status in statuses,
        "same_output": False if comparison.differing_lines else None if comparison.varying_lines else True,
        "repeatable": is_repeatable,
        "steady_lines": comparison.steady_lines,
        "differing_lines": comparison.differing_lines,
        "varying_lines": comparison.varying_lines,
        "differences": comparison.differences,
        "notices": notices_of(compiled[-1]),
    }


def take_turns(request: ProgramRequest, runs: Runs) -> dict[str, Any]:
    program = ["-m" if request.is_module else "--", *request.program]
    rest = [*(f"--include={each}" for each in request.includes), *program]
    options = [f"--profile={request.profile}"] * bool(request.profile) + setting_words(request.settings)
    command = ["record", f"--output={request.session}", "--force"] if request.session else ["run"]
    plain: list[Run] = []
    compiled: list[Run] = []
    for turn in range(1, request.runs + 1):
        print(f"turn {turn} of {request.runs}: python", end="", file=sys.stderr, flush=True)
        plain.append(runs.run(program, plain_environment()))
        print(f" {plain[-1].seconds:.2f} s, jitscope", end="", file=sys.stderr, flush=True)
        compiled.append(runs.run([*JITSCOPE, *command, *options, *rest]))
        print(f" {compiled[-1].seconds:.2f} s", file=sys.stderr, flush=True)
    summary = summarise(plain, compiled)
    if len(plain) == 1 and (summary["same_output"] is False or not summary["same_status"]):
        print("python again, to see whether its own runs agree", file=sys.stderr, flush=True)
        plain.append(runs.run(program, plain_environment()))
        summary = summarise(plain, compiled)
    for side, run in (("python", plain[0]), ("jitscope", compiled[-1])):
        for file in (run.output, run.errors) if request.kept_in else ():
            shutil.copyfile(file, Path(request.kept_in, side + file.suffix))
    summary["last_error"] = last_error_of(plain[0]) if plain[0].status else ""
    inexact = [
        f"{name}={value}"
        for name, value in _engine.values_asked_for()
        if EXACT_VALUES.get(name, value) != value
    ]
    summary |= {"inexact_settings": sorted(set(inexact)), "moved": None}
    if inexact:
        print("two more runs, to compare the results of functions", file=sys.stderr, flush=True)
        summary["moved"] = find_movements(runs, options, rest)
    return summary


def without_infinities(moved: list[Movement] | None) -> list[dict[str, object]] | None:
    """JSON has none, and that is the error of a result that is no longer finite."""
    if moved is None:
        return None
    return [{key: None if value == math.inf else value for key, value in each.items()} for each in moved]


def as_json(summary: dict[str, Any]) -> str:
    return json.dumps(summary | {"moved": without_infinities(summary["moved"])}, indent=2) + "\n"


def verify(request: ProgramRequest) -> int:
    # So that the program, which is in the middle of a run, does not outlive us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        check_request(request)
        with tempfile.TemporaryDirectory(prefix="jitscope-verify-") as folder:
            summary = take_turns(request, Runs(Path(folder)))
        text = as_text(summary)
        if request.kept_in:
            Path(request.kept_in, "verify.txt").write_text(text, encoding="utf-8", errors="backslashreplace")
            Path(request.kept_in, "verify.json").write_text(as_json(summary), encoding="utf-8")
    except (Error, OSError) as error:
        tell(str(error))
        return 2
    except KeyboardInterrupt:
        print(file=sys.stderr)
        tell("verify was interrupted")
        return 128 + signal.SIGINT
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    print(as_json(summary) if request.as_json else text, end="")
    return 1 if summary["same_output"] is False or not summary["same_status"] else 0
