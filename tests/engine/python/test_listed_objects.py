"""What a graph takes from lists while it runs. PROGRAMS and SEED vary the random programs."""

import os
import random
import threading
import weakref

import numpy as np
import pytest
from oracle import is_wholly_compiled, reasons_of

import jitscope


class Spot:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Spot(self.x + other.x, self.y + other.y)

    def length(self):
        return abs(self.x) + abs(self.y)


class Body:
    drag = 0.5

    def __init__(self, number):
        self.x = number * 0.5
        self.n = number
        self.pos = np.array([number, 1.0, -2.0])
        self.vel = np.array([0.25, number * 0.1, 3.0])
        self.cell = (number, number + 1)
        self.spot = Spot(number * 0.25, 1.0)

    @property
    def speed(self):
        return np.abs(self.vel).sum()

    def move(self, dt):
        self.pos += self.vel * dt * self.drag
        self.n += 1

    def __sub__(self, other):
        return self.pos - other.pos


def described(thing, seen):
    """All that a program could tell of it, down to which objects and which memory are shared."""
    if isinstance(thing, np.ndarray | list | Body | Spot):
        if id(thing) in seen:
            return seen[id(thing)][0]
        seen[id(thing)] = (len(seen), thing)
    if isinstance(thing, np.ndarray):
        return thing.dtype, thing.shape, repr(thing.tolist()), described(thing.base, seen)
    if isinstance(thing, Body | Spot):
        return type(thing), {name: described(value, seen) for name, value in vars(thing).items()}
    if isinstance(thing, list | tuple):
        return type(thing), [described(each, seen) for each in thing]
    return type(thing), repr(thing)


def outcome(function, make_arguments):
    arguments = make_arguments()
    try:
        result = function(*arguments)
    except Exception as error:
        result = repr(error)
    return described((result, arguments), {})


def check(function, make_arguments, compiled=True, jitted=None):
    jitted = jitted or jitscope.jit(function, mode="graph")
    assert outcome(jitted, make_arguments) == outcome(function, make_arguments)
    assert "bug in jitscope" not in jitscope.explain(jitted)
    assert compiled in (None, is_wholly_compiled(jitted)), reasons_of(jitted)
    return jitted


def bodies(count=40):
    return [Body(number) for number in range(count)]


def attract(all_bodies):
    for body in all_bodies:
        for other in all_bodies:
            if other is not body:
                gap = other - body
                body.vel += gap / (1 + gap @ gap)
    for body in all_bodies:
        body.move(0.1)
        body.x = body.x + body.speed
    return body


def test_a_loop_over_like_objects_is_one_graph_of_any_length():
    jitted = check(attract, lambda: [bodies(40)])
    check(attract, lambda: [bodies(300)], jitted=jitted)
    check(attract, lambda: [bodies(301)], jitted=jitted)
    assert jitscope.stats(jitted)["entries"] <= 2
    assert jitscope.explain(jitted).count("call: attribute") < 100


def test_the_object_that_a_loop_has_chosen_is_the_lists_own():
    def nearest(all_bodies, x):
        best, least = None, np.inf
        for body in all_bodies:
            if (distance := abs(body.x - x) + body.cell[0] * 0.01) < least:
                best, least = body, distance
        return best, best.pos, best.pos[1:], isinstance(best, Body)

    check(nearest, lambda: [bodies(), 7.2])


def test_an_attribute_may_be_pythons_float_here_and_numpys_there():
    def closest(all_bodies):
        gaps = [abs(body.x - 3) for body in all_bodies]
        return min(gaps), max(gaps), all_bodies[gaps.index(min(gaps))]

    def mixed():
        made = bodies()
        for body in made[5:20]:
            body.x = np.float64(body.x)
        return [made]

    check(closest, mixed)


def test_a_trajectory_is_read_back_from_its_list():
    def by_last(y):
        path = [y * 1]
        for _ in range(100):
            path.append(path[-1] * 0.9 + np.sin(path[-1]))
        return path, np.array(path)

    def by_name(y, path):
        for step in range(100):
            if step % 3:
                y = y * 0.9 + 1
            path.append(y)
        y[0] = 5
        return y

    check(by_last, lambda: [np.ones(3)])
    check(by_name, lambda: [np.ones(3), []])


