"""Mixed precision: what it casts, where it holds, and that both modes agree."""

import contextlib
import itertools
import os
import threading
import types

import numpy as np
import pytest
from oracle import assert_same, noise, observe, ramp
from programs import cli, python, report, write
from tensors import POLICIES, to_payloads, to_tensors, types_in

import jitscope
from jitscope import asarray, autocast

WEIGHTS = noise(6, 6) / 8
half, single = np.float16, np.float32


def rounded(x):
    return x.astype(half).astype(single)


def written(x):
    x += x[0] / 3
    return x


# What a program says, and what it means in float16.
CASES = {
    "operators": (lambda x: x * 0.1 + x**2, lambda x: x.astype(half) * 0.1 + x.astype(half) ** 2),
    "list": (lambda x: np.concatenate([x, x[:1]]), lambda x: np.concatenate([x, x[:1]]).astype(half)),
    "dstack": (lambda x: np.dstack([x, x]), lambda x: np.dstack([x, x]).astype(half)),
    "optional": (lambda x: np.clip(x, None, x[0]), lambda x: np.clip(x, None, x[0]).astype(half)),
    "keyword": (lambda x: x.clip(max=x[0]), lambda x: x.clip(max=x[0]).astype(half)),
    "sum": (lambda x: (x.sum(0), np.add.reduce(x, 1)), lambda x: (rounded(x).sum(0), rounded(x).sum(1))),
    "product": (lambda x: x @ WEIGHTS, lambda x: (rounded(x) @ rounded(WEIGHTS)).astype(half)),
    "dot": (lambda x: np.dot(x[0], x[1]), lambda x: np.dot(rounded(x[0]), rounded(x[1]))),
    "uncompiled": (lambda x: np.nanmean(x), lambda x: np.nanmean(rounded(x))),
    "einsum view": (lambda x: np.einsum("ij->ji", x),) * 2,
    "widened": (lambda x: np.linalg.inv(x[:, :4] * 1), lambda x: np.linalg.inv(rounded(x[:, :4]))),
    "integers": (lambda x: x.astype("int8") * 3,) * 2,
    "scalars": (lambda x: x[0, 0] / 3,) * 2,
    "views": (lambda x: (x.T, x.copy(), x[[1, 0]]),) * 2,
    "opts out": (lambda x: (np.spacing(x), np.linalg.solve(x[:, :4], x)),) * 2,
    "dtype given": (lambda x: (np.sum(x, 0, float), np.multiply(x, 3, dtype=float)),) * 2,
    "written": (written, lambda x: np.add(x, x[0].astype(half) / 3, out=x)),
    "overflow": (
        lambda x: x * 1.0 - np.full_like(x, 1e9),
        lambda x: x.astype(half) - np.full_like(x, 1e9).astype(half),
    ),
}
# On NumPy arrays, a call that graphs cannot hold gets its arguments as they are.
ON_ARRAYS = {
    "uncompiled": np.nanmean,
    "widened": lambda x: np.linalg.inv(x[:, :4].astype(half)),
}


@pytest.mark.parametrize("case", CASES)
def test_what_is_cast(case):
    function, meaning = CASES[case]
    for mode, policy, wrap in itertools.product(["eager", "graph"], POLICIES, [to_tensors, lambda x: x]):
        meant = meaning if wrap is to_tensors else ON_ARRAYS.get(case, meaning)
        want, _, want_warnings = observe(meant, [noise(4, 6)])
        jitted = jitscope.jit(function, mode=mode, backend_policy=policy, precision="float16")
        got, _, got_warnings = observe(lambda x, run=jitted, wrap=wrap: run(wrap(x)), [noise(4, 6)])
        assert ("Tensor" in str(types_in(got))) == (wrap is to_tensors)
        assert_same(to_payloads(got), want, ulps=2 if case in ("sum", "dot") else 0)
        assert [each[1] for each in got_warnings] == [each[1] for each in want_warnings]


