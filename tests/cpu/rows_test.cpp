#include <gmock/gmock.h>

#include "core/error.h"
#include "cpu/each_width.h"

namespace warpsmith {
namespace {

using Rows = test::EachWidth;
INSTANTIATE_TEST_SUITE_P(, Rows, test::every_width(), test::width_name);

constexpr const char* kSoftmaxAndNorm =
    "let e = exp(x - max(x)); y = e / sum(e); let d = x - sum(x) / 9; z: bf16 = d * rsqrt(sum(d * d) + 1) * w + y";

TEST_P(Rows, ReductionsHaveTheContractsOrderAtEveryNarrowWidth) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kI32, DType::kI64}) {
    for (std::int64_t width = 1; width <= 67; ++width) {
      EXPECT_TRUE(agrees(test::kEveryReduction, {{"x", ordinary({1100 / width + 3, width}, type)}}, {1})) << width;
    }
  }
}

TEST_P(Rows, ReductionsHaveTheContractsOrderAcrossTiles) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kBF16, DType::kI64}) {
    for (const std::int64_t width : {96, 255, 256, 577, 1023, 1024, 1025, 2048, 5000, 34'000}) {
      EXPECT_TRUE(agrees(test::kEveryReduction, {{"x", ordinary({3, width}, type)}})) << width;
    }
  }
}

TEST_P(Rows, NansInfinitiesAndZerosOfEitherSignReduceAsInTheReference) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kI32}) {
    for (const std::int64_t width : {1, 2, 5, 16, 32, 33, 1024, 2048}) {
      const Inputs inputs{{"x", awkward({6000 / width, width}, type)}, {"z", ordinary({6000 / width, width}, type)}};
      EXPECT_TRUE(agrees(test::kEveryReduction, inputs)) << width;
      EXPECT_TRUE(agrees("s = sum(-abs(z) * 0); hi = max(z * 0); lo = min(z * 0); top = max(-abs(z) * 0)", inputs))
          << width;
    }
  }
}

TEST_P(Rows, ValuesLastFromOnePassAlongARowToTheNext) {
  for (const std::int64_t width : {1, 3, 45, 64, 576, 1024, 3000}) {
    const Shape shape{20'000 / width, width};
    EXPECT_TRUE(agrees(kSoftmaxAndNorm, {{"x", ordinary(shape)}, {"w", ordinary({width}, DType::kBF16)}})) << width;
  }
}

TEST_P(Rows, ThreadsShareARowIfThereAreTooFewOfThem) {
  for (const Shape& shape : {Shape{1, 131'072 + 40}, Shape{2, 70'000}}) {
    const Inputs inputs{{"x", ordinary(shape)}};
    EXPECT_TRUE(agrees(test::kEveryReduction, inputs, {5})) << shape[0];
    EXPECT_TRUE(agrees("let d = x * x - mean(x); v = sum(d * d); y = d / max(d)", inputs, {5})) << shape[0];
  }
}

TEST_P(Rows, BytesAndHalvesAreSearchedAndCountedInTheirOwnLanes) {
  for (const Shape& shape : {Shape{1, 5}, Shape{9, 32}, Shape{9, 63}, Shape{5, 200}, Shape{1, 34'000}}) {
    for (const DType type : {DType::kU8, DType::kI8, DType::kU16, DType::kI16}) {
      EXPECT_TRUE(agrees("hi = argmax(x); lo = argmin(x)", {{"x", ordinary(shape, type)}}, {1})) << shape[1];
      EXPECT_TRUE(agrees("y = maximum(abs(x), x)", {{"x", awkward(shape, type)}}, {1})) << shape[1];
      EXPECT_TRUE(agrees("s = sum(x)", {{"x", awkward(shape, type)}}, {1})) << shape[1];
    }
    EXPECT_TRUE(agrees("n = count_nonzero(x, axis=1)", {{"x", awkward(shape, DType::kBool)}}, {1})) << shape[1];
  }
}

TEST_P(Rows, ColumnsAreReducedInTheSameOrderAsRows) {
  for (const std::int64_t length : {5, 100, 2100}) {
    const Tensor x = ordinary({length, 37}).restrided({37, length}, {1, 37});
    EXPECT_TRUE(agrees(test::kEveryReduction, {{"x", x}})) << length;
    EXPECT_TRUE(agrees(kSoftmaxAndNorm, {{"x", x}, {"w", ordinary({length})}})) << length;
  }
}

TEST_P(Rows, ARowOfMoreThanAMillionIsReducedTileByTile) {
  EXPECT_TRUE(agrees("s = sum(x * r); hi = max(x); at = argmax(x * r)",
                     {{"x", ordinary({1, (1 << 20) + 1500})}, {"r", ordinary({2, 1})}}, {3}));
}

TEST_P(Rows, RowsThatGoBackwardsOrInStepsAreReadToTheirEndsAndNoFurther) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kBF16}) {
    for (const std::int64_t width : {5, 33, 64, 100, 1500}) {
      const Tensor x = ordinary({6 * width - 1}, type);
      const Tensor backwards = Tensor::view(x.data() + x.size_bytes() - size_of(type), type, {3, width}, {-width, -1});
      EXPECT_TRUE(agrees("y = a - b", {{"a", x.restrided({3, width}, {2 * width, 2})}, {"b", backwards}})) << width;
    }
  }
}

