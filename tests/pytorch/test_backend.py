"""`torch.compile(backend="warpsmith")`, and the rules that it shares with `reproducible`."""

import importlib
import threading
import warnings

import pytest
import torch
from doors import bits, check, copies, with_gradients
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional

import warpsmith
from warpsmith.torch import GraphBreakWarning, _builder, _graph_breaks, _memory, _segment, reproducible


def compiled(function, **options):
    return torch.compile(function, backend="warpsmith", **options)


def uncompiled(function, *inputs):
    with reproducible():
        return with_gradients(function, *inputs)


@pytest.fixture
def programs(monkeypatch):
    """It lists the programs that the back end makes."""
    made, finish = [], _builder.Builder.finish

    def noting(self, name):
        made.extend([name] * (name == "torch.compile"))
        return finish(self, name)

    monkeypatch.setattr(_builder.Builder, "finish", noting)
    return made


def test_new_lengths_take_the_same_two_programs(programs):
    norm, layer = nn.LayerNorm(8), nn.Linear(8, 24)

    def attend(x, past):
        batch, tokens, _ = x.shape
        q, k, v = layer(norm(x)).view(batch, tokens, 3, 2, 4).permute(2, 0, 3, 1, 4)
        k = torch.cat([past, k], 2)
        scores = (q @ k.mT + torch.arange(k.shape[2]) / tokens).softmax(-1)
        return (scores[..., -tokens:] @ v).transpose(1, 2).reshape(batch * tokens, 8)[1:].mean(0)

    function = compiled(attend, dynamic=True, fullgraph=True)
    for batch, tokens, past in [(3, 5, 7), (6, 9, 11), (4, 33, 5)]:
        inputs = torch.randn(batch, tokens, 8, requires_grad=True), torch.randn(batch, 2, past, 4, requires_grad=True)
        found = with_gradients(function, *inputs)
        torch.testing.assert_close(found, with_gradients(attend, *inputs))
        assert bits(found) == bits(uncompiled(attend, *inputs))
    assert len(programs) == 2


def test_lengths_that_change_what_a_slice_means_have_eagers_results():
    def clipped(x):
        return x[:6].sum(0), x[-4:] * 2, x[3::2].flip(0) + 1, x.roll(5, 0), x[len(x) // 2] * len(x) ** -0.5

    function = compiled(clipped, dynamic=True)
    for rows in (9, 3, 4, 6, 2, 1, 20, 5):
        x = torch.randn(rows, 7, requires_grad=True)
        torch.testing.assert_close(with_gradients(function, x), with_gradients(clipped, x))


def test_lengths_and_numbers_that_come_from_the_data():
    def chosen(x):
        kept = x[x > 0]
        return (kept * 2).cumsum(0) * x.max().item(), torch.ones(len(kept.nonzero()) + 1)

    with torch._dynamo.config.patch(capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True):
        function = compiled(chosen, fullgraph=True)
        for x in (torch.randn(12), torch.randn(12), -torch.ones(12), torch.eye(12)[3]):
            torch.testing.assert_close(function(x), chosen(x))


def test_a_float_that_changes_has_the_uncompiled_bits():
    def scaled(x, rate):
        return torch.add(x * rate, x, alpha=rate) / (rate + 1)

    function, x = compiled(scaled), torch.randn(50)
    for rate in (0.1, 0.7, 1e-3):
        assert bits(function(x, rate)) == bits(uncompiled(scaled, x, rate))


@pytest.mark.parametrize("grad", [torch.no_grad, torch.enable_grad])
def test_a_weight_that_changes_by_any_route_is_seen(grad):
    layer, x = nn.Linear(300, 200), torch.randn(8, 300)
    function = compiled(layer)
    changes = [
        lambda: None,
        lambda: layer.weight.data.mul_(2),
        lambda: layer.weight.detach().numpy().__setitem__((77, 123), 50),
        lambda: setattr(layer.weight, "data", torch.randn(200, 300) / 10),
        lambda: layer.load_state_dict(nn.Linear(300, 200).state_dict()),
        lambda: layer.weight.untyped_storage().fill_(0),
    ]
    for change in changes:
        change()
        with grad():
            torch.testing.assert_close(function(x), layer(x), atol=1e-4, rtol=1e-4)


def test_results_have_eagers_strides_and_share_memory_as_eagers_do():
    def results(x):
        y = x.permute(0, 2, 3, 1).exp()
        return x * 2, x.mT + 1, x[:, 1], y, y[0].mT, x.sum(1).expand(2, -1, -1, -1), x.clone(), x.clone()

    x = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    found, expected = compiled(results)(x), results(x)
    torch.testing.assert_close(found, expected, check_stride=True)

    def sharing(tensors):
        places = [each.untyped_storage().data_ptr() for each in (x, *tensors)]
        return [places.index(place) for place in places]

    assert sharing(found) == sharing(expected)
    assert type(found[0]) is torch.Tensor and found[0].resize_(1000).shape == (1000,)


def test_as_strided_reads_the_memory_round_a_view():
    def strided(x):
        return (x * 2)[1:].as_strided((2, 2), (1, 3), 2) + x[2:].as_strided((2, 2), (4, 1), 1)

    check(strided, torch.randn(4, 4, requires_grad=True), emulated=False)


def test_a_copy_keeps_the_values_from_before_a_write():
    def step(old, new):
        old[:] = new[:]
        new.mul_(-1)

    for function in (compiled(step), reproducible()(step)):
        old, new = torch.zeros(4), torch.arange(4.0)
        function(old, new)
        assert (old.tolist(), new.tolist()) == ([0, 1, 2, 3], [0, -1, -2, -3])


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (1, 2, 0, 3), (3, 0, 1, 2)])
def test_inputs_may_overlap_in_one_call_and_not_in_another(order):
    def step(a, b):
        a.add_(10)
        return a * b

    pairs = [lambda x: (x[:3], x[3:6].clone()), lambda x: (x[:3], x[1:4]), lambda x: (x[2:5], x[:3]), lambda x: (x, x)]
    function = compiled(step)
    for index in order:
        ours, theirs = torch.arange(6.0), torch.arange(6.0)
        assert torch.equal(function(*pairs[index](ours)), step(*pairs[index](theirs)))
        assert torch.equal(ours, theirs)


