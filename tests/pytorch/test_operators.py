"""The general rows of the table, on what OpInfo's samples lack: special values, repeated ids and changing lengths."""

import math

import pytest
import torch
from doors import bits, check, with_gradients
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import warpsmith
from warpsmith.torch import _table, reproducible

aten = torch.ops.aten
EXACT = {"rtol": 0, "atol": 0}
SPECIAL = [0.0, -0.0, 1e-30, 0.25, 0.5, -0.5, 1.0, -1.0, 1.5, -2.5, 2.0, -3.0, 7.0, 30.5, math.inf, -math.inf, math.nan]
UNARY = """abs neg sign sgn ceil floor round trunc frac reciprocal sqrt rsqrt square exp exp2 expm1 log log2 log10
    log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sigmoid logit erf erfc erfinv lgamma digamma i0
    sinc relu angle isnan isinf isfinite isposinf isneginf signbit logical_not nan_to_num deg2rad"""
BINARY = """add sub mul div floor_divide remainder fmod pow maximum minimum fmax fmin atan2 hypot logaddexp logaddexp2
    copysign nextafter xlogy heaviside eq ne lt le gt ge logical_and logical_or logical_xor clamp_min clamp_max
    isclose"""
WHOLE = """add sub mul floor_divide remainder fmod pow maximum fmin bitwise_and bitwise_or bitwise_xor
    bitwise_left_shift bitwise_right_shift gcd lt eq"""


def differences(functions, *inputs, **tolerance):
    """What goes wrong in each function whose result is not eager's."""
    found = {}
    for name, function in functions.items():
        with reproducible():
            result = function(*inputs)
        try:
            torch.testing.assert_close(result, function(*inputs), equal_nan=True, **tolerance)
        except AssertionError as error:
            found[name] = str(error)
    return found


def named(names):
    return {name: getattr(torch, name) for name in names.split()}


def both_ways(function, *inputs):
    with reproducible():
        direct = function(*inputs)
    compiled = torch.compile(function, backend="warpsmith", fullgraph=True)(*inputs)
    assert bits(direct) == bits(compiled)
    return direct


def test_integers_wrap_divide_and_shift_as_in_eager():
    def function(a, b, seven, x, y, z):
        return (a + b).int(), (seven**3).float(), x // y, x % y, x.fmod(y), z << 64, z >> 64

    small = [torch.tensor(values, dtype=torch.uint8) for values in ([250, 3], [10, 9], [7])]
    results = both_ways(function, *small, *map(torch.tensor, ([7, -7, 7, -7], [2, 2, -2, -2], [5, -5])))
    expected = [[4, 12], [87], [3, -4, -4, 3], [1, 1, -1, -1], [1, -1, 1, -1], [0, 0], [0, -1]]
    assert [each.tolist() for each in results] == expected


@pytest.mark.filterwarnings("ignore:var_mean")
def test_a_large_mean_does_not_cancel_a_spread_and_nothing_has_none():
    spread, (variance, mean) = both_ways(
        lambda x, nothing: (x.std(), torch.var_mean(nothing)), torch.tensor([100001.0, 100002, 100003]), torch.empty(0)
    )
    assert spread == 1 and variance.isnan() and mean.isnan()


def test_fusion_keeps_each_rounding_to_bf16():
    inputs = torch.tensor([257.0]), torch.tensor([256.0]).bfloat16()
    results = both_ways(lambda x, y: (x - x.bfloat16().float(), (y + 1) - 256), *inputs)
    assert [each.item() for each in results] == [1, 0]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_scalar_is_rounded_to_16_bits_only_where_eager_rounds_it(dtype):
    def function(x, s):
        return x + s, s - x, x * s, x / s, x % s, x == s, x > s, x.clamp(max=s), torch.lerp(x, -x, s)

    x = torch.cat([torch.randn(500), torch.tensor([0.3337])]).to(dtype)
    check(function, x, 0.3337, **EXACT)
    # With these alone, the scalar stays a symbol.
    check(lambda x, s: (x + s, x - s, x * s, x / s, x == s), x, 0.3337, dynamic=True, **EXACT)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_special_values_give_what_eager_gives(dtype):
    x = torch.tensor(SPECIAL, dtype=dtype)
    powers = {f"x ** {n}": lambda x, n=n: x**n for n in (0, 1, 2, 3, -1, -2, 0.5, -0.5, 1.5)}
    assert differences(named(UNARY) | powers, x) == {}
    truncated = {"trunc": lambda a, b: torch.div(a, b, rounding_mode="trunc")}
    assert differences(named(BINARY) | truncated, x[:, None], x) == {}


