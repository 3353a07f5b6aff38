"""Basic, advanced and element-by-element indexing."""

import numpy as np
from helpers import attempt, ramp


def case_slice_bounds_clamp_in_both_directions(jit):
    @jit
    def f(x, start, stop, step):
        return (x * 2)[start:stop:step] + 1

    slices = (
        (1, 5, 1),
        (1, 6, 2),
        (5, 1, -1),
        (None, None, -2),
        (5, -1, -1),
        (-99, 99, 3),
        (99, -99, -3),
        (9, None, 1),
        (4, 2, 1),
        (0, 2**70, 1),
        (0, 3, 0),
    )
    return [attempt(f, ramp(7), *s) for s in slices]


def case_negative_zero_slice_bound(jit):
    @jit
    def f(x, k):
        return x[-k:] * 2, x[:-k] + 1, x[k:-k].sum()

    return [f(ramp(6), k) for k in (1, 2, 0, 3, 7, -1)]


def case_chained_slices_of_transposed_array(jit):
    @jit
    def f(m):
        y = m.T[::-1, 1:][1::2, ::-2]
        y[::-1] += np.arange(y.shape[1])
        return y * 2, y[..., None, -1] + 1

    out = []
    for shape in ((5, 6), (5, 6), (17, 18), (2, 2)):
        m = ramp(*shape)
        out.append([f(m), m])
    return out


def case_scalar_index_wraps_once_then_fails(jit):
    @jit
    def f(m, i, j):
        return (m * 2)[i, j] + m[i]

    indices = (
        (0, 1),
        (1, 2),
        (-1, -1),
        (-2, -3),
        (0, 3),
        (2, 0),
        (-3, 0),
        (0, -4),
        (0, 2**32),
        (np.uint8(1), np.int8(-1)),
    )
    return [attempt(f, ramp(2, 3), i, j) for i, j in indices]


def case_index_type_changes_meaning(jit):
    @jit
    def f(m, index):
        return m[index] * 2 + 1

    indices = (
        1,
        1,
        True,
        1.0,
        (1, 0),
        [1, 0],
        [True, False],
        None,
        Ellipsis,
        slice(1),
        np.array(1),
        (),
        [],
    )
    return [attempt(f, ramp(2, 3), index) for index in indices]


def case_gather_checks_every_index(jit):
    @jit
    def f(x, index):
        return (x[index] * 2 + 1)[:2]

    indices = ([0, 1, 2], [4, 4, 0], [-1, -5, 2], [0, 1, 5], [0, 1, -6], [2, 1, 0])
    return [attempt(f, ramp(5), np.array(index)) for index in indices]


def case_duplicate_indices_update_once_unless_unbuffered(jit):
    @jit
    def f(a, b, index):
        a[index] += 10
        np.add.at(b, index, 10)
        return a - b

    a, b = ramp(4), ramp(4)
    return [[f(a, b, np.array(i)) for i in ([0, 1, 2], [1, 1, 1], [3, -1, 0])], a, b]


def case_boolean_mask_shape_must_match(jit):
    @jit
    def f(m, mask):
        return m[mask] * 2 + 1

    m = ramp(2, 3)
    masks = (
        m > 2,
        m > 9,
        np.array([False, True]),
        np.array([True, False, False]),
        np.array([True]),
        (m > 2).T,
        np.array([0, 1]),
    )
    return [attempt(f, m, mask) for mask in masks]


def case_masked_operation_skips_unselected_items(jit):
    @jit
    def f(x):
        y = np.zeros_like(x)
        good = x > 0
        y[good] = np.log(x[good]) + 1 / x[good]
        return y

    return [attempt(f, np.array(v)) for v in ([1.0, 2.0, 3.0], [0.0, -1.0, 3.0], [0.0, -1.0, -2.0])]


def case_write_to_advanced_index_copy_is_lost(jit):
    @jit
    def f(m, rows):
        m[rows][0] = -1
        part = m[rows]
        part *= 2
        return part + m[rows]

    out = []
    for rows in ([0, 1], slice(0, 2), np.array([True, True, False]), 1, [0, 1]):
        m = ramp(3, 2)
        out.append([f(m, rows), m])
    return out


def case_permutation_assigned_onto_itself(jit):
    @jit
    def f(x, order):
        x[:] = x[order] * 2
        x[order] = x + 1
        order[:] = order[order]
        return x

    x, order = ramp(5), np.array([1, 2, 3, 4, 0])
    return [f(x, order).copy(), f(x, order).copy(), order]


def case_take_modes_and_flat_indexing(jit):
    @jit
    def f(m, index, mode):
        y = m * 2
        return np.take(y, index, mode=mode) + y.flat[1], m.flat[::5] + 1

    inputs = (ramp(3, 4), ramp(4, 3).T, ramp(3, 8)[:, ::2])
    return [attempt(f, m, np.array([1, -2, 13]), mode) for m in inputs for mode in ("wrap", "clip", "raise")]
