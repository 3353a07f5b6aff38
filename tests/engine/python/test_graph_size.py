"""One copy of a large body serves all iterations, whatever types its locals have."""

import numpy as np
import pytest
from oracle import agree, check, noise, ramp

import jitscope


def bulky(x):
    x = np.tanh(x * 0.5 + 1) - x / 3 + x[::-1] * 0.25 - 2
    x = (x + 1) * (x - 2) / (x * x + 3) + (x + 4) * (x - 5) / (x * x + 6) + (x + 7) * (x - 8) / (x * x + 9)
    x = (x + 1) * (x - 2) / (x * x + 3) + (x + 4) * (x - 5) / (x * x + 6) + (x + 7) * (x - 8) / (x * x + 9)
    return np.arcsinh(x).sum()


def copies_in(jitted):
    return jitscope.explain(jitted).partition("  graph:")[2].partition("kernel ")[0].count("arcsinh")


def search(rows, floor):
    best, place, total, pair = floor, None, 0, (0, 0.0)
    for row in range(len(rows)):
        for column in range(len(rows[row])):
            score = bulky(rows[row, column])
            total += score
            if score > best:
                best, place, pair = score, np.int64(column), (row, score)
    return best, place, total, pair, best is floor


@pytest.mark.parametrize("floor", [-np.inf, 1e9, 1000])
def test_locals_that_change_type_share_one_body(floor):
    def without_identity(rows, floor):
        best, place, total, pair = floor, None, 0, (0, 0.0)
        for row in rows:
            for column, items in enumerate(row):
                score = bulky(items)
                total += score
                if score > best:
                    best, place, pair = score, column, (column, score)
        return best, place, total, pair

    assert copies_in(check(without_identity, noise(9, 10, 3), floor)) == 1
    check(search, noise(9, 10, 3), floor, compiled=None)


def test_branches_that_each_change_a_scalars_type_make_one_graph():
    branches = "".join(f"    v{n} = 0\n    if x[{n}] > 0: v{n} = x[{n}]\n" for n in range(20))
    scope = {}
    exec(f"def function(x):\n{branches}    return {' + '.join(f'v{n}' for n in range(20))}, v3", scope)
    jitted = check(scope["function"], -ramp(20))
    for seed in range(20):
        agree(scope["function"], jitted, [noise(20, seed=seed)])
    assert jitscope.stats(jitted)["graph_breaks"] == 0


def test_an_exit_gives_such_a_local_its_own_type():
    def halve(x):
        last = None
        for step in range(len(x)):
            if x[step, 0] > 0:
                last = bulky(x[step]) if step % 2 else step
            x[step, 1] = 1 // int(x[step, 2] + 50)
        return last + 1

    jitted = jitscope.jit(halve, mode="graph")
    for seed in range(8):
        x = noise(12, 3, seed=seed)
        x[9, 2] = -50 if seed == 5 else 0
        agree(halve, jitted, [x if seed else -ramp(12, 3)])


def test_a_short_loop_around_a_large_body_is_not_unrolled():
    def rolled(rows):
        total = 0
        for row in rows:
            total += bulky(row) + sum([row[k] for k in range(2)])
        return total

    assert copies_in(check(rolled, noise(6, 4))) == 1


def test_it_is_unrolled_after_all_where_that_gives_constants():
    check(lambda x: [bulky(x.sum(axis)) for axis in range(4)], noise(2, 3, 4, 5))
    check(lambda x: np.array([x[k] * bulky(x[k]) for k in range(5)]), noise(5, 3))


def test_a_closure_keeps_what_it_shares():
    def late(x):
        read = None
        for step in range(20):
            row = x[step] * 2
            if step == 3:
                read = lambda: row  # noqa: B023, E731
        return read()

    check(late, noise(20, 2), compiled=None)


def smooth(x, depth):
    x = x * 0.5 if x[0] > 0 else x + 1
    return x if depth == 0 else x + smooth(x[::-1] * 1, depth - 1)


def test_a_recursion_that_constants_end_is_inlined_past_branches():
    check(smooth, noise(8), 5)
    check(smooth, noise(8), 60, compiled=False)


def test_a_recursion_that_data_ends_runs_compiled_at_every_level_up_to_the_limit():
    @jitscope.jit(mode="graph")
    def descend(x):
        return 0 if x[0] <= 0 else 1 + descend(x - 1)

    assert descend(np.full(2, 30.0)) == 30
    assert jitscope.stats(descend)["graph_calls"] == 31
    with pytest.raises(RecursionError):
        descend(np.full(2, np.inf))
    with pytest.raises(RecursionError):
        jitscope.jit(smooth, mode="graph")(noise(8), -1)


def test_what_follows_a_recursive_call_holds_no_copy_of_the_function():
    @jitscope.jit(mode="graph")
    def halves(x):
        return bulky(x) if x.max() - x.min() < 9 else halves(x[: len(x) // 2]) + halves(x[len(x) // 2 :])

    assert halves(ramp(32)) == sum(sum(map(bulky, half.reshape(2, 8))) for half in ramp(2, 16))
    entries = jitscope.explain(halves).split("\nentry ")
    assert any("from line" in each for each in entries)
    assert not any("arcsinh" in each.partition("from line")[2] for each in entries)
