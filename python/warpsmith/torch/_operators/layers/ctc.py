"""The connectionist temporal classification loss, one step of time after another."""

import itertools
import math
from typing import Any

import torch
from torch.nn import functional

from ..._table import aten, rewrites_as
from ..._types import Tensor
from ..common import require


class _Lattice:
    """The states of each sample are its targets, with a blank before, between and after them."""

    def __init__(self, log_probs: Tensor, targets: Tensor, steps: Any, lengths: Any, blank: int) -> None:
        steps, lengths = (each.tolist() if isinstance(each, torch.Tensor) else each for each in (steps, lengths))
        require(log_probs.dim() == 3 and log_probs.numel(), "log_probs must have three axes, and not be empty")
        time, batch, classes = log_probs.shape
        require(0 <= blank < classes, "blank must be in label range")
        require(len(steps) == len(lengths) == batch, "input_lengths and target_lengths must be of size batch_size")
        require(min(*steps, *lengths) >= 0 and max(steps) <= time, f"lengths must be from 0, and at most {time} steps")
        if targets.dim() == 1:
            require(sum(lengths) == len(targets), f"expected {sum(lengths)} targets, but got {len(targets)}")
            starts = list(itertools.accumulate(lengths, initial=0))[:-1]
        else:
            fits = targets.dim() == 2 and len(targets) == batch and targets.shape[1] >= max(lengths)
            require(fits, f"targets of size {list(targets.shape)} are too few for target_lengths")
            starts = [row * targets.shape[1] for row in range(batch)]

        def column(values: list[int]) -> Tensor:
            return torch.tensor(values, device=log_probs.device)[:, None]

        self.steps, self.last_state = column(steps), 2 * column(lengths)
        self.states = torch.arange(2 * max(lengths) + 1, device=log_probs.device)
        is_target = (self.states % 2 == 1) & (self.states < self.last_state)
        pool = functional.pad(targets.to(log_probs.device, torch.int64).flatten(), (0, 1), value=blank)
        self.labels = pool[torch.where(is_target, column(starts) + self.states // 2, -1)]
        self.emissions = log_probs.transpose(0, 1).gather(2, self.labels[:, None].expand(batch, time, -1))


def _paths(emissions: Tensor, labels: Tensor) -> Tensor:
    """The log of the probability of being in each state, before the first step and after each."""
    may_skip = labels != functional.pad(labels, (2, 0), value=-1)[:, :-2]
    start = torch.zeros_like(emissions[:, 0, :1])
    rows = [functional.pad(start, (0, labels.shape[1] - 1), value=-math.inf)]
    for emission in emissions.unbind(1):
        earlier = functional.pad(rows[-1], (2, 0), value=-math.inf)
        skipped = torch.where(may_skip, earlier[:, :-2], -math.inf)
        rows.append(torch.logaddexp(torch.logaddexp(rows[-1], earlier[:, 1:-1]), skipped) + emission)
    return torch.stack(rows, 1)


@rewrites_as(aten._ctc_loss)
def _ctc(log_probs: Tensor, targets: Tensor, steps: Any, lengths: Any, blank: int = 0, _: bool = False) -> Any:
    lattice = _Lattice(log_probs, targets, steps, lengths, blank)
    paths = _paths(lattice.emissions, lattice.labels)
    ends = paths.gather(1, lattice.steps[:, None].expand(-1, 1, paths.shape[2]))[:, 0]
    is_final = (lattice.states == lattice.last_state) | (lattice.states == lattice.last_state - 1)
    return -torch.where(is_final, ends, -math.inf).logsumexp(1), paths[:, 1:].contiguous()


@rewrites_as(aten._ctc_loss_backward)
def _ctc_backward(dy: Tensor, log_probs: Tensor, *arguments: Any) -> Tensor:
    """As PyTorch's does, this gives the gradient for the logits that `log_probs` were made from."""
    targets, steps, lengths, losses, forward, blank, *zero_infinity = arguments
    lattice = _Lattice(log_probs, targets, steps, lengths, blank)
    times = torch.arange(len(log_probs), device=log_probs.device)
    opposite_times = (lattice.steps - 1 - times).clamp_min(0)[:, :, None].expand_as(forward)
    opposite_states = (lattice.last_state - lattice.states).clamp_min(0)

    def reverse(x: Tensor) -> Tensor:
        return x.gather(1, opposite_times).gather(2, opposite_states[:, None].expand_as(x))

    backward = reverse(_paths(reverse(lattice.emissions), lattice.labels.gather(1, opposite_states))[:, 1:])
    visits = (forward + backward - lattice.emissions + losses[:, None, None]).exp()
    visits = torch.where((lattice.states <= lattice.last_state)[:, None], visits, 0)
    probabilities = log_probs.transpose(0, 1).exp()
    gradient = probabilities.scatter_add(2, lattice.labels[:, None].expand_as(visits), -visits)
    is_impossible = (losses == math.inf)[:, None]
    is_live = (times < lattice.steps) & ~(is_impossible & any(zero_infinity))
    gradient = torch.where(is_impossible[:, None], math.nan, gradient) * dy[:, None, None]
    return torch.where(is_live[:, :, None], gradient, 0).transpose(0, 1).contiguous()


# cuDNN would otherwise take some calls on a GPU.
rewrites_as(aten._use_cudnn_ctc_loss)(lambda *_: False)
