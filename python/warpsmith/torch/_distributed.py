"""Sums over the ranks of `torch.distributed` in a fixed order. The transport is PyTorch's, and only moves bytes."""

from typing import Any

import torch
import torch.distributed as dist

from ._dispatch import Dispatcher
from ._table import moves_data, rewrites_as
from ._types import Tensor


def _add_in_rank_order(tensor: Tensor, group: Any) -> None:
    """Each rank adds up one share and then hands it round, so the traffic is that of a ring's all-reduce."""
    ranks, count = dist.get_world_size(group), tensor.numel()
    sent = torch.nn.functional.pad(tensor.flatten(), (0, -count % ranks))
    shares = torch.empty_like(sent).view(ranks, len(sent) // ranks)
    dist.all_to_all_single(shares.view(-1), sent, group=group)
    for share in shares[1:]:
        shares[0].add_(share)
    dist.all_gather(list(sent.view_as(shares)), shares[0], group=group)
    tensor.copy_(sent[:count].view(tensor.shape))


def _finished(value: Any, device: Any) -> Any:
    future = torch.futures.Future(devices=None if device.type == "cpu" else [device])
    future.set_result(value)
    return future


def fixed_order_hook(group: Any, bucket: dist.GradBucket) -> torch.futures.Future[torch.Tensor]:
    """Averages gradients for DistributedDataParallel: `model.register_comm_hook(None, fixed_order_hook)`.

    It divides each rank's gradient by the number of ranks, and adds them from rank 0 up. `group` is the process group,
    or None for the default one.
    """
    gradients = bucket.buffer()
    with Dispatcher.active():
        _add_in_rank_order(gradients.div_(dist.get_world_size(group)), group)
    return _finished(gradients, gradients.device)


def _all_reduce(tensors: list[Tensor], group: Any, operation: Any, *_: Any, **__: Any) -> Any:
    kind = operation.op()
    if kind not in (dist.ReduceOp.SUM.value, dist.ReduceOp.AVG.value) or not tensors[0].is_floating_point():
        return NotImplemented
    group = dist.ProcessGroup.unbox(group)
    for tensor in tensors:
        _add_in_rank_order(tensor, group)
        if kind == dist.ReduceOp.AVG.value:
            tensor.div_(group.size())
    return tensors, torch._C._distributed_c10d._create_work_from_future(_finished(tensors, tensors[0].device)).boxed()


rewrites_as(torch.ops.c10d.allreduce_.default)(_all_reduce)
for _name in (
    *("_allgather_base_", "allgather_", "allgather_coalesced_", "allgather_into_tensor_coalesced_", "alltoall_"),
    *("alltoall_base_", "barrier", "broadcast_", "gather_", "monitored_barrier_", "recv_", "recv_any_source_"),
    *("scatter_", "send"),
):
    moves_data(getattr(torch.ops.c10d, _name).default)
for _name in ("all_gather_into_tensor", "all_to_all_single", "broadcast", "wait_tensor"):
    moves_data(getattr(torch.ops._c10d_functional, _name).default)
