"""Measures replay and the tuner against real reruns, and prints Markdown: tuner.py [PART...]

The parts are what_if, sequences, tuned, overhead, programs, hostile and speed.
Runs that are compared take turns.
"""

import itertools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time

ROOT = pathlib.Path(__file__).parents[2]
FOLDER = tempfile.TemporaryDirectory()
SESSION, RERUN, PROFILE = (f"{FOLDER.name}/{name}" for name in ("a.jitscope", "b.jitscope", "tuned.json"))
COUNTS = ("hits", "misses", "compiles", "evictions")
# A rerun must pay for its compiles as the recording did.
os.environ["JITSCOPE_CACHE_DIR"] = os.devnull
ROUNDS = int(os.environ.get("ROUNDS", "7"))
#: Steps in the runs that compile at each miss, and the settings to try on them.
EXAMPLES = {
    "batches": (300, ["dynamic_after=0", "dynamic_after=0 limit_count=32", "dynamic_after=1"]),
    "thrash": (120, ["limit_count=12", "limit_count=2", "eviction=least_recent"]),
    "schedule": (1000, ["dynamic_after=0", "scalars_as_inputs=true", "dynamic_after=20 limit_count=4"]),
    "eager_wins": (1500, ["limit_count=1", "scalars_as_inputs=true"]),
    "phases": (600, ["dynamic_after=0", "dynamic_after=0 eviction=least_recent", "limit_count=1"]),
}
TUNED_STEPS = {"batches": 5000, "thrash": 600, "schedule": 2000, "eager_wins": 5000, "phases": 4000}
PROGRAMS = ("shallow_water", "heartbeats", "train_classifier")
VARIATIONS = [
    "limit_count=2",
    "limit_count=0 dynamic_after=0",
    "limit_count=4 dynamic_after=1 eviction=least_recent",
    "limit_count=5 scalars_as_inputs=true eviction=cheapest",
]


def jitscope(*arguments):
    command = [sys.executable, "-m", "jitscope", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def sets(settings):
    return [word for setting in settings.split() for word in ("--set", setting)]


def record(session, program, settings="", *options):
    jitscope("record", "--force", "-o", session, *sets(settings), *options, *program)
    return json.loads(jitscope("report", session, "--json"))["functions"]


def example(name, *arguments):
    return [ROOT / f"resources/examples/{name}.py", *arguments]


def seconds(functions):
    return sum(function["self_seconds"] for function in functions)


def counts(functions):
    return {function["name"]: [function[count] for count in COUNTS] for function in functions}


def predict_and_rerun(program, variations, rounds):
    """Gives, for each variation, whether the counts were always equal, them, and both median times."""
    runs = {settings: [] for settings in variations}
    for _ in range(rounds):
        record(SESSION, program, "mode=graph")
        for settings in variations:
            predicted = json.loads(jitscope("replay", SESSION, *sets(settings), "--json"))["functions"]
            runs[settings].append((predicted, record(RERUN, program, f"mode=graph {settings}")))
    for settings, pairs in runs.items():
        is_equal = all(counts(predicted) == counts(real) for predicted, real in pairs)
        totals = [sum(column) for column in zip(*counts(pairs[0][1]).values(), strict=True)]
        yield (
            settings,
            is_equal,
            totals,
            *(statistics.median(map(seconds, side)) for side in zip(*pairs, strict=True)),
        )


def what_if():
    print(
        "| Example | Settings | Hits, misses, compiles, evictions | Equal | Predicted, s | Rerun, s | Error |"
    )
    print("|---|---|---|---|--:|--:|--:|")
    for name, (steps, variations) in EXAMPLES.items():
        for settings, is_equal, totals, predicted, real in predict_and_rerun(
            example(name, "--steps", steps), variations, ROUNDS
        ):
            times = f"{predicted:.2f} | {real:.2f} | {predicted / real - 1:+.0%}"
            row(f"`{name}`", f"`{settings}`", ", ".join(map(str, totals)), "yes" if is_equal else "NO", times)


def sequences():
    equal, errors = 0, []
    for seed in range(int(os.environ.get("SEEDS", "6"))):
        program = [ROOT / "tests/support/sequences.py", seed, 120, 1000]
        for settings, is_equal, _, predicted, real in predict_and_rerun(program, VARIATIONS, ROUNDS):
            equal += is_equal
            errors.append(abs(predicted / real - 1))
            if not is_equal or errors[-1] > 0.15:
                print(
                    f"seed {seed}, {settings}: equal {is_equal}, {predicted:.3f} s against {real:.3f} s",
                    flush=True,
                )
    within = sum(error <= 0.15 for error in errors)
    print(f"Counts equal in {equal} of {len(errors)}; time within 15% in {within},", end=" ")
    print(f"median error {statistics.median(errors):.0%}, worst {max(errors):.0%}")


def tuned():
    grid = ["mode=eager"] + [
        f"mode={mode} limit_count={count} dynamic_after={after}"
        for mode, count, after in itertools.product(("auto", "graph"), (8, 64), (0, 1, 3))
    ]
    print("| Example | Default, s | Best of the grid | Its time, s | Tuned, s | Tuned over best |")
    print("|---|--:|---|--:|--:|--:|")
    for name in EXAMPLES:
        program = example(name, "--steps", TUNED_STEPS[name])
        default = seconds(record(SESSION, program))
        jitscope("tune", SESSION, "-o", PROFILE, "--force")
        # The leaders run again, so that the best is not just the luckiest.
        leaders = sorted(
            grid, key=lambda settings, program=program: seconds(record(RERUN, program, settings))
        )[:3]
        options = {settings: sets(settings) for settings in leaders} | {"tuned": ["--profile", PROFILE]}
        rounds = [
            {key: seconds(record(RERUN, program, "", *how)) for key, how in options.items()}
            for _ in range(ROUNDS)
        ]
        times = {key: statistics.median(each[key] for each in rounds) for key in options}
        best = min(leaders, key=times.get)
        change = f"{times['tuned'] / times[best] - 1:+.0%}"
        row(f"`{name}`", f"{default:.2f}", f"`{best}`", f"{times[best]:.2f}", f"{times['tuned']:.2f}", change)


def wall_seconds(*command):
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, command)], capture_output=True, check=True)
    return time.perf_counter() - start


