// The list of functions that see more than one element, or that are made of others.
//
// TensorOp, the parser's checks and errors, the printer, the C++ and Python functions and the manual's table all come
// from it. What a function means is the rule of its name in ops/graph/rules/, without which the library fails to link.
#pragma once

#include "numeric/op.h"

// A row has an enumerator, a spelling, a summary and the parameters. A parameter is (Kind, name), or (Kind, name,
// default), and then it can only be given by keyword. The kinds are:
//   One   a tensor or a number;
//   Many  that, or a tuple of them;
//   Rest  a tuple, whose items may also be written as separate arguments;
//   Type  the name of a type.
// To expand a list, define WS_TENSOR_FUNCTION. The comment above each list is its heading in the manual.
#define WARPSMITH_TENSOR_FUNCTIONS                                                                                 \
  WARPSMITH_REDUCING_FUNCTIONS WARPSMITH_SCANS WARPSMITH_SORTS WARPSMITH_VIEWS WARPSMITH_BITS WARPSMITH_INDEXING   \
      WARPSMITH_PRODUCTS WARPSMITH_CONVOLUTIONS WARPSMITH_ATTENTION WARPSMITH_ACTIVATIONS WARPSMITH_NORMALISATIONS \
          WARPSMITH_RANDOM

// clang-format off

