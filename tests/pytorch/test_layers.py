"""`torch.nn.functional`, forward and backward. Each function holds many operators, since a compile costs a second."""

import math

import pytest
import torch
from doors import bits, check, with_gradients
from torch import nn
from torch.nn import functional as F  # noqa: N812

import warpsmith
from warpsmith.torch import reproducible

CLOSE = {"atol": 1e-4, "rtol": 1e-4}


def randn(*shape):
    return torch.randn(shape, requires_grad=True)


def activations():
    def run(x, slope):
        plain = [F.silu, F.mish, F.hardswish, F.hardsigmoid, F.gelu, F.selu, F.relu6, F.logsigmoid, F.softsign, F.glu]
        plain += [F.hardshrink, F.softshrink, F.tanhshrink, F.relu, F.leaky_relu, F.hardtanh, torch.sigmoid]
        return [each(x) for each in plain] + [
            *(F.gelu(x, approximate="tanh"), F.elu(x * 1, 0.7, inplace=True), F.celu(x, 2), F.softplus(x, 2, 5)),
            *(F.threshold(x, 0.5, -3), F.prelu(x, slope), x.softmax(0), x.log_softmax(1), x[0, 0].softmax(0)),
        ]

    return run, (torch.randn(5, 6) * 3).requires_grad_(), randn(6)


def norms():
    def run(x, weight, bias, mean, variance):
        mean, variance = mean.clone(), variance.clone()
        rows = x.movedim(1, -1)
        return [
            *(F.layer_norm(rows, [6], weight, bias), F.layer_norm(x, x.shape[1:]), F.rms_norm(rows, [6], weight)),
            *(F.group_norm(x, 3, weight, bias), F.instance_norm(x, weight=weight, bias=bias), F.normalize(x)),
            F.batch_norm(x, mean.clone(), variance.clone(), weight, bias),
            F.batch_norm(x, mean, variance, weight, bias, training=True, momentum=0.3),
            *(mean, variance, torch._weight_norm(rows[0], weight[:4, None, None])),
        ]

    return run, randn(3, 6, 4, 5), randn(6), randn(6), torch.randn(6), torch.rand(6) + 0.5


def losses():
    def run(x, y, target, weight):
        image = x[:, :, None, None].expand(-1, -1, 2, 3)
        return [
            *(F.cross_entropy(x, target), F.cross_entropy(x, target, weight, label_smoothing=0.1)),
            F.cross_entropy(x, y.softmax(1)),
            F.nll_loss(image, target[:, None, None].expand(-1, 2, 3), weight, reduction="none"),
            *(F.mse_loss(x, y), F.l1_loss(x, y), F.smooth_l1_loss(x, y), F.huber_loss(x, y, reduction="sum")),
            F.binary_cross_entropy(x.sigmoid(), y.detach().sigmoid()),
            F.binary_cross_entropy_with_logits(x, y.sigmoid(), pos_weight=weight),
            F.kl_div(x.log_softmax(1), y.softmax(1), reduction="batchmean"),
        ]

    return run, randn(4, 5), randn(4, 5), torch.tensor([1, -100, 4, 0]), torch.rand(5)


def margins():
    def run(x, y, weight, target, targets):
        return [
            *(F.multi_margin_loss(x, target, p=2), F.multilabel_margin_loss(x, targets), F.bilinear(x, y, weight)),
            *(torch.cdist(x, y), torch.cdist(x, y, 1.5), F.pdist(x, math.inf), F.cosine_similarity(x, y)),
        ]

    targets = torch.tensor([[3, 0, -1, 1], [1, -1, 0, 0], [2, 1, 3, -1]])
    return run, randn(3, 4), randn(3, 4), randn(2, 4, 4), torch.tensor([1, 3, 0]), targets


def convolutions():
    def run(x, weight, bias):
        return [
            F.conv2d(x, weight, bias, stride=2, padding=1, groups=2),
            F.conv2d(x.contiguous(memory_format=torch.channels_last), weight[:, :1], dilation=2, groups=4),
            F.conv_transpose2d(x, weight, bias, stride=2, padding=1, output_padding=1, groups=2),
            F.conv_transpose2d(x, weight, padding=1, output_padding=1, dilation=2),
            F.conv1d(x[:, :2, 0], weight[:, :, 0], bias, padding="same"),
            F.conv3d(x[:, None], weight[:, None]),
        ]

    return run, randn(2, 4, 7, 6), randn(4, 2, 3, 3), randn(4)


