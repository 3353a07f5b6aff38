"""Functions that a graph calls, where it has no lowering: the same bits, layouts, warnings and errors."""

import ast
import math
import re
import signal
import threading
import warnings

import numpy as np
import pytest
from oracle import agree, check, is_wholly_compiled, noise, ramp, reason_for
from tensors import check_both_modes

import jitscope
from jitscope import _engine

LAYOUTS = {
    "c": lambda x: x,
    "fortran": lambda x: x.copy(order="F"),
    "strided": lambda x: np.repeat(x, 2, axis=-1)[::-1, ..., ::2],
}
# Each is an expression in the square matrix m, the vector v, the indices k and the item s, all of one size.
CALLS = """
np.sort(m), np.argsort(m, 0, kind="stable"), m.argsort(), np.partition(v, 2), np.argpartition(v, 1)
m.argpartition(1), np.lexsort((v, m[1])), np.searchsorted(np.sort(v), m)
np.sort(v).searchsorted(s, side="right"), np.unique(k), np.unique(m, return_counts=True), np.argwhere(m > 0)
np.isin(k, [1, 2]), np.array_equal(m, m.T), np.intersect1d(k, k[:3]), np.union1d(k, k + 2)
np.setdiff1d(k, [1]), np.extract(m > 0, m), np.compress(v > 0, m, 0), np.bincount(k)
np.bincount(k, v, minlength=3), np.histogram(m, 4), np.digitize(v, [0, 1, 2]), np.median(m)
np.median(m, axis=0), np.percentile(v, [10, 90]), np.quantile(m, 0.3, axis=1), np.average(v, weights=k + 1)
np.nanmean(m), np.nanstd(m, 0), np.nanvar(v), np.nanmax(m, 1), np.nanmin(v), np.nanargmax(v)
np.nanargmin(m, 0), np.nanmedian(v), np.nanpercentile(v, 20), np.nanquantile(v, 0.5), np.nancumsum(v)
np.cov(m), np.corrcoef(v, m[1]), np.interp(m, np.sort(v), v), np.gradient(m), np.gradient(v, 0.5)
np.ediff1d(v), np.unwrap(v), np.trapezoid(m), np.convolve(v, [1, 2, 1]), np.convolve(v, v[:3], "same")
np.correlate(v, v[:2]), np.polyval([1, 2], m), np.sinc(v), np.polyfit(np.arange(len(v)), v, 1)
np.vander(v, 3), np.i0(v), np.kron(m[:2, :2], v), np.cross(m[:, :3], v[:3]), np.block([[m, m], [m.T, m]])
np.delete(m, 1, 0), np.delete(v, k[0]), np.insert(v, 2, s), np.resize(v, (2, 3))
np.select([v > 0, v < -1], [v, -v]), np.choose(k % 2, [v, m[1]]), np.take_along_axis(m, m.argsort(), 1)
np.diagflat(v), np.repeat(v, k), v.repeat(k), np.pad(v, 2, "mean"), np.ravel_multi_index((k, k), (4, 4))
np.isreal(v), np.iscomplex(v), np.einsum("ij,jk", m, m), np.einsum("i,ij,j", v, m, v), np.dot(m[None], m)
m[None].dot(v), np.inner(m[None], v), np.fft.fft(v), np.fft.ifft(m, axis=0), np.fft.fft2(m), np.fft.ifft2(m)
np.fft.fftn(m), np.fft.ifftn(m), np.fft.fft(v, 4), np.fft.rfft(v), np.fft.irfft(v), np.fft.rfft2(m)
np.fft.irfft2(m), np.fft.rfftn(m), np.fft.irfftn(m), np.fft.hfft(v), np.fft.ihfft(v), np.fft.fftshift(m)
np.fft.ifftshift(v), np.fft.fftfreq(len(v), s), np.fft.rfftfreq(len(v)) + s, np.linalg.inv(m)
np.linalg.det(m), np.linalg.solve(m, v), np.linalg.solve(m, m[:, :2]), np.linalg.slogdet(m)
np.linalg.cholesky(m @ m.T.conj() + np.eye(len(m))), np.linalg.eigh(m), np.linalg.eigvalsh(m), np.linalg.qr(m)
np.linalg.inv(np.stack([m, m.T])), np.linalg.det(np.stack([m, m.T])), np.linalg.solve(m[None], m[None])
np.linalg.svd(m), np.linalg.svdvals(m), np.linalg.pinv(m), np.linalg.cond(m), np.linalg.matrix_rank(m)
np.linalg.matrix_power(m, 3), np.linalg.multi_dot([m, m, v]), np.linalg.norm(m, 2), np.linalg.norm(v, 3)
np.arange(0, 1, 0.1) * s, np.arange(abs(s), 30, 1.5), np.linspace(v, m[1], 3), np.logspace(0, 1, 4) * s
np.geomspace(1, 9, 3) * s, np.hanning(6) * s, np.hamming(5) * s, np.blackman(4) * s, np.bartlett(3) * s
np.pad(v, 7, 'wrap'), np.repeat(v[:2], [1, 2]), np.einsum('ij,kj', m, m, optimize=True), np.tri(3) * s
m[np.triu_indices(3)], m[np.tril_indices(3, -1)], np.mean(m, where=m != 0), m.mean(where=m != 0)
np.var(m, where=m != 0), m.var(0, dtype=complex), np.std(v, where=v != 0), v.std(where=v != 0)
np.sum(m, where=m != 0), m.sum(where=m != 0), np.round(k, -1), k.round(-1), np.max(v * 1j), np.min(v * 1j)
(v * 1j).max(), (v * 1j).min(), np.prod(v * 1j), (v * 1j).prod(), np.vdot(v * 1j, v), np.cumprod(v[:4] * 1j)
(v[:4] * 1j).cumprod(), np.maximum.accumulate(m), np.add.reduceat(v, [0, 2]), np.subtract.reduce(m)
np.add.at(v, k, 1), np.maximum.at(m[:9, :9], (k, k), s), np.put(v, [0, 2], s), np.putmask(v, v > 0, s)
m[1].sort(), m[2].partition(1), math.hypot(s, v[1]), math.log(abs(s) + 1, 3), math.gamma(abs(s) + 1)
math.lgamma(abs(s) + 1), math.isclose(s, v[1]), math.frexp(s), math.modf(s), math.ldexp(s, 2)
math.remainder(s, 3), math.fsum([s, v[1]]), math.dist([s, 1], [2, v[1]]), math.factorial(k[0])
math.comb(9, k[0]), math.perm(9, k[0]), math.gcd(k[0], 6), math.lcm(k[0], 6), math.isqrt(k[0])
round(float(s), 2), round(s, 1), np.linalg.lstsq(m[:, :2], v)
np.linalg.vector_norm(m), np.unravel_index(m.argmax(), (99, 99)), np.diff(v, prepend=s)
np.take(v, k * 9, mode="wrap"), m.take(k * 9, 1, mode="clip")
""".strip().splitlines()
# In the same, and the positive definite p.
OF_SCIPY = """
scipy.linalg.inv(m), scipy.linalg.det(m), scipy.linalg.solve(m, v), scipy.linalg.solve(p, m, assume_a="pos")
scipy.linalg.cholesky(p), scipy.linalg.cholesky(p, lower=True), scipy.linalg.solve_triangular(p, v)
scipy.linalg.cho_solve(scipy.linalg.cho_factor(p), v), scipy.linalg.lu_solve(scipy.linalg.lu_factor(m), v)
scipy.linalg.eigh(p), scipy.linalg.eigvalsh(p), scipy.linalg.qr(m), scipy.linalg.svd(m), scipy.linalg.pinv(m)
scipy.linalg.expm(m / 99)
scipy.linalg.norm(v), scipy.linalg.block_diag(m, p), scipy.linalg.toeplitz(v)
scipy.linalg.solve_banded((1, 1), m[:3], v), scipy.spatial.distance.cdist(m, p)
scipy.special.logsumexp(v), scipy.special.softmax(m, axis=1), scipy.special.log_softmax(v)
""".strip().splitlines()


