"""Locals, finalisers and identities are as in Python, and so are loops outside a function or a module."""

import sys

import numpy as np


class Noisy:
    def __init__(self, step):
        self.step = step

    def __del__(self):
        if self.step % 9 == 0:
            print("gone", self.step)


def peek():
    caller = sys._getframe(1)
    print(
        caller.f_code.co_name,
        {name: repr(value) for name, value in sorted(caller.f_locals.items()) if name != ".state"},
    )


def steps(x):
    for step in range(30):
        doubled = x * 2
        x = doubled - x + 1
        if step == 25:
            peek()
    peek()
    first = x
    for step in range(30):
        held = Noisy(step)
        x += 1
        if step % 9 == 1:
            print("at", step, held.step)
    yield first is x, x


print(list(steps(np.arange(3.0))))


class Table:
    x = np.zeros(2)
    for step in range(30):
        x = x + step


own = {"x": np.zeros(2)}
exec("for step in range(30):\n    x = x + step", {}, own)
print(Table.x, own["x"], "x" in globals())
u, v, step = np.ones(3), np.zeros(3), 0
original = u
while step < 41:
    step += 1
    if step % 3 == 0:
        continue
    u, v = v, u
    u[1:] += v[:-1]
print(u, v, u is original, v is original)
