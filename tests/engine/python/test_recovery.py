"""Compiled code goes on after an exception has been caught."""

import re
import sys

import numpy as np
import pytest
from oracle import check, noise, ramp, reason_for

import jitscope


def breaks_of(function, *arguments):
    """Each exception is a trip to Python, which a frame that stayed there would make only once."""
    reasons = reason_for(function, *arguments)
    return sum(map(int, re.findall(r"reached (\d+) times", reasons)))


def singular(x):
    total = np.zeros((2, 2))
    for step in range(40):
        try:
            total += np.linalg.inv(x - step % 10)
        except np.linalg.LinAlgError as error:
            total[0] += len(error.args)
    return total


def by_zero(x):
    total, step = 0.0, 0
    while step < 40:
        step += 1
        try:
            total += x[0, 0] * (1 // (step % 10))
        except ZeroDivisionError:
            continue
        else:
            total += 1
        finally:
            x[1, 1] += 1
    return total


def inverse(n):
    return 1 / n


def from_a_callee(x):
    for row in range(20):
        for column, _ in enumerate(range(2)):
            try:
                x[1] += inverse(row % 5 + column)
            except ArithmeticError:
                late = row
                break
    return late


def raised_and_nested(x):
    for step in range(40):
        try:
            if x[0, 0] * step % 10 == 0:
                raise ValueError
            x[1] += 1
        except ValueError:
            try:
                x[5] = 0
            except IndexError:
                x[0, 1] += 1
            x[0, 1] += sys.exc_info()[0] is ValueError
    return sys.exc_info()[0]


def with_a_cell(x):
    scale = 1.0

    def scaled(value):
        return value * scale

    for step in range(40):
        try:
            x[1] += scaled(1 / (step % 10))
        except ZeroDivisionError:
            scale += 1
    return scale


@pytest.mark.parametrize("function", [singular, by_zero, from_a_callee, raised_and_nested, with_a_cell])
def test_every_exception_is_one_trip(function):
    assert 4 <= breaks_of(function, np.array([[3.0, 3], [1, 2]])) <= 12


def test_a_missing_key():
    def count(keys, counts):
        for key in keys:
            try:
                counts[int(key)] += 1
            except KeyError:
                counts[int(key)] = 1

    assert 5 <= breaks_of(count, np.arange(200) % 5, dict.fromkeys(range(100, 400), 0)) <= 10


def test_what_follows_a_handler_outside_any_loop_is_compiled():
    def settle(x, n):
        try:
            scale = 1 / int(x[0] * n)
        except ZeroDivisionError:
            scale = 2.0
        y = np.tanh(x) * scale
        for _ in range(20):
            y = y * 0.5 + x
        return y

    assert "tanh" in jitscope.explain(check(settle, noise(9), 0, compiled=False)).partition("from line")[2]


def test_an_exception_that_the_caller_is_handling_is_left_as_it_was():
    jitted = jitscope.jit(by_zero, mode="graph")
    try:
        raise KeyError
    except KeyError as error:
        trace = error.__traceback__
        assert jitted(ramp(2, 2)) == by_zero(ramp(2, 2))
        assert (sys.exception(), error.__traceback__, error.__context__) == (error, trace, None)


def test_a_handler_far_from_its_loop():
    padding = "".join(f"            x[1, 0] += {number}\n" for number in range(60))
    scope = {}
    exec(
        "def far(x):\n    for step in range(40):\n        try:\n            x[0] += 1 / (step % 10)\n"
        f"{padding}        except ZeroDivisionError:\n{padding}    return x",
        scope,
    )
    assert breaks_of(scope["far"], ramp(2, 2)) == 4
