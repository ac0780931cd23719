// Every shape and type of mma, with fragments packed here by the formulas of PTX's manual.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "numeric/half.h"
#include "sass/emulator/launcher.h"
#include "sass/emulator/small_kernels.h"
#include "support/expect.h"

namespace warpsmith::test {
namespace {

// Elements are whole numbers from `least` to `most`, small enough that every sum is exact in any order.
struct MmaType {
  std::string_view name;
  int bits = 0;
  int least = -4;
  int most = 4;

  std::uint64_t encode(int value) const {
    const auto real = static_cast<float>(value);
    if (name == "f64") return std::bit_cast<std::uint64_t>(double{real});
    if (name == "f32" || name == "tf32") return std::bit_cast<std::uint32_t>(real);
    if (name == "bf16") return numeric::to_bf16(real);
    if (name == "f16" || name == "e5m2") return numeric::to_f16(real) >> (16 - bits);
    if (name == "e4m3") return (numeric::to_f16(std::abs(real) / 256) >> 7) | (value < 0 ? 0x80 : 0);
    return static_cast<std::uint64_t>(value) & ((std::uint64_t{1} << bits) - 1);
  }
};

struct MmaCase {
  std::string_view target;
  int rows = 0;
  int depth = 0;
  MmaType a;
  MmaType b;
  MmaType sum;
  std::string_view suffix;
};

// Four matrices' fragments for each lane, at most 64 bytes apiece: A, B, C and D.
class Fragments {
 public:
  void put(int lane, int matrix, const MmaType& type, int index, int value) {
    const int bit = index * type.bits;
    words_.values<std::uint64_t>()[lane * 32 + matrix * 8 + bit / 64] |= type.encode(value) << bit % 64;
  }
  const Tensor& tensor() const { return words_; }

