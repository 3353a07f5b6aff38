"""Control flow, side effects, language features, random state and threads."""

import collections
import contextlib
import functools
import gc
import io
import math
import random
import threading
import weakref

import numpy as np
from helpers import attempt, ramp

TICKS = 0


def case_loop_variable_survives_or_stays_unbound(jit):
    @jit
    def f(x, start, stop, step):
        for i in range(start, stop, step):
            last = x * i
            i += 100
        return last + i

    return [
        attempt(f, ramp(2), *r)
        for r in ((0, 3, 1), (0, 4, 1), (5, -4, -4), (3, 3, 1), (0, 3, 0), (0, 3.0, 1))
    ]


def case_try_except_else_finally_order(jit):
    @jit
    def f(x, y, log):
        z = x * 2
        try:
            z = z + 1
            z = z + y
            log.append("body")
        except ValueError:
            log.append("except")
            return z * -1
        else:
            log.append("else")
        finally:
            log.append("finally")
            x += 1
        return z

    x, log = ramp(3), []
    return [
        [attempt(f, x, y, log) for y in (ramp(3), ramp(3), ramp(2), None, 1)],
        x,
        log,
    ]


def case_context_manager_sees_writes_and_suppresses(jit):
    log = []

    class Watch:
        def __init__(self, array):
            self.array = array

        def __enter__(self):
            log.append(self.array.copy())
            return self.array

        def __exit__(self, kind, error, trace):
            log.append([self.array.copy(), kind and kind.__name__])
            return kind is IndexError

    @jit
    def f(x, i):
        y = x * 2
        with Watch(y) as z:
            z += 1
            z[i] = 0
            z *= 10
        return y + 1

    return [[f(ramp(3), i) for i in (0, 1, 5, 0)], log]


def case_generator_is_lazy_and_accepts_send(jit):
    @jit
    def f(x):
        k = yield x * 2
        yield x * k
        return x.sum()

    out = []
    for k in (3, 0.5):
        x = ramp(3)
        gen = f(x)
        x += 1
        out.append(next(gen))
        x += 1
        out.append(gen.send(k))
        try:
            next(gen)
        except StopIteration as stop:
            out.append(stop.value)
    return out


def case_iterator_argument_is_consumed_exactly(jit):
    @jit
    def f(x, source):
        for k, _ in zip(source, range(2)):
            x = x * k + 1
        return x + next(source, -1)

    log = []

    def numbers():
        for k in range(1, 10):
            log.append(k)
            yield k

    source = numbers()
    return [[f(ramp(2), source), len(log)] for _ in range(4)]


def case_comprehension_scope_and_late_binding(jit):
    @jit
    def f(x, n):
        i = 50
        scaled = [x * i for i in range(n) if i != 1]
        late = [lambda v: v + i for i in range(n)]
        named = {k: (last := x - k) for k in range(n)}
        return scaled, [g(x) for g in late], named, last * i

    return [attempt(f, ramp(2), n) for n in (3, 3, 4, 0)]


def case_print_order_and_values(jit):
    @jit
    def f(x):
        print("start", x[0])
        x *= 2
        print("doubled", x, f"{x.sum():.1f}")
        x += 1
        print("end", repr(x[0]))
        return x - 1

    x, stream = ramp(3), io.StringIO()
    with contextlib.redirect_stdout(stream):
        out = [f(x) for _ in range(3)]
    return [out, stream.getvalue()]


def case_appended_arrays_keep_identity(jit):
    @jit
    def f(x, history):
        y = x * 2
        for _ in range(2):
            history.append(y)
            history.append(y + 0)
            y += len(history)
        return y

    history = []
    results = [f(ramp(2), history) for _ in range(3)]
    return [history, [[h is r for h in history] for r in results]]


