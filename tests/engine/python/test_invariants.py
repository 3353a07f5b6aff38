"""Array work that no iteration of a loop changes is done once, and nothing can tell."""

import multiprocessing
import threading

import numpy as np
import pytest
from oracle import check, noise

import jitscope

STEPS = 40


def steady(u, x, steps):
    for _ in range(steps):
        u = u + 0.01 * np.sin(x) * (1 - u / x.max())
    return u


def stored_to(u, x, steps):
    for step in range(steps):
        u += np.sin(x) + x.sum()
        if step % 7 == 3:
            x[step] = u[0]


def changed_by_the_outer_loop(u, x, steps):
    for outer in range(steps):
        for _ in range(steps):
            u += np.exp(x[outer:]).sum() + x @ x
        x *= 0.5


def result_is_updated(u, x, steps):
    for _ in range(steps):
        wave = np.cos(x)
        wave += u
        u = wave / x.max()
    return u


def swapped(u, x, steps):
    for _ in range(steps):
        u, x = np.sin(x), u
    return u, x


def under_a_condition(u, x, steps):
    for step in range(steps):
        if step > steps or step % 9 == 8:
            u += np.sqrt(abs(x)) / x[:steps].sum()
        if step > steps:
            u += np.log(x)


def warns_every_time(u, x, steps):
    for _ in range(steps):
        u += np.sqrt(x).sum() + np.exp(x)


def shuffled(u, x, steps):
    for _ in range(steps):
        u += x[:9].max() + np.sin(x)
        x.sort()
        x *= -1


def kept_in_a_list(u, x, steps):
    waves = []
    for _ in range(steps):
        waves.append(np.sin(x))
    waves[0][0] = 5
    return waves


@pytest.mark.parametrize(
    "function",
    [
        steady,
        stored_to,
        changed_by_the_outer_loop,
        result_is_updated,
        swapped,
        under_a_condition,
        warns_every_time,
        shuffled,
        kept_in_a_list,
    ],
)
def test_loops_agree(function):
    check(function, noise(300), noise(300, seed=1), STEPS, compiled=None)


def test_an_alias_counts_as_a_change():
    x = noise(300)
    check(stored_to, x, x, STEPS)


def test_it_is_done_once():
    assert "only when the loop is entered" in jitscope.explain(check(steady, noise(300), noise(300), STEPS))
    assert "only when" not in jitscope.explain(check(stored_to, noise(300), noise(300), STEPS))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("other", [threading.Thread, multiprocessing.get_context("fork").Process])
def test_a_loop_that_waits_for_shared_memory_ends(other):
    def wait(flags, turns):
        while flags.sum() == 0:
            turns[0] += 1

    def answer():
        while turns[0] < 100_000:
            pass
        flags[500] = 1

    flags, turns = (np.frombuffer(multiprocessing.RawArray("d", size)) for size in (1000, 1))
    writer = other(target=answer)
    writer.start()
    jitscope.jit(wait, mode="graph")(flags, turns)
    writer.join()
    assert turns[0] >= 100_000
