"""What all devices share: replays, memory, failures, threads and recording."""

import gc
import signal
import threading

import numpy as np
import pytest
from devices import MODES, Double, agree_on_device, check_on, needs_doubles
from oracle import assert_same, noise
from programs import functions, python, rows, write

import jitscope
from jitscope import asarray


def single(*shape, seed=0):
    return noise(*shape, dtype="float32", seed=seed)


def layer(x, w, scale):
    return np.maximum(x @ w, 0) @ w * scale


class Model:
    def __init__(self):
        self.weights = single(4, 4)
        self.last = None

    def step(self, x):
        self.weights *= 0.5
        self.last = x @ self.weights + OFFSET if isinstance(x, np.ndarray) else None
        return self.last


OFFSET = single(4, seed=3)


@pytest.mark.parametrize("mode", MODES)
def test_attributes_and_globals_are_numpys_before_and_after(mode, device):
    model, reference = Model(), Model()
    step = jitscope.jit(Model.step, mode=mode, device=device)
    for seed in range(3):
        assert step(model, single(2, 4, seed=seed)) is model.last
        reference.step(single(2, 4, seed=seed))
        assert_same(vars(model), vars(reference), rtol=1e-6)
    stats = jitscope.stats(step)
    # Three arrays go up, and two come back.
    assert (stats["transfers"], stats["host_fallbacks"], stats["compiles"]) == (15, 0, int(mode == "graph"))


def test_python_runs_between_two_stretches_on_the_device(device):
    def solve(a, b):
        return np.linalg.solve(a @ a.T + np.eye(3, dtype="float32"), b + 1) * 2

    for jitted in check_on(device, solve, single(3, 3), single(3), on_host=True, rtol=1e-4):
        assert jitscope.stats(jitted)["callbacks"] == 1


def test_a_steady_graph_is_replayed_with_new_items(device):
    jitted = jitscope.jit(layer, mode="graph", device=device, scalars_as_inputs=True)
    for seed, scale in enumerate([2.0] * 5 + [3.0, 2.0]):
        agree_on_device(layer, jitted, (single(9, 8, seed=seed), single(8, 8, seed=seed), scale), rtol=1e-6)
    assert 3 <= jitscope.stats(jitted)["replays"] <= 5


def test_eager_ops_are_not_fused_or_replayed(device):
    graph, eager = (
        jitscope.stats(each) for each in check_on(device, lambda x: -x * x + x, single(9), calls=3)
    )
    assert (eager["launches"], eager["replays"]) == (9, 0)
    assert graph["launches"] == (3 if device == "cuda" else 9)


@needs_doubles
def test_replays_are_bounded_and_end_with_their_function(device):
    gc.collect()
    double, x = Double.of(device), single(9, 9)
    before = double["live_graphs"]
    jitted = jitscope.jit(layer, mode="graph", device=device, scalars_as_inputs=True)
    for scale in range(300):
        for _ in range(3):
            assert_same(jitted(x, x, scale), layer(x, x, scale), rtol=1e-6)
    assert before + 100 < double["live_graphs"] <= 256
    del jitted
    gc.collect()
    assert double["live_graphs"] <= before


@needs_doubles
def test_out_of_memory_frees_the_pool_and_then_raises(device):
    double, items = Double.of(device), 1 << 20
    square = jitscope.jit(lambda x: x * x, mode="graph", device=device, dynamic_after=1)
    kept = asarray(np.ones(3, "float32"), device=device)
    try:
        double["memory_limit"] = 1
        with pytest.raises(MemoryError, match=f"{device} has no room for"):
            square(np.ones(7 * items, "float32"))
        # Each size fits only once the blocks of the one before have gone.
        double["memory_limit"] = double["allocated_bytes"] + 36 * items
        for size in (2, 3, 4):
            assert square(np.full(size * items, 3, "float32"))[-1] == 9
        with pytest.raises(MemoryError):
            asarray(np.ones(10 * items, "float32"), device=device)
    finally:
        double["memory_limit"] = 0
    assert (kept + 1).tolist() == [2, 2, 2]


@needs_doubles
def test_a_fault_is_raised_at_the_next_wait(device):
    x = asarray(single(4), device=device) * 2
    Double.of(device)["fail_next_sync"] = 1
    with pytest.raises(RuntimeError, match="jitscope: "):
        np.asarray(x)
    argument = single(4)
    scale = jitscope.jit(lambda x: np.multiply(x, 2, out=x), mode="graph", device=device)
    Double.of(device)["fail_next_sync"] = 1
    with pytest.raises(RuntimeError, match="jitscope: "):
        scale(argument)
    assert_same(argument, single(4))


def test_threads_share_a_device(device):
    jitted = [jitscope.jit(layer, mode=mode, device=device) for mode in MODES]
    shared, wrong = asarray(single(8, 8), device=device), []

    def work(seed):
        x = single(3, 8, seed=seed)
        for turn in range(40):
            got = np.asarray(jitted[turn % 2](x, shared, 2.0))
            if not np.allclose(got, layer(x, single(8, 8), 2.0), rtol=1e-4, atol=1e-3):
                wrong.append((seed, turn))

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []
    assert [jitscope.stats(each)["calls"] for each in jitted] == [80, 80]


