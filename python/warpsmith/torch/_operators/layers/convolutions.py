"""Convolutions and their gradients."""

from collections.abc import Sequence
from typing import Any

from torch._prims_common import suggest_memory_format

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._table import aten, lowers, rewrites_as
from ..._types import Tensor
from ..common import require
from .common import for_each_axis, laid_out_as, lifted, require_floats, takes_floats, total


def _window(x: Expr, stride: Any, padding: Any, dilation: Any, groups: Any) -> dict[str, Any]:
    options = {"stride": stride, "padding": padding, "dilation": dilation}
    return {name: for_each_axis(option, len(x.shape) - 2) for name, option in options.items()} | {"groups": int(groups)}


def _meta(device: Any, x: Tensor, weight: Tensor, *options: Any) -> Tensor:
    """The result is channels-last if either operand is."""
    require(x.dim() == weight.dim(), f"Expected {weight.dim()}-dimensional input, but got size {list(x.shape)}")
    result = aten.convolution(x, weight, *options)
    is_plain = suggest_memory_format(x) == suggest_memory_format(result)
    return laid_out_as(weight if is_plain else x, result.shape)


@lowers(aten.convolution, when=takes_floats, meta=_meta)
def _convolution(call: Call, x: Expr, weight: Expr, bias: Expr | None, *options: Any) -> Expr:
    stride, padding, dilation, transposed, output_padding, groups = options
    require_floats(call, x, weight, bias)
    window = _window(x, stride, padding, dilation, groups)
    if transposed:
        y = expr.conv_transpose(x, weight, output_padding=for_each_axis(output_padding, len(x.shape) - 2), **window)
    else:
        y = expr.conv(x, weight, **window)
    if bias is None:
        return y
    require(call.shape_of(bias) == call.shape[1:2], f"expected a bias of {call.shape[1]} values, not {bias.shape}")
    return y + lifted(call, bias, len(x.shape) - 2)


@lowers(aten.convolution_backward)
def _convolution_backward(call: Call, dy: Expr, x: Expr, weight: Expr, _: Any, *options: Any) -> Any:
    stride, padding, dilation, transposed, _, groups, _ = options
    window = _window(x, stride, padding, dilation, groups)
    lengths, taps = call.shape_of(x)[2:], tuple(map(int, call.shape_of(weight)[2:]))
    if not call.count(dy):
        return 0, 0, 0
    if transposed:
        # An output padding of a whole stride or more makes room for positions that the input did not have.
        dx = expr.conv(dy, weight, **window)
        dw = expr.conv_backward_weight(dy, _padded_to(call, x, call.shape_of(dx)), taps, **window)
        dx = dx[(..., *map(slice, lengths))]
    else:
        dx = expr.conv_backward_input(dy, weight, lengths, **window)
        dw = expr.conv_backward_weight(x, dy, taps, **window)
    return dx, dw, total(dy, (0, *range(2, len(x.shape))))


def _padded_to(call: Call, x: Expr, shape: Sequence[Any]) -> Expr:
    widths = tuple((0, wanted - length) for length, wanted in zip(call.shape_of(x), shape, strict=True))
    return expr.pad(x, widths) if any(after for _, after in widths) else x


rewrites_as(aten._convolution.default)(lambda *arguments: aten.convolution(*arguments[:9]))


@rewrites_as(aten.conv_tbc)
def _time_first(x: Tensor, weight: Tensor, bias: Tensor, padding: int = 0) -> Tensor:
    y = aten.convolution(x.permute(1, 2, 0), weight.permute(2, 1, 0), bias, [1], [padding], [1], False, [0], 1)
    return y.permute(2, 0, 1).contiguous()
