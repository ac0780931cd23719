"""Copies, conversions and new tensors."""

from typing import Any

from ..._core import Expr
from .._builder import Call
from .._table import aten, lowers, moves_data

moves_data(aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty, aten.new_empty_strided)
moves_data(aten._local_scalar_dense, aten.nonzero, aten.clone)


@lowers(aten.clone, aten._to_copy, aten.lift_fresh_copy)
def _same_values(call: Call, x: Expr, *_: Any) -> Expr:
    return x


@lowers(aten.copy, aten.fill, takes_numbers=True)
def _second_argument(call: Call, x: Expr, value: Any, *_: Any) -> Any:
    return value


@lowers(aten.full, aten.full_like)
def _full(call: Call, shape: Any, value: Any, *_: Any) -> Any:
    return value


@lowers(aten.scalar_tensor)
def _scalar_tensor(call: Call, value: Any, *_: Any) -> Any:
    return value


lowers(aten.zeros.default, aten.zeros_like, aten.new_zeros, aten.zero)(lambda *_: 0)
lowers(aten.ones.default, aten.ones_like, aten.new_ones)(lambda *_: 1)
