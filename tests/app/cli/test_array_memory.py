"""Which lines the memory of arrays is put down to."""

import pytest
from programs import python, report, write
from sampled import Run


def test_a_second_recording_is_refused_without_harm_to_the_first(tmp_path):
    source = f"""
        import contextlib, jitscope, numpy as np
        with jitscope.record({str(tmp_path / "first")!r}):
            with contextlib.suppress(jitscope.Error), jitscope.record({str(tmp_path / "second")!r}):
                pass
            kept = np.empty(4 << 20)
            with contextlib.suppress(MemoryError):
                kept.resize(1 << 55, refcheck=False)
            other = np.empty(4 << 20)
        """
    assert python(write(tmp_path / "main.py", source)).returncode == 0
    assert report(tmp_path / "first")["memory"]["peak_array_bytes"] >> 20 == 64


def test_memory_is_put_down_to_the_lines_that_made_it(tmp_path):
    run = Run(
        tmp_path,
        """
        def elsewhere():
            global other
            other = np.ones(5 << 20)  # thread

        kept = np.ones(10 << 20)  # kept
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        (kept * 2).sum()  # temporary
        del kept
        for _ in range(100):
            other.copy()  # churn
        """,
        "--set",
        "mode=eager",
    )
    memory, mebibyte = run.report["memory"], 1 << 20
    held = {
        mark: run.line(mark, memory["lines"])["held_bytes"]
        for mark in ("kept", "thread", "temporary", "churn")
    }
    assert {mark: round(size / mebibyte) for mark, size in held.items()} == {
        "kept": 80,
        "thread": 40,
        "temporary": 80,
        "churn": 0,
    }
    assert round(memory["peak_array_bytes"] / mebibyte) == 200
    assert memory["peak_resident_bytes"] > 200 * mebibyte
    assert run.line("churn", memory["lines"])["allocated_bytes"] == 4000 * mebibyte


def test_small_arrays_are_counted_by_samples(tmp_path):
    run = Run(tmp_path, "kept = [np.empty(100) for _ in range(400_000)]  # small")
    line = run.line("small", run.report["memory"]["lines"])
    assert line["held_bytes"] == pytest.approx(320e6, rel=0.2)
    assert line["allocated_bytes"] == pytest.approx(320e6, rel=0.2)
