"""Code that one process compiled serves the next, and a kernel serves every graph that has it."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from oracle import agree, check, ramp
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


def run(folder, program=PROGRAM, *arguments):
    result = python("-c", program, *arguments, env=os.environ | {"JITSCOPE_CACHE_DIR": str(folder)})
    assert (result.stdout, result.stderr) == ("True 1\n", "")


def files_in(folder):
    """A file that is written again is another inode."""
    return {path: path.stat().st_ino for path in folder.glob("kernels/*/*")}


def test_a_second_process_compiles_nothing_and_a_damaged_file_is_rebuilt(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, [tmp_path] * 3))
    kept = files_in(tmp_path)
    assert kept
    run(tmp_path)
    assert files_in(tmp_path) == kept
    whole = {path: path.read_bytes() for path in kept}
    for path, contents in whole.items():
        path.write_bytes(contents[:200] + bytes(len(contents) - 200))
    run(tmp_path)
    assert {path: path.read_bytes() for path in files_in(tmp_path)} == whole


LAYERS = """
import sys, numpy as np, jitscope

def model(x, weights):
    for weight in weights:
        x = np.maximum(x @ weight, 0) + 1
    return x

x, weights = np.arange(64.0).reshape(8, 8), [np.eye(8) * (2 + depth) for depth in range(int(sys.argv[1]))]
jitted = jitscope.jit(model, mode="graph")
print((jitted(x, weights) == model(x, weights)).all(), jitscope.stats(jitted)["graph_calls"])
"""


def test_a_layer_is_compiled_once_however_often_it_occurs(tmp_path):
    run(tmp_path, LAYERS, 1)
    kept = files_in(tmp_path)
    run(tmp_path, LAYERS, 6)
    assert files_in(tmp_path) == kept != {}


def test_shared_code_keeps_its_own_numpy_loop_and_outlives_the_first_graph():
    x = ramp(20)
    functions = [
        lambda x, ufunc=ufunc: ufunc(x, x[::-1]) for ufunc in (np.logaddexp, np.logaddexp2, np.nextafter)
    ]
    first = [check(function, x) for function in functions]
    second = [check(function, x) for function in functions]
    del first
    gc.collect()
    for function, jitted in zip(functions, second, strict=True):
        agree(function, jitted, [x])


def test_a_folder_that_cannot_be_made_turns_it_off():
    run(os.devnull)
