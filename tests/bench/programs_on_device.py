"""Times the scripts in device_programs under Python and under `jitscope record`, with start-up and compiles.

programs_on_device.py DEVICE. It needs a build with sessions and code for the CPU.
"""

import os
import pathlib
import subprocess
import sys
import tempfile
import time


def run(script, device):
    """Return its seconds and its output. Without a device, it is plain Python."""
    with tempfile.TemporaryDirectory() as folder:
        recorder = ["-m", "jitscope", "record", "-o", f"{folder}/run.jitscope", "--set", f"device={device}"]
        command = [sys.executable, *(recorder if device else []), script]
        # The driver keeps what NVRTC has compiled, too.
        environment = os.environ | {"JITSCOPE_CACHE_DIR": folder, "CUDA_CACHE_DISABLE": "1"}
        start = time.perf_counter()
        output = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
        return time.perf_counter() - start, output


def main(device):
    devices = ["cpu", device, f"cpu,{device}"]
    print(f"{'Seconds':12}{'Python':>10}" + "".join(f"{each:>10}" for each in devices))
    differing = []
    for script in sorted(pathlib.Path(__file__).with_name("device_programs").glob("*.py")):
        runs = [run(script, each) for each in [None, *devices]]
        print(f"{script.stem:12}" + "".join(f"{seconds:10.2f}" for seconds, _ in runs), flush=True)
        if len({output for _, output in runs}) > 1:
            differing.append(script.stem)
    return f"The output of {', '.join(differing)} differs from Python's." if differing else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
