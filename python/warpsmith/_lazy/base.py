"""The classes of lazy arrays: what both doors share, and the stand-in for an ndarray in a fused function."""

import dis
import operator
import sys
import threading
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from .. import _core
from .._error import UNSUPPORTED_CALL, UNSUPPORTED_INPUT, Error
from . import elementwise, indexing, operands, ufuncs
from .containers import map_leaves
from .elementwise import DType
from .operands import Array, is_lazy
from .table import (
    FUNCTIONS,
    LEFT_TO_NUMPY,
    TAKE_LIKE,
    Unsupported,
    allows_fallback,
    implement,
    in_standard_mode,
    name_of,
    refusal,
)

Same = TypeVar("Same", bound="LazyArray")

_last_len = threading.local()  # Its `call` is the thread's latest call of `len` on a lazy array.


def _call_in_hand(array: "LazyArray") -> object:
    """Identifies the array and the instruction that led to the calling method. Compiled code has no frame."""
    frame = sys._getframe(1).f_back
    return None if frame is None else (id(array), id(frame), id(frame.f_code), frame.f_lasti)


class LazyArray(_core.Array):
    __slots__ = ()
    _follows_numpy: ClassVar[bool] = False

    # `_core.Array` calls the next eight.

    @classmethod
    def _resolve(cls, function: Any, types: tuple[Any, ...], exponent: float | None) -> elementwise.Meaning | None:
        return elementwise.resolve(function, types, exponent, cls._follows_numpy)

    @classmethod
    @_core.taped
    def _ufunc(cls, ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        is_call = method == "__call__"
        if is_call and not all(map(ufuncs.is_operand, inputs)):
            return NotImplemented
        like = operands.first_lazy((inputs, tuple(keywords.values())))._as(cls)  # type: ignore[union-attr]
        try:
            if is_call:
                return ufuncs.call(ufunc, inputs, like, **keywords)
            if method not in FUNCTIONS:
                raise Unsupported
            return FUNCTIONS[method](ufunc, operands.as_array(inputs[0], like), *inputs[1:], **keywords)
        except (Unsupported, Error) as reason:
            name = name_of(ufunc) + ("" if is_call else f".{method}")
            return like._fall_back(name, reason, getattr(ufunc, method), inputs, keywords)

    @classmethod
    @_core.taped
    def _operator(cls, ufunc: np.ufunc, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if ufunc is np.matmul and not keywords and type(inputs[0]) is type(inputs[1]):
            return FUNCTIONS[ufunc](*inputs)
        return cls._ufunc(ufunc, "__call__", inputs, keywords)

    @classmethod
    @in_standard_mode
    def _convert(cls, value: Any, dtype: DType, device: str) -> Array:
        """As an assignment converts its right side."""
        if dtype.kind in "iu" and isinstance(value, np.generic) and not np.can_cast(value.dtype, dtype):
            # NumPy refuses a NaN, and some scalars that are out of range, so the value is needed now.
            scalar, value = operands.known(value), np.empty((), dtype)
            with np.errstate(invalid="ignore"):
                value[()] = scalar
        if not is_lazy(value):
            if operands.first_lazy((value,)) is not None:
                value = operands.stacked([cls._convert(item, dtype, device) for item in value])
            elif operands.is_ndarray(value):
                operands.require_ordinary(value)
                value = operands.from_numpy(cls, value, device)
            else:
                value = operands.from_numpy(cls, np.asarray(value, dtype), device)
        return operands.astype(value, dtype)

    @staticmethod
    def _is_in_statement() -> bool:
        """Whether the caller is at `x += y` or `x[i] = y`, whose operands the interpreter itself holds."""
        frame = sys._getframe().f_back
        name = "" if frame is None else dis.opname[frame.f_code.co_code[frame.f_lasti]]
        return name.startswith(("BINARY_OP", "INPLACE_", "STORE_SUBSCR", "STORE_SLICE"))

    def _refuse_shuffle(self) -> None:
        """For `x[i] = x[j]`, where the right side is a view.

        NumPy's shuffle swaps the rows of anything but a real ndarray in this way, which loses some, and it only warns.
        What gives it away is that one instruction of its caller both takes the length and assigns the row.
        """
        if getattr(_last_len, "call", ()) == _call_in_hand(self):
            advice = "write x[:] = x[rng.permutation(len(x))]"
            raise Error(UNSUPPORTED_CALL, f"numpy.random's shuffle is not supported; {advice}")

    _get_advanced = _core.taped(indexing.get)
    _set_advanced = _core.taped(indexing.put)

    def _call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Does one of NumPy's functions."""
        if function in LEFT_TO_NUMPY:
            return self._in_numpy(function, arguments, keywords)
        try:
            return implement(function, arguments, keywords)
        except (Unsupported, Error) as reason:
            return self._fall_back(name_of(function), reason, function, arguments, keywords)

    def _fall_back(self, name: str, reason: Unsupported | Error, function: Any, arguments: Any, keywords: Any) -> Any:
        if isinstance(reason, Error) and reason.code != UNSUPPORTED_INPUT:
            raise reason
        if allows_fallback.get() or isinstance(reason, operands.NotNumbers):
            return self._in_numpy(function, arguments, keywords)
        if isinstance(reason, Error):
            reason._add_line(f"It was given to {name}.")
            raise reason
        raise refusal(name, reason) from None

    def _in_numpy(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        downloaded: list[tuple[Array, Any, bytes]] = []

        def leave(value: Any) -> Any:
            if not is_lazy(value):
                return value
            if value._is_scalar:
                return value._finish()
            if not value.device.startswith("cuda"):
                return value._export()
            downloaded.append((value, host := value._copy(None, "cpu")._export(), host.tobytes()))
            return host

        def enter(value: Any) -> Any:
            if type(value) is not np.ndarray or not elementwise.is_supported(value.dtype):
                return value
            return operands.from_numpy(type(self), value, self.device)

        arguments, keywords = map_leaves(leave, (arguments, keywords))
        result = function(*arguments, **keywords)
        for array, host, before in downloaded:
            if host.tobytes() != before:
                array._assign(host)
        return map_leaves(enter, result)

    @in_standard_mode
    def _item(self) -> Any:
        if self.size != 1:
            raise TypeError("only an array with one element can be converted to a Python number")
        return self._peek().item()

    @in_standard_mode
    def __bool__(self) -> bool:
        return bool(self._peek() if self.size == 1 else self._phantom())

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())

    def __index__(self) -> int:
        if self.ndim > 0 or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return operator.index(self._item())

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of unsized object")
        _last_len.call = _call_in_hand(self)
        return self.shape[0]

    def __iter__(self: Same) -> Iterator[Same]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d array")
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: object) -> bool:
        matches = self == value
        return is_lazy(matches) and operands.count_true(matches) > 0

    def __divmod__(self: Same, other: object) -> tuple[Same, Same]:
        return self // other, self % other

    def __rdivmod__(self: Same, other: object) -> tuple[Same, Same]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy or (dtype is not None and dtype != self.dtype):
            return np.array(self._peek(), dtype, copy=copy)
        return self._export()

    def __copy__(self: Same) -> Same:
        return self if self._is_scalar else self._copy()

    def __deepcopy__(self: Same, memo: object) -> Same:
        return self.__copy__()

    def __format__(self, specification: str) -> str:
        return format(self._peek()[()], specification) if specification else str(self)

    @in_standard_mode
    def item(self, *index: Any) -> Any:
        return self._peek().item(*index)

    @in_standard_mode
    def tolist(self) -> Any:
        return self._peek().tolist()

    @property
    def T(self: Same) -> Same:
        return operands.permute(self)  # type: ignore[no-any-return]

    @property
    def mT(self: Same) -> Same:
        return self._view(self._phantom().mT)  # type: ignore[return-value]


class Flags(NamedTuple):
    c_contiguous: bool
    f_contiguous: bool
    writeable: bool
    aligned: bool = True

    @property
    def contiguous(self) -> bool:
        return self.c_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    def __getitem__(self, name: str) -> bool:  # type: ignore[override]
        short = {"C": "c_contiguous", "F": "f_contiguous", "W": "writeable", "A": "aligned"}
        return bool(getattr(self, short.get(name, name.lower())))


class Traced(LazyArray):
    """Inside a fused function it stands for an ndarray, or for a NumPy scalar. functions/methods.py adds methods."""

    __slots__ = ()
    _follows_numpy = True

    def __new__(cls, *arguments: Any) -> "Traced":
        raise TypeError("in a fused function `type(x)` is not NumPy's class; use `x.dtype.type` or `x.tolist()`")

    __array_ufunc__ = _core.Array._array_ufunc

    @_core.taped
    def __array_function__(
        self, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        return self._call(function, arguments, {**keywords, "like": self} if function in TAKE_LIKE else keywords)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A test with `isinstance` must take the branch that it takes in NumPy."""
        return self.dtype.type if self._is_scalar else np.ndarray

    @classmethod
    @_core.taped
    def _operator(cls, ufunc: np.ufunc, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """In two cases NumPy's operator is not its ufunc."""
        own, other = inputs if type(inputs[0]) is Traced and len(inputs) == 2 else (inputs[-1], inputs[0])
        if ufunc is np.multiply and own._is_scalar and isinstance(other, list | tuple):
            return NotImplemented  # Python then repeats the list.
        if ufunc in (np.equal, np.not_equal) and not own._is_scalar and isinstance(other, str | bytes | None):
            return operands.as_scalar(np.full_like(own, ufunc is np.not_equal, bool))
        return super()._operator(ufunc, inputs, keywords)

    def _fall_back(self, name: str, reason: Unsupported | Error, function: Any, arguments: Any, keywords: Any) -> Any:
        """An array that has outlived its call, as in `self.weights`, must do all that the caller's own would."""
        if not _core.is_fusing() and (not isinstance(reason, Error) or reason.code == UNSUPPORTED_INPUT):
            return self._in_numpy(function, arguments, keywords)
        return super()._fall_back(name, reason, function, arguments, keywords)

    def _shown(self) -> Any:
        return self._peek()[()] if self._is_scalar else self._peek()

    def __repr__(self) -> str:
        return repr(self._shown())

    def __str__(self) -> str:
        return str(self._shown())

    def __bytes__(self) -> bytes:
        return bytes(self._shown())

    def __hash__(self) -> int:
        return hash(self._shown())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._item()) if digits is None else np.round(self, digits)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._shown().copy("K").__reduce_ex__(protocol)

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return np

    @property
    def flags(self) -> Flags:
        return Flags(operands.is_contiguous(self, "C"), operands.is_contiguous(self, "F"), self._is_writable)
