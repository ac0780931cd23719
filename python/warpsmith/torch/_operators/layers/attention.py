"""Attention. PyTorch picks among several kernels by device, type and shape, and here there is one."""

import math
from typing import Any

import torch
from torch.nn import functional

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._own import define, is_transformed, needs_gradient
from ..._table import aten, lowers, replaces, rewrites_as
from ..._types import Tensor, is_supported
from ..common import require


def _batch_shape(q: Tensor, k: Tensor, v: Tensor) -> list[Any]:
    """The heads of `k` and `v` may be groups of those of `q`."""
    if q.shape[:-2] == k.shape[:-2] == v.shape[:-2]:
        return list(q.shape[:-2])
    shapes = [(*x.shape[:-3], 1) if _is_grouped(q, x) else x.shape[:-2] for x in (q, k, v)]
    return list(torch.broadcast_shapes(*shapes))


def _is_grouped(q: Tensor, x: Tensor) -> bool:
    return bool(q.dim() > 2 and x.dim() > 2 and 1 < x.shape[-3] < q.shape[-3])


def _meta(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> Tensor:
    """The result is laid out as `q` is, so that joining its heads again copies nothing."""
    shape = [*_batch_shape(q, k, v), q.shape[-2], v.shape[-1]]
    return torch.empty_like(q) if shape == list(q.shape) else q.new_empty(shape)


_OPERANDS = "Tensor q, Tensor k, Tensor v, Tensor? mask, bool causal, float scale"
_attention = define(f"attention({_OPERANDS}) -> Tensor", _meta)
_attention_backward = define(
    f"attention_backward({_OPERANDS}, Tensor dy) -> (Tensor, Tensor, Tensor)",
    lambda *arguments: tuple(map(torch.empty_like, arguments[:3])),
)


def _with_fixed_heads(call: Call, q: Expr, k: Expr, v: Expr) -> list[Expr]:
    """A graph has to know the numbers of heads if they differ."""
    shapes = [call.shape_of(x) for x in (q, k, v)]
    if min(map(len, shapes)) < 3 or shapes[0][-3] == shapes[1][-3]:
        return [q, k, v]
    return [expr.reshape(x, (*each[:-3], int(each[-3]), *each[-2:])) for x, each in zip((q, k, v), shapes, strict=True)]


@lowers(_attention)
def _lower(call: Call, q: Expr, k: Expr, v: Expr, mask: Expr | None, causal: bool, scale: float) -> Expr:
    q, k, v = _with_fixed_heads(call, q, k, v)
    return expr.attention(q, k, v, mask=mask, causal=causal, scale=scale)


@lowers(_attention_backward)
def _lower_backward(call: Call, q: Expr, k: Expr, v: Expr, mask: Any, causal: bool, scale: float, dy: Expr) -> Any:
    q, k, v = _with_fixed_heads(call, q, k, v)
    gradients = (expr.attention_backward_q, expr.attention_backward_k, expr.attention_backward_v)
    return [gradient(q, k, v, dy, mask=mask, causal=causal, scale=scale) for gradient in gradients]


def _written_out(q: Tensor, k: Tensor, v: Tensor, mask: Any, causal: bool, scale: float, dropout: float = 0) -> Tensor:
    """The form in the numeric contract, so without dropout it has the bits of the fused operator."""
    wide = torch.promote_types(q.dtype, torch.float32)
    k, v = (_for_each_head(q, x).to(wide) for x in (k, v))
    scores = (q.to(wide) * scale) @ k.mT
    if mask is not None:
        scores = torch.where(mask, scores, -math.inf) if mask.dtype == torch.bool else scores + mask
    if causal:
        queries, keys = (torch.arange(length, device=q.device) for length in scores.shape[-2:])
        scores = torch.where(keys <= queries[:, None], scores, -math.inf)
    if scores.shape[-1]:
        scores = scores - scores.detach().amax(-1, keepdim=True).clamp_min(torch.finfo(wide).min)
    weights = scores.exp()
    kept = torch.dropout(weights, dropout, True) if dropout else weights
    total = weights.sum(-1, keepdim=True)
    # A clamp at 1 would do, but PyTorch's versions differ on its gradient at the bound.
    return (kept @ v / torch.where(total == 0, 1, total)).to(q.dtype)


def _for_each_head(q: Tensor, x: Tensor) -> Tensor:
    return x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) if _is_grouped(q, x) else x


