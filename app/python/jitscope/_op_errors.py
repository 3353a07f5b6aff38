"""Adds to an op's TypeError which operand is at fault."""

from typing import Any

import numpy as np


class CastingRule(str):
    """NumPy's error builds its text from its fields, so this one carries a remark, and the type can stay."""

    remark = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()}: {self.remark}"


def kind_of(operand: object) -> str:
    dtype = getattr(operand, "dtype", None)
    return str(dtype) if isinstance(dtype, np.dtype) else type(operand).__name__


def is_numeric(operand: object) -> bool:
    if isinstance(operand, list | tuple):
        return all(map(is_numeric, operand))
    return isinstance(operand, int | float | complex | range) or hasattr(operand, "dtype")


def explained(
    error: Any, op: str, operands: tuple[object, ...], input_count: int, in_place: bool, is_ufunc: bool
) -> Any:
    """Return the error to raise in place of NumPy's, which may be that one."""
    inputs = operands[:input_count]
    if type(error).__qualname__ == "_UFuncOutputCastingError":
        outputs = operands[:1] if in_place else operands[input_count:]
        written = [position for position, each in enumerate(inputs) if any(each is out for out in outputs)]
        place = f"input {written[0]}" if written else f"output {max(error.out_i - input_count, 0)}"
        error.casting = CastingRule(error.casting)
        error.casting.remark = f"{place} is written, so it is never converted; assign the result instead"
        return error
    for position, operand in enumerate(inputs):
        if not is_numeric(operand) and (is_ufunc or operand is not None):
            kinds = " and ".join(map(kind_of, inputs))
            fault = TypeError(
                f"{op} of {kinds}: input {position} is of type {kind_of(operand)}; "
                "it must be a tensor, an array, a number or a list of them"
            )
            fault.__cause__ = error
            return fault
    return error