def test_accumulation_stays_in_float32():
    many = asarray(np.full(100_000, 1.0, half))
    with autocast("float16"):
        assert (many.sum(), many.cumsum()[-1], many @ many, many.var()) == (100_000, 100_000, 100_000, 0)
        assert (np.nancumsum(many)[-1], np.linalg.vector_norm(many * 300, ord=1)) == (100_000, 3e7)
        assert (many[:4096].reshape(1, -1) @ many[:4096])[0] == 4096


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_globals_attributes_and_large_temporaries_are_covered_and_stay_arrays(mode):
    class Model:
        def step(self):
            self.state = WEIGHTS * 2
            return np.ones(100_000) + np.ones(100_000), -np.ones(100_000)

    model = Model()
    results = jitscope.jit(Model.step, mode=mode, precision="float32")(model)
    assert [(type(each), each.dtype) for each in (*results, model.state)] == [(np.ndarray, single)] * 3
    assert (WEIGHTS * 2).dtype == np.float64


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_libraries_and_extensions_keep_their_precision(mode):
    def draw(x):
        return (
            np.random.default_rng(1).multivariate_normal(x[0], np.eye(6)),
            np.cov(x),
            np.percentile(x, 33, axis=0),
        )

    assert_same(jitscope.jit(draw, mode=mode, precision="float16")(noise(4, 6)), draw(noise(4, 6)))


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_what_stays_in_python_keeps_its_precision_and_is_reported(mode, tmp_path):
    script = write(
        tmp_path / "mixed.py",
        """
        import jitscope, numpy as np

        def spread(x):
            return np.nanstd(x), x * 2

        def lowered(x):
            with jitscope.autocast("float16"):
                return x * 2

        jitted = jitscope.jit(spread, precision="float32")
        caller = jitscope.jit(lambda x: lowered(x))
        print(*(each.dtype for each in (*jitted(np.ones(3)), caller(np.ones(3)))))
        print(jitscope.explain(jitted).partition("not reached by mixed precision")[2].strip())
        """,
    )
    session = tmp_path / "run.jitscope"
    printed = cli("record", "-o", session, "--set", f"mode={mode}", script).stdout.splitlines()
    assert printed[0] == "float64 float32 float64"
    remark = "ran in Python, where NumPy arrays keep their precision: a call to numpy.nanstd is not compiled"
    assert printed[2].strip() == f"mixed.py:4: {remark}"
    listed = cli("report", session).stdout.partition("Not reached by mixed precision")[2]
    assert f"spread (mixed.py:4) {remark}" in listed
    assert "an autocast block begins that the decorated function around it does not name" in listed


def test_both_sides_and_every_stage_of_compiling_give_one_dtype():
    @jitscope.jit(precision="float32")
    def step(x):
        y = x * 2
        seen.append(y.dtype)
        return np.sqrt(y) + x

    seen = []
    assert {step(ramp(50)).dtype for _ in range(300)} | set(seen) == {np.dtype(single)}
    assert jitscope.stats(step)["eager_calls"] > 0


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_sizes_that_fail_a_check_of_a_widened_graph_stay_in_mixed_precision(mode):
    @jitscope.jit(mode=mode, precision="float32", dynamic_after=1)
    def shifted(x, n):
        return x[n:] + x

    for size, n in [(5, 0), (6, 0), (7, 6), (8, 0), (9, 8), (4, 3)]:
        x = ramp(size).astype(single)
        assert_same(shifted(ramp(size), n), x[n:] + x)
    with pytest.raises(ValueError, match="broadcast"):
        shifted(ramp(9), 2)


def lowers_by_itself(x):
    with autocast("float16"):
        return x * 2


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_jitted_function_finds_its_block_under_any_name(mode):
    block = autocast("float16")

    def by_an_object(x):
        with block:
            return x * 2

    def double(x):
        return x * 2

    patched = jitscope.jit(lambda x: x * 2, mode=mode)
    assert patched(ramp(3)).dtype == float
    patched.__code__ = lowers_by_itself.__code__
    for jitted in (*(jitscope.jit(each, mode=mode) for each in (by_an_object, block(double))), patched):
        assert jitted(ramp(3)).dtype == half
        assert "not reached by mixed precision" not in jitscope.explain(jitted)


def test_another_librarys_autocast_leaves_an_eager_function_to_cpython():
    scope = {"other": types.SimpleNamespace(autocast=contextlib.nullcontext)}
    exec("def double(x):\n    with other.autocast():\n        return x * 2", scope)
    jitted = jitscope.jit(scope["double"], mode="eager")
    jitted(ramp(3))
    assert jitscope.stats(jitted)["graph_breaks"] == 0


def test_inlining_does_not_change_what_a_block_covers():
    def dtype_in(mode):
        inner = jitscope.jit(lambda x: lowers_by_itself(x + 1), mode=mode)

        def outer(x):
            with autocast("keep"):
                return inner(x + 1)

        return jitscope.jit(outer, mode=mode, precision="float32")(ramp(3)).dtype

    assert dtype_in("eager") == dtype_in("graph") == np.float64


def test_any_number_of_signatures_stay_in_mixed_precision():
    jitted = jitscope.jit(lambda x, name: x * 2 if name else x, mode="eager", precision="float16")
    assert {jitted(ramp(3), f"name {number}").dtype for number in range(300)} == {np.dtype(half)}


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_signal_during_a_compile_in_mid_call_unwinds_the_frames(mode):
    source = f"""if True:
        import signal, jitscope, numpy as np

        def interrupt(*_):
            raise TimeoutError

        @jitscope.jit(mode={mode!r}, precision="float32")
        def step(x):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                while True:
                    x = np.stack([np.sin(x[: 9 + n]).sum() * x for n in range(30)]).mean(0)
            finally:
                print("unwound")

        signal.signal(signal.SIGALRM, interrupt)
        try:
            step(np.ones(64))
        except TimeoutError:
            print("raised")"""
    assert (
        python("-c", source, env=os.environ | {"JITSCOPE_CACHE_DIR": os.devnull}).stdout
        == "unwound\nraised\n"
    )


