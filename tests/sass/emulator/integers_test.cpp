#include <algorithm>
#include <bit>
#include <numeric>

#include "sass/emulator/formulas.h"

namespace warpsmith::test {
namespace integers {

using U64 = std::uint64_t;
using I64 = std::int64_t;
using In = const Operands&;
__extension__ using I128 = __int128;

U64 u(U64 bits) { return static_cast<std::uint32_t>(bits); }
I64 s(U64 bits) { return static_cast<std::int32_t>(bits); }
I64 s16(U64 bits) { return static_cast<std::int16_t>(bits); }
I64 s8(U64 bits) { return static_cast<std::int8_t>(bits); }
I64 wide(U64 bits) { return static_cast<I64>(bits); }
U64 funnel(In x) { return u(x.b) << 32 | u(x.a); }
I64 clamped(I64 value, int bits) { return std::clamp(value, -(I64{1} << (bits - 1)), (I64{1} << (bits - 1)) - 1); }

std::vector<U64> awkward_integers() {
  std::vector<U64> values;
  for (const int bit : {0, 1, 3, 5, 6, 7, 8, 15, 16, 24, 31, 32, 33, 63}) {
    for (const U64 near : {(U64{1} << bit) - 1, U64{1} << bit, (U64{1} << bit) + 1})
      values.insert(values.end(), {near, -near});
  }
  std::mt19937_64 random{2};
  for (int i = 0; i < 60; ++i) values.push_back(random());
  return values;
}

std::vector<Formula> arithmetic() {
  return {
      {"sub.s32 e,a,b; sub.s32 d,e,c", [](In x) { return x.a - x.b - x.c; }},
      {"add.s64 E,A,B; add.s64 D,E,C", [](In x) { return x.a + x.b + x.c; }},
      {"sub.s64 E,A,B; sub.s64 D,E,C", [](In x) { return x.a - x.b - x.c; }},
      {"neg.s64 D,A", [](In x) { return -x.a; }},
      {"abs.s32 d,a", [](In x) { return std::abs(s(x.a)); }},
      {"add.sat.s32 d,a,b", [](In x) { return clamped(s(x.a) + s(x.b), 32); }},
      {"sub.cc.u32 e,a,b; subc.u32 d,c,0", [](In x) { return x.c - (u(x.a) < u(x.b)); }},
      {"mad.lo.cc.u32 e,a,b,c; madc.hi.u32 d,a,b,c", [](In x) { return ((u(x.a) * u(x.b) + u(x.c)) >> 32) + x.c; }},
      {"mad.hi.cc.u32 e,a,b,c; addc.u32 d,0,0", [](In x) { return ((u(x.a) * u(x.b) >> 32) + u(x.c)) >> 32; }},
      {"mad.hi.s32 d,a,b,c", [](In x) { return (s(x.a) * s(x.b) >> 32) + x.c; }},
      {"mad.wide.s32 D,a,b,C", [](In x) { return s(x.a) * s(x.b) + x.c; }},
      {"mul.wide.u32 E,a,b; sub.s64 D,E,C", [](In x) { return u(x.a) * u(x.b) - x.c; }},
      {"mul.lo.s64 D,A,B", [](In x) { return x.a * x.b; }},
      {"mul.hi.s64 D,A,B", [](In x) { return I128{wide(x.a)} * wide(x.b) >> 64; }},
      {"mul24.hi.s32 d,a,b", [](In x) { return (s(x.a << 8) >> 8) * (s(x.b << 8) >> 8) >> 16; }},
      {"or.b32 e,b,1; rem.u32 d,a,e", [](In x) { return u(x.a) % u(x.b | 1); }},
      {"or.b64 E,B,1; div.u64 D,A,E", [](In x) { return x.a / (x.b | 1); }},
      {"div.s32 d,a,-7", [](In x) { return s(x.a) / -7; }},
      {"cvt.s64.s32 E,a; shl.b64 E,E,3; add.s64 D,B,E", [](In x) { return x.b + s(x.a) * 8; }},
      {"shl.b64 E,A,5; sub.s64 D,B,E", [](In x) { return x.b - (x.a << 5); }},
      {"shr.s32 e,a,7; add.s32 d,e,b", [](In x) { return (s(x.a) >> 7) + x.b; }},
      {"shr.u32 e,a,9; sub.s32 d,b,e", [](In x) { return x.b - (u(x.a) >> 9); }},
      {"sad.s32 d,a,b,c", [](In x) { return std::abs(s(x.a) - s(x.b)) + x.c; }},
      {"sad.u32 d,a,b,c", [](In x) { return std::abs(wide(u(x.a) - u(x.b))) + x.c; }},
      {"dp2a.hi.s32.u32 d,a,b,c",
       [](In x) { return s16(x.a) * (x.b >> 16 & 255) + s16(x.a >> 16) * (x.b >> 24 & 255) + x.c; }},
      {"dp4a.u32.s32 d,a,b,c",
       [](In x) {
         U64 sum = x.c;
         for (const int shift : {0, 8, 16, 24}) sum += (x.a >> shift & 255) * s8(x.b >> shift);
         return sum;
       }},
      {"vabsdiff4.s32.s32.s32.add d,a,b,c",
       [](In x) {
         U64 sum = x.c;
         for (const int shift : {0, 8, 16, 24}) sum += std::abs(s8(x.a >> shift) - s8(x.b >> shift));
         return sum;
       }},
  };
}

std::vector<Formula> comparisons() {
  return {
      {"min.u32 d,a,b", [](In x) { return std::min(u(x.a), u(x.b)); }},
      {"max.s32 e,a,c; max.s32 d,e,0",
       [](In x) {
         return std::max({s(x.a), s(x.c), I64{0}});
       }},
      {"min.s32 e,a,b; min.s32 d,e,c",
       [](In x) {
         return std::min({s(x.a), s(x.b), s(x.c)});
       }},
      {"add.s32 e,a,c; max.s32 d,e,b", [](In x) { return std::max(s(x.a + x.c), s(x.b)); }},
      {"min.s64 D,A,B", [](In x) { return std::min(wide(x.a), wide(x.b)); }},
      {"setp.le.u64 p,A,B; selp.b32 d,a,c,p", [](In x) { return x.a <= x.b ? x.a : x.c; }},
      {"setp.ne.s64 r,A,B; setp.gt.xor.s32 p|q,a,c,r; selp.b32 e,1,0,p; selp.b32 d,e,7,q",
       [](In x) { return (s(x.a) <= s(x.c)) == (x.a != x.b) ? 7 : (s(x.a) > s(x.c)) != (x.a != x.b); }},
      {"cvt.sat.s8.s32 d,a", [](In x) { return clamped(s(x.a), 8); }},
      {"cvt.sat.u16.s32 hd,a", [](In x) { return std::clamp<I64>(s(x.a), 0, 0xFFFF); }},
      {"cvt.pack.sat.s8.s32.b32 d,a,b,c",
       [](In x) { return x.c << 16 | (clamped(s(x.a), 8) & 255) << 8 | (clamped(s(x.b), 8) & 255); }},
      {"cvt.pack.sat.s16.s32 d,a,b", [](In x) { return clamped(s(x.a), 16) << 16 | (clamped(s(x.b), 16) & 0xFFFF); }},
  };
}

// `source` gives the byte of b:a that goes to a place, for the low two bits of c.
Formula permutation(std::string_view mode, int (*source)(int place, int control)) {
  return {strf("prmt.b32.{} d,a,b,c", mode), [=](In x) {
            U64 result = 0;
            for (int place = 0; place < 4; ++place)
              result |= (funnel(x) >> 8 * source(place, x.c & 3) & 255) << 8 * place;
            return result;
          }};
}

std::vector<Formula> bit_operations() {
  return {
      {"shl.b32 d,a,b", [](In x) { return u(x.b) < 32 ? x.a << u(x.b) : 0; }},
      {"shr.s32 d,a,b", [](In x) { return s(x.a) >> std::min<U64>(u(x.b), 31); }},
      {"shl.b64 D,A,b", [](In x) { return u(x.b) < 64 ? x.a << u(x.b) : 0; }},
      {"shr.u64 D,A,b", [](In x) { return u(x.b) < 64 ? x.a >> u(x.b) : 0; }},
      {"shr.s64 D,A,b", [](In x) { return wide(x.a) >> std::min<U64>(u(x.b), 63); }},
      {"shf.l.wrap.b32 d,a,b,c", [](In x) { return funnel(x) << (x.c & 31) >> 32; }},
      {"shf.r.clamp.b32 d,a,b,c", [](In x) { return funnel(x) >> std::min<U64>(u(x.c), 32); }},
      {"lop3.b32 d,a,b,c,0x6b", [](In x) { return (~x.a & ~x.b) | (x.c & (x.a ^ x.b)) | (x.a & x.b & ~x.c); }},
      {"and.b32 e,a,b; setp.eq.b32 p,e,0; selp.b32 d,c,5,p", [](In x) { return u(x.a & x.b) == 0 ? x.c : 5; }},
      {"not.b32 e,a; popc.b32 d,e", [](In x) { return std::popcount(u(~x.a)); }},
      {"clz.b64 d,A", [](In x) { return std::countl_zero(x.a); }},
      {"bfind.s32 d,a", [](In x) { return 63 - std::countl_zero(u(s(x.a) < 0 ? ~x.a : x.a)); }},
      {"brev.b32 e,a; bfind.shiftamt.u32 d,e", [](In x) { return u(x.a) == 0 ? -1 : std::countr_zero(x.a); }},
      {"bmsk.wrap.b32 d,a,b", [](In x) { return ((U64{1} << (x.b & 31)) - 1) << (x.a & 31); }},
      {"bmsk.clamp.b32 d,a,b",
       [](In x) { return ((U64{1} << std::min<U64>(u(x.b), 32)) - 1) << std::min<U64>(u(x.a), 32); }},
      {"szext.wrap.u32 d,a,b", [](In x) { return x.a & ((U64{1} << (x.b & 31)) - 1); }},
      {"bfe.s32 d,a,3,11", [](In x) { return s(x.a << 18) >> 21; }},
      {"bfi.b32 d,a,b,9,5", [](In x) { return (x.b & ~0x3E00) | (x.a << 9 & 0x3E00); }},
      {"prmt.b32 d,a,b,c",
       [](In x) {
         U64 result = 0;
         for (int place = 0; place < 4; ++place) {
           const I64 byte = s8(funnel(x) >> 8 * (x.c >> 4 * place & 7));
           result |= (((x.c >> 4 * place & 8) != 0 ? byte >> 7 : byte) & 255) << 8 * place;
         }
         return result;
       }},
      permutation("f4e", [](int place, int control) { return place + control; }),
      permutation("b4e", [](int place, int control) { return (control - place) & 7; }),
      permutation("rc8", [](int, int control) { return control; }),
      permutation("ecl", [](int place, int control) { return std::max(place, control); }),
      permutation("ecr", [](int place, int control) { return std::min(place, control); }),
      permutation("rc16", [](int place, int control) { return control % 2 * 2 + place % 2; }),
  };
}

void expect_on_both_datapaths(const std::vector<Formula>& formulas) {
  for (const std::string_view target : kDistinctTargets) {
    for (const bool uniform : {false, true}) expect_formulas(formulas, awkward_integers(), target, uniform);
  }
}

TEST(Integers, ArithmeticIsAsPtxDefinesIt) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_on_both_datapaths(arithmetic());
}

TEST(Integers, ComparisonsAndSaturationAreAsPtxDefinesThem) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_on_both_datapaths(comparisons());
}