def pools():
    def run(x, samples):
        return [
            *(F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.max_pool1d(x[0], 2), F.max_pool3d(x, 2, return_indices=True)),
            *(F.avg_pool2d(x, 3, 2, 1, True, False), F.avg_pool2d(x, 3, 2, 1, True, divisor_override=5)),
            *(F.avg_pool3d(x, 2), F.adaptive_avg_pool2d(x, (3, 4)), F.adaptive_avg_pool2d(x, 1)),
            F.adaptive_max_pool2d(x, (3, 4), return_indices=True),
            F.fractional_max_pool2d(x, 2, (4, 3), return_indices=True, _random_samples=samples),
            F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2, output_size=x.shape[2:]),
        ]

    return run, randn(2, 3, 8, 7), torch.rand(2, 3, 2)


def resampling():
    def run(x, grid):
        return [
            *(F.interpolate(x, scale_factor=2), F.interpolate(x, (9, 4), mode="nearest-exact")),
            F.interpolate(x, scale_factor=1.7, mode="bilinear"),
            F.interpolate(x, (4, 9), mode="bicubic", align_corners=True),
            F.interpolate(x[0], 11, mode="linear"),
            F.interpolate(x[None], (2, 3, 8), mode="trilinear"),
            F.interpolate(x, (2, 3), mode="bicubic", antialias=True),
            F.grid_sample(x, grid, align_corners=False),
            F.grid_sample(x, grid, "bicubic", "reflection", align_corners=True),
            F.grid_sample(x, F.affine_grid(grid[:, :2, :, 0], [2, 3, 4, 4], False), "bilinear", "border", False),
        ]

    return run, randn(2, 3, 7, 6), randn(2, 4, 3, 2)


def rearrangements():
    def run(x):
        pads = [F.pad(x, (2, 1, 1, 3), mode) for mode in ("reflect", "replicate", "circular")]
        return pads + [
            *(F.pad(x, (2, -1, 0, 1), value=1.5), F.fold(F.unfold(x, 2, padding=1), (4, 6), 2, padding=1)),
            *(F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2), F.channel_shuffle(x, 2)),
        ]

    return run, randn(2, 4, 4, 6)


def embeddings():
    def run(table, ids, offsets, weights):
        return [
            *(F.embedding(ids, table, padding_idx=2), F.embedding(ids.view(2, 4), table, scale_grad_by_freq=True)),
            *(F.embedding_bag(ids, table, offsets, mode=mode, padding_idx=2) for mode in ("mean", "max")),
            F.embedding_bag(ids, table, offsets, mode="sum", per_sample_weights=weights),
        ]

    return run, randn(6, 3), torch.tensor([1, 2, 5, 1, 0, 2, 4, 1]), torch.tensor([0, 3, 3, 7]), randn(8)


def attention():
    def run(q, k, v, visible, bias):
        attend = F.scaled_dot_product_attention
        return [
            attend(q, k, v, is_causal=True, enable_gqa=True),
            attend(q[:, :2], k, v, visible, scale=0.3),
            attend(q[:, :2], k, v, bias),
            attend(q[0, 0, :1], k[0, 0], v[0, 0], bias[:1].detach()),
        ]

    return run, randn(2, 4, 5, 8), randn(2, 2, 7, 8), randn(2, 2, 7, 3), torch.rand(2, 1, 5, 7) < 0.6, randn(5, 7)


GROUPS = [activations, norms, losses, margins, convolutions, pools, resampling, rearrangements, embeddings, attention]


@pytest.mark.parametrize("group", GROUPS)
def test_a_layer_has_eagers_values_and_one_set_of_bits(group):
    check(*group(), **CLOSE)


@pytest.mark.parametrize("group", [norms, losses, convolutions, pools, embeddings, attention])
def test_dynamic_lengths_change_no_bit(group):
    check(*group(), dynamic=True, emulated=False, **CLOSE)


def converted(inputs, dtype):
    return [x.detach().to(dtype).requires_grad_(x.requires_grad) if x.is_floating_point() else x for x in inputs]


@pytest.mark.parametrize("group", GROUPS)
def test_doubles_have_a_doubles_precision(group):
    function, *inputs = group()
    check(function, *converted(inputs, torch.float64), compiled=False, emulated=False, atol=1e-10, rtol=1e-8)


