"""Generated programs must give NumPy's bits, exceptions and warnings.

For a longer run: PROGRAMS=50000 SEED=1 pytest -s THIS_FILE. Another SEED gives other programs.
"""

import os
import random

import pytest
from generator import Program, scope_of
from oracle import agree
from tensors import agree_on_tensors

import jitscope

PROGRAMS = int(os.environ.get("PROGRAMS", "600"))
# At the top level; each may be a loop, a branch or a try with more inside.
STATEMENTS = int(os.environ.get("STATEMENTS", "6"))
SEED = int(os.environ.get("SEED", "0"))


def agree_in_both_modes_on_tensors(function, jitted, arguments):
    assert agree_on_tensors(function, arguments) == agree_on_tensors(function, arguments, jitted)


def left_in_full_precision(jitted):
    listed = jitscope.explain(jitted).partition("not reached by mixed precision:")[2]
    return set(listed.partition("\n\n")[0].strip().splitlines())


def agree_unfused_in_mixed_precision(function, jitted, arguments):
    """The sides may differ only if they say that they left different work to Python."""
    unfused = jitscope.jit(function, mode="eager")
    try:
        with jitscope.autocast("float32"):
            agree(unfused, jitted, arguments)
    except AssertionError:
        if left_in_full_precision(unfused) == left_in_full_precision(jitted):
            raise


def compare(seed, check=agree):
    """Return whether compiled code ran."""
    program = Program(random.Random(seed), STATEMENTS)
    source, scope = program.source(), scope_of({})
    exec(source, scope)
    # The second size makes extents and numbers inputs.
    growths = [1, 0] if program.chance(15) else [0]
    settings = {"mode": "graph", "dynamic_after": 1, "scalars_as_inputs": program.chance(30)}
    jitted = jitscope.jit(scope["program"], **settings)
    try:
        for growth in growths:
            check(scope["program"], jitted, program.arguments(growth))
    except AssertionError:
        print(f"compare({seed}) differs on {program.shape} {program.layouts}:\n{source}", flush=True)
        raise
    return jitscope.stats(jitted)["graph_calls"] > 0


@pytest.mark.parametrize(
    ("check", "count"),
    [
        (agree, PROGRAMS),
        (agree_in_both_modes_on_tensors, PROGRAMS // 6),
        (agree_unfused_in_mixed_precision, PROGRAMS // 6),
    ],
    ids=["arrays", "tensors", "mixed"],
)
def test_generated_programs_agree_with_numpy(check, count):
    compiled, differing = [], []
    for seed in range(SEED * 1_000_000, SEED * 1_000_000 + count):
        # A long run should find every difference, not only the first.
        try:
            compiled.append(compare(seed, check))
        except AssertionError:
            differing.append(seed)
    print(f"{len(compiled)} programs agree, of which {sum(compiled)} ran compiled code")
    assert differing == []
    assert len(compiled) == count
    assert sum(compiled) > 0.7 * count