 private:
  Tensor words_ = Tensor::zeros(DType::kU64, {32, 32});
};

std::string mma_ptx(const MmaCase& mma) {
  const int word = std::max(32, mma.sum.bits);
  std::string before = strf(".reg .b{} v<32>; mad.wide.u32 X, t, 256, X;", word);
  std::string after;
  const auto registers = [&](int matrix, int bits) {
    std::vector<std::string> names;
    for (int i = 0; i < bits / 32 / word; ++i) {
      names.push_back(strf("v{}", matrix * 8 + i));
      const std::string place = strf("[X+{}]", matrix * 64 + i * word / 8);
      if (matrix < 3) before += strf("ld.global.b{} {}, {};", word, names.back(), place);
      if (matrix == 3) after += strf("st.global.b{} {}, {};", word, place, names.back());
    }
    return "{" + join(names) + "}";
  };
  const int sums = mma.rows * 8 * mma.sum.bits;
  const std::vector operands{registers(3, sums), registers(0, mma.rows * mma.depth * mma.a.bits),
                             registers(1, 8 * mma.depth * mma.b.bits), registers(2, sums)};
  return strf("{0} mma.sync.aligned.m{1}n8k{2}.row.col.{3}.{4}.{5}.{3}{6} {7}; {8}", before, mma.rows, mma.depth,
              mma.sum.name, mma.a.name, mma.b.name, mma.suffix, join(operands), after);
}

void expect_product(const MmaCase& mma) {
  std::mt19937 random{8};
  const auto draw = [&](const MmaType& type, int count) {
    std::vector<int> values(count);
    for (int& value : values) value = std::uniform_int_distribution{type.least, type.most}(random);
    return values;
  };
  const std::vector<int> a = draw(mma.a, mma.rows * mma.depth);
  const std::vector<int> b = draw(mma.b, 8 * mma.depth);
  const std::vector<int> c = draw(mma.sum, mma.rows * 8);
  const int run = std::max(1, 32 / mma.a.bits);
  Fragments given;
  Fragments expected;
  for (int lane = 0; lane < 32; ++lane) {
    const auto both = [&](int matrix, const MmaType& type, int index, int value) {
      given.put(lane, matrix, type, index, value);
      expected.put(lane, matrix, type, index, value);
    };
    const auto k_of = [&](int chunk, int i) { return chunk * 4 * run + lane % 4 * run + i % run; };
    for (int i = 0; i < mma.rows * mma.depth / 32; ++i) {
      const int row = lane / 4 + i / run % (mma.rows / 8) * 8;
      both(0, mma.a, i, a[row * mma.depth + k_of(i / run / (mma.rows / 8), i)]);
    }
    for (int i = 0; i < mma.depth / 4; ++i) both(1, mma.b, i, b[lane / 4 * mma.depth + k_of(i / run, i)]);
    for (int i = 0; i < mma.rows / 4; ++i) {
      const int row = lane / 4 + i / 2 * 8;
      const int column = lane % 4 * 2 + i % 2;
      int sum = c[row * 8 + column];
      both(2, mma.sum, i, sum);
      for (int k = 0; k < mma.depth; ++k) {
        const int x = a[row * mma.depth + k];
        const int y = b[column * mma.depth + k];
        sum += mma.suffix == ".xor.popc" ? x ^ y : x * y;
      }
      expected.put(lane, 3, mma.sum, i, sum);
    }
  }
  const std::string ptx = mma_ptx(mma);
  emulate(ptx_kernel(ptx, mma.target), {.block = {32}}, {given.tensor(), Tensor{}});
  EXPECT_TRUE(has_bits_of(given.tensor(), expected.tensor())) << mma.target << ": " << ptx.substr(ptx.find("mma"), 70);
}

TEST(TensorCores, EveryShapeAndTypeGivesTheMatrixProduct) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  constexpr MmaType kF16{"f16", 16};
  constexpr MmaType kBF16{"bf16", 16};
  constexpr MmaType kTF32{"tf32", 32};
  constexpr MmaType kF32{"f32", 32};
  constexpr MmaType kF64{"f64", 64};
  constexpr MmaType kS32{"s32", 32};
  constexpr MmaType kS8{"s8", 8, -128, 127};
  constexpr MmaType kU8{"u8", 8, 0, 255};
  constexpr MmaType kS4{"s4", 4, -8, 7};
  constexpr MmaType kU4{"u4", 4, 0, 15};
  constexpr MmaType kBit{"b1", 1, 0, 1};
  constexpr MmaCase kCases[] = {{"sm_80", 16, 8, kF16, kF16, kF16},
                                {"sm_86", 16, 16, kF16, kF16, kF32},
                                {"sm_90", 16, 8, kBF16, kBF16, kF32},
                                {"sm_80", 16, 4, kTF32, kTF32, kF32},
                                {"sm_86", 16, 8, kTF32, kTF32, kF32},
                                {"sm_80", 8, 4, kF64, kF64, kF64},
                                {"sm_90", 16, 4, kF64, kF64, kF64},
                                {"sm_90", 16, 16, kF64, kF64, kF64},
                                {"sm_80", 8, 16, kS8, kU8, kS32},
                                {"sm_90", 16, 32, kU8, kS8, kS32},
                                {"sm_86", 8, 32, kS4, kU4, kS32},
                                {"sm_80", 16, 64, kU4, kS4, kS32},
                                {"sm_80", 8, 128, kBit, kBit, kS32, ".xor.popc"},
                                {"sm_90", 16, 256, kBit, kBit, kS32, ".and.popc"},
                                {"sm_89", 16, 32, {"e4m3", 8}, {"e5m2", 8}, kF32}};
  for (const MmaCase& mma : kCases) expect_product(mma);
}

TEST(TensorCores, NeedTheWholeWarp) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = ptx_kernel("movmatrix.sync.aligned.m8n8.trans.b16 d, t; st.global.u32 [X], d;");
  const Tensor x = Tensor::zeros(DType::kI32, {1});
  EXPECT_TRUE(fails_with([&] { emulate(kernel, {.block = {16}}, {x, x}); }, "WS-EMU-019", {"whole warp"}));
}

TEST(TensorCores, EachTransposingMoveSwapsRowsAndColumns) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  // Three transposes: by a store, by a move and by a load.
  const sass::Kernel kernel = ptx_kernel(R"(mad.wide.u32 A, t, 4, X; ld.global.u32 d, [A]; mad.lo.u32 a, t, 16, s;
      stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [a], {d}; ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {d}, [a];
      movmatrix.sync.aligned.m8n8.trans.b16 d, d; st.global.u32 [A], d;)",
                                         "sm_90");
  std::vector<std::uint16_t> matrix(64);
  std::vector<std::uint16_t> transposed(64);
  for (std::uint16_t i = 0; i < 64; ++i) matrix[i] = transposed[i % 8 * 8 + i / 8] = i;
  const Tensor x = Tensor::from({8, 8}, matrix);
  emulate(kernel, {.block = {32}}, {x, x});
  EXPECT_TRUE(has_bits_of(x, Tensor::from({8, 8}, transposed)));
}

}  // namespace
}  // namespace warpsmith::test