def test_rows_that_a_filter_keeps_become_an_array():
    def low(table, limit):
        return np.array([row for row in table if row[0] < limit])

    table = np.random.default_rng(0).random((50, 4))
    jitted = check(low, lambda: [table.copy(), np.float64(0.5)])
    check(low, lambda: [table.copy(), np.float64(0)], compiled=False, jitted=jitted)


def test_an_array_is_the_same_by_name_and_through_its_list():
    def both_ways(all_bodies, named):
        total = 0.0
        for body in all_bodies:
            total += np.abs(named).sum()
            np.copyto(body.vel, body.pos)
            named *= 2
            total += body.vel.sum()
        return total

    check(both_ways, lambda: [made := bodies(), made[3].vel])
    check(both_ways, lambda: [made := bodies(), made[3].vel[1, ...]], compiled=False)


def test_tuples_of_numbers_are_unpacked():
    def hits(circles, x):
        count = 0
        for left, top, radius in circles:
            count += (left - x[0]) ** 2 + (top - x[1]) ** 2 < radius**2
        return count, circles[count]

    check(hits, lambda: [[(n * 0.1, n, np.float64(9)) for n in range(300)], np.ones(2)])


def odd_one(change):
    def make():
        made = bodies()
        change(made, made[17])
        return [made]

    return make


class Heavy(Body):
    def move(self, dt):
        self.n -= 1


@pytest.mark.parametrize(
    "change",
    [
        lambda _, body: setattr(body, "x", 3),
        lambda _, body: setattr(body, "x", "text"),
        lambda _, body: setattr(body, "n", 2**63 - 1),
        lambda _, body: setattr(body, "pos", body.vel),
        lambda _, body: setattr(body, "pos", body.pos[::-1]),
        lambda _, body: setattr(body, "pos", np.ones(1)),
        lambda _, body: setattr(body, "vel", np.ones(3, "float32")),
        lambda _, body: setattr(body, "drag", 2.0),
        lambda _, body: setattr(body, "move", abs),
        lambda _, body: setattr(body, "__class__", Heavy),
        lambda _, body: delattr(body, "vel"),
        lambda _, body: body.vel.setflags(write=False),
        lambda made, body: setattr(body, "vel", made[18].pos),
        lambda made, body: setattr(body, "__dict__", vars(made[18])),
        lambda made, body: made.insert(19, body),
        lambda made, _: made.insert(19, None),
    ],
)
def test_an_odd_one_among_them_is_treated_as_in_python(change):
    jitted = check(attract, lambda: [bodies()])
    check(attract, odd_one(change), compiled=None, jitted=jitted)
    check(attract, odd_one(change), compiled=None)


def drift(all_bodies):
    step, total = Spot(0.5, -0.25), 0.0
    for body in all_bodies:
        body.spot.y *= 2
        body.spot = body.spot + step
        total += body.spot.length()
    return total


def test_objects_inside_listed_objects_are_read_changed_and_replaced():
    jitted = check(drift, lambda: [bodies(300)])

    def shared():
        made = bodies(300)
        made[7].spot = made[8].spot
        return [made]

    check(drift, shared, jitted=jitted)
    check(drift, odd_one(lambda _, body: setattr(body, "spot", None)), compiled=None, jitted=jitted)


def test_an_inner_object_that_is_watched_dies_when_it_is_replaced():
    made, seen = bodies(300), []
    watcher = weakref.ref(made[20].spot, lambda _: seen.append(made[21].spot.y))
    jitscope.jit(drift, mode="graph")(made)
    assert (watcher(), seen) == (None, [1.0])


def test_new_objects_and_views_are_appended():
    def gather(x, log):
        for row in x:
            log.append(Spot(row[0], row * 2))
            log.append((row + 1)[::-1])

    check(gather, lambda: [np.arange(60.0).reshape(20, 3), []])


def test_an_attribute_that_only_guards_can_read_is_read_by_them():
    def total(all_bodies):
        return sum([body.marks["first"] * body.x for body in all_bodies])

    def paired():
        made = bodies(20)
        for body in made:
            body.marks = {"first": made[0].pos}
        return [made]

    check(total, paired)


