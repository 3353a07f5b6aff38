"""Functions, modules and dicts all see the globals that a loop at the top level assigns."""

import sys
import types

import numpy as np


def inlined():
    return x.sum() + step


def called_back():
    print(step, sys._getframe(1).f_lineno, globals()["x"][0], sys._getframe(1).f_back.f_globals is globals())


def bump():
    global bumps
    bumps += 1


elsewhere = types.FunctionType(inlined.__code__, {"x": np.ones(2), "step": -1})
x, total, bumps, scope = np.arange(4.0), 0.0, 0, globals()
for step in range(40):
    x = x * 0.5 + step
    total += inlined() + elsewhere()
    if step % 13 == 12:
        called_back()
print(x, total, step)
for step in range(30):
    x = x + 1
    bump()
    total += bumps + scope["step"]
    spare = x * 2
    del spare
print(x, total, bumps, "spare" in scope)
for step in range(30):
    x = x + abs(-step)
    if step == 20:
        abs = np.negative
print(x)
