"""Losses. Those that are not here are composites, or have decompositions that serve."""

from typing import Any

from .... import expr
from ...._core import Expr
from ..._builder import Call
from ..._own import define
from ..._table import aten, lowers, rewrites_as
from ..._types import Operator, Tensor
from ..common import filled, never_negative, positions, require, with_an_axis
from .common import computed_in, require_floats

_NONE, _MEAN, _SUM = range(3)


def _reduced(losses: Expr, reduction: int) -> Expr:
    return losses if reduction == _NONE else (expr.mean if reduction == _MEAN else expr.sum)(losses, axis=None)


def _shared(dy: Expr, reduction: int, count: Any) -> Expr:
    """The gradient for each of the losses that were reduced."""
    return dy / count if reduction == _MEAN else dy


@lowers(aten.mse_loss)
def _mse(call: Call, x: Expr, target: Expr, reduction: int) -> Expr:
    return _reduced(expr.square(call.cast(x, call.dtype) - call.cast(target, call.dtype)), reduction)


@lowers(aten.mse_loss_backward)
def _mse_backward(call: Call, dy: Expr, x: Expr, target: Expr, reduction: int) -> Expr:
    difference = call.cast(x, call.dtype) - call.cast(target, call.dtype)
    return 2 * difference * _shared(dy, reduction, call.count(difference))


@rewrites_as(aten.binary_cross_entropy)
def _check_probabilities(x: Tensor, target: Tensor, *_: Any, **__: Any) -> Any:
    """The decomposition takes over afterwards, and checks nothing."""
    require(x.dtype == target.dtype, f"Found dtype {target.dtype} but expected {x.dtype}")
    for name, values in (("input", x), ("target", target)):
        aten._assert_async.msg(
            ((values >= 0) & (values <= 1)).all(), f"all elements of {name} should be between 0 and 1"
        )
    return NotImplemented


class _Targets:
    """The classes that a negative log likelihood picks, with an axis of length 1 where the input has its classes."""

    def __init__(self, call: Call, x: Expr, target: Expr, weight: Expr | None, ignored: Any) -> None:
        require_floats(call, x, weight)
        require(target.dtype in ("i64", "u8"), f"expected target dtype to be Long or Byte, but got {target.dtype}")
        shape = list(call.shape_of(x))
        self.axis = min(len(shape) - 1, 1)
        self.classes, shape[self.axis] = shape[self.axis], 1
        others = (*shape[: self.axis], *shape[self.axis + 1 :])
        fits = call.shape_of(target) == others or (not others and call.count(target) == 1)
        require(fits, f"size mismatch (got input: {x.shape}, target: {target.shape})")
        require(weight is None or call.shape_of(weight) == (self.classes,), "weight must have one value for each class")
        target = expr.reshape(call.cast(target, "i64"), tuple(shape))
        self.counts = target != ignored
        self.ids = never_negative(expr.where(self.counts, target, 0))
        self.weights = call.cast(1, computed_in(x)) if weight is None else expr.take(weight, self.ids)


@lowers(aten.nll_loss_forward, aten.nll_loss2d_forward)
def _nll(call: Call, x: Expr, target: Expr, weight: Expr | None, reduction: int, ignored: Any) -> Any:
    targets = _Targets(call, x, target, weight, ignored)
    losses = expr.where(targets.counts, -expr.take_along_axis(x, targets.ids, axis=targets.axis) * targets.weights, 0)
    if reduction == _NONE and len(x.shape) > 1:
        return losses, 0
    loss, weights = (expr.sum(each, axis=None) for each in (losses, expr.where(targets.counts, targets.weights, 0)))
    return loss / weights if reduction == _MEAN else loss, weights


@lowers(aten.nll_loss_backward, aten.nll_loss2d_backward)
def _nll_backward(
    call: Call, dy: Expr, x: Expr, target: Expr, weight: Expr | None, reduction: int, ignored: Any, weights: Expr
) -> Expr:
    targets = _Targets(call, x, target, weight, ignored)
    dy = expr.reshape(dy, call.shape_of(targets.ids) if reduction == _NONE else ())
    classes = positions(call, x, targets.axis)
    picked = expr.where(targets.counts, expr.i64(targets.ids), -1)
    return expr.where(classes == picked, -_shared(dy, reduction, weights) * targets.weights, 0)