@pytest.mark.parametrize("dtype", [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64])
def test_the_ends_of_an_integer_type_give_what_eager_gives(dtype):
    limits = torch.iinfo(dtype)
    a = torch.tensor([limits.min + 1, -7, -1, 0, 1, 2, 7, 64, limits.max]).to(dtype)
    truncated = {"trunc": lambda a, b: torch.div(a, b, rounding_mode="trunc")}
    assert differences(named(WHOLE) | truncated, a[:, None], a[a != 0]) == {}


def test_a_float_wraps_on_its_way_to_a_narrow_integer():
    casts = {str(dtype): lambda x, dtype=dtype: x.to(dtype) for dtype in (torch.uint8, torch.int8, torch.int16)}
    assert differences(casts, torch.tensor([-1.0, -0.5, 255.9, 300.0, -40000.0])) == {}


def test_functions_built_from_formulas_are_accurate():
    x = torch.linspace(-40, 40, 1001, dtype=torch.float64) + 0.013
    functions = named("digamma i0") | {"i1": torch.special.i1, "i0e": torch.special.i0e, "i1e": torch.special.i1e}
    functions |= {"erfinv": lambda x: (x / 40.02).erfinv(), "polygamma": lambda x: x.abs().polygamma(3)}
    assert differences(functions, x, rtol=1e-11, atol=0) == {}
    a = torch.logspace(-2, 5, 60)[:, None]
    x = a * torch.tensor([0.01, 0.4, 0.6, 0.9, 0.99, 0.999, 1, 1.001, 1.02, 1.1, 1.4, 1.6, 4, 100])
    for function in (torch.igamma, torch.igammac):
        with reproducible():
            found = function(a, x)
        torch.testing.assert_close(found, function(a.double(), x.double()).float(), rtol=1e-5, atol=1e-30)


def test_nans_and_ties_in_a_row_give_what_eager_gives():
    x = torch.randint(-2, 3, (40, 7)).float()
    x[torch.rand(40, 7) < 0.1] = math.nan
    names = "max min argmax argmin amax cummax cummin median nanmedian nansum logsumexp logcumsumexp count_nonzero any"
    functions = {name: lambda x, function=function: function(x, 1) for name, function in named(names).items()}
    functions["sort"] = lambda x: x.sort(stable=True, descending=True)
    functions["mode"] = lambda x: x.nan_to_num().mode().values
    assert differences(functions, x) == {}


def test_repeated_ids_are_written_in_their_order():
    def function(x, ids, values):
        rows, wide = ids[:, None].expand(-1, 3), values[:, None].expand(-1, 3)
        reduced = [x.scatter_reduce(0, rows, wide, how, include_self=False) for how in ("amax", "amin", "sum")]
        put = [x.index_put((ids, ids % 3), values, accumulate) for accumulate in (False, True)]
        return x.scatter(0, rows, wide), x.scatter_add(0, rows, wide), x.index_add(0, ids, wide), put, reduced

    # On one thread, PyTorch's own loops have that order.
    check(function, torch.randn(6, 3), torch.randint(5, (200,)), torch.randn(200) * 100, **EXACT)


