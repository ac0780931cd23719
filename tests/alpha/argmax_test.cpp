#include "alpha/argmax.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "alpha/alpha_support.h"
#include "support/expect.h"

namespace warpsmith::alpha {
namespace {

using IndexAndFlag = std::pair<std::int64_t, std::int32_t>;

IndexAndFlag emulated_argmax(const std::vector<float>& logits) {
  const Tensor index = Tensor::from<std::int64_t>({1}, {-1});
  const Tensor flag = Tensor::from<std::int32_t>({1}, {-1});
  emulate(argmax_kernel(logits.size()), {}, {index, Tensor::from({std::ssize(logits)}, logits), flag});
  return {index.values<std::int64_t>()[0], flag.values<std::int32_t>()[0]};
}

TEST(AlphaArgmax, GivesTheFirstNanOrElseTheFirstLargest) {
  EXPECT_EQ(emulated_argmax({0, 1, 1, 1}), IndexAndFlag(1, 0));
  EXPECT_EQ(emulated_argmax({-0.0F, 0.0F}), IndexAndFlag(0, 0));
  EXPECT_EQ(emulated_argmax({-3, -2, -5}), IndexAndFlag(1, 0));
  EXPECT_EQ(emulated_argmax({NAN, NAN, NAN}), IndexAndFlag(0, 1));
  EXPECT_EQ(emulated_argmax({1, NAN, 5, NAN}), IndexAndFlag(1, 1));
  EXPECT_EQ(emulated_argmax({1, INFINITY}), IndexAndFlag(1, 1));
  EXPECT_EQ(emulated_argmax(std::vector(12, -INFINITY)), IndexAndFlag(0, 1));
  std::vector peaks(1025, 0.0F);
  peaks[31] = peaks[1024] = 1;
  EXPECT_EQ(emulated_argmax(peaks), IndexAndFlag(31, 0));
}

TEST(AlphaArgmax, AgreesWithAPlainScanOnRandomRowsAroundEachSlotsEnd) {
  std::mt19937 random{3};
  for (const std::size_t length : {1, 255, 256, 257, 511, 513, 1000, 12288}) {
    for (const float special : {7.0F, -INFINITY, INFINITY, NAN}) {
      std::vector<float> logits(length);
      for (float& logit : logits) logit = static_cast<float>(random() % 200) - 300;
      for (int i = 0; i < 3; ++i) logits[random() % length] = special;
      auto best = std::find_if(logits.begin(), logits.end(), [](float x) { return std::isnan(x); });
      if (best == logits.end()) best = std::max_element(logits.begin(), logits.end());
      EXPECT_EQ(emulated_argmax(logits), IndexAndFlag(best - logits.begin(), !std::isfinite(special))) << length;
    }
  }
}

TEST(AlphaArgmax, RefusesAnEmptyRowAndALaneOutsideTheBlock) {
  EXPECT_TRUE(test::fails_with([] { argmax_kernel(0); }, "WS-ALPHA-002", {"0 logits"}));
  EXPECT_TRUE(test::fails_with([] { argmax_kernel(kMostLogits + 1); }, "WS-ALPHA-002", {"1048576"}));
  EXPECT_TRUE(test::fails_with([] { argmax_partial_slot(0, 256); }, "WS-ALPHA-002", {"256"}));
}

}  // namespace
}  // namespace warpsmith::alpha