def test_writing_a_saved_tensor_is_pytorchs_error():
    for write in (compiled(lambda x: x.mul_(2)), reproducible()(lambda x: x.mul_(2))):
        x = torch.ones(3)
        loss = (torch.ones(3, requires_grad=True) * x).sum()
        write(x)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_running_statistics_are_updated_in_the_same_program(programs):
    norms = [nn.BatchNorm1d(4), nn.BatchNorm1d(4)]
    x = torch.randn(9, 4)
    compiled(norms[0])(x), norms[1](x)
    torch.testing.assert_close(norms[0].state_dict(), norms[1].state_dict())
    assert len(programs) == 1


def test_control_flow_runs_on_our_kernels():
    def choose(x):
        return torch.cond(x.sum() > 0, lambda y: y.sin(), lambda y: y.exp(), (x,))

    function = compiled(choose, fullgraph=True)
    for x, branch in [(torch.rand(99), torch.sin), (-torch.rand(99), torch.exp)]:
        assert bits(function(x)) == bits(uncompiled(choose, x)) == bits(uncompiled(branch, x))


def test_inference_mode_has_the_same_bits():
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    x = torch.randn(2, 5, 16)
    expected = bits(uncompiled(layer, x))
    with torch.inference_mode():
        assert bits(compiled(layer)(x)) == bits(uncompiled(layer, x)) == expected


def test_any_back_end_is_ours_inside_reproducible():
    x = torch.randn(999)
    function = torch.compile(lambda x: x.sin().sum(), backend="aot_eager")
    outside = function(x)
    expected = uncompiled(lambda x: x.sin().sum(), x)
    with reproducible():
        assert bits(function(x)) == bits(expected)
    assert bits(function(x)) == bits(outside) == bits(x.sin().sum())


def test_fullgraph_holds_inside_reproducible():
    with reproducible(), pytest.raises(torch._dynamo.exc.Unsupported):
        compiled(break_between, fullgraph=True)(torch.ones(2))


def test_a_compiled_function_may_enter_reproducible():
    def entering(x):
        with reproducible():
            return (lambda: x.sin().sum())()

    x = torch.randn(999)
    assert bits(compiled(entering)(x)) == bits(entering(x))


def spectrum(x):
    return torch.linalg.eigvalsh(x @ x.T) * 2


@pytest.mark.parametrize(
    "allowing",
    [
        lambda fallback: reproducible(fallback=fallback)(spectrum),
        lambda fallback: compiled(spectrum, options={"fallback": fallback}),
        lambda fallback: reproducible(fallback=fallback)(compiled(spectrum)),
        lambda fallback: reproducible()(compiled(spectrum, options={"fallback": fallback})),
    ],
)
def test_an_operator_outside_the_table_is_an_error_that_names_it_and_the_option(allowing):
    x = torch.randn(3, 3)
    for fallback in (False, ["aten.fft"]):
        with pytest.raises(warpsmith.Error, match=r'aten._linalg_eigh.*fallback=\["aten._linalg_eigh"\]') as raised:
            allowing(fallback)(x)
        assert raised.value.code == "WS-TORCH-001"
    for fallback in (True, ["aten._linalg_eigh"], torch.ops.aten._linalg_eigh):
        torch.testing.assert_close(allowing(fallback)(x), spectrum(x))


