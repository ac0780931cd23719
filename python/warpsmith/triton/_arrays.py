"""NumPy's arrays and numbers, in the forms that Triton takes."""

from typing import Any

import numpy

from .._error import UNSUPPORTED_INPUT, Error


class Tensor(numpy.ndarray[Any, numpy.dtype[Any]]):
    """A view of a NumPy array, with the methods of a PyTorch tensor that Triton and users' heuristics call."""

    # `triton.reinterpret` reads these two. NumPy's own `data` refuses the types of ml_dtypes.
    device: Any = "cpu"

    @property
    def data(self) -> Any:
        return self

    def data_ptr(self) -> int:
        return int(self.ctypes.data)

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(stride // self.itemsize for stride in self.strides)
        return strides if axis is None else strides[axis]

    def element_size(self) -> int:
        return self.itemsize

    def numel(self) -> int:
        return self.size

    def dim(self) -> int:
        return self.ndim

    def is_contiguous(self) -> bool:
        return self.flags.c_contiguous

    def clone(self) -> "Tensor":
        return self.copy()

    def copy_(self, other: "Tensor") -> None:
        self[...] = other

    def zero_(self) -> None:
        self.fill(0)


def tensor(array: Any) -> Any:
    """A view of a NumPy array that `triton.reinterpret` and `TensorDescriptor` take. Anything else is left as it is."""
    if not isinstance(array, numpy.ndarray) or isinstance(array, Tensor):
        return array
    from triton._utils import type_canonicalisation_dict

    if str(array.dtype) not in type_canonicalisation_dict:
        message = f"Triton has no type for an array of {array.dtype}; convert it, or give a .view() of another type"
        raise Error(UNSUPPORTED_INPUT, message)
    if numpy.ma.is_masked(array):  # type: ignore[no-untyped-call, unused-ignore]
        raise Error(UNSUPPORTED_INPUT, "this array has a mask, which a kernel would ignore; give .filled(value)")
    return array.view(Tensor)


def as_triton_takes(value: Any) -> Any:
    if isinstance(value, tuple):
        members = [*map(as_triton_takes, value)]
        if all(new is old for new, old in zip(members, value, strict=True)):
            return value
        return type(value)(*members) if hasattr(value, "_fields") else tuple(members)
    return value.item() if isinstance(value, numpy.generic) else tensor(value)