TEST_P(Rows, NoThreadCountChangesABit) {
  const Inputs inputs{{"x", ordinary({301, 200})}, {"w", ordinary({200})}};
  EXPECT_TRUE(agrees(kSoftmaxAndNorm, inputs, {0, 1, 2, 5, 16, 1000}));
}

TEST_P(Rows, LookupsFetchRowsOfAnyWidthAndType) {
  for (const DType type : {DType::kF32, DType::kF16, DType::kI64, DType::kBool}) {
    for (const std::int64_t width : {1, 3, 64, 300, 1500}) {
      const DType id_type = width % 2 == 0 ? DType::kI32 : DType::kI64;
      const Inputs inputs{{"table", awkward({7, width}, type)}, {"ids", samples::ids(id_type, {3, 11}, 7, width)}};
      EXPECT_TRUE(agrees("y = gather(table, ids); s = max(f32(y)); t = transpose(gather(table, ids), 1, 2)", inputs))
          << width;
    }
  }
}

TEST_P(Rows, ALookupThatIsOnlyStoredLeavesTheRestOfItsOutputAlone) {
  for (const DType type : {DType::kF32, DType::kBF16, DType::kI64, DType::kU8}) {
    for (const std::int64_t width : {1, 2, 5, 33, 130, 1500}) {
      const Inputs inputs{{"table", awkward({7, width}, type)}, {"ids", samples::ids(DType::kI64, {45}, 7, width)}};
      EXPECT_TRUE(agrees("y = gather(table, ids)", inputs)) << width;
      EXPECT_TRUE(agrees("y = concat((table, gather(table, ids), table))", inputs)) << width;
      EXPECT_TRUE(agrees("y = concat((gather(table, ids), gather(table[:, ::-2], ids)), axis=1)", inputs)) << width;
    }
  }
}

TEST_P(Rows, TheFirstBadIdIsReportedWhicheverThreadMeetsIt) {
  const Program program{"y = gather(table, ids) + 1"};
  for (const std::int64_t width : {1, 9, 300}) {
    const Tensor ids = samples::ids(DType::kI64, {2000}, 7, 1);
    ids.values<std::int64_t>()[1234] = (std::int64_t{1} << 32) + 1;
    ids.values<std::int64_t>()[1235] = 7;
    ids.values<std::int64_t>()[1999] = -2;
    try {
      program.run({{"table", ordinary({7, width})}, {"ids", ids}}, {.device = device(), .threads = 4});
      ADD_FAILURE() << "nothing was thrown";
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::AllOf(testing::HasSubstr("4294967297"), testing::HasSubstr("1234")));
    }
  }
}

}  // namespace
}  // namespace warpsmith