def test_another_thread_could_change_the_list():
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        jitted = check(lambda made: [body.pos * 2 for body in made][-1], lambda: [bodies(20)])
    finally:
        done.set()
    assert "call: attribute" not in jitscope.explain(jitted)


OBJECTS = ["a", "b", "me", "items[k]", "kept"]
ARRAYS = ["{o}.pos", "{o}.vel", "u", "w", "rows[k]", "rows[-1]"]
STATEMENTS = """
{o}.x = {o}.x * 0.5 + {v}[0]
{o}.n += 1
{o}.pos = {v} * 0.5 + 1
{o}.vel = {v}
{o}.pos += {v} * 0.25
{o}.vel[k % 3] = {o}.x
{o}.move(0.5)
{o}.cell = (k, {o}.cell[0])
u = {v}
u = {v} * 0.5
u = {v}[::-1]
u -= {v} * 0.125
w *= 0.75
np.copyto({v}, {v})
total += {v}.sum() + {o}.x + {o}.n + {o}.speed
total += ({o} is {o}) + 2 * ({o} == {o}) + 4 * ({v} is {v})
rows.append({v})
rows.append(u * 2)
log.append({o})
log.append({v}[1:])
kept = {o}
k = (k * 7 + {o}.n) % 20
look(log, {o}, {v})
total += np.array(rows).sum()
u, w = w, u
for b in items: total += b.x * {v}[1]
{v}[{v} > 4] = 1
{v}.sort()
total += ({o} - {o})[0]
total += 1 // (a.n - 25)
{o}.spot.x += {o}.spot.y + {v}[0]
{o}.spot = {o}.spot + {o}.spot
{o}.spot = {o}.spot
spot = {o}.spot
spot.y = spot.length() * 0.5
total += {o}.spot.length() + ({o}.spot is spot)
log.append({o}.spot)
log.append(Spot({o}.x, {v} * 2))
log.append(({v} * 2)[::-1])
""".strip().splitlines()


def random_program(chance):
    def filled(text):
        while "{" in text:
            text = text.replace("{v}", chance.choice(ARRAYS), 1).replace("{o}", chance.choice(OBJECTS), 1)
        return text

    lines = [
        "total, k, u, kept, log, spot = 0.0, 3, w + 1, me, [], me.spot",
        "for a in items:",
        "    b = items[(a.n * 3) % 20]",
    ]
    for _ in range(chance.randint(2, 6)):
        is_rare = chance.random() < 0.25
        lines += [f"    if a.n % {chance.randint(2, 5)} == 1:"] * is_rare
        lines.append("    " * (1 + is_rare) + filled(chance.choice(STATEMENTS)))
    lines.append("return total, k, u, kept, log, a, spot")
    return "def program(items, me, w, rows):\n" + "".join(f"    {line}\n" for line in lines)


def random_world(seed):
    chance = random.Random(seed)
    items = bodies(30)
    me = chance.choice([Body(50), items[0], items[9]])
    rows = [np.full(3, float(number)) for number in range(20)]
    w = chance.choice([np.ones(3), np.ones(3), items[6].pos, rows[3]])
    if chance.random() < 0.3:
        items[12].vel = chance.choice([items[12].pos, items[6].pos, rows[3]])
    if chance.random() < 0.3:
        items[14].spot = chance.choice([items[3].spot, me.spot])
    return items, me, w, rows


FIRST = int(os.environ.get("SEED", "0"))


@pytest.mark.parametrize("seed", range(FIRST, FIRST + int(os.environ.get("PROGRAMS", "150"))))
def test_random_programs_see_and_leave_the_same_objects(seed):
    source = random_program(random.Random(seed))
    # `iter` calls the function once, where no graph can follow.
    scope = {
        "np": np,
        "look": lambda log, *things: next(iter(lambda: log.append(repr(described(things, {}))), 0)),
    }
    exec(source, scope)
    jitted = jitscope.jit(scope["program"], mode="graph")
    print(source)
    for world in range(3):
        check(
            scope["program"], lambda world=world: random_world(seed * 3 + world), compiled=None, jitted=jitted
        )
