"""Counts the instructions of one hit of `axpy` with callgrind, which a noisy machine cannot disturb."""

import os
import re
import subprocess
import sys
import tempfile

CALLS = 100_000
PROGRAM = f"""
import ctypes, itertools, sys, time, numpy as np, jitscope

@jitscope.jit(mode=sys.argv[1], adj_coef=-0.9)
def axpy(a, x, y):
    return a * x + y

def call(times={CALLS}, x=np.ones(16), y=np.ones(16)):
    for _ in itertools.repeat(None, times):
        axpy(2.5, x, y)

call(1000)
while jitscope.stats(axpy)["verdict"] != "graph":
    call(1000)
    time.sleep(0.1)
# Only what runs inside ffi_call is counted.
ctypes.PYFUNCTYPE(None)(call)()
"""


def instructions(mode, folder):
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/out"]
    result = subprocess.run(
        [*callgrind, "--toggle-collect=ffi_call", sys.executable, "-c", PROGRAM, mode],
        env=os.environ | {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    return int(re.search(r"Collected : (\d+)", result.stderr)[1]) / CALLS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in ("graph", "auto"):
            print(f"mode={each}: {instructions(each, scratch):.0f} instructions a call")
