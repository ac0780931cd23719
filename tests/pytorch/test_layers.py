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
            F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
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


@pytest.mark.parametrize("group", GROUPS)
def test_dynamic_lengths_change_no_bit(group):
    check(*group(), dynamic=True, emulated=False, **CLOSE)


def converted(inputs, dtype):
    return [x.detach().to(dtype).requires_grad_(x.requires_grad) if x.is_floating_point() else x for x in inputs]


@pytest.mark.parametrize("group", GROUPS)
def test_doubles_have_a_doubles_precision(group):
    function, *inputs = group()
    check(function, *converted(inputs, torch.float64), compiled=False, emulated=False, atol=1e-10, rtol=1e-10)


@pytest.mark.parametrize("group", [activations, norms, losses, convolutions, rearrangements, embeddings, attention])
def test_bf16_has_eagers_types_and_one_set_of_bits(group):
    function, *inputs = group()
    check(function, *converted(inputs, torch.bfloat16), atol=0.3, rtol=0.05)


@pytest.mark.parametrize("group", GROUPS)
def test_inference_mode_changes_no_bit(group):
    function, *inputs = group()
    with reproducible():
        expected = bits(function(*inputs))
        with torch.inference_mode():
            assert bits(function(*inputs)) == expected
    with torch.inference_mode():
        assert bits(torch.compile(function, backend="warpsmith", fullgraph=True)(*inputs)) == expected
