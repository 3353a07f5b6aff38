"""Loops and branches run as native control flow, and still behave as Python's."""

import math
import os
import signal
import textwrap
import threading
import time

import numpy as np
import pytest
from oracle import check, noise, ramp, reason_for

import jitscope


def function_of(body):
    scope = {"np": np, "math": math}
    exec(f"def function(x):\n{textwrap.indent(textwrap.dedent(body), '    ')}", scope)
    return scope["function"]


LOOPS = {
    "running sum": """
        t = 0
        for v in x: t += v
        return t
    """,
    "enumerate and zip": """
        t = 0.0
        for i, (a, b) in enumerate(zip(x, reversed(x)), start=3): t += i * a - b
        return t
    """,
    "steps": """
        for i in reversed(range(1, len(x), 3)): x[i] += x[i - 1]
        return i
    """,
    "no iteration": """
        for i in range(int(x[0] > 99)): x = x * 2
        return x
    """,
    "early return": """
        for i in range(len(x)):
            if x[i] > 5: return i, x[i:]
        return None
    """,
    "else": """
        for v in x:
            if v > 99: break
        else: return 'none'
        return v
    """,
    "continue in while": """
        i = n = 0
        while i < 30:
            i += 1
            if x[i] < 0: continue
            n += i
        return n
    """,
    "carried array": """
        while np.abs(x).max() > 1: x = x / 2 + x[::-1] / 4
        return x
    """,
    "swapped buffers": """
        a, b = x.copy(), x * 0
        for _ in range(11):
            b[1:] = a[:-1] + 1
            a, b = b, a
        return a, b
    """,
    "rotated buffers": """
        a, b = x + 1, x + 2
        for _ in range(11): a, b = b, a + b
        return a, b
    """,
    "a kept row": """
        best = x[:2]
        for i in range(20):
            if x[i] > best[0]: best = x[i : i + 2]
        return best
    """,
    "clamped windows": """
        return [(x[max(0, i - 3) : i + 50] > 0).sum() for i in range(4)], x[int(x[0]) :][::-2]
    """,
    "moving slices": """
        for k in range(len(x) + 3): x[k:] += x[: max(len(x) - k, 0)]
    """,
    "mixed minimum": """
        for i in range(len(x)): x[i] = max(0, min(x[i], 2.5)) + 1
        return min(x[0], 1), max(x[1], 99)
    """,
    "collatz": """
        n, steps = 27 + int(x[0] > 99), 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        return steps
    """,
    "math": """
        t = 0
        for v in x: t += math.sin(v) + math.floor(v) + math.exp(-abs(v)) + round(v) + v.item() % 1.5
        return t
    """,
    "a list of totals": """
        t = [0, 0]
        for i in range(len(x)): t[0], t[1] = t[1] + x[i], t[0]
        return t
    """,
    "constants by unrolling": """
        return sum([x**k for k in range(3)] + [[x, -x][k % 2] for k in range(12)])
    """,
    "masks that shrink": """
        t = 0
        for k in range(10): t += len(x[x > k - 5])
        return t
    """,
    "membership": """
        return [int(x[i]) in (0, -1) for i in range(3)], any([x[0] > 0, x[1] > 0])
    """,
    "a warning each time": """
        for i in range(20): x[i] / (i % 7 * x[0])
    """,
    "steps that change": """
        for i in range(2, 12):
            x[i::i] += 1
            for j in range(i, 40, i): x[j] *= 2
    """,
    "tables": """
        moves, t = ((0, 1), (1, -1), (5, 2)), 0
        for i in range(99):
            dx, dy = moves[i % 3]
            t += (-1) ** i * x[dx] * dy
        return t
    """,
    "the same view on both sides": """
        v = x[1:] if x[0] > 0 else x[1:]
        return v * 2
    """,
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop(name):
    check(function_of(LOOPS[name]), noise(40))


@pytest.mark.parametrize("op", ["+", "-", "*", "/", "//", "%", "<<", ">>", "&", "|", "^", "<", "==", "**"])
def test_python_numbers_in_a_graph_are_pythons(op):
    integers = [0, 1, -1, 7, -8, 63, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
    floats = [0.0, -0.0, 1.5, -7.0, 0.1, 1e308, math.inf, math.nan]
    function = eval(f"lambda a, b: (a + 0, a.item() {op} b.item())")
    jitted = jitscope.jit(function, mode="graph")

    def outcome(each, a, b):
        try:
            return repr(each(np.array(a), np.array(b))[1])
        except (ArithmeticError, ValueError, TypeError) as error:
            return repr(error)

    for a in integers + floats:
        for b in integers[:6] + floats if op in ("<<", "**") else integers + floats:
            assert outcome(jitted, a, b) == outcome(function, a, b), (a, b)


def test_the_graph_does_not_grow_with_the_trip_count():
    def total(x, count):
        for i in range(count):
            x[i % 3] += i

    short, long = (jitscope.explain(check(total, ramp(3), count)).count("\n") for count in (20, 20_000))
    assert short == long


def test_an_int_that_outgrows_64_bits_carries_on_in_python():
    def factorial(x):
        product = 1
        for i in range(1, 40):
            x[0] += 1
            product *= i
        return product

    assert "an int outgrows 64 bits" in reason_for(factorial, ramp(2))


@pytest.mark.parametrize("index", ["i", "-i", "i - 1, 0", "np.arange(i)"])
def test_an_index_out_of_range_raises_after_the_earlier_writes(index):
    body = f"x = x{'[:, None]' * (',' in index)}\nfor i in range(99): x[{index}] += 1"
    assert "out of range" in reason_for(function_of(body), ramp(30))


def test_a_failure_in_an_inlined_frame_meets_the_handlers_of_both():
    def read(x, i):
        try:
            return x[i]
        finally:
            x[0] += 1

    def outer(x):
        total = 0
        for i in range(20):
            try:
                total += read(x, i)
            except IndexError:
                total -= 100
        return total

    check(outer, ramp(12), compiled=False)


def test_attributes_and_cells_are_carried_round_a_loop():
    class Body:
        time = 0.0

        def step(self, x):
            self.time += 0.5
            x *= 1 + self.time / 100

    count = 0

    def simulate(body, x):
        nonlocal count
        for _ in range(50):
            body.step(x)
            count += 1

    got, want = (Body(), ramp(3)), (Body(), ramp(3))
    jitted = jitscope.jit(simulate, mode="graph")
    jitted(*got)
    simulate(*want)
    assert (got[0].time, got[1].tolist(), count) == (25, want[1].tolist(), 100)
    assert jitscope.stats(jitted)["callbacks"] == jitscope.stats(jitted)["graph_breaks"] == 0


@pytest.mark.parametrize("shape", [(700, 300), (300_000,), (90, 40, 50)])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_long_stencil_on_its_own_source(shape, threads):
    def smooth(u):
        u[2:-2] += (u[:-4] - u[4:]) / u[1:-3]

    u = noise(*shape)
    u[len(u) // 2] = 0
    jitscope.configure(threads=threads)
    try:
        assert "a chunk behind" in jitscope.explain(check(smooth, u))
    finally:
        jitscope.configure(threads=0)


def test_ctrl_c_stops_a_loop_inside_its_try():
    def forever(x, log):
        try:
            while x[0] > 0:
                x[1] += 1
        finally:
            log.append("cleaned up")

    def interrupt_once_it_runs():
        while x[1] < 1000:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    x, log, jitted = ramp(2), [], jitscope.jit(forever, mode="graph")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The thread can only see the count rise if the loop lets go of the interpreter.
    threading.Thread(target=interrupt_once_it_runs).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            jitted(x, log)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert log == ["cleaned up"]
    assert jitscope.stats(jitted)["graph_calls"] == 1


def test_a_loop_sees_a_flag_that_another_thread_sets():
    class Job:
        stop = False

    def work(job, x):
        while not job.stop:
            x[0] += 1

    job, x = Job(), ramp(1)
    worker = threading.Thread(target=jitscope.jit(work, mode="graph"), args=(job, x), daemon=True)
    worker.start()
    while x[0] < 1000:
        pass
    job.stop = True
    worker.join(60)
    assert not worker.is_alive()


def test_another_thread_sees_what_a_loop_assigns_and_can_end_it():
    class Job:
        running = rounds = 0

    def work(job, x):
        job.running = True
        while job.running:
            x[0] += 1
            job.rounds += 1

    job, x = Job(), np.zeros(1)
    worker = threading.Thread(target=jitscope.jit(work, mode="graph"), args=(job, x), daemon=True)
    worker.start()
    deadline = time.monotonic() + 60
    while job.rounds < 1000 and time.monotonic() < deadline:
        pass
    job.running = False
    worker.join(60)
    assert not worker.is_alive()
    assert job.rounds == x[0] >= 1000


def test_threads_lose_no_counts_around_long_work():
    class Counter:
        calls = 0

    def count(counter, x):
        total = np.sin(x).sum()
        counter.calls += 1
        return total

    counter, x, jitted = Counter(), ramp(200_000), jitscope.jit(count, mode="graph")
    threads = [threading.Thread(target=lambda: [jitted(counter, x) for _ in range(20)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counter.calls == 80


def test_a_recurrence_sees_every_other_write_to_its_array():
    def recur(y, z, order):
        for i in range(1, len(y)):
            y[i] = y[i - 1] * 0.5 + 1
            if i % 3 == 0:
                y[i - 1 :] += 2
            if i % 4 == 0:
                y[order[i]] = -i
            z[i] = z[i - 1] + y[i]
            if i % 2 == 0:
                z.imag[i] = i
            y[0] += z[i].imag
        return y, z

    check(recur, np.ones(100), np.ones(100, complex), np.arange(100) // 8 * 8)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128", "int32"])
@pytest.mark.parametrize("odd", [1, 0, 1e30])
def test_rows_from_empty_to_long_in_one_loop(dtype, odd):
    """Control code starts the short ones itself, and the runtime the others."""

    def rows(x, y, lengths, picks):
        total = x[0]
        for n in lengths:
            total += np.dot(x[:n], y[picks[:n]]) + x[:n] @ y[n : 2 * n][::-1] + (x[:n] != 3).sum()
            y[:n] -= x[:n] * x[:n] * x[5]
            x[:n] *= y[:n] // x[1 : n + 1] if dtype == "int32" else y[:n] / x[1 : n + 1]
        return total

    x = noise(90_000, dtype=dtype)
    x[4] = min(odd, 2**30) if dtype == "int32" else odd
    lengths = np.array([3, 0, 1, 2, 9, 5, 700, 8, 40_000, 17, 3000, 6] * 2)
    check(rows, x, noise(90_000, dtype=dtype, seed=1), lengths, np.arange(40_000)[::-1].copy(), compiled=None)
