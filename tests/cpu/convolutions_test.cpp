// The reference is held to PyTorch in tests/python/torch_convolution_cases.py.
#include <array>
#include <random>

#include "cpu/each_width.h"

namespace warpsmith {
namespace {

using Convolutions = test::EachWidth;
INSTANTIATE_TEST_SUITE_P(, Convolutions, test::every_width(), test::width_name);

TEST_P(Convolutions, AndTheirGradientsAgreeInAnyGeometryAndReadNothingOutsideTheImage) {
  constexpr int kTrials = 24;
  constexpr std::array kTypes{DType::kF32, DType::kBF16, DType::kF32, DType::kF16, DType::kF64};
  std::mt19937 random(7);
  const auto up_to = [&](int most) -> std::int64_t { return random() % most + 1; };
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::int64_t groups = trial % 2 == 0 ? up_to(2) : up_to(20);
    const std::int64_t stride = up_to(3);
    const std::int64_t dilation = up_to(2);
    const Shape weight{groups * up_to(groups > 2 ? 2 : 13), up_to(2), up_to(3), up_to(4)};
    const auto span = [&](std::size_t axis) { return (weight[axis] - 1) * dilation; };
    const Shape image{up_to(2), groups * weight[1], span(2) + up_to(5), span(3) + up_to(36)};
    const DType type = kTypes[trial % kTypes.size()];
    const std::string options =
        strf("stride={}, padding={}, dilation={}, groups={}", stride, up_to(3) - 1, dilation, groups);
    const std::string text = strf(
        "y = conv(x{5}, w, {0}); dx = -conv_backward_input(y, w, ({1}, {2}), {0});"
        "dw = conv_backward_weight(x, y, ({3}, {4}), {0})",
        options, image[2], image[3], weight[2], weight[3], trial % 7 == 0 ? "[..., ::-1]" : "");
    EXPECT_TRUE(agrees(text, {{"x", ordinary(image, type)}, {"w", ordinary(weight, type)}}));
  }
}

TEST_P(Convolutions, OfManyGroupsAgreeOverSeveralTilesAndRuns) {
  EXPECT_TRUE(agrees("y = conv(x, w, padding=1, groups=70); dw = conv_backward_weight(x, y, 3, padding=1, groups=70)",
                     {{"x", ordinary({2, 70, 530})}, {"w", ordinary({70, 1, 3})}}));
}

// Each case is large enough along one axis or another to be cut there, and suits lanes along rows, columns or groups.
TEST_P(Convolutions, AgreeWhereTilesAndBlocksCutEachAxis) {
  struct Case {
    const char* options;
    Shape image;
    Shape weight;
  };
  for (const auto& [options, image, weight] : std::initializer_list<Case>{
           {"padding=1", {1, 120, 3, 2}, {70, 120, 3, 3}},
           {"padding=0", {3, 300, 3, 3}, {33, 300, 1, 1}},
           {"padding=0", {2, 260, 7, 11}, {3, 260, 1, 1}},
           {"padding=0", {1, 2, 28, 29}, {66, 2, 1, 1}},
           {"padding=1", {2, 1, 23, 60}, {20, 1, 3, 3}},
           {"padding=1, stride=2", {1, 1, 3, 26000}, {2, 1, 2, 3}},
           {"padding=1", {1, 1, 2, 3, 1100}, {3, 1, 2, 2, 2}},
           {"padding=(1, 0), stride=2, groups=19", {2, 19, 40, 37}, {38, 1, 3, 1}},
       }) {
    std::string kernel;
    for (std::size_t axis = 2; axis < weight.size(); ++axis) kernel += strf("{}{}", axis > 2 ? ", " : "", weight[axis]);
    const std::string text =
        strf("y = relu(conv(x, w, {0})); dw = conv_backward_weight(x, y, ({1}), {0})", options, kernel);
    EXPECT_TRUE(agrees(text, {{"x", ordinary(image)}, {"w", ordinary(weight)}}));
  }
}

TEST_P(Convolutions, AgreeWithChannelsLastInOperandsAndResults) {
  for (const auto& [channels, outputs, groups] : {std::array{35, 37, 1}, {5, 3, 1}, {150, 150, 150}, {6, 12, 6}}) {
    const std::string text = strf(
        "let image = permute_dims(x, (0, 3, 1, 2)); let kernel = permute_dims(w, (0, 3, 1, 2));"
        "y = permute_dims(conv(image, kernel, padding=1, groups={0}), (0, 2, 3, 1));"
        "z = permute_dims(relu(conv(image, kernel, stride=2, groups={0}) + b), (0, 2, 3, 1));"
        "dw = conv_backward_weight(image, permute_dims(y, (0, 3, 1, 2)), 3, padding=1, groups={0})",
        groups);
    EXPECT_TRUE(agrees(text, {{"x", awkward({2, 3, 5, channels})},
                              {"w", ordinary({outputs, 3, 3, channels / groups})},
                              {"b", ordinary({outputs, 1, 1})}}));
  }
}

TEST_P(Convolutions, OfOneTapEndWithAVectorThatOverlapsOverSeveralRuns) {
  for (const int positions : {15, 17, 33, 49, 83}) {
    EXPECT_TRUE(agrees("y = conv(x, w); z = conv2d(x, w, 1, 0)",
                       {{"x", ordinary({2, 270, 1, positions})}, {"w", ordinary({positions % 8, 270, 1, 1})}}));
  }
}

TEST_P(Convolutions, TakeNoMoreMemoryThanTheirPatchesForAnyPadding) {
  EXPECT_TRUE(
      agrees("y = conv(x, w, padding=1000000, dilation=1000000);"
             "z = conv(x, w, padding=1000000, stride=500000)",
             {{"x", ordinary({1, 2, 3, 4, 5})}, {"w", awkward({17, 2, 3, 3, 3})}}));
}

}  // namespace
}  // namespace warpsmith
