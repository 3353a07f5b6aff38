"""The worker plugin, on a cluster on loopback."""

import json

import pytest
from programs import cli, functions, python, report, write

LIBRARY = """
    import numpy as np

    def blend(x):
        return x * 0.5 + x

    def task(size):
        return sum(float(blend(np.ones(size)).sum()) for _ in range(5))
"""

PROGRAM = """
    import sys
    import numpy as np
    from distributed import Client, LocalCluster
    import jitscope, jitscope.dask

    def root(x):
        return np.sqrt(x)

    @jitscope.jit
    def in_the_script(size):
        return root(np.ones(size)) + OFFSET

    def task(size):
        import library
        return library.task(size)

    if __name__ == "__main__":
        on_loopback = dict(host="127.0.0.1", protocol="tcp://", dashboard_address="127.0.0.1:0")
        workers = dict(n_workers=2, threads_per_worker=1, processes=sys.argv[1] == "processes")
        plugin = jitscope.dask.Plugin("parts", profile="tuned.json", include=["library"], limit_count=3)
        with LocalCluster(**on_loopback, **workers) as cluster, Client(cluster) as client:
            client.register_plugin(plugin)
            for worker in client.nthreads():
                assert client.submit(task, 10, workers=[worker], pure=False).result() == 75
                for step in range(3):
                    OFFSET = np.float64(step)
                    result = client.submit(in_the_script, 4, workers=[worker], pure=False).result()
                    assert result.tolist() == [1 + step] * 4
            if sys.argv[1] == "threads":
                jitscope.dask.collect(client, "run.jitscope")
"""


@pytest.mark.parametrize("workers", ["processes", "threads"])
def test_each_worker_loads_the_profile_and_records_a_part(tmp_path, workers):
    write(tmp_path / "library.py", LIBRARY)
    settings = {"mode": "eager"}
    own = {name: {"settings": {"mode": "graph"}} for name in ("blend", "in_the_script")}
    (tmp_path / "tuned.json").write_text(json.dumps({"version": 1, "settings": settings, "functions": own}))
    result = python(write(tmp_path / "main.py", PROGRAM), workers, cwd=tmp_path)
    assert result.returncode == 0, result.stderr

    parts = sorted((tmp_path / "parts").iterdir())
    session = tmp_path / "run.jitscope"
    if workers == "processes":
        assert cli("merge", "-o", session, *parts).returncode == 0
        assert {each["name"] for each in report(session)["processes"]} == {"worker 0", "worker 1"}
    whole = report(session)
    assert whole["complete"]
    assert len(whole["processes"]) == len(parts) == (2 if workers == "processes" else 1)
    assert sorted(each["name"] for each in whole["functions"]) == ["blend", "in_the_script", "task"]
    found = functions(session)
    assert (found["blend"]["graph_calls"], found["task"]["eager_calls"]) == (10, 2)
    assert (found["in_the_script"]["graph_calls"], found["in_the_script"]["compiles"]) == (6, len(parts))


def test_bad_options_are_refused_before_they_travel(tmp_path):
    check = """
        import jitscope, jitscope.dask
        for options in ({"profile": "missing.json"}, {"mode": "fast"}, {"max_size": "1kB"}):
            try:
                jitscope.dask.Plugin("parts", **options)
            except jitscope.Error as error:
                print(error)
    """
    missing, mode, size = python(write(tmp_path / "main.py", check)).stdout.splitlines()
    assert ("missing.json" in missing, "auto" in mode, "1MB" in size) == (True, True, True)