// Reductions
#define WARPSMITH_REDUCING_FUNCTIONS \
  WS_TENSOR_FUNCTION(Sum, sum, "The sum, or 0 for an empty row. Integers and bools use 64 bits.", \
      (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Prod, prod, "The product, or 1 for an empty row. Integers and bools use 64 bits.", \
      (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Max, max, "The greatest value, or NaN if there is one.", (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Min, min, "The least value, or NaN if there is one.", (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Argmax, argmax, \
      "The row-major index, within the reduced axes, of the first NaN or else the first greatest value.", \
      (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Argmin, argmin, \
      "The row-major index, within the reduced axes, of the first NaN or else the first least value.", \
      (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Mean, mean, "`sum(x) / n`, where `n` counts the reduced elements.", (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Var, var, "`sum(square(x - mean(x))) / maximum(n - correction, 0)`.", \
      (One, x), (Many, axis, -1), (One, correction, 0)) \
  WS_TENSOR_FUNCTION(Std, std, "The square root of `var`.", (One, x), (Many, axis, -1), (One, correction, 0)) \
  WS_TENSOR_FUNCTION(Any, any, "Whether any value is nonzero.", (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(All, all, "Whether every value is nonzero.", (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(CountNonzero, count_nonzero, "The number of nonzero values, as an `i64`.", \
      (One, x), (Many, axis, -1))

// Running sums and products
#define WARPSMITH_SCANS \
  WS_TENSOR_FUNCTION(CumulativeSum, cumulative_sum, "The sum of each prefix. `include_initial` prepends a 0.", \
      (One, x), (One, axis, -1), (One, include_initial, False)) \
  WS_TENSOR_FUNCTION(CumulativeProd, cumulative_prod, "The product of each prefix. `include_initial` prepends a 1.", \
      (One, x), (One, axis, -1), (One, include_initial, False)) \
  WS_TENSOR_FUNCTION(CumulativeMax, cumulative_max, "The greatest value of each prefix.", (One, x), (One, axis, -1)) \
  WS_TENSOR_FUNCTION(CumulativeMin, cumulative_min, "The least value of each prefix.", (One, x), (One, axis, -1))

// Sorting and searching
#define WARPSMITH_SORTS \
  WS_TENSOR_FUNCTION(Sort, sort, "A stable sort. NaN is greatest, and -0 ties with +0.", \
      (One, x), (One, axis, -1), (One, descending, False)) \
  WS_TENSOR_FUNCTION(Argsort, argsort, "The `i64` indices that sort `x`.", \
      (One, x), (One, axis, -1), (One, descending, False)) \
  WS_TENSOR_FUNCTION(TopK, top_k, "The `k` largest or smallest values, in order. Ties keep their original order.", \
      (One, x), (One, k), (One, axis, -1), (One, largest, True)) \
  WS_TENSOR_FUNCTION(TopKIndices, top_k_indices, "The `i64` indices of the values that `top_k` gives.", \
      (One, x), (One, k), (One, axis, -1), (One, largest, True)) \
  WS_TENSOR_FUNCTION(Searchsorted, searchsorted, \
      "Where each value would be inserted into the ascending `x`: before equal elements, or after them with `right`.", \
      (One, x), (One, values), (One, right, False))

// Views and joining
#define WARPSMITH_VIEWS \
  WS_TENSOR_FUNCTION(Reshape, reshape, "The same elements in a new shape. One length may be -1.", \
      (One, x), (Rest, shape)) \
  WS_TENSOR_FUNCTION(Transpose, transpose, "Swaps two axes.", (One, x), (One, i), (One, j)) \
  WS_TENSOR_FUNCTION(PermuteDims, permute_dims, "Axis i of the result is `axes[i]` of `x`.", (One, x), (Rest, axes)) \
  WS_TENSOR_FUNCTION(BroadcastTo, broadcast_to, "Repeats `x` to this shape.", (One, x), (Rest, shape)) \
  WS_TENSOR_FUNCTION(Squeeze, squeeze, "Drops one axis of length 1, or a tuple of them.", (One, x), (Many, axis)) \
  WS_TENSOR_FUNCTION(ExpandDims, expand_dims, "Inserts an axis of length 1 at each given position.", \
      (One, x), (Many, axis)) \
  WS_TENSOR_FUNCTION(Flip, flip, "Reverses one axis, a tuple of them, or all.", (One, x), (Many, axis, None)) \
  WS_TENSOR_FUNCTION(Roll, roll, \
      "Shifts elements cyclically. `shift` and `axis` may be tuples. With no axis, it rolls the flattened `x`.", \
      (One, x), (Many, shift), (Many, axis, None)) \
  WS_TENSOR_FUNCTION(Concat, concat, "Joins along an existing axis. With `axis=None`, it flattens the tensors first.", \
      (Rest, arrays), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(Stack, stack, "Joins along a new axis.", (Rest, arrays), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(Pad, pad, \
      "Pads with the scalar `value`, rounded to the type that `x` is stored in. `widths` has a `(before, after)` " \
      "pair for each axis, or one pair or number for all axes.", \
      (One, x), (Rest, widths), (One, value, 0)) \
  WS_TENSOR_FUNCTION(Iota, iota, "The `i64` values from 0 to `count` - 1.", (One, count)) \
  WS_TENSOR_FUNCTION(Length, length, "The length of an axis, as a number.", (One, x), (One, axis))

// Bits
#define WARPSMITH_BITS \
  WS_TENSOR_FUNCTION(BitCast, bit_cast, \
      "Reinterprets the bits as another type of the same size, as in `bit_cast(x, u32)`.", \
      (One, x), (Type, dtype))

// Indices
#define WARPSMITH_INDEXING \
  WS_TENSOR_FUNCTION(Gather, gather, \
      "Looks up rows of a matrix. The result has the shape of `ids`, followed by the table's width.", \
      (One, table), (One, ids)) \
  WS_TENSOR_FUNCTION(Take, take, \
      "Indexes one axis, which the axes of `ids` replace. With `axis=None`, it indexes the flattened `x`.", \
      (One, x), (One, ids), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(TakeAlongAxis, take_along_axis, \
      "Picks each element along one axis by its own index, as in NumPy. `ids` has as many axes as `x`.", \
      (One, x), (One, ids), (One, axis, -1)) \
  WS_TENSOR_FUNCTION(Scatter, scatter, \
      "A copy of `x` with `values` written at `ids` along one axis. The last duplicate index wins. The values are " \
      "rounded to the type that `x` is stored in.", \
      (One, x), (One, ids), (One, values), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(ScatterAdd, scatter_add, "Like `scatter`, but adds each value to the element at its index.", \
      (One, x), (One, ids), (One, values), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(ScatterMax, scatter_max, "Like `scatter_add`, with `maximum` in place of addition.", \
      (One, x), (One, ids), (One, values), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(ScatterMin, scatter_min, "Like `scatter_add`, with `minimum` in place of addition.", \
      (One, x), (One, ids), (One, values), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(Flatnonzero, flatnonzero, \
      "The row-major `i64` indices of the first `count` nonzero elements, padded with zeros.", \
      (One, x), (One, count)) \
  WS_TENSOR_FUNCTION(Compress, compress, \
      "The first `count` slices along an axis where the `bool` mask is true, padded with zeros. With `axis=None`, " \
      "the mask broadcasts to `x` and both are flattened.", \
      (One, x), (One, mask), (One, count), (One, axis, 0)) \
  WS_TENSOR_FUNCTION(CountUnique, count_unique, \
      "The number of distinct values, as an `i64` with no axes. -0 equals +0, and every NaN is distinct.", \
      (One, x)) \
  WS_TENSOR_FUNCTION(UniqueValues, unique_values, \
      "The `count` smallest distinct values in ascending order, padded with zeros.", \
      (One, x), (One, count))

// Matrix products
#define WARPSMITH_PRODUCTS \
  WS_TENSOR_FUNCTION(Matmul, matmul, "As in NumPy: batch axes broadcast, and a vector is one row or column.", \
      (One, a), (One, b)) \
  WS_TENSOR_FUNCTION(Linear, linear, "`x` times the transpose of `weight`, which is [out, in].", \
      (One, x), (One, weight)) \
  WS_TENSOR_FUNCTION(Vecdot, vecdot, "Dot products along one axis, which is dropped. The other axes broadcast.", \
      (One, a), (One, b), (One, axis, -1)) \
  WS_TENSOR_FUNCTION(Tensordot, tensordot, \
      "Contracts the last `axes` axes of `a` with the first of `b`, as in NumPy. `axes` may instead be a pair of " \
      "tuples of axes.", \
      (One, a), (One, b), (Many, axes, 2))

// Convolution and pooling
#define WARPSMITH_CONVOLUTIONS \
  WS_TENSOR_FUNCTION(Conv, conv, \
      "PyTorch's convolution, with no bias. `x` is [batch, in, lengths...] and the weight is " \
      "[out, in / groups, kernel...].", \
      (One, x), (One, weight), (Many, stride, 1), (Many, padding, 0), (Many, dilation, 1), (One, groups, 1)) \
  WS_TENSOR_FUNCTION(ConvTranspose, conv_transpose, \
      "PyTorch's transposed convolution. The weight is [in, out / groups, kernel...].", \
      (One, x), (One, weight), (Many, stride, 1), (Many, padding, 0), (Many, output_padding, 0), (Many, dilation, 1), \
      (One, groups, 1)) \
  WS_TENSOR_FUNCTION(ConvBackwardInput, conv_backward_input, \
      "The gradient of `conv` with respect to `x`, whose spatial lengths are `size`.", \
      (One, dy), (One, weight), (Many, size), (Many, stride, 1), (Many, padding, 0), (Many, dilation, 1), \
      (One, groups, 1)) \
  WS_TENSOR_FUNCTION(ConvBackwardWeight, conv_backward_weight, \
      "The gradient of `conv` with respect to the weight, whose spatial lengths are `kernel`.", \
      (One, x), (One, dy), (Many, kernel), (Many, stride, 1), (Many, padding, 0), (Many, dilation, 1), \
      (One, groups, 1)) \
  WS_TENSOR_FUNCTION(Conv2d, conv2d, "An `f32` convolution of NCHW by OIHW. Unlike `conv`, it rounds each product.", \
      (One, x), (One, weight), (One, stride), (One, padding)) \
  WS_TENSOR_FUNCTION(MaxPool, max_pool, "The maximum of each window. `stride` defaults to `kernel`.", \
      (One, x), (Many, kernel), (Many, stride, None), (Many, padding, 0), (Many, dilation, 1), \
      (One, ceil_mode, False)) \
  WS_TENSOR_FUNCTION(MaxPoolIndices, max_pool_indices, \
      "The row-major `i64` index of each window's maximum within the pooled axes. The last NaN wins, or else the " \
      "first maximum.", \
      (One, x), (Many, kernel), (Many, stride, None), (Many, padding, 0), (Many, dilation, 1), \
      (One, ceil_mode, False)) \
  WS_TENSOR_FUNCTION(MaxPoolBackward, max_pool_backward, \
      "The gradient of `max_pool`, given `max_pool_indices`. `size` has the input's lengths on the pooled axes.", \
      (One, dy), (One, indices), (Many, size)) \
  WS_TENSOR_FUNCTION(AvgPool, avg_pool, "The mean of each window. `stride` defaults to `kernel`.", \
      (One, x), (Many, kernel), (Many, stride, None), (Many, padding, 0), (One, ceil_mode, False), \
      (One, count_include_pad, True)) \
  WS_TENSOR_FUNCTION(AvgPoolBackward, avg_pool_backward, \
      "The gradient of `avg_pool`. `size` has the input's lengths on the pooled axes.", \
      (One, dy), (Many, size), (Many, kernel), (Many, stride, None), (Many, padding, 0), (One, ceil_mode, False), \
      (One, count_include_pad, True)) \
  WS_TENSOR_FUNCTION(AdaptiveAvgPool, adaptive_avg_pool, \
      "The means of evenly spread windows. `size` has the result's lengths on the pooled axes.", \
      (One, x), (Many, size)) \
  WS_TENSOR_FUNCTION(AdaptiveAvgPoolBackward, adaptive_avg_pool_backward, \
      "The gradient of `adaptive_avg_pool`. `size` has the input's lengths on the pooled axes.", \
      (One, dy), (Many, size))

// Attention
#define WARPSMITH_ATTENTION \
  WS_TENSOR_FUNCTION(Attention, attention, \
      "Scaled dot-product attention over the last two axes, with grouped heads. It does not store the scores.", \
      (One, q), (One, k), (One, v), (One, mask, None), (One, causal, False), (One, scale, None), (One, offset, None)) \
  WS_TENSOR_FUNCTION(AttentionBackwardQ, attention_backward_q, \
      "The gradient of `attention` with respect to `q`, given the result's gradient `dy`.", \
      (One, q), (One, k), (One, v), (One, dy), (One, mask, None), (One, causal, False), (One, scale, None), \
      (One, offset, None)) \
  WS_TENSOR_FUNCTION(AttentionBackwardK, attention_backward_k, \
      "The gradient of `attention` with respect to `k`, given the result's gradient `dy`.", \
      (One, q), (One, k), (One, v), (One, dy), (One, mask, None), (One, causal, False), (One, scale, None), \
      (One, offset, None)) \
  WS_TENSOR_FUNCTION(AttentionBackwardV, attention_backward_v, \
      "The gradient of `attention` with respect to `v`, given the result's gradient `dy`.", \
      (One, q), (One, k), (One, v), (One, dy), (One, mask, None), (One, causal, False), (One, scale, None), \
      (One, offset, None))

// Activations
#define WARPSMITH_ACTIVATIONS \
  WS_TENSOR_FUNCTION(Relu, relu, "`maximum(x, 0)`.", (One, x)) \
  WS_TENSOR_FUNCTION(LeakyRelu, leaky_relu, "`where(x > 0, x, x * negative_slope)`.", \
      (One, x), (One, negative_slope, 0.01)) \
  WS_TENSOR_FUNCTION(Elu, elu, "`where(x > 0, x, expm1(x) * alpha)`.", (One, x), (One, alpha, 1)) \
  WS_TENSOR_FUNCTION(Gelu, gelu, "`0.5 * x * (1 + erf(sqrt(0.5) * x))`.", (One, x)) \
  WS_TENSOR_FUNCTION(GeluTanh, gelu_tanh, \
      "`0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * (x * x * x))))`.", (One, x)) \
  WS_TENSOR_FUNCTION(Silu, silu, "`x / (1 + exp(-x))`.", (One, x)) \
  WS_TENSOR_FUNCTION(Softplus, softplus, "`maximum(x, 0) + log1p(exp(-abs(x)))`.", (One, x)) \
  WS_TENSOR_FUNCTION(LogSigmoid, log_sigmoid, "`-softplus(-x)`.", (One, x)) \
  WS_TENSOR_FUNCTION(Mish, mish, "`x * tanh(softplus(x))`.", (One, x)) \
  WS_TENSOR_FUNCTION(Hardsigmoid, hardsigmoid, "`clip(x + 3, 0, 6) / 6`.", (One, x)) \
  WS_TENSOR_FUNCTION(Hardswish, hardswish, "`x * clip(x + 3, 0, 6) / 6`.", (One, x))

// Softmax and norms
#define WARPSMITH_NORMALISATIONS \
  WS_TENSOR_FUNCTION(Softmax, softmax, "`e / sum(e)`, where `e` is `exp(x - max(x))`.", (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(LogSoftmax, log_softmax, "`d - log(sum(exp(d)))`, where `d` is `x - max(x)`.", \
      (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(Logsumexp, logsumexp, \
      "`log(sum(exp(x - m))) + m`, where `m` is `max(x)`, or 0 if that is infinite. An empty row gives -inf.", \
      (One, x), (Many, axis, -1)) \
  WS_TENSOR_FUNCTION(CrossEntropy, cross_entropy, \
      "The loss of each row: `-log_softmax(logits)` at the index in `targets`, or 0 where that is -100, as in " \
      "PyTorch. `targets` and the result have the shape of `logits` without the axis.", \
      (One, logits), (One, targets), (One, axis, -1)) \
  WS_TENSOR_FUNCTION(RmsNorm, rms_norm, \
      "`x * rsqrt(mean(square(x)) + eps) * weight`. `weight` broadcasts to the shape of `x`.", \
      (One, x), (One, weight, None), (Many, axis, -1), (One, eps, 1e-5)) \
  WS_TENSOR_FUNCTION(LayerNorm, layer_norm, \
      "`rms_norm(x - mean(x), eps=eps) * weight + bias`. `weight` and `bias` broadcast to the shape of `x`.", \
      (One, x), (One, weight, None), (One, bias, None), (Many, axis, -1), (One, eps, 1e-5)) \
  WS_TENSOR_FUNCTION(GroupNorm, group_norm, \
      "`layer_norm` of each group of channels in [batch, channels, ...]. `weight` and `bias` are [channels].", \
      (One, x), (One, groups), (One, weight, None), (One, bias, None), (One, eps, 1e-5)) \
  WS_TENSOR_FUNCTION(BatchNorm, batch_norm, \
      "`(x - mean) * rsqrt(variance + eps) * weight + bias`, where `x` is [batch, channels, ...] and the others are " \
      "[channels]. Without `mean` and `variance`, it is `layer_norm` over every axis but the channels.", \
      (One, x), (One, mean, None), (One, variance, None), (One, weight, None), (One, bias, None), (One, eps, 1e-5)) \
  WS_TENSOR_FUNCTION(Normalize, normalize, "`x / maximum(sqrt(sum(square(x))), eps)`.", \
      (One, x), (Many, axis, -1), (One, eps, 1e-12))

// Random numbers
#define WARPSMITH_RANDOM \
  WS_TENSOR_FUNCTION(RandomBits, random_bits, \
      "Random `u32` values, which depend only on `seed`, `draw` and their row-major position.", \
      (One, seed), (Rest, shape), (One, draw, 0)) \
  WS_TENSOR_FUNCTION(RandomUniform, random_uniform, "Random values that are uniform in [0, 1).", \
      (One, seed), (Rest, shape), (One, draw, 0), (Type, dtype, f32)) \
  WS_TENSOR_FUNCTION(RandomNormal, random_normal, "Random values that are normal, with mean 0 and variance 1.", \
      (One, seed), (Rest, shape), (One, draw, 0), (Type, dtype, f32))

// clang-format on

// `action parameter` for each of a row's parameters.
#define WARPSMITH_EACH(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_2(action, __VA_ARGS__))
#define WARPSMITH_EACH_2(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_3(action, __VA_ARGS__))
#define WARPSMITH_EACH_3(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_4(action, __VA_ARGS__))
#define WARPSMITH_EACH_4(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_5(action, __VA_ARGS__))
#define WARPSMITH_EACH_5(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_6(action, __VA_ARGS__))
#define WARPSMITH_EACH_6(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_7(action, __VA_ARGS__))
#define WARPSMITH_EACH_7(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_8(action, __VA_ARGS__))
#define WARPSMITH_EACH_8(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_9(action, __VA_ARGS__))
#define WARPSMITH_EACH_9(action, first, ...) action first __VA_OPT__(WARPSMITH_EACH_10(action, __VA_ARGS__))
#define WARPSMITH_EACH_10(action, last) action last