def function_of(expression):
    return eval(f"lambda m, v, k, s: ({expression},)", {"np": np, "math": math})


def operands(size, dtype="float64", layout="c"):
    m = LAYOUTS[layout](noise(size, size, dtype=dtype, seed=size))
    v = LAYOUTS[layout](noise(size, 2, dtype=dtype, seed=1))[:, 0]
    return m, v, (np.arange(size) * 7 + 2) % 4, np.dtype(dtype).type(3)


def parts_of(line):
    """Its expressions, one by one."""
    return [ast.unparse(each) for each in ast.parse(line + ",").body[0].value.elts]


def test_every_function_of_the_table_has_a_case():
    used = " ".join(CALLS + OF_SCIPY)
    for name in _engine.called_names():
        assert re.search(re.escape(name.removeprefix("ufunc")) + r"\(", used), name


@pytest.mark.parametrize("size", [5, 70])
@pytest.mark.parametrize("line", CALLS)
def test_calls_stay_in_the_graph(line, size):
    check(function_of(line), *operands(size))


@pytest.mark.parametrize(
    ("dtype", "layout"),
    [("float32", "fortran"), ("int64", "strided"), ("complex128", "c"), ("float64", "strided")],
)
@pytest.mark.parametrize("line", CALLS)
def test_other_dtypes_and_layouts_agree(line, dtype, layout):
    arguments = operands(6, dtype, layout)

    def runs(part):
        with warnings.catch_warnings(action="error"):
            try:
                function_of(part)(*operands(6, dtype, layout))
            except Exception:
                return False
        return True

    for part in parts_of(line):
        if not runs(part):
            check(function_of(part), *arguments, compiled=None)
    if valid := list(filter(runs, parts_of(line))):
        check(function_of(", ".join(valid)), *arguments, compiled=None)


