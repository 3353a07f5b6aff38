"""`jitscope tune --rerun`: weighs by real runs what a replay cannot, which is `threads` and `math=fast`."""

import json
import os
import shlex
import signal
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from jitscope import _cli
from jitscope._engine import Error
from jitscope._notices import tell
from jitscope._output_comparison import compare, last_error_of
from jitscope._timed_runs import Run, Runs
from jitscope._verify import JITSCOPE, find_movements, without_infinities
from jitscope._verify_text import movement_lines

TURNS = 3
TUNED = "the profile"
FAST = "math=fast"


def program_of(session: str) -> tuple[list[str], str]:
    """Give the words that end its command, and its folder."""
    program, includes, folder, hides_source = _cli.origin_of(os.fsencode(session))
    words = shlex.split(program)
    if hides_source or not words or (words[0].startswith("-") and words[0] != "-m"):
        raise Error(
            f"{session} does not hold the whole command of a script or a module, so it cannot be run again"
        )
    ending = words if words[0] == "-m" else ["--", *words]
    return [*(f"--include={each}" for each in shlex.split(includes)), *ending], folder


def variants_of(profile: dict[str, Any], folder: Path) -> dict[str, Path]:
    """Each is a profile of its own, since a --set would have `run` touch more of the program."""
    cores = len(os.sched_getaffinity(0))
    settings = profile.get("settings", {})
    counts = sorted({1, cores // 2, cores} - {0, int(settings.get("threads", 0)) or cores})
    changes = {
        TUNED: {},
        **{f"threads={count}": {"threads": count} for count in counts},
        FAST: {"math": "fast"},
    }
    files = {}
    for number, (name, change) in enumerate(changes.items()):
        files[name] = folder / f"{number}.json"
        files[name].write_text(json.dumps(profile | {"settings": settings | change}), encoding="utf-8")
    return files


def time_variants(runs: Runs, files: dict[str, Path], program: list[str]) -> dict[str, list[Run]]:
    timed: dict[str, list[Run]] = {name: [] for name in files}
    # The first turn fills the kernel cache, and does not count.
    for turn in range(TURNS + 1):
        for name, file in files.items():
            print(f"turn {turn + 1} of {TURNS + 1}: {name}", file=sys.stderr, flush=True)
            run = runs.run([*JITSCOPE, "run", f"--profile={file}", *program])
            if run.status:
                raise Error(f"with {name}, the program ended with status {run.status}: {last_error_of(run)}")
            timed[name] += [run] * (turn > 0)
    return timed


def weigh(request: _cli.ProgramRequest, folder: Path) -> dict[str, Any]:
    program, working_folder = program_of(request.session)
    runs = Runs(folder, working_folder)
    files = variants_of(json.loads(Path(request.profile).read_bytes()), folder)
    timed = time_variants(runs, files, program)
    seconds = {name: sorted(run.seconds for run in each) for name, each in timed.items()}
    # It must win every time, and by more than the noise of a quiet machine.
    winners = [
        name
        for name in seconds
        if name.startswith("threads") and seconds[name][-1] < 0.97 * seconds[TUNED][0]
    ]
    chosen = min(winners, key=lambda name: statistics.median(seconds[name]), default=None)
    if chosen:
        Path(request.profile).write_text(
            json.dumps(json.loads(files[chosen].read_bytes()), indent=2) + "\n", encoding="utf-8"
        )
    print(f"two more runs, to see how far {FAST} moves results", file=sys.stderr, flush=True)
    return {
        "seconds": seconds,
        "chosen": chosen,
        "fast_differing_lines": compare(timed[TUNED], timed[FAST]).differing_lines,
        "fast_moved": find_movements(runs, [f"--profile={files[FAST]}"], program),
    }


def as_text(weighed: dict[str, Any]) -> str:
    tuned = weighed["seconds"][TUNED]
    lines = ["", f"Measured by {TURNS} runs of each, start-up included"]
    for name, seconds in weighed["seconds"].items():
        middle = statistics.median(seconds)
        overlaps = seconds[0] <= tuned[-1] and tuned[0] <= seconds[-1]
        change = (
            "cannot be told from the profile" if overlaps else f"{middle / statistics.median(tuned) - 1:+.0%}"
        )
        times = f"{middle:7.2f} s ({seconds[0]:.2f} to {seconds[-1]:.2f})"
        lines.append(f"  {name:12}{times}  {change * (name != TUNED)}".rstrip())
    chosen, changed = weighed["chosen"], weighed["fast_differing_lines"]
    lines.append(
        f"The profile now sets {chosen}." if chosen else "No other number of threads was clearly faster."
    )
    lines.append(
        f"{FAST} is yours to choose. It changed {changed or 'none'} of the lines that the program printed."
    )
    return "\n".join([*lines, *movement_lines(FAST, weighed["fast_moved"]), ""])


def tune_by_reruns(request: _cli.ProgramRequest) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not request.as_json:
        sys.stdout.buffer.write(os.fsencode(request.summary))
        sys.stdout.flush()
    try:
        with tempfile.TemporaryDirectory(prefix="jitscope-tune-") as folder:
            weighed = weigh(request, Path(folder))
    except (ValueError, OSError, KeyboardInterrupt) as error:
        tell(f"{str(error) or 'the reruns were interrupted'}; {request.profile} is as the replays left it")
        return 2
    if request.as_json:
        reruns = weighed | {"fast_moved": without_infinities(weighed["fast_moved"])}
        print(json.dumps(json.loads(request.summary) | {"reruns": reruns}, indent=2))
    else:
        sys.stdout.buffer.write(os.fsencode(as_text(weighed)))
    return 0
