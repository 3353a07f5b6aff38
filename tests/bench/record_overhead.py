"""What `jitscope record` costs Python code that uses no arrays. Needs valgrind.

It counts machine instructions, because a 2% difference in time is lost in a shared machine's noise.
Subtracting a short run from a long one leaves out start-up.
"""

import os
import re
import subprocess
import sys
import tempfile


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Point:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def plus(self, other):
        return Point(self.x + other.x, self.y + other.y)


def calls():
    fibonacci(21)


def methods():
    total, step = Point(0, 0), Point(1, 2)
    for _ in range(5000):
        total = total.plus(step)


def sorting():
    for shift in range(200):
        sorted(range(50), key=lambda item, shift=shift: (item * shift) % 7)


def nothing_but_closures():
    for number in range(10_000):

        def inner(number=number):
            return number

        inner()


def instructions(launcher, program, rounds):
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    command = [*counter, sys.executable, *launcher, __file__, program.__name__, str(rounds)]
    environment = os.environ | {"PYTHONHASHSEED": "0"}
    log = subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stderr
    return int(re.search(r"I\s+refs:\s+([\d,]+)", log)[1].replace(",", ""))


def compare():
    with tempfile.TemporaryDirectory() as folder:
        record = ["-m", "jitscope", "record", "--force", "-o", f"{folder}/run.jitscope"]
        for program in (calls, methods, sorting, nothing_but_closures):
            plain, recorded = (
                instructions(how, program, 25) - instructions(how, program, 5) for how in ([], record)
            )
            print(f"{program.__name__}: {recorded / plain - 1:+.1%}", flush=True)


if __name__ == "__main__" and len(sys.argv) == 1:
    compare()
elif __name__ == "__main__":
    for _ in range(int(sys.argv[2])):
        globals()[sys.argv[1]]()
