"""What `jitscope record` costs Python code that uses no arrays.

Run under `jitscope record`, it compiles its own source a second time, plainly, and lets the two copies
take turns in one process. The best of many short turns is compared, which holds up on a noisy machine.
"""

import pathlib
import time

import numpy as np  # noqa: F401 - with NumPy loaded, the search for arrays runs in full

TURNS = 300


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


def seconds_of(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


if __name__ == "__main__":
    plain = {"__name__": "plain"}
    exec(pathlib.Path(__file__).read_text(), plain)
    for recorded in (calls, methods, sorting, nothing_but_closures):
        turns = [(seconds_of(recorded), seconds_of(plain[recorded.__name__])) for _ in range(TURNS)]
        with_record, without = map(min, zip(*turns, strict=True))
        print(f"{recorded.__name__}: {with_record / without - 1:+.1%}")