TEST(Integers, BitOperationsAreAsPtxDefinesThem) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  expect_on_both_datapaths(bit_operations());
}

TEST(Integers, PackingToTwoOrFourBitsSaturates) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  std::vector<Formula> formulas;
  for (const int bits : {2, 4}) {
    const I64 ones = (1 << bits) - 1;
    const auto pack = [=](In x, I64 a, I64 b) { return (x.c << bits | (a & ones)) << bits | (b & ones); };
    formulas.push_back({strf("cvt.pack.sat.s{}.s32.b32 d,a,b,c", bits),
                        [=](In x) { return pack(x, clamped(s(x.a), bits), clamped(s(x.b), bits)); }});
    formulas.push_back({strf("cvt.pack.sat.u{}.s32.b32 d,a,b,c", bits), [=](In x) {
                          return pack(x, std::clamp<I64>(s(x.a), 0, ones), std::clamp<I64>(s(x.b), 0, ones));
                        }});
  }
  expect_on_both_datapaths(formulas);
}

// Applies a function to each number of `width` bits in the low words of A and B.
Formula elementwise(std::string ptx, int width, bool is_signed, const std::function<I64(I64, I64)>& step) {
  return {std::move(ptx), [=](In x) {
            U64 result = 0;
            for (int shift = 0; shift < 32; shift += width) {
              const auto part = [&](U64 bits) {
                const U64 on_top = bits >> shift << (64 - width);
                return is_signed ? wide(on_top) >> (64 - width) : wide(on_top >> (64 - width));
              };
              result |= (step(part(x.a), part(x.b)) & ((I64{1} << width) - 1)) << shift;
            }
            return result;
          }};
}

