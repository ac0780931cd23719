#include "core/tensor.h"

#include <gtest/gtest.h>

#include "support/expect.h"

namespace warpsmith {
namespace {

using test::fails_with;

TEST(Tensor, RowMajorCopiesATransposedAndReversedView) {
  const Tensor x = Tensor::from<int>({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor view = x.restrided({3, 2}, {-1, 3}, 2);
  EXPECT_FALSE(view.is_row_major());
  EXPECT_TRUE(same_bits(view.row_major(), Tensor::from<int>({3, 2}, {3, 6, 2, 5, 1, 4})));
  EXPECT_EQ(view.footprint().data(), x.data());
  EXPECT_EQ(view.footprint().size(), x.size_bytes());
}

TEST(Tensor, ImpossibleShapesAreRefused) {
  EXPECT_TRUE(fails_with([] { Tensor::zeros(DType::kF32, {2, -1}); }, "WS-TENSOR-001", {"negative"}));
  EXPECT_TRUE(fails_with([] { Tensor::zeros(DType::kF32, {1L << 40, 0, 1L << 40}); }, "WS-TENSOR-001"));
  EXPECT_TRUE(fails_with([] { Tensor::zeros(DType::kF32, Shape(17, 1)); }, "WS-TENSOR-001", {"17 axes"}));
  EXPECT_TRUE(fails_with([] { Tensor::from<float>({3}, {1}); }, "WS-TENSOR-001", {"12 bytes"}));
  EXPECT_TRUE(fails_with([] { Tensor::uninitialized(DType::kF32, {1L << 55}); }, "WS-TENSOR-002"));
}

TEST(Tensor, ValuesAreReadOnlyAsTheirOwnType) {
  EXPECT_TRUE(fails_with([] { Tensor::zeros(DType::kF32, {2}).values<int>(); }, "WS-TENSOR-003", {"f32[2]", "i32"}));
  EXPECT_EQ(Tensor::zeros(DType::kBF16, {2}).values<std::uint16_t>().size(), 2U);
}

}  // namespace
}  // namespace warpsmith
