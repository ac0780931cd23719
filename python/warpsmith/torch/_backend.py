"""The back end of `torch.compile`. AOTAutograd gives it functional graphs of ATen operators, forward and backward."""

import functools
from collections.abc import Callable, Mapping, Sequence
from operator import getitem
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.utils.checkpoint import CheckpointPolicy

from . import _composites, _graph_breaks, _table
from ._compiled import CompiledGraph
from ._dispatch import Dispatcher, Fallback
from ._table import aten
from ._types import Operator, is_supported, leaves, tensors_in

_TRACING = {
    # This would have a checkpoint's random operators recomputed from a GPU's generator, which ours ignore.
    "graphsafe_rng_functionalization": False,
    # Eager code runs its backward pass outside autocast, so an f32 product there stays f32.
    "backward_pass_autocast": "off",
    # An activation that is computed again goes to scratch that is in cache. A saved one takes fresh pages.
    "ban_recompute_materialized_backward": False,
}


def _expand(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    if operator in _table.replacements:
        return _table.take_apart(operator, args, kwargs)
    result = _table.rewrites[operator](*args, **kwargs) if operator in _table.rewrites else NotImplemented
    if result is not NotImplemented or _table.is_movement(operator) or _table.is_view(operator):
        return result
    if all(map(is_supported, leaves((args, kwargs)))) and _table.lowering_for(operator, args, kwargs):
        return NotImplemented
    return _table.decompose(operator, args, kwargs)


@functools.cache
def _expansions() -> dict[Operator, Callable[..., Any]]:
    primitives = [getattr(torch.ops.prims, name) for name in torch._prims.__all__ if hasattr(torch.ops.prims, name)]
    operators = [
        *_table.replacements,
        *_table.rewrites,
        *_table.decompositions,
        *torch._decomp.decomposition_table,
        *(each.default for each in primitives),
    ]
    return {
        operator: functools.partial(_expand, operator)
        for operator in operators
        if isinstance(operator, torch._ops.OpOverload) and not operator._schema.is_mutable
    }


def _partition(joint: Any, *args: Any, **kwargs: Any) -> Any:
    """What was computed from an input that is then written cannot be computed again, though PyTorch would do so."""
    written = [node.args[0] for node in joint.graph.find_nodes(op="call_function", target=aten.copy_.default)]
    while written:
        for user in written.pop().users:
            if getattr(user.target, "is_view", False) or user.target is getitem:
                written.append(user)
            elif user.target is not aten.copy_.default:
                user.meta.setdefault("recompute", CheckpointPolicy.MUST_SAVE)
    return min_cut_rematerialization_partition(joint, *args, **kwargs)


def _compile_forward(graph: Any, fallback: Fallback | None) -> Callable[[list[Any]], Any]:
    # No program reuses a saved tensor's memory, so PyTorch need not refuse `retain_graph=True` for that.
    if (metadata := torch._guards.TracingContext.get().fw_metadata) is not None:
        metadata.bw_donated_idxs = []
    return CompiledGraph(graph, fallback, "forward").boxed()


def backend(
    module: Any, examples: Sequence[Any], *, mode: str | None = None, options: Mapping[str, Any] | None = None
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="warpsmith")` calls. Its one option is "fallback", as for `reproducible`.

    Every `mode` is the same to it, since none would change a bit.
    """
    if unknown := set(options or ()) - {"fallback"}:
        raise ValueError(f"the back end 'warpsmith' has no option {min(unknown)!r}; its one option is 'fallback'")
    fallback: Fallback | None = (options or {}).get("fallback")
    with _composites.replaced(is_tracing=True), torch._functorch.config.patch(_TRACING):
        compiled = aot_autograd(
            fw_compiler=lambda graph, _: _compile_forward(graph, fallback),
            bw_compiler=lambda graph, _: CompiledGraph(graph, fallback, "backward").boxed(),
            inference_compiler=lambda graph, _: CompiledGraph(graph, fallback, "inference").boxed(),
            decompositions=_expansions(),
            partition_fn=_partition,
            keep_inference_input_mutations=True,
        )(module, examples)
    _graph_breaks.note(module)
    written = _written_inputs(module)
    if not written:
        return compiled  # type: ignore[no-any-return]
    was_shared = _shares_memory(examples, written)

    def run(*inputs: Any) -> Any:
        # AOTAutograd traces for the overlaps of the first call, and nothing guards that later calls have the same.
        if was_shared or _shares_memory(inputs, written):
            with _composites.replaced(), Dispatcher.active(fallback):
                return module(*inputs)
        return compiled(*inputs)

    return torch.compiler.disable(run)  # type: ignore[no-any-return]


def _written_inputs(module: Any) -> list[int]:
    """Dynamo has run the graph on stand-ins for the inputs, so those that it writes have a later version."""
    values = [node.meta.get("example_value") for node in module.graph.find_nodes(op="placeholder")]
    return [index for index, value in enumerate(values) if tensors_in(value) and value._version > 0]


def _shares_memory(inputs: Sequence[Any], written: Sequence[int]) -> bool:
    places = [value.untyped_storage()._cdata if isinstance(value, torch.Tensor) else None for value in inputs]
    if len(set(places) - {None}) == len(places) - places.count(None):
        return False
    return any(places.count(places[index]) > 1 for index in written)
