"""Compiles and evicts on four threads without pause, and checks that memory and the disk cache stay flat.

    soak.py [--seconds 600] [--record SESSION] [--only WORK]...

It exits with 1 if an answer is wrong, the disk cache is over its limit, or memory still grows after the
first third of the run.
"""

import argparse
import collections
import concurrent.futures
import contextlib
import ctypes
import os
import pathlib
import random
import statistics
import sys
import tempfile
import time
import warnings

import numpy as np

import jitscope

MIB = 1 << 20
THREADS = 4
CALLS_IN_A_RING = 1 << 17
DISK_CACHE_BYTES = 128 * MIB
ALLOWED_GROWTH_BYTES = 4 * MIB
# NumPy keeps freed blocks of each size under 1 KiB, which would look like a slow leak.
SIZES = range(1024, 4096)
THRASHING = {"limit_count": 2, "dynamic_after": 0}


def scale(x, gain):
    return np.sqrt(x * gain + 1) - x.max()


def around_a_callback(x, gain):
    return np.flipud(x * -gain) + gain


def accumulate(x, gain):
    total = 0.0
    for value in x:
        if value > gain:
            total += value
    return total


def warn(x, gain):
    return gain / (x - x[0])


def sharing(function, **settings):
    """All threads call one function, with a new signature each time."""
    jitted = jitscope.jit(function, **THRASHING, **settings)

    def work(x, gain):
        for _ in range(3):
            np.testing.assert_array_equal(jitted(x, gain), function(x, gain))
        return jitscope.stats(jitted)

    return work


def short_lived(x, gain):
    """A function with code of its own, which is freed at once."""
    scope = {"np": np}
    exec(f"def fresh(x): return np.minimum(x, {gain}) * {gain}", scope)
    jitted = jitscope.jit(scope["fresh"], mode=random.choice(["graph", "auto"]))
    for _ in range(3):
        np.testing.assert_array_equal(jitted(x), scope["fresh"](x))
    return jitscope.stats(jitted)


WORK = {
    "graph": sharing(scale, mode="graph"),
    "auto": sharing(lambda x, gain: scale(x, gain) * 2),
    "callback": sharing(around_a_callback, mode="graph"),
    "loop": sharing(accumulate, mode="graph"),
    "warning": sharing(warn, mode="graph"),
    "short_lived": short_lived,
}


class Mallinfo(ctypes.Structure):
    _fields_ = tuple((f"field{number}", ctypes.c_size_t) for number in range(10))


def allocated_bytes():
    """What malloc has handed out, which shows a leak long before the resident size does."""
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Mallinfo
    facts = mallinfo()
    mapped, in_arenas = facts.field4, facts.field7
    return mapped + in_arenas


def resident_bytes():
    return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def bytes_on_disk(folder):
    return sum(file.stat().st_blocks * 512 for file in pathlib.Path(folder).rglob("*") if file.is_file())


def go_round_the_ring():
    """A thread's buffer of recorded calls has a fixed size, but becomes resident only as it is used."""
    idle = jitscope.jit(lambda: None, mode="eager")
    for _ in range(CALLS_IN_A_RING):
        idle()


def keep_working(kinds, seed, deadline):
    """Return what the short-lived functions did, and the latest stats of the others."""
    go_round_the_ring()
    dice, own, shared = random.Random(seed), collections.Counter(), {}
    while not (shared or own) or time.monotonic() < deadline:
        kind = dice.choice(kinds)
        stats = WORK[kind](np.arange(float(dice.choice(SIZES))), dice.randrange(1, 10**6) / 1024)
        if kind == "short_lived":
            own.update(functions=1, compiles=stats["compiles"])
        else:
            shared[kind] = collections.Counter({key: stats[key] for key in ("compiles", "evictions")})
    return own, shared


def soak(kinds, seconds):
    """Return the counts of what was done, and samples of resident and allocated memory."""
    deadline, samples = time.monotonic() + seconds, []
    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        threads = [pool.submit(keep_working, kinds, seed, deadline) for seed in range(THREADS)]
        while concurrent.futures.wait(threads, seconds / 120).not_done:
            samples.append((resident_bytes(), allocated_bytes()))
    counts, latest = collections.Counter(), collections.defaultdict(collections.Counter)
    for own, shared in (thread.result() for thread in threads):
        counts += own
        for kind, stats in shared.items():
            latest[kind] |= stats
    return sum(latest.values(), counts), samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--record", metavar="SESSION")
    parser.add_argument("--only", action="append", choices=WORK)
    options = parser.parse_args()

    warnings.simplefilter("ignore", RuntimeWarning)
    recording = jitscope.record(options.record, force=True) if options.record else contextlib.nullcontext()
    with tempfile.TemporaryDirectory() as cache, recording:
        os.environ["JITSCOPE_CACHE_DIR"] = cache
        counts, samples = soak(options.only or list(WORK), options.seconds)
        disk_bytes = bytes_on_disk(cache)

    print(
        f"{counts['compiles']} compiles, {counts['evictions']} evictions and {counts['functions']} "
        f"short-lived functions in {options.seconds:g} s; the disk cache holds {disk_bytes / MIB:.1f} MiB"
    )
    growths = []
    for name, series in zip(("resident", "allocated"), zip(*samples, strict=True), strict=True):
        sixths = [statistics.median(part) for part in np.array_split(series, min(6, len(series)))]
        growths.append(sixths[-1] - sixths[len(sixths) // 3])
        print(f"{name:9} MiB, by sixths of the run:", *(f"{each / MIB:7.2f}" for each in sixths))
    is_flat = max(growths) <= ALLOWED_GROWTH_BYTES and disk_bytes <= DISK_CACHE_BYTES
    print("flat" if is_flat else "growing")
    return 0 if is_flat else 1


if __name__ == "__main__":
    sys.exit(main())
