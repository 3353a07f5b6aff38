"""Lists and dicts that a graph grows, reads and changes while it runs."""

import collections
import sys

import numpy as np
import pytest
from oracle import agree, check, ramp, reason_for

import jitscope


def gather(x, log):
    for step in range(len(x)):
        log.append(x[step] * 2)
        log.append((step, float(x[step]), None, [x[:2].copy()]))


def recur(x, path):
    while len(path) < 30:
        path.append(path[-1] * x[0] + path[len(path) // 2])
    return np.array(path), np.mean(path), min(path), max(path), sum(path), np.median(path)


def relax(x, cells):
    for step in range(1, 20):
        cells[step] = cells[step - 1] + x[step % 3]
    return cells[7]


def weigh(x, weights):
    total = 0.0
    for place, weight in enumerate(weights):
        total += weight * x[place % 3] + weights[int(x[0]) + place // 2]
    return total


def search(x, queue):
    for item in queue:
        if item < 50:
            queue.append(item + float(x[1]))


@pytest.mark.parametrize(
    ("function", "items"),
    [
        (gather, []),
        (recur, [np.float64(1)]),
        (relax, list(np.zeros(20))),
        (weigh, [0.5 * each for each in range(300)]),
        (search, [1.0, 2.5]),
    ],
)
def test_a_loop_over_the_callers_list_is_one_graph(function, items):
    check(function, ramp(20), items)


@pytest.mark.parametrize("function", [recur, relax, weigh, search])
def test_other_items_and_lengths_agree(function):
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    for count in (0, 1, 25, 300):
        for items in (
            [1.5] * count,
            [2] * count,
            [1.5] * count + [2],
            [2**70] * count,
            [np.float32(1)] * count,
        ):
            agree(function, jitted, (ramp(3), items))
            agree(function, jitted, (ramp(3), tuple(items)))
        agree(function, jitted, (ramp(3), [1.5] * count + ["a", 1.5]))
        agree(function, jitted, (ramp(3), [np.ones(2)] * count))


def best(x):
    scores = []
    for each in x:
        scores.append(each * each - 3 * each)
    return np.min(scores), scores


def triangle(x):
    rows, last = [], [0.5]
    for count in range(len(x)):
        before, row = last, [1.0]
        for each in x[:count]:
            row.append(float(each) + row[-1])
        rows.append(row)
        last = row
    return rows, before, last


def entropies(x):
    total, shares = 0.0, None
    for count in range(1, len(x)):
        shares = [each * np.log2(each) for each in x[:count] if each > 2 or count < 3]
        total += sum(shares) + len(shares)
    return total, shares


@pytest.mark.parametrize("function", [best, triangle, entropies])
def test_a_list_of_its_own_grows_in_a_native_loop(function):
    check(function, ramp(90))


def test_a_failed_check_finds_its_own_lists_as_they_are():
    def walk(x, stop):
        for _ in range(99):
            seen = [x[0]]
            for step in range(stop):
                seen.append(seen[-1] + x[step])
            try:
                stop += 1 + int(x[stop] < 0)
            except IndexError:
                return seen, stop
        return None

    check(walk, ramp(90), 70, compiled=False)


def test_a_list_that_is_reached_in_two_ways_shows_its_changes():
    def grow(x, first, second):
        before = len(second)
        for each in x:
            first.append(each)
        second[0] = x[1]
        return before, len(second), second[-1], first[0]

    jitted = jitscope.jit(grow, mode="graph")
    shared = [np.float64(7)]
    for lists in [([np.float64(7)], [np.float64(8)]), (shared, shared)] * 2:
        agree(grow, jitted, (ramp(12), *lists))


def test_a_large_array_that_is_still_in_use_is_appended_by_python():
    def keep(x, log):
        y = x * 2
        log.append(y)
        y += 1
        return log[0] is y

    assert "goes on using" in reason_for(keep, ramp(300), [])
    assert "goes on using" not in reason_for(keep, ramp(3), [])


def test_an_array_that_is_not_read_again_and_a_view_are_appended_in_the_graph():
    def keep(table, log):
        for row in table:
            twice = row * 2
            log.append((twice, row))
        table += 1
        return [each for each in table if each[0] > 9]

    check(keep, ramp(70, 2), [])
    table, log = ramp(70, 2), []
    rows = jitscope.jit(keep, mode="graph")(table, log)
    assert all(view.base is table.base or view.base is table for view in [*rows, log[0][1]])


def test_an_object_of_the_callers_is_appended_itself():
    def keep(x, log):
        log.append(x)
        x += 1

    x, log = ramp(3), []
    jitscope.jit(keep, mode="graph")(x, log)
    assert log[0] is x


def test_an_item_with_a_finaliser_dies_when_it_is_replaced():
    events = []

    class Noisy:
        def __del__(self):
            events.append(len(events))

    def clear(x, cells):
        for step in range(12):
            cells[step] = x[0]
            events.append("stored")

    jitscope.jit(clear, mode="graph")(ramp(1), [0.0, Noisy(), *[0.0] * 300])
    assert events[:3] == ["stored", 1, "stored"]


def count_pairs(x, counts):
    for step in range(1, len(x)):
        pair = int(x[step] % 3), "then", int(x[step - 1] % 2)
        counts[pair] = counts.get(pair, 0) + 1
        counts[int(x[step] % 5)] = 2 * (pair in counts)


def add_up(x, sums):
    for each in x.astype(int):
        sums[each % 4] += 0.5


@pytest.mark.parametrize(
    ("function", "table"),
    [
        (count_pairs, {}),
        (count_pairs, {1: 5}),
        (add_up, collections.defaultdict(float)),
        (add_up, dict.fromkeys(range(4), 1.0)),
    ],
)
def test_keys_that_only_the_run_knows(function, table):
    jitted = check(function, ramp(99), table)
    others = [{}, {0: 1, 1: 2.0, 2: np.float32(1), 3: None}, {0: np.zeros(1)}, collections.Counter()]
    for other in [*others, collections.defaultdict(int), collections.defaultdict(list)]:
        agree(function, jitted, (ramp(99), other))


def test_a_dict_that_is_reached_in_two_ways_shows_its_changes():
    def update(x, first, second):
        for each in x.astype(int):
            first[each % 2] += 1.0
        return second[0]

    jitted, shared = jitscope.jit(update, mode="graph"), {0: 0.0, 1: 0.0}
    for tables in [(dict(shared), dict(shared)), (shared, shared)] * 2:
        agree(update, jitted, (ramp(99), *tables))


def test_an_index_from_the_data_chooses_among_a_few_objects():
    moves = [np.array([0, 1]), [1, 0], (-1, 0)]

    def walk(x, visits):
        place, step = [0, 0], 0
        while place != [5, 7] and place not in [[-9, 0], (1, 1)] and step < 90:
            move = moves[int(x[step]) % 3]
            place = [int(place[0] + move[0]), int(place[1] + move[1])]
            visits[step * step % 2].append(step)
            step += 1
        return place, x[visits[0]]

    jitted = check(walk, ramp(99) ** 2 // 7, [[1], [2]], compiled=None)
    assert "run time" not in jitscope.explain(jitted)
    agree(walk, jitted, (np.repeat([1.0, 0.0], [5, 94]), [[1], [2]]))


def test_a_list_beside_a_numpy_scalar_becomes_an_array():
    check(lambda x, many: ([x[0], 2] - x[1], x[0] / (1, 2), many + x[2]), ramp(3), [0.5] * 300)
    check(lambda x: [x[0]] * x.argmax(), ramp(3), compiled=False)


@pytest.mark.parametrize("sign", ["<", "<=", "==", "!=", ">", ">="])
def test_tuples_compare_item_by_item(sign):
    function = eval(f"lambda x: ((x[0].item(), int(x[1])) {sign} (1.0, 2), [x[0].item()] {sign} [1, 2])")
    jitted = check(function, ramp(2))
    for pair in [(1, 1), (1, 3), (0, 9), (2, 0), (np.nan, 2)]:
        agree(function, jitted, [np.array(pair, float)])


def test_the_least_of_tuples_is_kept_in_a_loop():
    def least(x):
        best = (np.inf, 0)
        for place, each in enumerate(x % 7):
            best = min(best, (each, -place))
        return best

    check(least, ramp(99))


@pytest.mark.parametrize("missing", [np.nan, -1.5])
def test_an_item_keeps_its_identity_where_that_shows(missing):
    def total(x, items, table):
        found = 0.0
        for each in items:
            found += x[0] * (each is not missing) + (table[int(x[0])] is missing)
        return found

    def copy_over(x, items, copies):
        for place in x.astype(int):
            copies[place] = items[place]
        return copies == items, items.index(max(items))

    items = [missing, 1.0] * 150
    assert jitscope.jit(total, mode="graph")(ramp(1), items, {1: missing}) == 450
    copied = jitscope.jit(copy_over, mode="graph")(ramp(300) - 1, items, [0.0] * 300)
    assert copied == (True, items.index(max(items)))


def test_a_callback_that_looks_at_an_appended_array_finds_that_array():
    def meddle():
        sys._getframe(1).f_locals["twice"][0] = 0

    def keep(x, log):
        twice = x * 2
        log.append(twice)
        meddle()

    check(keep, ramp(3), [], compiled=False)


def test_numpy_refuses_to_write_to_a_list():
    check(lambda x, log: (log.append(x[0]), np.put(log, 0, 5.0)), ramp(3), [1.0], compiled=False)


def test_a_dict_with_odd_keys_or_of_an_objects_attributes_is_left_to_python():
    class Touchy:
        def __hash__(self):
            return 3

        def __eq__(self, other):
            raise ValueError

    def fill(x, table, holder):
        holder.count = 0
        try:
            for each in x:
                holder.count += 1
                table[each] = 1
        except ValueError:
            pass
        return holder.count

    jitted, holder = jitscope.jit(fill, mode="graph"), Touchy()
    assert jitted(np.arange(99), {Touchy(): 1}, Touchy()) == 4
    jitted(np.arange(99), vars(holder), holder)
    assert list(vars(holder))[:2] == ["count", 0]
