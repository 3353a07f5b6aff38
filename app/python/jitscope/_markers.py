"""Says of an argument whether compiled code should take it as an input or as a constant."""

import numbers
from typing import Any

from jitscope import _engine


def mutable(value: Any, dynamic_len: bool = False) -> Any:
    """Mark a number, or the numbers in a nested container, as inputs from the first compile.

    With `dynamic_len`, the length of a list or tuple may change too.
    A decorated function receives the value itself.
    """
    import numpy as np

    if isinstance(value, _engine.Marker):
        value = value.value
    if dynamic_len and not isinstance(value, list | tuple):
        raise TypeError(
            f"jitscope.mutable: dynamic_len=True needs a list or tuple, not {type(value).__name__}"
        )
    if not isinstance(
        value, numbers.Number | np.generic | np.ndarray | _engine.TensorBase | list | tuple | dict
    ):
        raise TypeError(
            f"jitscope.mutable takes a number, array, list, tuple or dict, not {type(value).__name__}"
        )
    return _engine.Marker(value, _engine.Mark.varies_in_length if dynamic_len else _engine.Mark.varies)


def const(array: Any) -> Any:
    """Mark an array as a constant: other contents compile again. A decorated function gets a frozen copy."""
    import numpy as np

    if isinstance(array, _engine.Marker):
        array = array.value
    if not isinstance(array, np.ndarray):
        raise TypeError(f"jitscope.const takes a NumPy array, not {type(array).__name__}")
    frozen = array.copy(order="K")
    frozen.flags.writeable = False
    return _engine.Marker(frozen, _engine.Mark.constant)
