"""Has the window run a program that uses a Qt binding, Matplotlib and Numba, which must notice nothing."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = """
import hashlib, os, pathlib
from {binding} import QtCore, QtWidgets
application = QtWidgets.QApplication(["neighbour", "-platform", "offscreen"])
import matplotlib.pyplot as plt, numba, numpy as np

def wave(x):
    return np.sin(x) * np.exp(-x / 9)

@numba.njit
def total(x):
    return (x * x).sum()

x = np.linspace(0, 20, 50_000)
for _ in range(50):
    y = wave(x)
figure = plt.figure()
plt.plot(x, y)
figure.canvas.draw()
files = {{line.split()[-1] for line in open("/proc/self/maps")}}
libraries = [file for file in files if "libQt6" in file or "jitscope_gui" in file]
variables = sorted(each for each in os.environ.items() if each[0].startswith(("QT_", "FONT", "X", "LD_")))
picture = hashlib.sha256(figure.canvas.buffer_rgba()).hexdigest()
seen = [QtCore.qVersion(), type(figure.canvas).__name__, total(y), picture, sorted(libraries), variables]
pathlib.Path("seen.txt").write_text("\\n".join(map(str, seen)))
"""


def seen_by(*command: str | Path) -> str:
    Path("seen.txt").unlink(missing_ok=True)
    subprocess.run(command, check=True, timeout=600)
    return Path("seen.txt").read_text()


def main(binding: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(MPLBACKEND="QtAgg", XDG_DATA_HOME=folder)
        Path("program.py").write_text(PROGRAM.format(binding=binding))
        alone = seen_by(sys.executable, "program.py")
        # A picture waits ten seconds at most, and the first run has left the caches warm.
        window = ["-m", "jitscope", "gui", "program.py", "--set", "mode=graph", "--screenshot", "window.png"]
        under_the_window = seen_by(sys.executable, *window)
    if under_the_window != alone:
        sys.exit(f"check-install: the program saw\n{alone}\nand under the window\n{under_the_window}")
    print(f"{binding} with Qt {alone.split()[0]}, Matplotlib and Numba saw no difference under the window")


if __name__ == "__main__":
    main(sys.argv[1])
