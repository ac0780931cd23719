// Reductions along a strided axis, which run with vectors across the contiguous one.
#include "cpu/each_width.h"

namespace warpsmith {
namespace {

class Columns : public test::EachWidth {
 protected:
  // The last axis is the slowest in memory but for the first.
  static Tensor turned(const Tensor& x) {
    const Shape& shape = x.shape();
    return x.restrided({shape[0], shape[2], shape[1]}, {shape[1] * shape[2], 1, shape[2]});
  }
};
INSTANTIATE_TEST_SUITE_P(, Columns, test::every_width(), test::width_name);

TEST_P(Columns, ReductionsHaveTheContractsOrderAtAnyLengthAndWidth) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kBF16, DType::kI32, DType::kI64}) {
    for (const std::int64_t length : {2, 9, 31, 32, 33, 100, 1024, 1025, 2100}) {
      for (const std::int64_t width : {2, 3, 8, 17, 64, 70}) {
        const Shape shape{length < 100 ? 7 : 1, length, width};
        EXPECT_TRUE(agrees(test::kEveryReduction, {{"x", turned(ordinary(shape, type))}})) << length << " x " << width;
      }
    }
  }
}

TEST_P(Columns, NansInfinitiesAndZerosOfEitherSignReduceAsInTheReference) {
  for (const DType type : {DType::kF32, DType::kF64}) {
    for (const std::int64_t length : {3, 32, 40, 1024, 2048}) {
      const Shape shape{2, length, 35};
      const Inputs inputs{{"x", turned(awkward(shape, type))}, {"z", turned(ordinary(shape, type))}};
      EXPECT_TRUE(agrees(test::kEveryReduction, inputs)) << length;
      EXPECT_TRUE(agrees("s = sum(-abs(z) * 0); hi = max(z * 0); lo = min(z * 0); at = argmax(z * 0)", inputs))
          << length;
    }
  }
}

TEST_P(Columns, BoolsAndNarrowIntegersAreFoldedAsTheyAreStored) {
  for (const Shape& shape :
       {Shape{3, 5, 7}, Shape{1, 70, 33}, Shape{2, 33, 64}, Shape{1, 1030, 5}, Shape{1, 40, 300}, Shape{2, 3, 3000}}) {
    for (const DType type : {DType::kU8, DType::kI8, DType::kU16, DType::kI16}) {
      EXPECT_TRUE(agrees("hi = max(x); lo = min(x); s = sum(x)", {{"x", turned(awkward(shape, type))}}, {1}))
          << shape[2];
    }
    for (const int usual : {0, 0x82}) {
      const Tensor x = ordinary(shape, DType::kBool);
      for (std::int64_t i = 0; i < x.size(); ++i)
        x.data()[i] = static_cast<std::byte>(i % 997 == 5 ? 0x82 - usual : usual);
      EXPECT_TRUE(agrees("a = any(x); b = all(x); n = count_nonzero(x, axis=2)", {{"x", turned(x)}}, {1})) << shape[2];
    }
  }
}

TEST_P(Columns, WorkIsFusedBeforeBetweenAndAfterReductions) {
  const char* text =
      "let d = x * z - sum(x * z) / 9; let e = exp(d - max(d * w)); let scale = rsqrt(sum(e) + exp(g)); t = scale;"
      "y: bf16 = transpose(where(scale > 1, e, d) * scale * exp(g) + x, 1, 2)";
  for (const Shape& shape : {Shape{1, 1100, 3}, Shape{50, 5, 6}, Shape{2, 70, 100}, Shape{1, 33, 4200}}) {
    const Inputs inputs{{"x", turned(ordinary(shape))},
                        {"z", turned(ordinary(shape, DType::kBF16))},
                        {"w", ordinary({shape[1]})},
                        {"g", ordinary({shape[2], 1})}};
    EXPECT_TRUE(agrees(text, inputs)) << shape[2];
  }
}

TEST_P(Columns, ManyResultsAreTakenInBands) {
  for (const Shape& shape : {Shape{2, 3, 70'001}, Shape{700, 3, 101}}) {
    EXPECT_TRUE(agrees("s = sum(x); y = transpose(x - sum(x) / 3, 1, 2)", {{"x", turned(ordinary(shape))}}));
  }
}

TEST_P(Columns, AColumnOfMoreThanAMillionIsReducedTileByTile) {
  EXPECT_TRUE(agrees("s = sum(x * x); at = argmax(x)", {{"x", turned(ordinary({1, (1 << 20) + 1500, 2}))}}, {3}));
}

}  // namespace
}  // namespace warpsmith
