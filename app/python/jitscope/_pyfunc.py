"""Python callbacks with declared outputs."""

from __future__ import annotations

import functools
import itertools
import operator
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

from jitscope._engine import Error, TensorBase, wrap

if TYPE_CHECKING:
    import numpy as np

Shape = tuple[int | None, ...]
Outputs = Sequence[tuple[Any, Any]]

registry: weakref.WeakValueDictionary[int, PyFunc] = weakref.WeakValueDictionary()
_ids = itertools.count(1)


def read_shape(shape: Any) -> Shape:
    extents = shape if isinstance(shape, list | tuple) else [shape]
    read = tuple(None if extent is None else operator.index(extent) for extent in extents)
    if any(extent is not None and extent < -1 for extent in read):
        raise TypeError(f"the shape {shape} is negative")
    return tuple(None if extent == -1 else extent for extent in read)


class PyFunc:
    """Calls a function, and holds it to what was declared. Capture knows this class by its name."""

    def __init__(self, function: Callable[..., Any], out: Outputs) -> None:
        import numpy as np

        if not callable(function):
            raise TypeError(f"jitscope.pyfunc takes a function, not {type(function).__name__}")
        functools.update_wrapper(self, function, updated=())
        try:
            self.out = [(read_shape(shape), np.dtype(dtype)) for shape, dtype in out]
        except (TypeError, ValueError) as error:
            raise TypeError(f"jitscope.pyfunc: out must be a list of (shape, dtype) pairs: {error}") from None
        self.function = function
        self.name = getattr(function, "__qualname__", type(function).__name__)
        self.id = next(_ids)
        registry[self.id] = self

    def __repr__(self) -> str:
        return f"<pyfunc {self.id}: {self.name}>"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        results = self._split(self.function(*arguments, **keywords))
        if len(results) != len(self.out):
            raise self._mismatch(f"returned the wrong count of outputs: {len(results)}, not {len(self.out)}")
        checked = tuple(self._checked(position, result) for position, result in enumerate(results))
        return checked[0] if len(checked) == 1 else checked or None

    def _split(self, returned: Any) -> Sequence[Any]:
        if returned is None:
            return ()
        return returned if isinstance(returned, tuple | list) else (returned,)

    def _mismatch(self, what: str) -> Error:
        return Error(f"the callback {self.name} {what}; change it, or its out= declaration")

    def _checked(self, position: int, result: Any) -> Any:
        import numpy as np

        if isinstance(result, TensorBase):
            return wrap(self._checked(position, result._payload))
        shape, dtype = self.out[position]
        if type(result) in (bool, int, float, complex):
            array = self._from_python_number(position, result)
        elif isinstance(result, np.ndarray | np.generic):
            # A copy, because the function may keep the array, and the program may write to it.
            array = np.array(result, order="K")
        else:
            raise self._mismatch(f"returned a {type(result).__name__} as output {position}, not an array")
        if array.dtype != dtype:
            raise self._mismatch(f"returned the dtype {array.dtype} as output {position}, not {dtype}")
        fits = (want in (None, got) for got, want in zip(array.shape, shape, strict=False))
        if array.ndim != len(shape) or not all(fits):
            raise self._mismatch(f"returned the shape {array.shape} as output {position}, not {shape}")
        return array if shape else array[()]

    def _from_python_number(self, position: int, number: complex) -> np.ndarray[Any, Any]:
        """It has no dtype of its own, so it takes the declared one wherever arithmetic would let it."""
        import numpy as np

        dtype = self.out[position][1]
        try:
            return np.array(number, dtype if np.result_type(number, dtype) == dtype else None)
        except OverflowError:
            raise self._mismatch(
                f"returned {number} as output {position}, beyond its dtype {dtype}"
            ) from None


@overload
def pyfunc(function: Callable[..., Any], /, out: Outputs) -> PyFunc: ...
@overload
def pyfunc(*, out: Outputs) -> Callable[[Callable[..., Any]], PyFunc]: ...
def pyfunc(function: Any = None, /, out: Any = None) -> Any:
    """Declare a function that compiled code calls in Python, and the (shape, dtype) of each output.

    An extent of None or -1 may change between calls, and an empty shape is a NumPy scalar.
    """
    if out is None:
        raise TypeError("jitscope.pyfunc needs out=[(shape, dtype), ...], or out=[] for no outputs")
    return functools.partial(PyFunc, out=out) if function is None else PyFunc(function, out)