class _Fused(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, *arguments: Any) -> Tensor:
        context.save_for_backward(*arguments[:4])
        context.options = arguments[4:]
        return _attention(*arguments)

    @staticmethod
    def backward(context: Any, dy: Tensor) -> Any:
        *operands, mask = context.saved_tensors
        if not torch.is_grad_enabled():
            return *_attention_backward(*operands, mask, *context.options, dy), None, None, None
        # A second derivative is wanted. The views keep apart operands that are one tensor.
        q, k, v = (x.view_as(x) if x.requires_grad else x.detach().requires_grad_() for x in operands)
        with torch._C._DisableAutocast():
            y = _written_out(q, k, v, mask, *context.options)
            return *torch.autograd.grad(y, (q, k, v), dy, create_graph=True), None, None, None


def _check(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, has_groups: bool) -> None:
    require(q.dtype == k.dtype == v.dtype, "Expected query, key, and value to have the same dtype")
    require(min(q.dim(), k.dim(), v.dim()) >= 2, "Expected query, key, and value to all be at least 2 dimensional")
    require(q.shape[-1] == k.shape[-1], "Expected query and key to have the same last dimension")
    require(k.shape[-2] == v.shape[-2], "Expected key and value to have the same sequence length")
    for x in (k, v):
        divides = not _is_grouped(q, x) or (has_groups and q.shape[-3] % x.shape[-3] == 0)
        require(divides, "The heads of key and value must equal those of query, or with enable_gqa divide them")
    if mask is not None:
        require(mask.dtype in (torch.bool, torch.float32, q.dtype), "attn_mask must be bool, float or of query's dtype")
        mask.expand(*_batch_shape(q, k, v), q.shape[-2], k.shape[-2])


@replaces(aten.scaled_dot_product_attention.default)
def _scaled_dot_product_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if not (q.is_floating_point() and all(map(is_supported, (q, k, v, attn_mask)))):
        return NotImplemented
    _check(q, k, v, attn_mask, enable_gqa)
    scale = 1 / math.sqrt(int(q.shape[-1]) or 1) if scale is None else scale
    is_empty = any(x.numel() == 0 for x in (q, k, v))
    if dropout_p or q.dtype == torch.float64 or is_empty or needs_gradient(attn_mask) or is_transformed():
        return _written_out(q, k, v, attn_mask, is_causal, scale, dropout_p)
    if _is_grouped(q, k) and _is_grouped(q, v) and k.shape[-3] != v.shape[-3]:
        k, v = _for_each_head(q, k), _for_each_head(q, v)
    return (_Fused.apply if needs_gradient(q, k, v) else _attention)(q, k, v, attn_mask, is_causal, scale)


_PADDING_MASK = 1


@rewrites_as(aten._native_multi_head_attention)
def _multi_head_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    width: int,
    heads: int,
    in_weight: Tensor,
    in_bias: Tensor,
    out_weight: Tensor,
    out_bias: Tensor,
    mask: Tensor | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> Any:
    """The fast path of `nn.MultiheadAttention`, as its ordinary one."""
    if query.is_nested:
        return NotImplemented
    is_padding = mask_type == _PADDING_MASK
    if mask is not None and mask.dim() == 4:
        mask = mask.expand(query.shape[0], heads, -1, -1).flatten(0, 1)
    turned = {id(x): x.detach().transpose(0, 1) for x in (query, key, value)}  # The same tensor is projected once.
    y, weights = functional.multi_head_attention_forward(
        *(turned[id(x)] for x in (query, key, value)),
        *(width, heads, in_weight.detach(), in_bias.detach(), None, None, False, 0, out_weight, out_bias),
        training=False,
        key_padding_mask=mask if is_padding else None,
        need_weights=need_weights,
        attn_mask=None if is_padding else mask,
        average_attn_weights=average_attn_weights,
    )
    return y.transpose(0, 1).contiguous(), weights


@rewrites_as(aten._transformer_encoder_layer_fwd)
def _encoder_layer(x: Tensor, width: int, heads: int, *arguments: Any) -> Any:
    """The fast path of `nn.TransformerEncoderLayer`, as its ordinary one."""
    if x.is_nested:
        return NotImplemented
    projections, (use_gelu, norm_first, eps) = arguments[:4], arguments[4:7]
    first_norm, second_norm, up, down = (arguments[start : start + 2] for start in range(7, 15, 2))
    mask, mask_type = (*arguments[15:], None, None)[:2]
    options = [mask, False, True, mask_type]

    def attend(x: Tensor) -> Tensor:
        return _multi_head_attention(x, x, x, width, heads, *projections, *options)[0]

    def feed_forward(x: Tensor) -> Tensor:
        return functional.linear((functional.gelu if use_gelu else functional.relu)(functional.linear(x, *up)), *down)

    for block, norm in ((attend, first_norm), (feed_forward, second_norm)):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], *norm, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], *norm, eps)
    return x
