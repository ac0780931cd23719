"""Recurrent layers, one step at a time. PyTorch would choose among oneDNN, cuDNN, fused cells and such a loop."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import torch
from torch.nn import functional

from ..._table import aten, moves_data, replaces
from ..._types import Tensor
from ..common import require

State: TypeAlias = Sequence[Tensor]  # The hidden state, and then an LSTM's cell.
Cell: TypeAlias = Callable[[Tensor, Tensor, State], State]  # It takes the projections of the input and hidden state.


def _lstm(of_input: Tensor, of_hidden: Tensor, state: State) -> State:
    gates = of_hidden + of_input
    admit, keep, _, emit = gates.sigmoid().chunk(4, -1)
    cell = keep * state[1] + admit * gates.chunk(4, -1)[2].tanh()
    return emit * cell.tanh(), cell


def _gru(of_input: Tensor, of_hidden: Tensor, state: State) -> State:
    reset, keep, _ = (of_hidden + of_input).sigmoid().chunk(3, -1)
    new = (of_input.chunk(3, -1)[2] + of_hidden.chunk(3, -1)[2] * reset).tanh()
    return ((state[0] - new) * keep + new,)


_CELLS: dict[str, Cell] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda of_input, of_hidden, _: ((of_hidden + of_input).tanh(),),
    "rnn_relu": lambda of_input, of_hidden, _: ((of_hidden + of_input).relu(),),
}


class _Weights(NamedTuple):
    of_input: Tensor
    of_hidden: Tensor
    input_bias: Tensor | None = None
    hidden_bias: Tensor | None = None
    projection: Tensor | None = None

    def step(self, cell: Cell, of_input: Tensor, state: State) -> State:
        hidden, *rest = cell(of_input, functional.linear(state[0], self.of_hidden, self.hidden_bias), state)
        return hidden if self.projection is None else functional.linear(hidden, self.projection), *rest


def _sweep(cell: Cell, weights: _Weights, steps: Sequence[Tensor], state: State) -> tuple[list[Tensor], State]:
    """In a packed sequence, a step has only the first rows of the batch, and the others keep their state."""
    outputs = []
    for step in steps:
        rows = step.shape[0]
        is_whole = rows == state[0].shape[0]
        new = weights.step(cell, step, state if is_whole else [part[:rows] for part in state])
        outputs.append(new[0])
        state = new if is_whole else [torch.cat([part, old[rows:]]) for part, old in zip(new, state, strict=True)]
    return outputs, state


def _layers(cell: Cell, x: Tensor, sizes: list[Any], start: Any, parameters: list[Tensor], *options: Any) -> Any:
    """`x` has the rows of each step in turn, and `sizes` says how many."""
    has_biases, layers, dropout, training, bidirectional = options
    require(sizes, "Expected sequence length to be larger than 0 in RNN")
    start = [start] if isinstance(start, torch.Tensor) else start
    if cell is _lstm and torch.is_autocast_enabled(x.device.type) and x.dtype != torch.float64:
        start = [part.to(torch.get_autocast_dtype(x.device.type)) for part in start]  # As oneDNN and cuDNN have it.
    directions = (1, -1) if bidirectional else (1,)
    count = len(parameters) // (layers * len(directions))
    finals: list[State] = []
    for layer in range(layers):
        if layer and training and dropout:
            x = torch.dropout(x, dropout, True)
        halves = []
        for direction in directions:
            own = parameters[len(finals) * count :][:count]
            weights = _Weights(*own) if has_biases else _Weights(own[0], own[1], None, None, *own[2:])
            steps = functional.linear(x, weights.of_input, weights.input_bias).split(sizes)
            outputs, final = _sweep(cell, weights, steps[::direction], [part[len(finals)] for part in start])
            halves.append(torch.cat(outputs[::direction]))
            finals.append(final)
        x = torch.cat(halves, -1) if bidirectional else halves[0]
    return x, *map(torch.stack, zip(*finals, strict=True))


def _over_padded(cell: Cell, x: Tensor, *arguments: Any) -> Any:
    *arguments_of_layers, batch_first = arguments
    x = x.transpose(0, 1) if batch_first else x
    time, batch, _ = x.shape
    y, *finals = _layers(cell, x.flatten(0, 1), [batch] * time, *arguments_of_layers)
    y = y.unflatten(0, (time, batch))
    return y.transpose(0, 1) if batch_first else y, *finals


def _over_packed(cell: Cell, x: Tensor, sizes: Tensor, *arguments: Any) -> Any:
    return _layers(cell, x, sizes.tolist(), *arguments)


def _one_step(cell: Cell, x: Tensor, state: Any, *parameters: Tensor | None) -> Any:
    weights = _Weights(*parameters)
    state = [state] if isinstance(state, torch.Tensor) else state
    for part in state:
        require(part.shape == (x.shape[0], weights.of_hidden.shape[1]), f"a hidden state cannot be {list(part.shape)}")
    new = weights.step(cell, functional.linear(x, weights.of_input, weights.input_bias), state)
    return tuple(new) if len(new) > 1 else new[0]


for _name, _cell in _CELLS.items():
    replaces(getattr(aten, _name).input)(functools.partial(_over_padded, _cell))
    replaces(getattr(aten, _name).data)(functools.partial(_over_packed, _cell))
    replaces(getattr(aten, f"{_name}_cell").default)(functools.partial(_one_step, _cell))
moves_data(aten._cudnn_rnn_flatten_weight)