@pytest.mark.parametrize("line", CALLS)
def test_one_entry_serves_any_size_and_contents(line):
    function = function_of(line)
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    for size in (5, 6, 9, 4, 2, 1, 0):
        agree(function, jitted, operands(size))
    for special in (np.nan, np.inf, 0.0):
        m, v, k, s = operands(9)
        m[1:], v[:2] = special, special
        if not re.search(r"svd|linalg.norm|polyfit|lstsq", line):  # LAPACK may not return.
            agree(function, jitted, (m, v, k, s))


def test_a_view_without_axes_stays_a_view():
    def is_among(k):
        return np.isin(k[0], k[1:])

    jitted = check(is_among, np.array([3, 1, 3]))
    assert jitted(np.array([3, 1, 3])).base is not None


def test_a_batch_of_matrices_is_shared_between_threads():
    def solve_all(m, b):
        return (
            np.linalg.inv(m),
            np.linalg.det(m),
            np.linalg.solve(m, b),
            np.linalg.eigh(m),
            np.linalg.eigvalsh(m + 1j),
            np.linalg.slogdet(m),
            np.linalg.svd(m),
            np.linalg.cholesky(m @ m.mT + np.eye(4)),
        )

    m = noise(3001, 4, 4)
    check(solve_all, m, noise(3001, 4, 2))
    m[-1] = 0
    check(solve_all, m, noise(3001, 4, 2), compiled=False)


def test_a_ufunc_of_scipy_is_called():
    special = pytest.importorskip("scipy.special")
    check(lambda x: (special.erf(x) * 2, special.gammaln(x[0, 0]), special.jv(2, x.T)), noise(3, 4))
    with special.errstate(all="raise"):
        check(lambda x: special.gammaln(x - x), noise(3), compiled=False)


@pytest.fixture
def scipy():
    for name in ("linalg", "special", "spatial.distance"):
        pytest.importorskip(f"scipy.{name}")
    return pytest.importorskip("scipy")


@pytest.mark.parametrize("line", OF_SCIPY)
def test_functions_of_scipy_are_called(line, scipy):
    function = eval(f"lambda m, v, p: ({line},)", {"scipy": scipy})

    def arguments(*how):
        m, v, _, _ = operands(*how)
        return m, v, m @ m.T.conj() + np.eye(len(m), dtype=m.dtype)

    for size in (5, 70):
        # From SciPy 1.18, a capsule owns the memory of that result.
        check(function, *arguments(size), compiled=None if "expm" in line else True)
    jitted = jitscope.jit(function, mode="graph", dynamic_after=1)
    for how in [
        (6,),
        (9,),
        (4,),
        (1,),
        (6, "float32", "fortran"),
        (6, "complex128", "strided"),
        (6, "int64"),
    ]:
        agree(function, jitted, arguments(*how))
    for special in (0.0, np.nan):
        agree(function, jitted, [each * special for each in arguments(9)])


def test_a_function_of_scipy_that_may_overwrite_or_is_replaced_is_left_to_python(scipy, monkeypatch):
    m = noise(4, 4).copy("F")
    assert reason_for(lambda m: scipy.linalg.inv(m, overwrite_a=True) + 1, m)
    assert reason_for(lambda m: scipy.linalg.lu_factor(m, True)[0] + 1, m)
    jitted, calls = check(lambda m: scipy.linalg.inv(m) + 1, m), []
    monkeypatch.setattr(scipy.linalg, "inv", lambda m: calls.append(1) or m)
    assert (jitted(m).tolist(), calls) == ((m + 1).tolist(), [1])


@pytest.mark.parametrize("dtype", ["float64", "complex128", "int64"])
def test_decompositions_never_enter_python(dtype):
    def decompose(m):
        return np.linalg.eigh(m).eigenvalues, np.linalg.eigvalsh(m), np.linalg.slogdet(m), np.linalg.svd(m)

    m = noise(5, 5, dtype=dtype)
    jitted, entered = check(decompose, m), []
    original = np.linalg._linalg._commonType
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            np.linalg._linalg, "_commonType", lambda *arrays: entered.append(1) or original(*arrays)
        )
        jitted(m)
    # NumPy 2.0 has other loops for `svd`.
    assert len(entered) == np.__version__.startswith("2.0.")
    agree(decompose, jitted, [m * 0])