def test_every_kind_of_subscript_reads_and_writes_as_in_eager():
    i, j, mask = torch.tensor([[2], [-1]]), torch.tensor([0, -2, 1]), torch.rand(4, 5) < 0.5
    whole = slice(None)
    subscripts = [(i,), (i, j), (whole, i, j), (i, whole, j), (None, i, ..., j), (whole, torch.tensor(1), whole, j)]
    subscripts += [(whole, i, whole, j), (whole, j[:, None], whole, j[:0])]
    subscripts += [(mask,), (mask, 1), (whole, mask[0]), (j[:0],), (mask[:, 0], whole, torch.tensor([1])), (True,)]

    def function(x, subscript):
        filled, written, added = x.clone(), x.clone(), x.transpose(0, 1).clone().transpose(0, 1)
        filled[subscript] = 0.5
        written[subscript] = x[subscript] * 2
        added[subscript] += 1
        return x[subscript], filled, written, added

    x = torch.randn(4, 5, 3, 3, requires_grad=True)
    for subscript in subscripts:
        check(lambda x, subscript=subscript: function(x, subscript), x, compiled=False, emulated=False)
    check(lambda x: [function(x, subscript) for subscript in subscripts[:4]], x)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, bad: x[bad],
        lambda x, bad: x[bad * 0, bad],
        lambda x, bad: x.gather(1, bad[None]),
        lambda x, bad: x.gather(1, -bad[None] % -2),
        lambda x, bad: x.index_select(0, bad - 4),
        lambda x, bad: x.index_put_((bad * 0, bad), x[0, :2] + 1),
        lambda x, bad: x.index_add_(0, bad, x[:2] + 1),
        lambda x, bad: x.scatter_(1, bad[None], 7.0),
        lambda x, bad: x.masked_scatter_(x >= 0, bad.float()),
    ],
)
def test_an_id_out_of_range_raises_what_eager_raises_and_changes_nothing(function):
    x, bad = torch.arange(9.0).view(3, 3), torch.tensor([0, 3])
    with pytest.raises((IndexError, RuntimeError)) as expected:
        function(x.clone(), bad)
    with reproducible(), pytest.raises(expected.type) as found:
        function(x, bad)
    assert isinstance(found.value, warpsmith.Error)
    assert x.flatten().tolist() == list(range(9))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.long() // 0,
        lambda x: 5 % x.long(),
        lambda x: x.long() ** -1,
        lambda x: x.half().masked_fill(x > 0, -1e9),
        lambda x: x.byte().fill_(300),
        lambda x: x.bool() - x.bool(),
        lambda x: x.long().add_(0.5),
        lambda x: x @ x.double().T,
        lambda x: x.clone().copy_(x.T),
        lambda x: x.clone().index_put_((x[0].long(),), x.double()[0]),
        lambda x: x[x[0].long()[:2], x[0].long()],
        lambda x: x[:1].expand(2, 3).add_(1),
        lambda x: x.masked_fill(x, 1),
        lambda x: x.clone().masked_fill_(x.expand(2, 2, 3) > 0, 1),
        lambda x: torch.cat([x, x[:0, :2]]),
        lambda x: x[:0].amax(0),
        lambda x: x.long().mean(),
        lambda x: x.topk(4),
    ],
)
def test_what_eager_refuses_gives_no_value(function):
    x = torch.arange(6.0).view(2, 3) % 2
    with pytest.raises((IndexError, RuntimeError)):
        function(x)
    with reproducible(), pytest.raises((IndexError, RuntimeError, warpsmith.Error)):
        function(x)


def test_what_eager_allows_at_the_edges_runs():
    def shifted_in_place(x):
        x = x.clone()
        x[1:] = x[:-1].clone()
        return x.add_(x), x.copy_(x)

    def rotary(x):
        z = torch.view_as_complex(x[:, :2].contiguous())
        return torch.view_as_real(torch.cat([z, z[[1, 0]].flip(0)])), z.conj().imag * 2, z.conj().imag.clone()

    functions = {
        "overlap": shifted_in_place,
        "complex": rotary,
        "fp8": lambda x: torch.cat([x.to(torch.float8_e4m3fn)] * 2)[[3, 0]].float(),
        "fill of repeats": lambda x: (x.clone()[:1].expand(2, 3).fill_(2), x.clone()[:1].expand(2, 3).zero_()),
        "empty part": lambda x: torch.cat([torch.tensor([]), x, x.long()], 1),
        "overflow": lambda x: torch.where(x > 0, x.half(), -1e9),
        "no axes": lambda x: (x[0, 0].sum(0), x[0, 0].cumsum(-1), x[0, 0].sort(), x[0, 0].flip(0)),
        "large": lambda x: (x.long() + 2**62, x * 2**63, torch.full((2,), 2**63 + 1, dtype=torch.uint64).double()),
        "data": lambda x: (torch.tensor([1.5, 2]).to(x), torch.as_tensor(x.numpy()) + 1, x.tolist(), str(x) == ""),
        "unique": lambda x: x.round().unique(return_counts=True),
        "set": lambda x: torch.empty(0).set_(x.untyped_storage(), 1, (2,), (2,)).clone().resize_(1),
    }
    assert differences(functions, torch.randn(2, 3)) == {}


