// The reference computes a pool's written-out form, which tests/python/torch_convolution_cases.py holds to PyTorch.
#include <array>
#include <string>
#include <utility>

#include "cpu/each_width.h"

namespace warpsmith {
namespace {

using Pools = test::EachWidth;
INSTANTIATE_TEST_SUITE_P(, Pools, test::every_width(), test::width_name);

// `stored` has a place for the expression of each result.
std::string every_pool(const std::string& image, const std::string& window, const std::string& stored = "{}") {
  std::string text = "let image = " + image;
  const auto add = [&](const char* name, const std::string& pool) {
    text += strf("; {} = {}", name, std::string(stored).replace(stored.find("{}"), 2, pool));
  };
  add("a", strf("max_pool(image, {})", window));
  add("b", strf("max_pool_indices(image, {}, dilation=2)", window));
  add("c", strf("avg_pool(image, {})", window));
  add("d", strf("avg_pool(image, {}, count_include_pad=False)", window));
  add("e", "adaptive_avg_pool(image, 3)");
  return text;
}

TEST_P(Pools, AgreeInAnyRankAndTypeWithNansInfinitiesAndZeros) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kBF16}) {
    EXPECT_TRUE(
        agrees(every_pool("x", "3, stride=2, padding=1, ceil_mode=True"), {{"x", awkward({3, 7, 6, 5}, type)}}));
    EXPECT_TRUE(agrees(every_pool("x[..., ::-1]", "4, stride=9"), {{"x", ordinary({2, 1, 110}, type)}}));
    EXPECT_TRUE(agrees(every_pool("x", "2, padding=1"), {{"x", ordinary({1, 5, 4, 2, 7}, type)}}));
  }
}

TEST_P(Pools, AgreeWhenTheyAreWrittenOut) {
  EXPECT_TRUE(agrees(every_pool("x", "3, stride=2, padding=1"), {{"x", awkward({1, 2, 13, 37})}}));
  EXPECT_TRUE(agrees("y = max_pool(x, 3, stride=1, padding=1)", {{"x", awkward({2, 5, 3, 101})}}));
}

TEST_P(Pools, AgreeAlongLongRowsOfWholeWindows) {
  for (const DType type : {DType::kF32, DType::kF64}) {
    EXPECT_TRUE(agrees("a = max_pool(x, 2); b = avg_pool(x, 2)", {{"x", awkward({2, 4, 17, 32}, type)}}));
  }
  const Inputs rows{{"x", ordinary({2, 4, 1, 291})}};
  EXPECT_TRUE(agrees("a = max_pool(x, (1, 3), stride=2, dilation=2); b = avg_pool(x, (1, 2), ceil_mode=True)", rows));
  EXPECT_TRUE(agrees("y = avg_pool(x[:, ::-1, ::-1], 2, stride=1)", {{"x", ordinary({1, 8, 3, 4, 47})}}));
}

TEST_P(Pools, BreakTiesAndPassOverThePadding) {
  for (const char* image : {"round(x) * 0", "-abs(x) / 0", "-abs(round(x))"}) {
    EXPECT_TRUE(agrees(every_pool(image, "3, stride=1, padding=1"), {{"x", ordinary({1, 9, 4, 5})}}));
  }
}

TEST_P(Pools, AgreeWithChannelsLastAndOverSeveralTiles) {
  for (const Shape& shape : {Shape{2, 5, 4, 19}, Shape{7, 5, 4, 3}, Shape{1, 48, 47, 8}, Shape{1, 15, 16, 137}}) {
    const std::string text =
        every_pool("permute_dims(x, (0, 3, 1, 2))", "3, stride=4, padding=1", "permute_dims({}, (0, 2, 3, 1))");
    EXPECT_TRUE(agrees(text, {{"x", ordinary(shape)}}));
  }
}

}  // namespace
}  // namespace warpsmith