@pytest.mark.parametrize("group", [activations, norms, losses, convolutions, rearrangements, embeddings, attention])
def test_bf16_has_eagers_types_and_one_set_of_bits(group):
    function, *inputs = group()
    check(function, *converted(inputs, torch.bfloat16), atol=0.3, rtol=0.05)


@pytest.mark.parametrize("group", [norms, pools, resampling, attention])
def test_inference_mode_changes_no_bit(group):
    function, *inputs = group()
    with reproducible():
        expected = bits(function(*inputs))
        with torch.inference_mode():
            assert bits(function(*inputs)) == expected
    with torch.inference_mode():
        assert bits(torch.compile(function, backend="warpsmith", fullgraph=True)(*inputs)) == expected


@pytest.mark.parametrize("group", [norms, convolutions, resampling])
def test_channels_last_input_gives_eagers_layout_and_the_same_bits(group):
    function, x, *rest = group()
    turned = x.contiguous(memory_format=torch.channels_last)
    with reproducible():
        assert bits(with_gradients(function, turned, *rest)) == bits(with_gradients(function, x, *rest))
        found = function(turned, *rest)
    expected = function(turned, *rest)
    index = 7 if group is norms else 0
    assert found[index].stride() == expected[index].stride()


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_an_image_of_bytes_is_resized_to_eagers_very_values(mode):
    def run(image):
        sizes = [(7, 9), (40, 31), (23, 5)]
        return [F.interpolate(image, size, mode=mode, antialias=smooth) for size in sizes for smooth in (False, True)]

    check(run, torch.randint(256, (1, 3, 23, 29), dtype=torch.uint8), compiled=False)


def test_a_fractional_pool_over_three_axes_has_eagers_windows():
    def run(x, samples):
        return F.fractional_max_pool3d(x, (2, 3, 2), (4, 3, 5), return_indices=True, _random_samples=samples)

    check(run, randn(2, 3, 9, 10, 13), torch.rand(2, 3, 3), compiled=False)


def test_ctc_has_eagers_loss_and_gradient():
    def run(logits, targets):
        log_probs, steps, lengths = logits.log_softmax(2), [6, 4, 2, 5], [3, 2, 3, 0]
        joined = torch.cat([row[:length] for row, length in zip(targets, lengths, strict=True)])
        return [
            F.ctc_loss(log_probs, targets, steps, lengths, reduction="none", zero_infinity=True),
            F.ctc_loss(log_probs, joined, torch.tensor(steps), torch.tensor(lengths), zero_infinity=True),
        ]

    check(run, randn(6, 4, 5), torch.tensor([[1, 1, 2], [4, 3, 0], [1, 2, 3], [0, 0, 0]]), compiled=False, **CLOSE)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (nn.LSTM, {"num_layers": 2, "bidirectional": True, "proj_size": 2}),
        (nn.LSTM, {"bias": False, "batch_first": True}),
        (nn.GRU, {"num_layers": 2, "bidirectional": True}),
        (nn.RNN, {"nonlinearity": "relu"}),
        (nn.RNN, {"bidirectional": True}),
    ],
)
def test_a_recurrent_layer_takes_padded_and_packed_sequences(kind, options):
    layer = kind(3, 4, **options)

    def run(x, parameters):
        packed = nn.utils.rnn.pack_padded_sequence(x, [2, 5, 4], enforce_sorted=False)
        y, state = torch.func.functional_call(layer, parameters, (packed,))
        return torch.func.functional_call(layer, parameters, (x,)), nn.utils.rnn.pad_packed_sequence(y)[0], state

    check(run, randn(5, 3, 3), dict(layer.named_parameters()), compiled=False, **CLOSE)


def test_autocast_gives_an_lstm_and_attention_16_bit_results():
    layer, x = nn.LSTM(4, 4), randn(3, 2, 4)
    with reproducible(), torch.autocast("cpu"):
        y, state = layer(x)
        results = [y, *state, F.scaled_dot_product_attention(x, x, x, x[..., :2])]
    assert {each.dtype for each in results} == {torch.bfloat16}
    torch.testing.assert_close(y.float(), layer(x)[0], atol=0.02, rtol=0)


def test_under_autocast_a_shared_weight_has_one_gradient_compiled_or_not():
    def run(x, weight):
        with torch.autocast("cpu"):
            return ((x @ weight).tanh() @ weight).float()

    check(run, torch.randn(4, 8), randn(8, 8), atol=0.2, rtol=0.02)
    assert torch.is_autocast_cache_enabled()


