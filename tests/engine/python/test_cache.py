import sys
import threading

import numpy as np
import pytest

import jitscope


@pytest.fixture
def unlimited_afterwards():
    yield
    jitscope.configure(limit_bytes="1GiB")


class Config:
    training = True


def test_a_miss_names_every_fact_that_differs():
    config = Config()

    @jitscope.jit(mode="graph")
    def step(x, rate):
        if config.training:
            x = x + 1
        return x * rate

    step(np.ones(32), 0.5)
    config.training = False
    step(np.ones(48, np.float32), 0.25)
    last_miss = jitscope.explain(step).split("last miss")[1]
    for fact in (
        "x.shape[0]: 32 → 48",
        "x.dtype: float64 → float32",
        "config.training: True → False",
        "rate: 0.5 → 0.25",
    ):
        assert fact in last_miss


@pytest.mark.usefixtures("unlimited_afterwards")
def test_a_lowered_limit_evicts_without_a_call_and_frees_the_constants():
    f = jitscope.jit(lambda x, table: x + table, mode="graph")
    f(np.ones(100_000), jitscope.const(np.ones(100_000)))
    assert jitscope.stats(f)["bytes"] > 800_000
    jitscope.configure(limit_bytes="500kB")
    assert [jitscope.stats(f)[key] for key in ("entries", "evictions", "bytes")] == [0, 1, 0]
    assert f(np.ones(100_000), jitscope.const(np.ones(100_000)))[0] == 2
    assert [jitscope.stats(f)[key] for key in ("entries", "eager_calls")] == [0, 1]
    assert "limit_bytes" in jitscope.stats(f)["reason"]
    jitscope.configure(limit_bytes=0)
    assert jitscope.stats(f)["reason"] == "it holds no entry now"


def test_an_entry_may_be_evicted_while_another_thread_runs_it():
    @jitscope.jit(mode="graph", limit_count=1, dynamic_after=0)
    def spin(x):
        for _ in range(2000):
            x = x * 0.5 + 1
        return x

    wrong = []

    def work(size):
        wrong.extend(size for _ in range(15) if not np.array_equal(spin(np.zeros(size)), np.full(size, 2.0)))

    threads = [threading.Thread(target=work, args=(5000 + number,)) for number in range(3)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    sys.setswitchinterval(interval)
    assert (wrong, jitscope.stats(spin)["graph_calls"], jitscope.stats(spin)["entries"]) == ([], 45, 1)
    assert jitscope.stats(spin)["evictions"] >= 2


def test_auto_compiles_the_loop_of_a_long_call_while_it_runs_and_waits_for_nothing():
    def total(x):
        result = 0.0
        for index in range(len(x)):
            result += x[index] * 0.5
        return result

    for length, has_loop_graph in ((100, False), (50_000_000, True)):
        jitted = jitscope.jit(total, adj_coef=0.1)
        jitscope.configure(limit_bytes=2**30 + length)  # Any change renews the process's budget.
        assert jitted(np.broadcast_to(1.0, length)) == length / 2
        assert jitscope.stats(jitted)["graph_calls"] == 0
        assert ("graph serves" in jitscope.explain(jitted)) == has_loop_graph


def test_a_device_that_cannot_run_is_refused():
    with pytest.raises(jitscope.Error, match="the device cuda:200 is not available"):
        jitscope.configure(device="cuda:200")