def test_blocks_nest_and_belong_to_their_thread():
    x, seen = asarray(ramp(3)), []
    with autocast("float16"):
        with autocast(np.float32):
            seen.append((x + 1).dtype)
            with autocast("keep"):
                seen.append((x + 1).dtype)
        thread = threading.Thread(target=lambda: seen.append((x + 1).dtype))
        thread.start()
        thread.join()
        seen += [(x + 1).dtype, (ramp(3) + 1).dtype]
    with pytest.raises(ValueError, match="broadcast"), autocast("float16"):
        x + ramp(2)
    assert [*seen, (x + 1).dtype] == [single, float, float, half, float, float]
    with pytest.raises(jitscope.Error, match="one of keep, float32, float16, not 'int8'"):
        autocast("int8")


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_function_follows_the_block_around_it_or_inside_it(mode):
    @jitscope.jit(mode=mode)
    def scale(x):
        with autocast("float32"):
            inner = x * 2
        return inner, x * 2

    def dtypes():
        return [each.dtype for each in scale(ramp(3))]

    for _ in range(2):
        assert dtypes() == [single, float]
        assert autocast("float16")(dtypes)() == [single, half]


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_callee_inherits_unless_it_has_its_own_precision(mode):
    def outer(x):
        return callee(x), x + 1

    jitted = jitscope.jit(outer, mode=mode, precision="float16")
    for settings, dtype in [
        ({}, half),
        ({"precision": "keep"}, float),
        ({"precision": "float32"}, single),
        ({}, half),
    ]:
        callee = jitscope.jit(lambda x: x * 2, **settings)
        assert [each.dtype for each in jitted(ramp(3))] == [dtype, half]


def test_another_thread_keeps_numpys_own_results_meanwhile():
    def wait(x):
        thread = threading.Thread(
            target=lambda: seen.extend([(x + x).dtype, x.sum().dtype, np.dot(x, x).dtype])
        )
        thread.start()
        thread.join()
        return x + x

    seen = []
    assert jitscope.jit(wait, mode="eager", precision="float16")(ramp(3)).dtype == half
    assert seen == [float] * 3


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_recording_changes_no_precision(mode, tmp_path):
    script = write(
        tmp_path / "blocks.py",
        """
        import jitscope, numpy as np

        @jitscope.jit
        def lowered(x):
            with jitscope.autocast("float32"):
                return x * 2

        def plain(x):
            return x + 1

        def caller(x):
            return lowered(x + 1), x * 3

        for _ in range(2):
            with jitscope.autocast("float16"):
                print(plain(np.ones(3)).dtype, plain(jitscope.asarray(np.ones(3))).dtype)
            print(*(each.dtype for each in caller(np.ones(3))))
        """,
    )
    result = cli("record", "-o", tmp_path / "run.jitscope", "--set", f"mode={mode}", script)
    assert result.stdout == "float64 float16\nfloat32 float64\n" * 2, result.stderr


def test_the_report_gives_the_error_of_pure_graphs_only(tmp_path):
    script = write(
        tmp_path / "mixed.py",
        """
        import numpy as np

        def third(x):
            return x / 3

        def blow_up(x):
            return x * 1e4 * 1e4

        def count(x):
            x += np.ones(4)

        x, calls = np.ones(4), np.zeros(4)
        for _ in range(8):
            third(x), blow_up(x), count(calls)
        print(calls[0])
        """,
    )
    session = tmp_path / "run.jitscope"
    assert (
        cli("record", "-o", session, "--set", "mode=graph", "--set", "precision=float16", script).stdout
        == "8.0\n"
    )
    samples = {each["function"]: each for each in report(session)["precision"]}
    assert samples.keys() == {"third", "blow_up"}
    assert samples["third"]["error"] == pytest.approx(abs(float(half(1) / 3) - 1 / 3) * 3)
    assert (samples["third"]["samples"], samples["blow_up"]["error"]) == (4, None)
    assert samples["third"]["speedup"] == pytest.approx(
        samples["third"]["full_seconds"] / samples["third"]["mixed_seconds"]
    )
    assert all(part in cli("report", session).stdout for part in ["2.4e-04", "unbounded"])
    assert (
        "timed with precision=float16, not keep" in cli("replay", session, "--set", "precision=keep").stdout
    )