def test_recurrent_cells_have_eagers_values():
    cells = [nn.LSTMCell(3, 4), nn.GRUCell(3, 4), nn.RNNCell(3, 4, bias=False)]
    check(lambda x: [cell(x, cell(x)) for cell in cells], randn(2, 3), **CLOSE)


def test_a_query_that_may_see_nothing_gives_zeros():
    visible = torch.tensor([[True, False, True], [False, False, False]])
    bias = torch.zeros(2, 3).masked_fill(~visible, -math.inf)
    for mask in (visible, bias, bias.clone().requires_grad_()):
        with reproducible():
            y, dq, *rest = with_gradients(F.scaled_dot_product_attention, randn(2, 4), randn(3, 4), randn(3, 4), mask)
        assert not y[1].any() and not dq[1].any()
        assert all(each.isfinite().all() for each in (y, dq, *rest))


def test_attention_keeps_no_scores_and_has_its_written_out_forms_bits():
    q, k, v, bias = randn(2, 300, 8), randn(2, 300, 8), randn(2, 300, 8), randn(300)
    saved = []
    with reproducible():
        with torch.autograd.graph.saved_tensors_hooks(lambda x: saved.append(x.numel()) or x, lambda x: x):
            fused = F.scaled_dot_product_attention(q, k, v, bias.detach())
        assert bits(F.scaled_dot_product_attention(q, k, v, bias)) == bits(fused)
    assert max(saved) == q.numel()


def test_attention_drops_weights_at_the_given_rate():
    q, identity = torch.zeros(200, 4), torch.eye(200)
    with reproducible(seed=0):
        weights = F.scaled_dot_product_attention(q, q, identity, dropout_p=0.25)
    assert 0.24 < (weights == 0).float().mean() < 0.26
    torch.testing.assert_close(weights.max(), torch.tensor(1 / 150))


def test_second_derivatives_and_transforms_pass_through_our_own_operators():
    def energy(x):
        y = F.interpolate(F.scaled_dot_product_attention(x, x, x), scale_factor=1.5, mode="bilinear")
        return F.layer_norm(y, y.shape[-1:]).sin().sum()

    def run(x):
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
            slope = torch.autograd.grad(energy(x), x, create_graph=True)
            return slope, torch.func.vmap(torch.func.grad(energy))(x.detach()[None])

    check(run, randn(1, 2, 4, 4), compiled=False, atol=1e-3, rtol=1e-3)


def test_a_backward_pass_may_follow_the_block():
    q = randn(2, 5, 4)
    with reproducible():
        y = F.scaled_dot_product_attention(q, q, q)
    expected = torch.autograd.grad(F.scaled_dot_product_attention(q, q, q).sum(), q)
    torch.testing.assert_close(torch.autograd.grad(y.sum(), q), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_transformers_fast_paths_have_the_ordinary_paths_bits(dtype):
    layer = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True, activation="gelu", dtype=dtype)
    encoder = nn.TransformerEncoder(layer, 2).eval()
    nn.init.normal_(encoder.layers[0].self_attn.in_proj_bias)
    padding, causal = torch.arange(5) >= torch.tensor([[5], [3]]), torch.ones(5, 5).triu(1).bool()

    def run(x):
        attend = encoder.layers[0].self_attn
        return encoder(x, src_key_padding_mask=padding), encoder(x, causal), attend(x, x, x, padding, attn_mask=causal)

    x = torch.randn(2, 5, 8, dtype=dtype)
    with reproducible():
        ordinary = run(x)  # The parameters need gradients, which rules the fast paths out.
        with torch.no_grad():
            assert bits(run(x)) == bits(ordinary)
    assert torch.backends.mha.get_fastpath_enabled()
    with torch.no_grad():
        assert bits(torch.compile(run, backend="warpsmith", fullgraph=True)(x)) == bits(ordinary)
    torch.testing.assert_close(ordinary, run(x), **CLOSE if dtype == torch.float32 else {"atol": 0.1, "rtol": 0.05})


def test_a_bf16_linear_layer_gives_a_row_the_same_bits_in_any_batch():
    layer, x = nn.Linear(16, 32, dtype=torch.bfloat16), torch.randn(3, 5, 16, dtype=torch.bfloat16)
    with reproducible():
        assert bits(layer(x[:, 1:])[:1]) == bits(layer(x[:1, 1:]))