def test_a_declared_callback_around_a_known_function_is_called_in_the_graph():
    solve = jitscope.pyfunc(np.linalg.solve, out=[((None,), np.float64)])
    eigh = jitscope.pyfunc(np.linalg.eigh, out=[(3, float), ((3, None), float)])
    median = jitscope.pyfunc(np.median, out=[((), float)])

    def step(m, v):
        return solve(m * 2, v) + median(v), eigh(m)

    jitted = check(step, noise(3, 3), noise(3))
    for wrong in [
        (noise(4, 4), noise(4)),
        (noise(3, 3, dtype="float32"), noise(3)),
        (np.zeros((3, 3)), noise(3)),
    ]:
        agree(step, jitted, wrong)


def test_an_error_comes_from_its_own_line_after_the_stores_before_it():
    def invert_until_singular(m, count):
        for step in range(20):
            count[0] += 1
            m[0] -= 1
            count[1] += np.linalg.inv(m)[0, 0] + np.median(m[: 12 - step])

    check(invert_until_singular, np.array([[5.0, 5], [1, 2]]), np.zeros(2), compiled=False)
    check(invert_until_singular, np.array([[50.0, 50], [1, 2]]), np.zeros(2), compiled=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.einsum("ii->i", x * 1, optimize=True),
        lambda x: np.median(x, overwrite_input=True),
        lambda x: np.nanmax(x, 0, out=x[0]),
        lambda x: np.add.at(x[0], [0, 1], x[0, :2]),
    ],
)
def test_a_call_that_shares_or_overwrites_an_argument_is_left_to_python(function):
    assert reason_for(function, ramp(3, 3))


def test_the_filters_are_left_as_they_were_and_a_warning_shows_once():
    def mean_of_nothing(x):
        return np.nanmean(x) + np.sort(x)[0]

    jitted = jitscope.jit(mean_of_nothing, mode="graph")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        filters = list(warnings.filters)
        for x in [np.ones(3), np.full(3, np.nan)] * 3:
            jitted(x)
        assert warnings.filters == filters
    assert [(each.filename, str(each.message)) for each in caught] == [(__file__, "Mean of empty slice")]


def test_a_signals_handler_sees_the_programs_own_frames():
    def endless(x):
        total = 0.0
        while total >= 0:
            total += np.percentile(x, 30)

    seen = []

    def stop(_, frame):
        seen.append(frame.f_code.co_name)
        raise TimeoutError

    jitted = jitscope.jit(endless, mode="graph")
    jitted(-ramp(5))
    previous = signal.signal(signal.SIGALRM, stop)
    try:
        for _ in range(5):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            with pytest.raises(TimeoutError):
                jitted(ramp(5))
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert seen == ["endless"] * 5


def test_threads_lose_no_update_across_a_call():
    class Tally:
        count = 0

    def add(tally, x):
        middle = np.percentile(x, 30)
        tally.count += 1
        return middle

    jitted, tally = jitscope.jit(add, mode="graph"), Tally()
    threads = [
        threading.Thread(target=lambda: [jitted(tally, ramp(9)) for _ in range(1500)]) for _ in range(3)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert tally.count == 4500
    assert jitscope.stats(jitted)["graph_calls"] > 4000


def test_calls_on_tensors_stay_in_the_graph():
    line = "np.sort(m * 2), m.argsort(), np.linalg.eigh(m), np.linalg.solve(m, v), np.median(v), np.unique(k)"
    assert is_wholly_compiled(check_both_modes(function_of(line), *operands(5)))


@pytest.mark.parametrize("line", CALLS)
def test_tensors_come_back_where_the_executor_gives_them(line):
    for part in parts_of(line):
        check_both_modes(function_of(part), *operands(5))


@pytest.mark.parametrize("part", ["np.linalg.inv(m)", "np.convolve(v, v)", "np.nanmean(m)", "np.sort(v)"])
def test_calls_on_tensors_mix_precision_as_the_executor_does(part):
    tensors = [jitscope.asarray(each) for each in operands(5)[:3]]
    eager, graph = (jitscope.jit(function_of(part), mode=mode) for mode in ("eager", "graph"))
    with jitscope.autocast("float32"):
        [want], [got] = eager(*tensors, 1), graph(*tensors, 1)
    assert (type(got), got.dtype, got.tolist()) == (type(want), want.dtype, want.tolist())
