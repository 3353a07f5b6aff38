"""Prints a digest of each workload's compiled kernels. A refactoring should change none.

usage: kernel_digests.py > before.txt
"""

import hashlib
import os
import pathlib
import runpy
import tempfile

import numpy as np

HERE = pathlib.Path(__file__).parent


def main(cache):
    # The disk cache names each kernel by the digest of its LLVM module.
    os.environ["JITSCOPE_CACHE_DIR"] = cache
    import jitscope  # noqa: PLC0415

    known = set()
    for file in ("workloads.py", "more_workloads.py", "traps.py"):
        for name, (_, function, make_arguments) in runpy.run_path(str(HERE / file))["WORKLOADS"].items():
            for math in ("exact", "fast"):
                jitscope.jit(function, mode="graph", math=math)(*make_arguments(np.random.default_rng(0)))
                added = {kernel.name for kernel in pathlib.Path(cache).rglob("*") if kernel.is_file()} - known
                known |= added
                digest = hashlib.sha256(" ".join(sorted(added)).encode()).hexdigest()[:16]
                print(f"{name:24} {math:6} {len(added):3} new kernels  {digest}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