def test_a_product_for_each_expert_has_eagers_values_and_gradients():
    def function(x, weights, ends):
        return torch._grouped_mm(x, weights, offs=ends)

    x, weights = torch.randn(12, 8, requires_grad=True), torch.randn(3, 8, 4, requires_grad=True)
    check(function, x, weights, torch.tensor([4, 4, 12], dtype=torch.int32), compiled=False)


def test_one_dynamic_graph_serves_other_lengths_with_the_same_bits():
    def function(x, ids):
        rows, columns = x.shape
        y = x.clone()
        y[1::2, -2:] = x[1::2, :2] * rows
        y[ids, ids] += 1
        y.diagonal(1).mul_(3)
        views = (
            y[-3:, 1:].flip(0),
            y.roll(2, 1),
            y.unfold(1, 2, 1),
            y.split([1, rows - 1])[1],
            y[rows // 2],
            y.T.flatten(),
        )
        made = (
            torch.arange(2, rows + 2) / columns,
            torch.linspace(0, 1, rows),
            torch.eye(rows),
            y.tril(),
            y.repeat(2, 1),
        )
        rows = y.var(0), y.max(1), y.cumsum(0), y.topk(2), y.median(0), y.logcumsumexp(1), y.gather(0, ids[None])
        # AOTAutograd would make views that are results outside the graph, and add their gradients in another order.
        return [view * 2 for view in views], made, rows, torch.cat([y, x[:1]]) @ torch.stack([x[0], y[1]], 1)

    compiled = torch.compile(function, backend="warpsmith", fullgraph=True, dynamic=True)
    for shape in [(7, 9), (8, 11), (13, 40), (6, 8)]:
        inputs = torch.randn(shape, requires_grad=True), torch.tensor([0, 3, 1])
        with reproducible():
            expected = with_gradients(function, *inputs)
        torch.testing.assert_close(expected, with_gradients(function, *inputs))
        assert bits(with_gradients(compiled, *inputs)) == bits(expected)


def test_views_of_memory_and_of_bits_compile():
    def function(x):
        y = (x * 2).T
        return y.as_strided((2, 2), (1, 3), 1) + 1, x[1:].as_strided((3,), (2,), 0) + 1, y.view(torch.int32) >> 20

    check(function, torch.randn(3, 4), **EXACT)


def test_a_copy_between_devices_is_converted_by_us_and_then_moved():
    def parts(operator, *inputs, **options):
        graph = make_fx(lambda *inputs: _table.rewrites[operator](*inputs, **options))(*inputs).graph
        calls = [node for node in graph.nodes if node.op == "call_function" and "prim." not in str(node.target)]
        return [(str(node.target), node.meta["val"].device.type, node.meta["val"].dtype) for node in calls]

    with FakeTensorMode():
        host, gpu = torch.empty(3), torch.empty(3, dtype=torch.half, device="cuda")
        moved = [("aten._to_copy.default", "cpu", torch.half), ("prims.device_put.default", "cuda", torch.half)]
        assert parts(aten._to_copy.default, host, device=gpu.device, dtype=torch.half) == moved
        assert parts(aten.copy.default, gpu, host) == [*moved, ("aten.copy.default", "cuda", torch.half)]
        assert [part[1] for part in parts(aten.zeros_like.default, gpu, device=host.device)] == ["cpu", "cpu"]
