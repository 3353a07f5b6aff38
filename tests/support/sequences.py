"""A program that calls three functions in a seeded random order: sequences.py SEED CALLS [SCALE]

Sizes, dtypes, flags and numbers are drawn from pools that change half-way.
"""

import random
import sys

import numpy as np


class Options:
    clip = False
    floor = 0.0


options = Options()


def blend(x, y, weight, flip):
    mixed = weight * x + (1 - weight) * y
    return -mixed if flip else mixed


def summarise(table, axis, power):
    if options.clip:
        table = np.maximum(table, options.floor)
    if power > 2:
        return (table * table * power).sum(axis=axis)
    return (table + power).max(axis=axis)


def chain(x, layers):
    for layer in layers:
        x = x * layer + 1
    return x


def draw_pools(dice, scale):
    def some(choices, most):
        return dice.sample(choices, dice.randint(1, most))

    return {
        "length": some([1, *(scale * n for n in range(2, 40))], 7),
        "dtype": some([np.float32, np.float64, np.int32], 3),
        "weight": some([0.5, 0.25, 0.125, 2.0, 3, 7], 5),
        "power": some([1, 2, 3, 4, 5], 4),
        "floor": some([0.0, 1.0, 2.0, 3.0, 4.0], 5),
        "depth": some([1, 2, 3, 4, 5], 4),
        "function": some([blend, summarise, chain], 3),
    }


def draw_call(dice, pools):
    drawn = {
        name: pool[min(dice.randrange(len(pool)), dice.randrange(len(pool)))] for name, pool in pools.items()
    }
    x = np.ones(drawn["length"], drawn["dtype"])
    if drawn["function"] is blend:
        y = np.ones(1 if dice.random() < 0.1 else len(x), x.dtype)
        return blend, (x, x if dice.random() < 0.1 else y, drawn["weight"], dice.random() < 0.3)
    if drawn["function"] is summarise:
        options.clip, options.floor = dice.random() < 0.3, drawn["floor"]
        return summarise, (np.ones((len(x), 4), x.dtype), int(dice.random() < 0.2), drawn["power"])
    return chain, (x, [np.ones_like(x) for _ in range(drawn["depth"])])


if __name__ == "__main__":
    seed, calls, scale = (*map(int, sys.argv[1:]), 1)[:3]
    generator = random.Random(seed)
    for _ in range(2):
        phase = draw_pools(generator, scale)
        for _ in range(calls // 2):
            function, arguments = draw_call(generator, phase)
            function(*arguments)