def test_a_gpus_spellings_have_the_cpus_bits():
    """cuDNN's operators cannot run here, but they never reach their kernels."""
    x, dy, weight, bias, grid = (torch.randn(each) for each in [(2, 3, 4, 4), (2, 3, 4, 4), 3, 3, (2, 4, 4, 2)])
    aten = torch.ops.aten
    with reproducible(), torch.inference_mode():
        y, mean, rstd, reserve = aten.cudnn_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-5)
        assert bits([y, mean, rstd]) == bits(aten.native_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-5))
        found = aten.cudnn_batch_norm_backward(x, dy, weight, None, None, mean, rstd, 1e-5, reserve)
        expected = aten.native_batch_norm_backward(dy, x, weight, None, None, mean, rstd, True, 1e-5, [True] * 3)
        assert bits(found) == bits(expected)
        assert bits(aten.cudnn_grid_sampler(x, grid)) == bits(F.grid_sample(x, grid, align_corners=True))
        # A GPU saves the statistics of 16-bit input in f32.
        x, dy = x.bfloat16(), dy.bfloat16()
        narrow, wide = (aten.native_layer_norm(each, [4], None, None, 1e-5)[1:] for each in (x, x.float()))
        gradients = [
            aten.native_layer_norm_backward(dy, x, [4], *each, None, None, [True, False, False])[0]
            for each in (narrow, wide)
        ]
        assert narrow[0].dtype == torch.bfloat16 and bits(gradients[0]) == bits(gradients[1])


def test_renormalising_an_embedding_changes_only_the_long_rows_that_are_used():
    def run(table, ids):
        return F.embedding(ids, table, max_norm=1.5), table

    check(run, torch.randn(6, 3), torch.tensor([[1, 4], [1, 0]]), **CLOSE)


ONES, IDS = torch.ones(2, 3, 4, 4), torch.tensor([0, 1])
REFUSED = {
    "a negative row": lambda: F.embedding(-IDS, ONES[0, 0]),
    "a row past the end": lambda: F.embedding(IDS * 4, ONES[0, 0]),
    "rows of floats": lambda: F.embedding(IDS.float(), ONES[0, 0]),
    "a negative class": lambda: F.cross_entropy(ONES[:, 0, 0], -IDS),
    "a class past the end": lambda: F.nll_loss(ONES[:, 0, 0], IDS * 4),
    "classes of int32": lambda: F.nll_loss(ONES[:, 0, 0], IDS.int()),
    "a margin's class": lambda: F.multi_margin_loss(ONES[:, 0, 0], -IDS),
    "no probability": lambda: F.binary_cross_entropy(ONES * 2, ONES),
    "a first offset": lambda: F.embedding_bag(IDS, ONES[0, 0], IDS + 1),
    "mixed convolution": lambda: F.conv2d(ONES, ONES.double()),
    "a convolution's bias": lambda: F.conv2d(ONES, ONES, torch.ones(1)),
    "a convolution's channels": lambda: F.conv2d(ONES, ONES[:, :2]),
    "a norm's weight": lambda: F.batch_norm(ONES, None, None, torch.ones(2), training=True),
    "a mixed norm": lambda: F.layer_norm(ONES, [4], torch.ones(4).double()),
    "a norm's groups": lambda: F.group_norm(ONES, 2),
    "integer softmax": lambda: IDS.softmax(0),
    "integer gelu": lambda: F.gelu(IDS),
    "a wide reflection": lambda: F.pad(ONES, (4, 0, 0, 0), "reflect"),
    "a pool's padding": lambda: F.max_pool2d(ONES, 2, padding=2),
    "heads without groups": lambda: F.scaled_dot_product_attention(ONES.mT.transpose(1, 2), *[ONES[:, :2]] * 2),
    "an integer mask": lambda: F.scaled_dot_product_attention(ONES, ONES, ONES, ONES.long()),
    "a mask's shape": lambda: F.scaled_dot_product_attention(ONES, ONES, ONES, ONES[..., :3]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_eager_refuses_is_refused(name):
    with pytest.raises((RuntimeError, IndexError, ValueError)):
        REFUSED[name]()
    with reproducible(), pytest.raises((RuntimeError, IndexError, ValueError, warpsmith.Error)):
        REFUSED[name]()