def case_list_changes_while_iterated(jit):
    @jit
    def f(x, work):
        for k in work:
            x = x * 2 + k
            if k > 1:
                work.append(k // 2)
        return x

    work = [4]
    return [f(ramp(2), work), f(ramp(2), work), f(ramp(2), [4]), work]


def case_nonlocal_and_global_writes(jit):
    global TICKS
    TICKS, total = 0, np.zeros(2)

    def read():
        return total + TICKS

    @jit
    def f(x):
        global TICKS
        nonlocal total
        TICKS += 1
        total = total + x * TICKS
        return read() * 2

    return [[f(ramp(2)) for _ in range(4)], total, TICKS]


def case_side_effects_run_once_around_opaque_call(jit):
    log = []

    @functools.cache
    def weight(n):
        log.append(f"computed {n}")
        return n / 2

    @jit
    def f(x):
        log.append("before")
        x += 1
        y = x * 2 + weight(len(x)) * np.array(sorted(x.tolist(), reverse=True))
        log.append("after")
        return y

    x = ramp(3)
    return [f(x), f(x), f(ramp(2)), x, log, weight.cache_info().hits]


def case_match_unpacking_and_container_types(jit):
    Pair = collections.namedtuple("Pair", "low high")

    @jit
    def f(x, spec):
        first, *middle, last = x * 2
        match spec:
            case {"scale": k}:
                return Pair(first * k, x * k)
            case [a, b] if a < b:
                return [middle, x + b]
            case _:
                return {"last": last, "rest": (x - 1,)}

    results = [f(ramp(n), spec) for n in (4, 2) for spec in ({"scale": 2}, (1, 2), (2, 1))]
    return [
        [[type(r).__name__, tuple(r) if isinstance(r, Pair) else r] for r in results],
        attempt(f, ramp(1), None),
    ]


def case_locals_visible_to_introspection(jit):
    @jit
    def f(x, k):
        y = x * k
        hidden = y + 1
        return eval("hidden * 2 + y"), locals()["hidden"] - 1

    return [f(ramp(3), 2), f(ramp(3), 2), f(ramp(2), 0.5)]


def case_arrays_are_released_after_call(jit):
    @jit
    def f(x):
        return x * 2 + 1

    out = []
    for _ in range(3):
        x = ramp(4)
        y = f(x)
        refs = weakref.ref(x), weakref.ref(y)
        out.append(y.copy())
        del x, y
        gc.collect(0)
        out.append([ref() is None for ref in refs])
    return out


def case_generator_draws_advance_in_order(jit):
    @jit
    def f(x, rng):
        rng.random(2)
        a = rng.normal(size=x.shape)
        b = rng.normal(size=x.shape)
        return x + a - b * rng.integers(1, 9)

    rng = np.random.default_rng(5)
    return [
        [f(ramp(3), rng) for _ in range(3)],
        f(ramp(3), np.random.default_rng(5)),
        rng.random(),
    ]


def case_stdlib_random_is_not_constant(jit):
    @jit
    def f(x):
        order = list(range(len(x)))
        random.shuffle(order)
        return x[order] * random.random() + random.randint(0, 99)

    saved = random.getstate()
    random.seed(11)
    try:
        return [[f(ramp(5)) for _ in range(4)], random.random()]
    finally:
        random.setstate(saved)


def case_threads_share_one_function(jit):
    @jit
    def f(x, k):
        y = x * k + 1
        return (y - y.mean()) * y.max()

    barrier, results = threading.Barrier(4), [None] * 4

    def work(slot):
        x = ramp(4000 + slot % 2, dtype=("f8", "i8")[slot // 2])
        barrier.wait(timeout=60)
        results[slot] = [f(x, slot + k) for k in range(5)]

    threads = [threading.Thread(target=work, args=(slot,)) for slot in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return results


def case_other_thread_calls_while_one_is_suspended(jit):
    @jit
    def f(x, pause):
        y = x * 2 + 1
        pause()
        return y * x

    inner = []

    def run_other():
        thread = threading.Thread(target=lambda: inner.append(f(ramp(3) * 10, lambda: None)), daemon=True)
        thread.start()
        thread.join(timeout=60)
        inner.append(thread.is_alive())

    return [f(ramp(3), run_other), f(ramp(3) + 1, run_other), inner]


def case_iterating_array_sees_writes_ahead(jit):
    @jit
    def f(x):
        for i, item in enumerate(x):
            if i + 1 < len(x):
                x[i + 1] += item * 2
            item *= 3
        return x

    return [f(ramp(5)), f(ramp(5)), f(ramp(3, 2))]


def case_scalar_extraction_gives_python_types(jit):
    @jit
    def f(x):
        total = (x * 0.5).sum()
        return (
            total,
            total.item(),
            int(total),
            round(total),
            round(total, 1),
            math.floor(total),
            bool(total),
            total > 1,
            (total > 1) is True,
            (x + 1).tolist(),
        )

    return [f(np.array(v, d)) for v, d in (([2, 3], "f8"), ([3, 4], "f8"), ([-2, -3], "f4"), ([1, -1], "i8"))]
