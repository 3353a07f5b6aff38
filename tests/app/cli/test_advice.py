"""The findings that rest on samples."""

from programs import cli
from sampled import Run


def test_hot_code_that_was_never_tried_is_named_by_its_line(tmp_path):
    work = " + ".join(["np.tan(x)"] * 150)
    run = Run(
        tmp_path,
        f"""
        def main(x):
            return {work}  # in main

        x, m = np.linspace(0, 1e6, 200_000), np.ones((1200, 1200))
        main(x)
        x = {work}  # top
        m @ m @ m @ m @ m  # product
        numbers = list(range(100_000))
        for _ in a_while():
            sorted(numbers)  # plain
        """,
    )
    assert [finding["kind"] for finding in run.findings("plain")] == ["python"]
    assert [finding["function"] for mark in ("in main", "top") for finding in run.findings(mark)] == [
        "main",
        "the top level",
    ]
    assert "only once" in run.findings("in main")[0]["text"]
    assert run.findings("product") == []


def test_a_slow_callback_is_not_told_to_save_microseconds(tmp_path):
    run = Run(
        tmp_path,
        """
        def step(x):
            y = np.roll(x * 2, int(x[0]))
            time.sleep(0.024)  # pause
            return y + 1

        for _ in range(10):
            step(np.ones(100))
        """,
        "--set",
        "mode=graph",
    )
    [step] = run.report["functions"]
    [pause] = (exit for exit in step["detours"] if exit["line"] == run.number("pause"))
    assert "microseconds" not in pause["remedy"]
    assert not any("np.where" in exit["remedy"] for exit in step["detours"])
    assert sum(finding["seconds"] for finding in run.findings("pause")) < pause["seconds"] / 4


def test_a_recursion_does_not_lose_its_time_at_every_level(tmp_path):
    run = Run(
        tmp_path,
        """
        def descend(x, depth):
            y = np.unique(x * 2) + 1
            if y[0] > 0 and depth > 0:
                return descend(x, depth - 1)
            time.sleep(0.05)

        for _ in range(10):
            descend(np.ones(8), 6)
        """,
        "--set",
        "mode=graph",
    )
    lost = sum(finding["seconds"] for finding in run.report["findings"])
    assert lost <= run.report["wall_seconds"] - run.report["breakdown"]["waiting"]


def test_a_run_that_jitscope_made_slower_says_so_first(tmp_path, monkeypatch):
    """Each call waits for a compile, and then runs for a microsecond."""
    monkeypatch.setenv("JITSCOPE_CACHE_DIR", "/dev/null")
    source = """
        def first(x):
            return np.sqrt(x * 2 + 1).sum()

        for size in range(2, 60):
            first(np.ones(size))
        """
    run = Run(tmp_path, source, "--set", "mode=graph", "--set", "dynamic_after=0")
    assert "waiting for a compile for first" in run.report["slowdown"]["text"]
    assert cli("report", run.session).stdout.splitlines()[2].startswith("jitscope made this run slower")