def overhead():
    print("| Example | Python, s | Under `jitscope record` |")
    print("|---|--:|--:|")
    for name in EXAMPLES:
        ways = example(name), ["-m", "jitscope", "record", "--force", "-o", RERUN, *example(name)]
        # The least of each, because the machine's noise only ever adds.
        plain, ours = map(
            min, zip(*([wall_seconds(*way) for way in ways] for _ in range(ROUNDS)), strict=True)
        )
        row(f"`{name}`", f"{plain:.2f}", f"{ours / plain - 1:+.1%}")


def programs():
    print("| Program | Cores | Python, s | Recorded | Tuned | No graph may win |")
    print("|---|--:|--:|--:|--:|--:|")
    every_core = os.sched_getaffinity(0)
    recorded = ["-m", "jitscope", "record", "--force", "-o", RERUN]
    for name, cores in itertools.product(PROGRAMS, (every_core, {min(every_core)})):
        os.sched_setaffinity(0, cores)
        script = ROOT / f"tests/programs/{name}.py"
        record(SESSION, [script])
        jitscope("tune", SESSION, "-o", PROFILE, "--force")
        ways = [], recorded, [*recorded, "--profile", PROFILE], [*recorded, "--set", "adj_coef=1000"]
        rounds = ([wall_seconds(*way, script) for way in ways] for _ in range(ROUNDS))
        plain, *ours = map(min, zip(*rounds, strict=True))
        row(f"`{name}`", len(cores), f"{plain:.2f}", *(f"{each / plain - 1:+.0%}" for each in ours))
    os.sched_setaffinity(0, every_core)


def hostile():
    def output(*arguments):
        command = [sys.executable, ROOT / "tests/bench/hostile.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    print("| Program | Python, s | Decorated | Decorated and recorded |")
    print("|---|--:|--:|--:|")
    for name in output():
        races = [[list(map(float, output(name, *session))) for _ in range(3)] for session in ([], [RERUN])]
        changes = (statistics.median(ours / plain for plain, ours in each) - 1 for each in races)
        row(f"`{name}`", f"{races[0][0][0]:.2f}", *(f"{change:+.1%}" for change in changes))


def speed():
    print("| Session | Bytes a call | Replay | What-if | Tune, s |")
    print("|---|--:|--:|--:|--:|")
    for name in ("steady", "sizes", "scalars"):
        calls = sum(
            function["calls"] for function in record(SESSION, [ROOT / "tests/bench/million.py", name])
        )
        times = [
            statistics.median(wall_seconds("-m", "jitscope", *command) for _ in range(5))
            for command in (
                ["--version"],
                ["replay", SESSION],
                ["replay", SESSION, "--set", "limit_count=4", "--set", "dynamic_after=2"],
                ["tune", SESSION, "-o", PROFILE, "--force"],
            )
        ]
        rates = " | ".join(f"{calls / (each - times[0]) / 1e6:.1f} M/s" for each in times[1:3])
        row(f"`{name}`, {calls:,} calls", f"{os.path.getsize(SESSION) / calls:.1f}", rates, f"{times[3]:.1f}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("what_if", "sequences", "tuned", "overhead", "programs", "hostile", "speed"):
        globals()[part]()
        print()
