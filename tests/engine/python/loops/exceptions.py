"""An exception in a loop finds the handlers, the variables and the traceback that it would have."""

import contextlib
import traceback

import numpy as np


def where(error):
    return [(frame.name, frame.lineno, frame.colno) for frame in traceback.extract_tb(error.__traceback__)]


def picky(x, step):
    return x[step // 10] + int("x" if step % 17 == 16 else "1")


def items():
    yield from range(25)
    raise KeyError("items")


def main():
    x = np.arange(3.0)
    for step in range(40):
        try:
            x = x + picky(x, step)
        except ValueError as error:
            print(step, where(error))
            continue
        except IndexError as error:
            print(step, where(error), x)
            break
        finally:
            x = x * 0.5
    with contextlib.suppress(ValueError):
        for step in range(40):
            x = x + 1
            x[0] = picky(x, step)
    print(x, step)
    try:
        for step in items():
            x = x * 2 + step
    except KeyError as error:
        print(x, step, where(error))
    for step in range(40):
        x = x - 1
        x[1] = 1 // (30 - step)
        x[2] = int("x" if step == 28 else "2")
    yield x


def left_through_finally():
    x = np.ones(2)
    try:
        for step in range(40):
            x = x + 1
            if step == 30:
                return
    finally:
        print("once", x, 1 // (step - 30))
    yield x


for run in main, left_through_finally:
    try:
        list(run())
    except (ValueError, ZeroDivisionError) as error:
        print(where(error))

x = np.arange(3.0)
for step in range(40):
    with contextlib.suppress(ValueError, IndexError):
        x = x + picky(x, step)
    try:
        with np.errstate(all="ignore"):
            x = x / picky(x, step)
    except (ValueError, IndexError) as error:
        print(step, where(error))
print(x)

# Raised by the loop's own code, which so has the only entry of the traceback.
words = ["1", "2", "3", "x"] * 10
for word in words:
    try:
        x = x * 0.5 + 1
        x[0] = int(word)
    except ValueError as error:
        print(where(error), x)
