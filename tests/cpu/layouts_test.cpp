// Operands that are transposed, stepped or cut from wider rows.
#include <utility>

#include "cpu/each_width.h"

namespace warpsmith {
namespace {

class Layouts : public test::EachWidth {
 protected:
  // The first axis is the fastest in memory.
  static Tensor in_fortran_order(const Tensor& x) {
    Strides strides;
    std::int64_t stride = 1;
    for (const std::int64_t length : x.shape()) strides.push_back(std::exchange(stride, stride * length));
    return x.restrided(x.shape(), strides);
  }

  // Its last row ends with the buffer.
  Tensor apart(std::int64_t rows, std::int64_t width, std::int64_t pitch, std::int64_t step, DType type) {
    return ordinary({(rows - 1) * pitch + (width - 1) * step + 1}, type).restrided({rows, width}, {pitch, step});
  }
};
INSTANTIATE_TEST_SUITE_P(, Layouts, test::every_width(), test::width_name);

TEST_P(Layouts, ElementsOfEverySizeAreTransposedToTheEndsOfTheirBuffers) {
  for (const DType type : {DType::kU8, DType::kBF16, DType::kF32, DType::kI64}) {
    for (const Shape& shape : {Shape{3, 70}, Shape{70, 3}, Shape{4, 4}, Shape{16, 17}, Shape{101, 9}, Shape{35, 300},
                               Shape{19, 5, 21}, Shape{33, 2, 70}}) {
      const Inputs inputs{{"x", in_fortran_order(awkward(shape, type))}, {"z", awkward(shape, type)}};
      EXPECT_TRUE(agrees("y = x", {{"x", inputs.at("x")}}, {1})) << shape[0];
      EXPECT_TRUE(agrees("y = x - z", inputs, {1})) << shape[0];
    }
  }
}

TEST_P(Layouts, ASumOverAllOfATransposedTensorKeepsItsLogicalOrder) {
  for (const DType type : {DType::kF32, DType::kF16}) {
    for (const Shape& shape : {Shape{30, 20}, Shape{1700, 43}, Shape{37, 2500}, Shape{3, 5000}, Shape{40, 30, 11}}) {
      const char* text = shape.size() == 2 ? "v = var(x, axis=(0, 1)); at = argmax(x, axis=(0, 1))"
                                           : "s = sum(x, axis=(0, 1, 2)); t = sum(x, axis=(0, 2))";
      EXPECT_TRUE(agrees(text, {{"x", in_fortran_order(ordinary(shape, type))}}, {3})) << shape[0];
    }
  }
}

TEST_P(Layouts, ReductionsThatHaveNoOrderMayFollowMemory) {
  const Inputs inputs{{"x", in_fortran_order(awkward({9, 20, 7}))},
                      {"n", in_fortran_order(awkward({9, 20, 7}, DType::kI16))}};
  EXPECT_TRUE(agrees("hi = max(x, axis=(0, 1, 2)); s = sum(n, axis=(0, 2)); lo = min(n, axis=(0, 1))", inputs, {1}));
}

TEST_P(Layouts, RowsThatLieApartAreReducedWhereTheyAre) {
  for (const DType type : {DType::kF32, DType::kF64, DType::kI32}) {
    for (const std::int64_t width : {1, 3, 16, 21, 32, 37, 100, 1100}) {
      const Tensor x = apart(width < 100 ? 150 : 21, width, width + 3, 1, type);
      EXPECT_TRUE(agrees("s = sum(x); hi = max(x); y = x * 2", {{"x", x}}, {1})) << width;
      const Tensor uneven = x.restrided({3, 5, width}, {8 * (width + 3), width + 3, 1});
      EXPECT_TRUE(agrees("s = sum(x); lo = min(x)", {{"x", uneven}}, {1})) << width;
    }
  }
}

TEST_P(Layouts, StepsOfBytesAndOfShortRowsAreShuffledIntoPlace) {
  for (const DType type : {DType::kU8, DType::kI16, DType::kF32}) {
    for (const std::int64_t step : {2, 3, 4}) {
      for (const std::int64_t width : {3, 33, 130}) {
        EXPECT_TRUE(agrees("y = x; hi = max(x); z = flip(w, axis=1)",
                           {{"x", apart(40, width, width * step, step, type)}, {"w", ordinary({3, width}, type)}},
                           {1}));
      }
    }
  }
}

}  // namespace
}  // namespace warpsmith
