"""A program that times its own lines, and prints their seconds by line number as JSON.

The argument says how many rounds share the work, so that a line runs once for long, or often for a moment.
"""

import collections
import json
import multiprocessing
import sys
import threading
import time

import numpy as np

import jitscope

spent = collections.Counter()


class Timed:
    """Times the one line of its block."""

    def __enter__(self):
        self.line = sys._getframe(1).f_lineno + 1
        self.start = time.perf_counter()

    def __exit__(self, *_):
        spent[self.line] += time.perf_counter() - self.start


@jitscope.jit(mode="graph")
def relax(x, steps):
    for _ in range(steps):
        x = np.sqrt(x * x + 1.0) * 0.5  # the graph
    return x


def in_a_thread(values, rounds):
    for _ in range(rounds):
        with Timed():
            np.sort(values)  # a thread's NumPy call
        with Timed():
            time.sleep(0.4 / rounds)  # a thread's sleep


def in_a_child(steps, rounds, results):
    spent.clear()
    for _ in range(rounds):
        with Timed():
            sum(step % 3 for step in range(steps))  # the child
    results.put(spent)


def main(rounds, scale):
    values = np.random.default_rng(0).random(int(4e7 * scale) // rounds)
    field, steps = np.ones(100_000), max(1, int(16000 * scale) // rounds)
    for warming_up in range(2, 8):
        relax(field, warming_up)
    for _ in range(rounds):
        with Timed():
            sum(step * step % 7 for step in range(int(1e7 * scale) // rounds))  # pure Python
        with Timed():
            np.sort(values)  # a long NumPy call
        start = time.perf_counter()
        relax(field, steps)
        spent[relax.__code__.co_firstlineno + 3] += time.perf_counter() - start
        with Timed():
            time.sleep(0.6 * scale / rounds)  # a sleep

    threads = [threading.Thread(target=in_a_thread, args=(values, rounds), name=name) for name in "AB"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    context = multiprocessing.get_context("spawn")
    results = context.SimpleQueue()
    child = context.Process(target=in_a_child, args=(int(1.5e7 * scale) // rounds, rounds, results))
    child.start()
    spent.update(results.get())
    child.join()
    print(json.dumps(spent))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
