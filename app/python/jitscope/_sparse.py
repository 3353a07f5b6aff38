"""The payload of a RowTensor. Its ops here are those of the `numpy` back end, and what kernels must match."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


class Rows(np.lib.mixins.NDArrayOperatorsMixin):
    """The engine knows this class by its name, and reads `indices`, `values` and `_shape`."""

    format = "rows"

    def __init__(self, indices: Array, values: Array, height: int) -> None:
        self.indices = indices
        self.values = values
        self._shape = (height,)

    @classmethod
    def checked(cls, indices: Any, values: Array, shape: Any) -> Rows:
        extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
        if not extents or min(extents) < 0:
            raise ValueError(
                f"a RowTensor needs a shape with at least one axis and no negative extent, not {extents}"
            )
        rows = np.asarray(indices)
        if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
            raise TypeError(
                f"a RowTensor's indices are a vector of integers, not {rows.dtype} of shape {rows.shape}"
            )
        if values.shape != (wanted := (len(rows), *extents[1:])):
            raise ValueError(
                f"{len(rows)} rows of shape {extents} need values of shape {wanted}, not {values.shape}"
            )
        height = extents[0]
        for index in (int(rows.min()), int(rows.max())) if rows.size else ():
            if not -height <= index < height:
                raise IndexError(f"the index {index} is out of range for a RowTensor of {height} rows")
        rows = rows.astype(np.int64)
        rows[rows < 0] += height
        rows.flags.writeable = False
        return cls(rows, np.ascontiguousarray(values), height)

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self._shape, *self.values.shape[1:])

    @property
    def dtype(self) -> Any:
        return self.values.dtype

    @property
    def ndim(self) -> int:
        return self.values.ndim

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.values.itemsize

    def astype(self, dtype: Any, **options: Any) -> Rows:
        return with_values_of(self, np.ascontiguousarray(self.values.astype(dtype, **options)))

    def copy(self, order: str = "C") -> Rows:
        return self.astype(self.dtype)

    __copy__ = copy

    def toarray(self) -> Array:
        return self._combined(np.add, np.zeros(self.shape, self.dtype))

    def todense(self) -> Array:
        return self.toarray()

    def dot(self, other: Any) -> Any:
        return self @ other if self._multiplies(other) else self.toarray().dot(other)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.toarray(), dtype)

    def __str__(self) -> str:
        return f"rows {self.indices} of {self.shape}:\n{self.values}"

    def __len__(self) -> int:
        return self._shape[0]

    def __bool__(self) -> bool:
        return bool(self.toarray())

    def __getitem__(self, index: Any) -> Any:
        return self._read_only()[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a RowTensor has no attribute {name!r}")
        return getattr(self._read_only(), name)

    def _read_only(self) -> Array:
        """Return the dense array, such that a write fails instead of changing a copy."""
        dense = self.toarray()
        dense.flags.writeable = False
        return dense

    def __imul__(self, other: Any) -> Any:
        return NotImplemented  # So Python binds the name to a new one.

    __itruediv__ = __iadd__ = __isub__ = __imul__

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        written = (*keywords.get("out", ()), *inputs[: method == "at"])
        if any(isinstance(each, Rows) for each in written):
            raise TypeError("a RowTensor cannot be written; write to its values, or to its toarray()")
        if method == "__call__" and keywords.keys() <= {"out"}:
            result = self._sparsely(ufunc, inputs, written[0] if written else None)
            if result is not None:
                return result
        dense = [each.toarray() if isinstance(each, Rows) else each for each in inputs]
        return getattr(ufunc, method)(*dense, **keywords)

    def _sparsely(self, ufunc: Any, inputs: tuple[Any, ...], out: Array | None) -> Any:
        """Return None if the op needs the dense array."""
        is_first = inputs[0] is self
        other = inputs[-1] if is_first else inputs[0]
        adds = ufunc is np.add or (ufunc is np.subtract and not is_first)
        if adds and type(other) is np.ndarray and other.shape == self.shape and (out is None or out is other):
            total = other.astype(np.result_type(other, self.dtype), order="C") if out is None else out
            if np.can_cast(np.result_type(total, self.dtype), total.dtype, "same_kind"):
                return self._combined(ufunc, total)
        if out is not None:
            return None
        if ufunc is np.negative:
            return with_values_of(self, -self.values)
        if (ufunc is np.multiply or (ufunc is np.divide and is_first)) and np.ndim(other) == 0:
            return with_values_of(self, ufunc(self.values, other))
        if ufunc is np.matmul and is_first and self._multiplies(other):
            return with_values_of(self, self.values @ other).toarray()
        return None

    def _multiplies(self, other: Any) -> bool:
        return self.ndim == 2 and type(other) is np.ndarray and other.ndim in (1, 2)

    def _combined(self, ufunc: Any, total: Array) -> Array:
        if not total.flags.writeable:
            raise ValueError("output array is read-only")
        values = self.values.astype(total.dtype)
        with np.errstate(all="ignore"):
            ufunc.at(total, self.indices, values)
        return total


def with_values_of(rows: Rows, values: Array) -> Rows:
    return Rows(rows.indices, values, len(rows))


def with_values(source: Any, values: Array) -> Any:
    """Return a sparse array with the structure of `source`, as a graph's result."""
    if isinstance(source, Rows):
        return with_values_of(source, values)
    if source.format == "csr":
        return type(source)((values, source.indices.copy(), source.indptr.copy()), shape=source.shape)
    return type(source)((values, tuple(axis.copy() for axis in source.coords)), shape=source.shape)
