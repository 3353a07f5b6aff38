"""Any iterator is left where Python would leave it, and is asked no more often."""

import itertools

import numpy as np


def counted(count):
    for each in range(count):
        asked.append(each)
        yield each


asked, x, rows = [], np.zeros(3), np.arange(90.0).reshape(30, 3)
shared = iter(range(60))
for step in shared:
    x = x + step
    if step == 30:
        break
print(x, next(shared))
inner = iter(rows)
for step, row in enumerate(inner):
    x = x + row * step
    if step == 20:
        break
print(x, next(inner))
for step, (row, k) in enumerate(zip(rows, range(100, 0, -3), strict=False), 5):
    x = x * 0.5 + row * k + step
print(x, step, k)
for row, k in zip(rows, counted(40), strict=False):
    x = x + row * k
print(x, len(asked))
growing = list(range(20))
for step in growing:
    x = x + step
    if step % 7 == 3 and step < 40:
        growing.append(step + 21)
print(x, growing)
for step in itertools.count():
    x = x * 0.9
    if x[0] < 100:
        break
else:
    print("never")
for step in reversed(range(25)):
    x = x + step
print(x, step)
for key, value in dict(zip("abcdefghijklmnopqrstuvwxyz", rows, strict=False)).items():
    x = x + value * len(key)
for item in rows[:, 0]:
    x = x + item
for big in range(2**63 - 15, 2**63 + 15):
    x = x + big % 7
print(x, item, big)
try:
    for row, k in zip(rows, range(25), strict=True):
        x = x + row * k
except ValueError as error:
    print(x, error)
