"""Small Triton kernels for the tests of `warpsmith.triton`. A line that a report must name ends in a comment."""

import inspect

import triton
import triton.language as tl


def line_of(kernel, comment):
    """Such as "triton_kernels.py:12"."""
    lines, first = inspect.getsourcelines(kernel.fn)
    [number] = [first + index for index, line in enumerate(lines) if line.rstrip().endswith(f"# {comment}")]
    return f"triton_kernels.py:{number}"


@triton.jit
def scale(out, x, n, factor=2.0, bias=None, BLOCK: tl.constexpr = 128):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < n, other=0.0)  # load
    value = value.to(tl.float32) * factor
    if bias is not None:
        value += tl.load(bias)
    tl.store(out + at, value, at < n)  # store


@triton.jit
def copy_rows(out, x, out_strides, x_strides, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    row, column = tl.arange(0, ROWS)[:, None], tl.arange(0, COLUMNS)[None, :]
    value = tl.load(x + row * x_strides[0] + column * x_strides[1])
    tl.store(out + row * out_strides[0] + column * out_strides[1], value)


@triton.jit
def add_up(total, x, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK <= 256)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(total, tl.sum(tl.load(x + at, at < n, other=0)))


@triton.jit
def lose_updates(total, x):
    before = tl.load(total)  # read
    tl.store(total, before + tl.load(x + tl.program_id(0)))  # write


@triton.jit
def move_tile(out, x):
    row = tl.program_id(0) * x.block_shape[0]
    out.store([row, 0], x.load([row, 0]))


@triton.jit
def follow_table(out, table):
    x = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0), tl.load(x))
