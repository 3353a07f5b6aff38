"""Measures what-ifs and the estimated saving against real runs of whole programs: predictions.py SCRIPT...

Each script runs in its own folder, and reads SCRIPT.stdin if there is one. Times are those of the whole run.
"""

import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = int(os.environ.get("ROUNDS", "3"))
WHAT_IFS = {
    "eager": ["--set", "mode=eager"],
    "tuned": ["--profile", "PROFILE"],
    "limit": ["--set", "limit_count=1"],
}


class Program:
    def __init__(self, script, folder):
        self.script = script
        self.session, self.rerun, self.profile = (f"{folder}/{name}" for name in ("a", "b", "tuned.json"))
        self.environment = {**os.environ, "JITSCOPE_CACHE_DIR": f"{folder}/kernels", "MPLBACKEND": "Agg"}
        given = script.with_name(script.name + ".stdin")
        self.input = given.read_text() if given.exists() else ""

    def python(self, *words):
        command = [sys.executable, *(self.profile if word == "PROFILE" else word for word in words)]
        start = time.perf_counter()
        options = {"cwd": self.script.parent, "env": self.environment, "input": self.input}
        ended = subprocess.run(command, capture_output=True, text=True, check=True, **options)
        return time.perf_counter() - start, ended.stdout

    def ask(self, *words):
        return json.loads(self.python("-m", "jitscope", *words, "--json")[1])

    def record(self, session, *options):
        wall, _ = self.python("-m", "jitscope", "record", "--force", "-o", session, *options, self.script)
        return wall, self.ask("report", session)


def calls_in(report):
    return sum(function["calls"] for function in report["functions"])


def one_round(program):
    plain, _ = program.python(program.script)
    wall, recorded = program.record(program.session)
    program.ask("tune", program.session, "-o", program.profile, "--force")
    saved = recorded["saved"]
    figures = {"plain": plain, "record": wall, "saved": plain - wall}
    figures |= {"low": saved["low_seconds"], "high": saved["high_seconds"]}
    # No call meets this limit, but it makes the replay simulate.
    unchanged = program.ask("replay", program.session, "--set", "limit_size=1000000000")
    figures["same time"] = unchanged["seconds"] / recorded["seconds"] - 1
    figures["same calls"] = calls_in(unchanged) / max(1, calls_in(recorded)) - 1 if calls_in(recorded) else 0
    for name, options in WHAT_IFS.items():
        figures[f"{name} predicted"] = program.ask("replay", program.session, *options)["seconds"]
        figures[f"{name} real"] = program.record(program.rerun, *options)[1]["seconds"]
    figures["run"], _ = program.python("-m", "jitscope", "run", "--profile", "PROFILE", program.script)
    return figures


def measure(script):
    with tempfile.TemporaryDirectory() as folder:
        program = Program(script, folder)
        # A rerun finds its kernels on the disk, so the recording does too.
        program.record(program.session)
        rounds = [one_round(program) for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


def main():
    print(
        "| Program | Python, s | record, s | run, s | Saved, s | Estimated, s "
        "| No change | Eager | Tuned | Limit |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    met = {name: [] for name in ("no change", *WHAT_IFS, "saving", "run")}
    for script in map(pathlib.Path, sys.argv[1:]):
        figures = measure(script.absolute())
        errors = {name: figures[f"{name} predicted"] / figures[f"{name} real"] - 1 for name in WHAT_IFS}
        unchanged = max(figures["same time"], figures["same calls"], key=abs)
        for name, error in errors.items():
            met[name].append(abs(error) <= 0.15)
        met["no change"].append(abs(unchanged) <= 0.02)
        met["saving"].append(figures["low"] <= figures["saved"] <= figures["high"])
        met["run"].append(figures["run"] <= figures["record"])
        times = (f"{figures[name]:.2f}" for name in ("plain", "record", "run", "saved"))
        estimate = f"{figures['low']:.2f} to {figures['high']:.2f}"
        shares = (f"{each:+.0%}" for each in (unchanged, *errors.values()))
        print("|", " | ".join([f"`{script.stem}`", *times, estimate, *shares]), "|", flush=True)
    print("\nMet:", ", ".join(f"{name} {sum(each)} of {len(each)}" for name, each in met.items()))


if __name__ == "__main__":
    main()
