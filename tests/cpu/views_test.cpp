// Programs whose loops have masks and jumps.
#include "cpu/each_width.h"

namespace warpsmith {
namespace {

using Views = test::EachWidth;
INSTANTIATE_TEST_SUITE_P(, Views, test::every_width(), test::width_name);

TEST_P(Views, JoinedTensorsAreReadInPlaceOrCopiedAtAnyWidth) {
  for (const DType type : {DType::kF32, DType::kBF16, DType::kI64}) {
    for (const std::int64_t width : {2, 7, 64, 100, 1500}) {
      const Inputs inputs{{"x", awkward({9000 / width, width}, type)}, {"z", awkward({9000 / width, width}, type)}};
      EXPECT_TRUE(
          agrees("y = x * z + concat(-x[:, 1:], z[:, :1], axis=1); t = concat(x, z[::-1, ::-1], axis=0)", inputs))
          << width;
      EXPECT_TRUE(agrees("s = sum(concat(x, z, axis=1)); c = max(concat(x, z, axis=0), axis=0)", inputs)) << width;
    }
  }
}

TEST_P(Views, AStencilReadsPaddingAtEveryEdge) {
  const char* text = "let p = pad(x, 1, value=3); y = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] * p[1:-1, 2:]";
  for (const Shape& shape : {Shape{1, 1}, Shape{300, 5}, Shape{70, 64}, Shape{3, 9000}}) {
    EXPECT_TRUE(agrees(text, {{"x", ordinary(shape)}})) << shape[1];
  }
}

TEST_P(Views, AxesThatAreApartInMemoryAreReducedAsOneRow) {
  for (const Shape& shape : {Shape{3, 5, 2, 3}, Shape{40, 6, 7, 7}, Shape{3, 4, 30, 50}}) {
    const Inputs inputs{{"x", ordinary(shape)}, {"g", ordinary({shape[0], 1, 1, 1})}};
    for (const char* axes : {"(0, 2, 3)", "(0, 2)", "(1, 3)"}) {
      const std::string text =
          strf("y = x - sum(x * g, axis={}); s = sum(x, axis={}); at = argmax(x, axis={})", axes, axes, axes);
      EXPECT_TRUE(agrees(text, inputs)) << shape[3];
    }
  }
}

TEST_P(Views, RowsOfMoreThanAMillionMayHaveJumpsOrMasks) {
  const Inputs inputs{{"x", ordinary({3, 2, 350'001})}};
  EXPECT_TRUE(agrees("s = sum(x, axis=(0, 2)); at = argmax(x, axis=(0, 2))", inputs, {3}));
  EXPECT_TRUE(agrees("s = sum(concat(x[0], x[1], x[2], axis=1))", inputs, {3}));
}

TEST_P(Views, ReductionsWithNoOrderTakeTheLongRunsOfAWindow) {
  const std::string text = "let w = x[:, 1:-2]; a = min(w, axis=(0, 1)); b = sum(w, axis=(0, 1))";
  EXPECT_TRUE(agrees(text, {{"x", awkward({3, 350'004}, DType::kU8)}}, {2}));
  EXPECT_TRUE(agrees(text, {{"x", ordinary({3, 350'004})}}, {2}));
}

}  // namespace
}  // namespace warpsmith
