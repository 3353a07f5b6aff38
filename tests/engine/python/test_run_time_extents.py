"""An extent that only the run knows may be 0 or 1, for which many of NumPy's ops have rules of their own."""

import numpy as np
import pytest
from oracle import agree, check, noise

import jitscope

# `v` is a vector, `r` has that many rows, `c` that many columns, and `m` is a whole matrix.
FORMS = (
    """
v.squeeze(); r.squeeze(); c.squeeze(); v.squeeze(0); c.squeeze(1); v[:, None].squeeze(); v.item()
float(v.sum()); bool(v); v.ravel(); c.ravel(); c.reshape(-1); r.reshape(-1, 20); r.reshape(len(r), -1)
c.T.ravel(); c.flatten(); np.ascontiguousarray(c); np.asfortranarray(r); c.copy('A'); r.T.copy('A')
np.atleast_2d(v); v.flags.contiguous; v + m[0]; m[0] + v; r + m; c * m; v[:, None] + v; v + v[:1]
v[1:] + v[:-1]; np.where(v > 0, m[0], v); np.broadcast_to(v, (3, 20)); np.broadcast_to(v, (3, len(v)))
np.add(v, 1, out=m[0]); m.__setitem__(0, v); m[0, :1].__iadd__(v); np.concatenate([r, m])
np.concatenate([c.T, m.T]); np.stack([v, v]); np.vstack([v, m]); r.sum(0); c.sum(0); r.T.sum(1); c.sum()
c.mean(0); c.var(0); r.std(); r.max(0); c.min(1); v.argmax(); v.prod(); c.T[:, :, None].sum(1)
(c * 2).sum(0); np.average(v); np.ptp(v); np.linalg.norm(c); np.linalg.norm(c, axis=0); sum(v); sum(r)
v.cumsum(); c.cumsum(0); v.any(); np.count_nonzero(c, axis=0); np.diff(v); np.trace(c); v @ v; c @ r
np.dot(c, r); np.dot(c, v); np.dot(v, r); np.dot(v, -0.0 * v); np.dot(r, m); np.dot(m, c); r @ m
np.dot(v, 0.0); np.outer(v, v); np.inner(c, c); np.tensordot(c, r, 1); np.einsum('i,j->ij', v, v)
np.einsum('i,i->i', v, m[0]); np.power(-0.0 * c, v * 0 + 0.5); np.power(abs(c), v * 0 + 0.5)
np.exp(c[::-1]); (m * 0).clip(v * 0, 1); (c * 0).clip(-(v * 0), 1); (v * 0).clip(-(v * 0), 1)
(c + 1j) * (v + 0.3j); (v + 1j) ** 2; np.roll(v, 1); np.roll(c, -2, 1); np.repeat(v, 2); np.tile(v, 2)
np.pad(v, 1); np.pad(v, 1, 'edge'); np.flip(c); np.pad(v, 1, 'wrap'); np.pad(v, 1, 'reflect'); np.diag(v)
np.diag(c); np.triu(c); np.append(v, 1); np.split(v, 1); v[0]; v[-1]; v[1]; v[::-1]; v[::2]; r[0]; v[[0]]
m[(v > 0) * 1]; m[(v > 0) * 1, (m[0] > 0) * 1]; v[v > 0].squeeze(); np.linspace(0, 1, len(v))
np.arange(len(v)).squeeze(); np.zeros((len(v), 3)).squeeze(); np.eye(len(v)).squeeze(); np.zeros_like(c)
np.array([v, v]); np.expand_dims(v, 0).squeeze(); np.meshgrid(v, v); v.nonzero(); max(v); list(v)
np.allclose(v, m[0]); np.array_equal(v, v[:1]); np.round(c, 1); c.astype('f'); np.take(v, 0)
np.column_stack([v, v]); np.dstack([v, v]); np.dstack([r, m]); np.dstack([c.T, c.T])
""".replace("\n", "; ")
    .strip("; ")
    .split("; ")
)
SOURCES = {
    "mask": "chosen = m[0] < n\n    v, r, c = m[1][chosen], m[chosen], m.T[chosen].T.copy()",
    "slice": "count = int((m[0] < n).sum())\n    v, r, c = m[1, :count], m[:count], m[:, :count]",
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "form",
    [
        "np.dot(m[i, :i], m[:i, 3])",
        "np.dot(m[:i, :i], m[0, :i])",
        "np.dot(m[2:, :i], m[:i, 0])",
        "np.dot(m[0, :i], m[:i, 5:])",
        "np.exp(m[:i, 2]).sum()",
    ],
)
def test_a_triangular_loop_stays_compiled_through_one_item(form, dtype):
    scope = {"np": np}
    loop = f"for i in range(20):\n        part = {form}\n        out[i, : np.size(part)] = part"
    exec(f"def apply(m, out):\n    {loop}", scope)
    for corner in [1.5, 0.0, -0.0]:
        matrix = noise(20, 20, dtype=dtype)
        matrix[0, 0] = matrix[1, 0] = corner
        check(scope["apply"], matrix, np.ones((20, 20), dtype))


@pytest.mark.parametrize("count", [0, 2])
def test_a_cast_into_no_items_does_not_warn(count):
    def fill(target, nans, count):
        target[:, : count[0]] = nans

    def scatter(target, nans, positions):
        target[:, positions] = nans

    check(fill, np.ones((3, 4), "int32"), np.full((3, 1), np.nan), np.array([count]))
    check(scatter, np.ones((3, 4), "int32"), np.full((3, 1), np.nan), np.arange(count))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("form", FORMS)
def test_none_one_and_several(form, source):
    scope = {"np": np}
    exec(f"def apply(m, n):\n    {SOURCES[source]}\n    return {form}", scope)
    jitted, matrix = jitscope.jit(scope["apply"], mode="graph"), noise(20, 20)
    matrix[0] = np.arange(20)
    for count in [3, 1, 0, 2, 20]:
        agree(scope["apply"], jitted, [matrix, np.array(count)])
    assert jitscope.stats(jitted)["graph_calls"] > 0


@pytest.mark.parametrize("start", [1, 9])
def test_what_turns_out_empty_has_no_order_and_casts_nothing(start):
    def products(x, starts):
        return (x[..., starts[0] :] | 1).prod(axis=-1, keepdims=True)

    def fill(x, starts):
        x[starts[0] :] = np.full(1, np.inf).squeeze()

    check(products, np.ones((4, 3, 4), int, order="F"), np.array([start]), compiled=start == 1)
    check(fill, np.ones(4, int), np.array([start]), compiled=start == 1)
