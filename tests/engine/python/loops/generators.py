"""A generator's loop is taken over between its yields, and takes what is sent or thrown."""

import numpy as np


def relax(x):
    yield from [x.sum()]
    for sweep in range(6):
        for step in range(25):
            x = x * 0.9 + step
        try:
            extra = yield x.sum()
        except KeyError:
            extra = -sweep
        x = x + (extra or 0)


def every_step(x, scale):
    def scaled():
        return x * scale

    try:
        while True:
            x = scaled() + 1
            scale = 0.5 + x[0] % 0.25
            yield x
    finally:
        print("closed", x, scale)


steps = relax(np.arange(3.0))
print(next(steps), next(steps), steps.send(5), steps.throw(KeyError()), list(steps))
total = np.zeros(2)
for count, each in enumerate(every_step(np.ones(2), 0.5)):
    total = total + each
    if count == 40:
        break
print(total)