def _traceable(gradient: Operator) -> Operator:
    """An operator of ours in the place of one that has no meta kernel, which a dynamic length needs."""
    own = define(str(gradient._schema).removeprefix("aten::"), lambda dy, x, *_: x.new_empty(x.shape))
    rewrites_as(gradient)(own)
    return own


def _as_rows(call: Call, x: Expr) -> Expr:
    return expr.reshape(x, (1, 1, *call.shape_of(x))[-2:])


def _of_rows(call: Call, dy: Expr, reduction: int, x: Expr) -> Expr:
    """The gradient for each term of a loss that is the mean of a row's terms."""
    rows, classes = call.shape_of(x)
    return expr.divide(_shared(expr.reshape(dy, (-1, 1)), reduction, rows), classes)


def _margins(call: Call, x: Expr, target: Expr, margin: Any, weight: Expr | None) -> tuple[Expr, Expr, Any]:
    """By how much each class is too near the target, which class that is, and each row's weight."""
    require_floats(call, x, weight)
    require(target.dtype == "i64", f"expected target dtype to be Long, but got {target.dtype}")
    target = expr.reshape(target, (call.shape_of(x)[0], 1))
    is_target = positions(call, x, 1) == target
    excess = expr.relu(margin - expr.take_along_axis(x, never_negative(target)) + x)
    return expr.where(is_target, 0, excess), is_target, 1 if weight is None else expr.take(with_an_axis(weight), target)


@lowers(aten.multi_margin_loss)
def _multi_margin(call: Call, x: Expr, target: Expr, power: Any, margin: Any, weight: Any, reduction: int) -> Expr:
    excess, _, weights = _margins(call, _as_rows(call, x), target, margin, weight)
    return _reduced(expr.mean((excess if power == 1 else excess * excess) * weights), reduction)


@lowers(_traceable(aten.multi_margin_loss_backward.default))
def _multi_margin_backward(
    call: Call, dy: Expr, x: Expr, target: Expr, power: Any, margin: Any, weight: Expr | None, reduction: int
) -> Expr:
    x = _as_rows(call, x)
    excess, is_target, weights = _margins(call, x, target, margin, weight)
    slopes = (expr.sign(excess) if power == 1 else 2 * excess) * weights
    return expr.where(is_target, -expr.sum(slopes), slopes) * _of_rows(call, dy, reduction, x)


def _label_margins(call: Call, x: Expr, target: Expr) -> tuple[Expr, Expr, Expr]:
    """By how much each class is too near each target, as [rows, targets, classes]; the targets; and which classes."""
    require_floats(call, x)
    is_listed = expr.cumulative_min(target) >= 0  # A row's targets end at its first -1.
    ids = never_negative(expr.where(is_listed | (target < -1), target, 0))
    is_target = expr.scatter_max(filled(call, call.shape_of(x), 0, "i32"), ids, expr.i32(is_listed), axis=1)
    excess = expr.relu(1 - expr.take_along_axis(x, ids)[:, :, None] + x[:, None, :])
    return expr.where(is_listed[:, :, None] & (is_target == 0)[:, None, :], excess, 0), ids, is_target


@lowers(aten.multilabel_margin_loss_forward)
def _multilabel_margin(call: Call, x: Expr, target: Expr, reduction: int) -> Any:
    excess, _, is_target = _label_margins(call, _as_rows(call, x), _as_rows(call, target))
    return _reduced(expr.mean(expr.sum(excess, axis=1)), reduction), is_target


@lowers(_traceable(aten.multilabel_margin_loss_backward.default))
def _multilabel_margin_backward(call: Call, dy: Expr, x: Expr, target: Expr, reduction: int, _: Expr) -> Expr:
    x = _as_rows(call, x)
    excess, ids, _ = _label_margins(call, x, _as_rows(call, target))
    violations = expr.sign(excess)
    slopes = expr.scatter_add(expr.sum(violations, axis=1)[:, 0], ids, -expr.sum(violations)[:, :, 0], axis=1)
    return slopes * _of_rows(call, dy, reduction, x)