def test_other_types_and_users_operators_are_refused_too():
    @torch.library.custom_op("tests::halve", mutates_args=())
    def halve(x: torch.Tensor) -> torch.Tensor:
        return torch.from_numpy(x.numpy() / 2)

    x, z = torch.ones(2), torch.ones(2, dtype=torch.complex64)
    sparse = x.to_sparse()
    for call, words in [
        (lambda: z / z, "complex64"),
        (lambda: sparse * 2, "sparse"),
        (lambda: halve(x), "tests.halve"),
    ]:
        with reproducible(), pytest.raises(warpsmith.Error, match=words):
            call()


def test_a_custom_operator_that_writes_is_refused_and_allowed_by_its_own_name():
    @torch.library.custom_op("tests::double_", mutates_args=["x"])
    def double_(x: torch.Tensor) -> None:
        x.numpy()[:] *= 2

    def function(x):
        double_(y := x + 1)
        return y

    with pytest.raises(warpsmith.Error, match=r"no kernel for tests\.double_"):
        compiled(function)(torch.ones(2))
    assert compiled(function, options={"fallback": ["tests.double_"]})(torch.ones(2)).tolist() == [4, 4]


def test_a_region_that_is_traced_once_runs_on_our_kernels():
    region = torch.compiler.nested_compile_region(lambda x: x.tanh() * 2)
    check(lambda x: region(region(x)), torch.randn(999, requires_grad=True), emulated=False)


def break_between(x):
    y = x.exp()
    print(end="")
    return y * 2


def break_first(x):
    print(end="")
    return x * 2


def break_in_loop(x):
    for _ in range(2):
        x = x * 2
        print(end="")
    return x


def break_alone(x):
    return uncompilable(x)


uncompilable = torch.compiler.disable(lambda x: x.exp())


def warnings_from(*functions):
    _graph_breaks.warn_once.cache_clear()
    torch.compiler.reset()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for count, function in enumerate((compiled(lambda x: x.exp()), *functions)):
            function(torch.ones(count))
    return [each.category for each in caught].count(GraphBreakWarning)


def test_a_function_that_is_past_dynamos_limit_on_recompiling_is_reported():
    function = compiled(lambda x: x.sin(), dynamic=False)
    with torch._dynamo.config.patch(recompile_limit=2):
        assert warnings_from(*[function] * 2) == 0
        assert warnings_from(*[function] * 3) == 1
        assert warnings_from(*[reproducible()(function)] * 3) == 0


@pytest.mark.parametrize("broken", [break_between, break_first, break_in_loop, break_alone])
def test_a_graph_break_is_reported_once_and_only_outside_reproducible(broken):
    assert warnings_from(reproducible()(compiled(broken))) == 0
    assert warnings_from(torch.compile(broken, backend="eager")) == 0
    assert warnings_from(compiled(broken), compiled(broken)) == 1
    if broken in (break_between, break_first):  # Dynamo never looks again at a function that gave it no graph.
        assert warnings_from(reproducible()(compiled(broken)), compiled(broken)) == 1


def test_a_long_chain_of_views():
    def turned(x):
        for _ in range(401):
            x = x.t()
        return x, x + 1

    check(turned, torch.randn(2, 3), emulated=False)


def test_transforms_of_functions_work_inside_reproducible():
    def transformed(x):
        def function(row):
            return (row.sin() * row).sum()

        return torch.func.vmap(torch.func.grad(function))(x), torch.func.jvp(function, (x,), (x,))

    check(transformed, torch.randn(4, 5), emulated=False)


def test_other_threads_and_later_code_keep_pytorchs_arithmetic():
    def work():
        q = torch.linspace(-3, 3, 4096).view(1, 2, 64, 32)
        torch.manual_seed(0)
        return bits([functional.scaled_dot_product_attention(q, q, q), functional.dropout(q, 0.5)])

    before, elsewhere = work(), []
    with pytest.raises(KeyError), reproducible():
        assert work() != before
        thread = threading.Thread(target=lambda: elsewhere.extend(work()))
        thread.start()
        thread.join()
        raise KeyError
    assert elsewhere == work() == before


def test_a_model_without_values_can_be_built_and_filled_in():
    with reproducible(seed=0):
        with torch.device("meta"):
            layer = nn.Linear(4, 3)
            assert layer(torch.randn(2, 4)).is_meta
        layer.to_empty(device="cpu").reset_parameters()
    with reproducible(seed=0):
        assert bits(copies(nn.Linear(4, 3).state_dict())) == bits(layer.state_dict())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("dynamic", [False, True])