TEST(Integers, PackedHalvesWorkOnEachHalfAlone) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const std::vector<Formula> formulas{
      elementwise("add.s16x2 d,a,b", 16, true, std::plus{}),
      elementwise("min.u16x2 d,a,b", 16, false, [](I64 a, I64 b) { return std::min(a, b); }),
      elementwise("max.relu.s16x2 d,a,b", 16, true,
                  [](I64 a, I64 b) {
                    return std::max({a, b, I64{0}});
                  }),
      // The minimum is used too, because ptxas 13.4 would otherwise drop it and read predicates that nothing has set.
      {"min.u16x2 e,a,b; {.reg .b16 l,h,m,n; mov.b32 {l,h},e; mov.b32 {m,n},a; setp.eq.u16 p,l,m; setp.eq.u16 q,h,n;}"
       "selp.b32 d,1,0,p; @q add.u32 d,d,2; and.b32 e,e,0xfffc; or.b32 d,d,e",
       [](In x) {
         const U64 flags = ((x.a & 0xFFFF) <= (x.b & 0xFFFF) ? 1 : 0) | (u(x.a) >> 16 <= u(x.b) >> 16 ? 2 : 0);
         return flags | std::min(x.a & 0xFFFC, x.b & 0xFFFC);
       }}};
  for (const std::string_view target : {"sm_90", "sm_100", "sm_120"}) {
    expect_formulas(formulas, awkward_integers(), target);
    expect_formulas(formulas, awkward_integers(), target, false, Tool::kTritonPtxas);
  }
}

