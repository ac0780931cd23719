// Each atomic, on a word of the thread's own, in global and in shared memory and through a generic address.
#include <algorithm>
#include <bit>

#include "sass/emulator/formulas.h"

namespace warpsmith::test {
namespace atomics {

using U64 = std::uint64_t;
using U32 = std::uint32_t;
using In = const Operands&;

// The memory starts as A. The result is what it becomes, but garbled unless the instruction gave back the old value.
Formula atomic_in(std::string_view space, std::string_view operation, std::function<U64(In)> updated) {
  const bool is_wide = operation.ends_with("64");
  const bool is_swap = operation.starts_with("cas");
  const std::string_view address = space == ".global"   ? "mov.u64 E,X;"
                                   : space == ".shared" ? "mov.u64 E,S;"
                                                        : "cvta.shared.u64 E,S;";
  const std::string place = strf("{} mov.u32 e,%tid.x; mad.wide.u32 E,e,{},E;", address, space == ".global" ? 0 : 8);
  const std::string ptx = is_wide ? strf(
                                        "{0} st{1}.b64 [E],A; atom{1}.{2} D,[E],B{3}; ld{1}.b64 F,[E]; st{1}.b64 "
                                        "[E],A; xor.b64 D,D,A; xor.b64 D,D,F",
                                        place, space, operation, is_swap ? ",C" : "")
                                  : strf(
                                        "{0} st{1}.b32 [E],a; atom{1}.{2} d,[E],b{3}; ld{1}.b32 e,[E]; st{1}.b32 "
                                        "[E],a; xor.b32 d,d,a; xor.b32 d,d,e",
                                        place, space, operation, is_swap ? ",c" : "");
  return {ptx, std::move(updated)};
}

std::vector<Formula> atomics_in(std::string_view space) {
  std::vector<Formula> formulas;
  const auto add = [&](std::string_view operation, std::function<U64(In)> updated) {
    formulas.push_back(atomic_in(space, operation, std::move(updated)));
  };
  add("add.u64", [](In x) { return x.a + x.b; });
  add("min.s32", [](In x) { return std::min<std::int32_t>(x.a, x.b); });
  add("max.u32", [](In x) { return std::max<U32>(x.a, x.b); });
  add("max.s64", [](In x) { return std::max<std::int64_t>(x.a, x.b); });
  add("inc.u32", [](In x) { return U32(x.a) >= U32(x.b) ? 0 : x.a + 1; });
  add("dec.u32", [](In x) { return U32(x.a) == 0 || U32(x.a) > U32(x.b) ? x.b : x.a - 1; });
  add("and.b32", [](In x) { return x.a & x.b; });
  add("xor.b64", [](In x) { return x.a ^ x.b; });
  add("exch.b64", [](In x) { return x.b; });
  add("cas.b32", [](In x) { return U32(x.a) == U32(x.b) ? x.c : x.a; });
  add("cas.b64", [](In x) { return x.a == x.b ? x.c : x.a; });
  add("add.f64", [](In x) { return std::bit_cast<U64>(std::bit_cast<double>(x.a) + std::bit_cast<double>(x.b)); });
  add("add.f32",
      [](In x) { return std::bit_cast<U32>(std::bit_cast<float>(U32(x.a)) + std::bit_cast<float>(U32(x.b))); });
  return formulas;
}

TEST(Atomics, EachOperationUpdatesMemoryAndGivesTheOldValue) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  // Each is a normal float or zero, in either width.
  const std::vector<U64> values{0, 0x3FF0'0000'3F80'0000, 0xC008'0000'C040'0001, 0x3FF0'0000'BF80'0000,
                                0x7FE1'2345'00FF'FFFF};
  for (const std::string_view target : {"sm_86", "sm_90", "sm_120"}) {
    for (const std::string_view space : {".global", ".shared", ""}) expect_formulas(atomics_in(space), values, target);
  }
}

TEST(Atomics, PackedAndVectorSumsAddEachElement) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel = ptx_kernel(R"(mov.f32 a, 1.0; mov.f32 b, 0.5; red.global.add.v4.f32 [X], {a, b, b, a};
      mov.b32 c, 0x3C003800; red.global.add.noftz.f16x2 [Y], c; red.global.add.noftz.bf16x2 [Y+4], c;)",
                                         "sm_90");
  const Tensor x = Tensor::from<float>({4}, {1, 2, 3, 4});
  const Tensor y = Tensor::zeros(DType::kU32, {2});
  emulate(kernel, {{2}, {2}}, {x, y});
  EXPECT_TRUE(same_bits(x, Tensor::from<float>({4}, {5, 4, 5, 8})));
  EXPECT_TRUE(
      same_bits(y, Tensor::from<U32>({2}, {0x4400'4000, 0x3D00'3900})));  // Four times, so each exponent is up by 2.
}

