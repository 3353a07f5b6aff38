"""Jitted functions pickle, and work in processes made by fork, spawn and a fork server."""

import pytest
from programs import python, write

POOL = """
    import concurrent.futures, multiprocessing, sys, threading, jitscope, numpy as np

    @jitscope.jit(mode="graph")
    def wave(x):
        return np.sqrt(x * x + 1)

    def plain(x):
        return x * 3

    class Model:
        def __init__(self, gain): self.gain = gain
        @jitscope.jit(mode="graph")
        def apply(self, x): return x * self.gain

    def call_both_ways(function, size):
        x = np.arange(float(size))
        before = jitscope.stats(function)["graph_calls"]
        return function(x), jitscope.stats(function)["graph_calls"] - before

    def keep_compiling(stop):
        for size in range(2, 10**9):
            if stop.is_set(): return
            jitscope.jit(plain, mode="graph")(np.ones(size))
            wave(np.ones(300_000))

    if __name__ == "__main__":
        # Its entries, the compiler and the pool of threads are all in use when the children start.
        wave(np.ones(300_000))
        stop = threading.Event()
        threading.Thread(target=keep_compiling, args=(stop,)).start()
        functions = {
            wave: wave.__wrapped__,
            Model(2).apply: lambda x: x * 2,
            jitscope.jit(plain, mode="graph"): plain,
        }
        try:
            context = multiprocessing.get_context(sys.argv[1])
            with concurrent.futures.ProcessPoolExecutor(2, context) as pool:
                for function, oracle in functions.items():
                    for size in (300_000, 7):
                        result, graph_calls = pool.submit(call_both_ways, function, size).result()
                        print((result == oracle(np.arange(float(size)))).all(), graph_calls)
        finally:
            stop.set()
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_run_functions_and_methods_as_graphs(tmp_path, method):
    result = python(write(tmp_path / "main.py", POOL), method)
    assert result.stdout == "True 1\n" * 6, result.stderr


def test_cloudpickle_takes_what_the_other_process_cannot_import(tmp_path):
    script = write(
        tmp_path / "main.py",
        """
        import cloudpickle, pickle, subprocess, sys, jitscope, numpy as np
        OFFSET = 1
        @jitscope.jit(mode="graph")
        def shift(x): return x + OFFSET
        @jitscope.jit(mode="graph")
        def power(x, n): return shift(x) if n == 0 else x * power(x, n - 1)
        class Model:
            @jitscope.jit(mode="graph")
            def apply(self, x): return shift(x) * 2
        def scaler(k): return jitscope.jit(lambda x: x * k, mode="graph")
        assert pickle.loads(pickle.dumps(shift)) is shift
        shift(np.ones(1))
        loader = '''if True:
            import pickle, sys, jitscope, numpy as np
            for function, arguments in pickle.load(sys.stdin.buffer):
                print(function(np.full(1, 2), *arguments), jitscope.stats(function)["graph_calls"])
        '''
        sent = [(shift, ()), (power, (2,)), (Model().apply, ()), (scaler(5), ())]
        subprocess.run([sys.executable, "-c", loader], input=cloudpickle.dumps(sent))
        """,
    )
    result = python(script)
    assert result.stdout == "[3] 1\n[12] 1\n[6] 1\n[10] 1\n", result.stderr