TEST(Integers, Gb20xWorksOnPairsAndBytesAndSaturates) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const auto at_most = [](int bits) { return [=](I64 a, I64 b) { return std::min(a + b, (I64{1} << bits) - 1); }; };
  const std::vector<Formula> formulas{
      elementwise("add.sat.u32 d,a,b", 32, false, at_most(32)),
      elementwise("add.sat.u16x2 d,a,b", 16, false, at_most(16)),
      elementwise("add.sat.u8x4 d,a,b", 8, false, at_most(8)),
      elementwise("add.sat.s16x2 d,a,b", 16, true, [](I64 a, I64 b) { return clamped(a + b, 16); }),
      elementwise("sub.sat.s32 d,a,b", 32, true, [](I64 a, I64 b) { return clamped(a - b, 32); }),
      elementwise("sub.s8x4 d,a,b", 8, true, std::minus{}),
      elementwise("min.s8x4 d,a,b", 8, true, [](I64 a, I64 b) { return std::min(a, b); }),
      {"min.s64 D,A,B", [](In x) { return std::min(wide(x.a), wide(x.b)); }},
      {"max.u64 D,A,-7", [](In x) { return std::max<U64>(x.a, -7); }},
      {"add.cc.u64 E,A,B; addc.u64 D,C,A", [](In x) { return x.c + x.a + (x.a + x.b < x.a); }},
      {"sub.cc.u64 E,A,B; subc.u64 D,C,-5", [](In x) { return x.c + 5 - (x.a < x.b); }},
      {"setp.lt.u64 p,A,-7; selp.b64 D,0x90000000,B,p", [](In x) { return x.a < U64(-7) ? 0x9000'0000 : x.b; }},
      {"setp.le.s64 p,A,B; selp.b64 E,-3,C,p; add.s64 D,E,0x123456789abc",
       [](In x) { return (wide(x.a) <= wide(x.b) ? -3 : x.c) + 0x1234'5678'9ABC; }},
      {"setp.ne.u32 q,c,0; lop3.and.b32 e|p,a,b,0,0xc0,q; selp.b32 d,e,7,p",
       [](In x) { return u(x.a & x.b) != 0 && u(x.c) != 0 ? x.a & x.b : 7; }}};
  for (const bool uniform : {false, true}) {
    expect_formulas(formulas, awkward_integers(), "sm_120a", uniform, Tool::kTritonPtxas);
  }
}

TEST(Integers, AnAccessOf256BitsMovesTheWordsOfItsMask) {
  SKIP_WITHOUT_NVIDIA_TOOLS();
  const sass::Kernel kernel =
      ptx_kernel(R"(ld.global.v8.b32 {_,a,_,b,c,_,d,e},[X]; st.global.v8.b32 [Y],{a,_,b,_,_,c,d,e};
      ld.global.v4.b64 {A,B,C,D},[X]; st.global.v4.b64 [Y+32],{D,C,B,A};)",
                 "sm_120");
  const Tensor x = Tensor::zeros(DType::kI32, {8});
  const Tensor y = Tensor::zeros(DType::kI32, {16});
  std::iota(x.values<std::int32_t>().begin(), x.values<std::int32_t>().end(), 10);
  emulate(kernel, {}, {x, y});
  EXPECT_TRUE(
      same_bits(y, Tensor::from<std::int32_t>({16}, {11, 0, 13, 0, 0, 14, 16, 17, 16, 17, 14, 15, 12, 13, 10, 11})));
}

}  // namespace integers
}  // namespace warpsmith::test
