"""Code that one process compiled serves the next."""

import os
from concurrent.futures import ThreadPoolExecutor

from programs import python

# It calls libmvec, libm, a loop of NumPy's and the runtime, whose addresses all differ between processes.
PROGRAM = """
import math, numpy as np, jitscope

def mix(x):
    total = 0.0
    for item in np.logaddexp(np.exp(x), x):
        total += math.sin(item)
    return total

x = np.linspace(0, 1, 50)
jitted = jitscope.jit(mix, mode="graph")
print(math.isclose(jitted(x), mix(x)), jitscope.stats(jitted)["graph_calls"])
"""


def run(folder):
    result = python("-c", PROGRAM, env=os.environ | {"JITSCOPE_CACHE_DIR": str(folder)})
    assert (result.stdout, result.stderr) == ("True 1\n", "")


def files_in(folder):
    """A file that is written again is another inode."""
    return {path: path.stat().st_ino for path in folder.glob("kernels/*/*")}


def test_a_second_process_compiles_nothing_and_a_damaged_file_is_rebuilt(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, [tmp_path] * 3))
    kept = files_in(tmp_path)
    (path,) = kept
    run(tmp_path)
    assert files_in(tmp_path) == kept
    whole = path.read_bytes()
    path.write_bytes(whole[:200] + bytes(len(whole) - 200))
    run(tmp_path)
    assert path.read_bytes() == whole


def test_a_folder_that_cannot_be_made_turns_it_off():
    run(os.devnull)
