"""Generated loops with large bodies, whose locals keep changing type. PROGRAMS and SEED vary them."""

import os
import random
import textwrap

import numpy as np
import pytest
from loop_dice import run_with_dice
from oracle import agree, noise

import jitscope

HELPERS = """
import sys
import numpy as np
def bulky(x):
    x = (x + 1) * (x - 2) / (x * x + 3) + (x + 4) * (x - 5) / (x * x + 6) + (x + 7) * (x - 8) / (x * x + 9)
    x = (x + 1) * (x - 2) / (x * x + 3) + (x + 4) * (x - 5) / (x * x + 6) + (x + 7) * (x - 8) / (x * x + 9)
    return x.sum()
def either(value, flag):
    return value if flag else 0
def look():
    found = sys._getframe(1).f_locals
    return [repr(found.get(name, "unset")) for name in ("a", "b", "c", "n", "row", "spent")]
"""
VALUES = [
    *("0", "1.5", "None", "True", "i", "n", "{v}", "{v}", "-{v}", "{v} * 2", "{v} is None", "1 // (i % 4)"),
    *("x[i, 0]", "np.int64(i)", "float(x[i, 1])", "(i, x[i, 2])", "(0, 0.0)", "np.float32(2)", "bulky(x[i])"),
    *("max(0, x[i, 1])", "either({v}, x[i, 0] > 0)", "({v} or 1) + bulky(x[i])", "sum({v} for _ in (1, 2))"),
    *("sum([x[i, k] for k in range(2)])", "{v} if x[i, 2] > 1 else {v}"),
]
STATEMENTS = [
    *["{v} = {e}"] * 5,
    "{v}, {v} = {v}, {e}",
    "{v} += bulky(x[i])",
    "spent = x[i] * bulky(x[0])",
    "x[i, 0] = {v}",
    "log.append({v})",
    "log.append({v} is {v})",
    "log.append(look())",
    "row = x[i] + 1; log.append([row[k] for k in range(2)])",
]
HEADS = [
    "if x[i, {k}] > 0:",
    "if {v} is None:",
    "if {v}:",
    "for i in range(3):",
    "for i in range(i % 3, 9):",
    "try:",
]


def generated_body(chance):
    def filled(text):
        while "{" in text:
            text = text.replace("{e}", chance.choice(VALUES), 1).replace("{v}", chance.choice("abc"), 1)
            text = text.replace("{k}", str(chance.randrange(3)), 1)
        return text

    def block(depth, count):
        lines = []
        for _ in range(count):
            if depth == 0 or chance.random() < 0.6:
                lines.append(filled(chance.choice(STATEMENTS)))
                continue
            head = chance.choice(HEADS)
            lines += [filled(head), *inner(depth - 1, 2)]
            if head == "try:":
                lines += ["except (TypeError, ValueError, ZeroDivisionError):", *inner(0, 1)]
        return lines

    def inner(depth, count):
        return ["    " + line for line in block(depth, count)]

    body = ["try:", *inner(2, 4), "except (TypeError, ValueError, ZeroDivisionError):", "    log.append(i)"]
    start = [
        "a, b, c, log = 0, 0.5, n, []",
        f"for i in range({chance.choice([4, 12])}):",
        "    x[i, 1] += bulky(x[i])",
    ]
    return "\n".join([*start, *("    " + line for line in body)])


FIRST = int(os.environ.get("SEED", "0")) * 1_000_000
SEEDS = range(FIRST, FIRST + int(os.environ.get("PROGRAMS", "40")))


def function_source(seed):
    body = textwrap.indent(generated_body(random.Random(seed)), "    ")
    return f"{HELPERS}def program(x, n):\n{body}\n    return a, b, c, log\n"


@pytest.mark.parametrize("seed", SEEDS)
def test_functions_agree_with_numpy(seed):
    source, scope = function_source(seed), {}
    print(source)
    exec(source, scope)
    jitted = jitscope.jit(scope["program"], mode="graph")
    for contents in range(2):
        agree(scope["program"], jitted, [noise(12, 3, seed=contents), np.float64(3) if seed % 2 else 1000])
    assert jitscope.stats(jitted)["graph_calls"] == 2


@pytest.mark.parametrize("value", ["(0, 0.0)", "(i, x[i, 1])"])
def test_a_tuple_stays_one_object_through_a_loop(value):
    scope = {}
    source = f"""
def program(x):
    b, c, log = (0, x[0, 0]), (0, x[0, 0]), []
    for i in range(12):
        if x[i, 0] > 0:
            log.append(b is c)
        b = {value}
        if x[i, 2] > 0:
            c = b
    return log, b is c
"""
    exec(source, scope)
    jitted = jitscope.jit(scope["program"], mode="graph")
    for contents in range(4):
        agree(scope["program"], jitted, [noise(12, 3, seed=contents)])


def test_loops_at_the_top_level_agree_with_numpy(tmp_path):
    paths = []
    for seed in SEEDS[:3]:
        start = "np.seterr(all='ignore'); x, n = np.random.default_rng(0).normal(size=(12, 3)), 1000"
        body = generated_body(random.Random(seed))
        paths.append(tmp_path / f"types{seed}.py")
        paths[-1].write_text(f"{HELPERS}{start}\n{body}\nprint(repr((a, b, c, log, x.tolist())))\n")
    differences, loops = run_with_dice(tmp_path / "run.jitscope", "scripts", *paths)
    assert differences == ""
    assert any(loop["graph_calls"] for loop in loops)