def test_the_gradient_of_a_large_table_adds_its_rows_in_order(dtype, dynamic):
    ids = torch.tensor([[7, 99, 7, 0], [3, 7, 99, 3]])
    table, scales = torch.randn(100, 5).to(dtype).requires_grad_(), torch.randn(2, 4, 5).to(dtype)

    def look_up(table, ids):
        return (functional.embedding(ids, table, padding_idx=3) * scales).sum()

    expected = torch.zeros(100, 5)
    for row, gradient in zip(ids.flatten().tolist(), scales.flatten(0, 1), strict=True):
        expected[row] += gradient * (row != 3)
    (found,) = torch.autograd.grad(compiled(look_up, dynamic=dynamic)(table, ids), table)
    assert bits(found) == bits(expected.to(dtype))
    if dtype == torch.float32:
        check(lambda table, ids: functional.embedding(ids, table) @ table.T, table, ids, dynamic=dynamic)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_backward_pass_in_parts_frees_what_was_saved_and_keeps_its_bits(dynamic, monkeypatch):
    monkeypatch.setattr(_memory, "_FEWEST_BYTES", 1)
    monkeypatch.setattr(_memory, "_LARGE_HEAP", 1)
    saved, alive, run = [], [], _segment.Segment.run

    def counting(self, frame):
        alive.append(sum(not each.expired() for each in saved))
        run(self, frame)

    def saving(x):
        saved.append(StorageWeakRef(x.untyped_storage()))
        return x

    def layers(x, weights):
        for weight in weights:
            x = x + functional.dropout(functional.gelu(functional.layer_norm(x, [8]) @ weight), 0.25)
        return x

    inputs = torch.randn(40, 8, requires_grad=True), [torch.randn(8, 8, requires_grad=True) for _ in range(4)]
    with reproducible(seed=0):
        expected = with_gradients(layers, *inputs)
    monkeypatch.setattr(_segment.Segment, "run", counting)
    with reproducible(seed=0), torch.autograd.graph.saved_tensors_hooks(saving, lambda x: x):
        assert bits(with_gradients(compiled(layers, dynamic=dynamic), *inputs)) == bits(expected)
    assert len(alive) > 4
    assert alive[-1] < alive[1] / 2


def test_the_gradient_of_a_tied_table_is_made_in_the_last_part(monkeypatch):
    monkeypatch.setattr(_memory, "_FEWEST_BYTES", 1)
    tables, run = [], _segment.Segment.run

    def counting(self, frame):
        tables.append(sum(node.meta["val"].shape == (100, 16) for node in self.stored))
        run(self, frame)

    def predict(table, weight, ids):
        return (functional.embedding(ids, table) @ weight).tanh() @ table.T

    monkeypatch.setattr(_segment.Segment, "run", counting)
    table, weight = torch.randn(100, 16, requires_grad=True), torch.randn(16, 16, requires_grad=True)
    check(predict, table, weight, torch.tensor([5, 99, 5]), emulated=False, atol=1e-3, rtol=1e-3)
    assert len(tables) > 2
    assert sum(tables) == tables[-1] == 1


def test_products_of_heads_that_were_split_from_one_tensor():
    def attend(x):
        q, k, v = x.view(2, 5, 3, 3, 4).permute(2, 0, 3, 1, 4)
        return ((q @ k.mT).tanh() @ v).transpose(1, 2).flatten(2), k.mT @ v[:, :1]

    check(attend, torch.randn(2, 5, 36, requires_grad=True))


def test_nothing_is_computed_again_from_an_input_that_was_written():
    def step(x, state):
        y = (x * (state + 1).exp()).tanh() @ (state.split(2)[1] + 1)[:, None].expand(2, 4).repeat(2, 1)
        state.mul_(2)
        return y * (state - 1)

    check(step, torch.randn(5, 4, requires_grad=True), torch.randn(4), emulated=False)


def test_a_graph_with_dynamic_shapes_can_be_retained():
    x = torch.randn(5, 5, requires_grad=True)
    y = compiled(lambda x: (x @ x).sin().sum(), dynamic=True)(x)
    assert bits(torch.autograd.grad(y, x, retain_graph=True)) == bits(torch.autograd.grad(y, x))


def test_an_old_pytorch_is_refused_by_its_version(monkeypatch):
    version = importlib.import_module("warpsmith.torch._version")
    for accepted in ["2.11.0a0+git1", "2.11.0+cu130", "3.0.0"]:
        monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion(accepted))
        importlib.reload(version)
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.9.1"))
    with pytest.raises(warpsmith.Error, match="WS-TORCH-002.*2.11 or later, not 2.9.1"):
        importlib.reload(version)