def test_threads_that_write_to_parts_of_one_array_lose_nothing(device):
    def count(totals, own):
        totals[own] += 1

    jitted = jitscope.jit(count, mode="graph", device=device, scalars_as_inputs=True)
    totals = np.zeros((4, 50), "float32")

    def work(own):
        for _ in range(200):
            jitted(totals, own)

    threads = [threading.Thread(target=work, args=(own,)) for own in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(totals, np.full((4, 50), 200, "float32"))
    assert jitscope.stats(jitted)["launches"] >= 800


def test_a_signal_interrupts_a_loop_on_the_device(device):
    def spin(x, steps):
        for _ in range(steps):
            x += 1

    def interrupt(*_):
        raise TimeoutError

    jitted, x = (
        jitscope.jit(spin, mode="graph", device=device, scalars_as_inputs=True),
        np.zeros(3, "float32"),
    )
    jitted(x, 100)
    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(TimeoutError):
            jitted(x, 10**9)
    finally:
        signal.signal(signal.SIGALRM, before)
    assert x[0] == x[2] > 100


@needs_doubles
def test_auto_reaches_a_verdict_on_each_device(device):
    x, w = single(3, 8), single(8, 8)
    jitted = jitscope.jit(layer, sample_count=2)
    try:
        for where in (device, "cpu"):
            jitscope.configure(device=where)
            for _ in range(100_000):
                assert_same(jitted(x, w, 2.0), layer(x, w, 2.0), rtol=1e-5)
                if jitscope.explain(jitted).count(" serves") == (1 if where == device else 2):
                    break
    finally:
        jitscope.configure(device="cpu")
    assert (jitscope.explain(jitted).count(" serves"), jitscope.stats(jitted)["entries"]) == (2, 2)


def test_a_call_that_leaves_work_queued_is_not_timed(device):
    jitted = jitscope.jit(lambda x: x + 1, mode="graph")
    jitted(asarray(single(3), device=device))
    assert (jitscope.stats(jitted)["graph_calls"], jitscope.stats(jitted)["graph_seconds"]) == (1, None)


@needs_doubles
def test_a_recording_has_transfer_launch_and_kernel_time_apart(device, tmp_path):
    session, x, w = tmp_path / "run.jitscope", single(3, 8), single(8, 8)
    jitted = [jitscope.jit(layer, mode=mode, device=device) for mode in MODES]
    jitted[0](x, w, 2.0)
    with jitscope.record(session):
        for _ in range(12):
            for each in jitted:
                each(x, w, 2.0)
    query = """SELECT device, side, sum(calls), sum(transfers), sum(transfer_bytes),
        min(sum(transfer_ns), sum(launch_ns), sum(kernel_ns)) > 0 FROM device_work GROUP BY 1, 2"""
    each_side = (12, 36, 12 * (2 * x.nbytes + w.nbytes), 1)
    assert rows(session, query) == [(device, "eager", *each_side), (device, "graph", *each_side)]
    stats = functions(session)["layer"]
    assert stats["device"] == device
    assert 0 < stats["kernel_seconds"] < stats["total_seconds"]


def test_a_forked_child_gets_a_clear_error(device, tmp_path):
    script = f"""
        import os, numpy as np, jitscope
        x = np.ones(3, "float32")
        twice = jitscope.jit(lambda x: x * 2 + 1, mode="graph", device="{device}")
        twice(x)
        tensor = jitscope.asarray(x, device="{device}") + 1
        if os.fork() == 0:
            choose = lambda: jitscope.configure(device="{device}")
            for use in (lambda: twice(x), lambda: tensor + 1, tensor.tolist, choose):
                try:
                    use()
                except ValueError as error:
                    print(error)
            del twice, tensor
            print(jitscope.jit(lambda x: x * 2, mode="graph")(x), flush=True)
            os._exit(0)
        os.wait()
        print(tensor.tolist())
    """
    result = python("-W", "ignore", write(tmp_path / "forks.py", script))
    *errors, child, parent = result.stdout.splitlines()
    assert ["forked" in error and "spawn" in error for error in errors] == [True] * 4
    assert (child, parent, result.stderr) == ("[2. 2. 2.]", "[2.0, 2.0, 2.0]", "")


@needs_doubles
def test_a_missing_number_is_refused(device):
    with pytest.raises(jitscope.Error, match=f"{device}:2 is not available: there are only 2"):
        jitscope.configure(device=f"{device}:2")


@needs_doubles
def test_a_loop_with_a_host_fallback_reuses_its_memory(device):
    def iterate(x, steps):
        for _ in range(steps):
            x = np.logaddexp(x, 1) * 0.5
        return x

    jitted = jitscope.jit(iterate, mode="graph", device=device, scalars_as_inputs=True)
    jitted(single(3000), 20)
    before = Double.of(device)["allocated_bytes"]
    agree_on_device(iterate, jitted, (single(3000), 200))
    assert Double.of(device)["allocated_bytes"] == before