// Two formulas, for the two halves of 16 bytes that start as {A, B} and are updated by {C, A}. `atomic` finds the
// operand in the words v0 to v3 and in V, and leaves the old value in o0 to o3; the result is garbled if it does not.
void add_wide_atomic(std::vector<Formula>& formulas, std::string_view atomic, const std::function<U64(In, int)>& half) {
  for (const int upper : {0, 1}) {
    const std::string ptx = strf(
        R"({{ .reg .b32 v<4>, o<4>; .reg .b128 V, W; add.u64 E,X,15; and.b64 E,E,-16; st.global.v2.b64 [E],{{A,B}};
           mov.b64 {{v0,v1}},C; mov.b64 {{v2,v3}},A; mov.b128 V,{{C,A}}; mov.b64 {{o0,o1}},A; mov.b64 {{o2,o3}},B; {};
           ld.global.b64 D,[E+{}]; mov.b64 F,{}; xor.b64 D,D,F; xor.b64 D,D,{}; }} mov.b64 D,D)",
        atomic, 8 * upper, upper != 0 ? "{o2,o3}" : "{o0,o1}", upper != 0 ? "B" : "A");
    formulas.push_back({ptx, [=](In x) { return half(x, upper); }});
  }
}

// The elements are 0, 2 and -2, whose bits are the same in both formats. Those of 4 are not.
U64 half_step(std::string_view operation, U64 four, U64 old, U64 operand) {
  const auto value = [](U64 bits) { return bits == 0 ? 0 : bits == 0x4000 ? 2 : -2; };
  const int a = value(old);
  const int b = value(operand);
  const int result = operation == "add" ? a + b : operation == "min" ? std::min(a, b) : std::max(a, b);
  return (result < 0 ? 0x8000 : 0) | (result == 0 ? 0 : std::abs(result) == 2 ? 0x4000 : four);
}

TEST(Atomics, VectorsOfHalvesAreUpdatedElementByElement) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<Formula> formulas;
  for (const std::string_view type : {"f16", "bf16"}) {
    for (const std::string_view operation : {"add", "min", "max"}) {
      const auto four_halves = [=](In x, int upper) {
        U64 result = 0;
        for (int shift = 0; shift < 64; shift += 16) {
          const U64 old = (upper != 0 ? x.b : x.a) >> shift & 0xFFFF;
          const U64 operand = (upper != 0 ? x.a : x.c) >> shift & 0xFFFF;
          result |= half_step(operation, type == "f16" ? 0x4400 : 0x4080, old, operand) << shift;
        }
        return result;
      };
      add_wide_atomic(formulas,
                      strf("atom.global.{}.noftz.v4.{}x2 {{o0,o1,o2,o3}},[E],{{v0,v1,v2,v3}}", operation, type),
                      four_halves);
      add_wide_atomic(formulas, strf("red.global.{}.noftz.v2.{}x2 [E],{{v0,v1}}", operation, type),
                      [=](In x, int upper) { return upper != 0 ? x.b : four_halves(x, 0); });
    }
  }
  const std::vector<U64> values{0, 0x4000'C000'0000'4000, 0xC000'C000'4000'0000, 0x0000'4000'C000'C000};
  for (const std::string_view target : {"sm_90", "sm_120"}) expect_formulas(formulas, values, target);
}

TEST(Atomics, SixteenBytesAreExchangedOrComparedAsOne) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  constexpr std::string_view kUnpack = "mov.b128 {D,F},W; mov.b64 {o0,o1},D; mov.b64 {o2,o3},F";
  std::vector<Formula> formulas;
  add_wide_atomic(formulas, strf("atom.exch.b128 W,[E],V; {}", kUnpack),
                  [](In x, int upper) { return upper != 0 ? x.a : x.c; });
  add_wide_atomic(formulas, strf("not.b64 F,C; mov.b128 W,{{F,F}}; atom.global.cas.b128 W,[E],V,W; {}", kUnpack),
                  [](In x, int upper) { return x.a == x.c && x.b == x.a ? ~x.c
                                               : upper != 0             ? x.b
                                                                        : x.a; });
  expect_formulas(formulas, {1, 2, U64{1} << 32}, "sm_90");
}

}  // namespace atomics
}  // namespace warpsmith::test
