// An instruction's modifiers: the set of suffixes that nvdisasm prints after its mnemonic.
//
// What nvdisasm leaves out is absent, so I2F with no modifiers is from S32 to F32, to nearest even. Suffixes that carry
// no choice are absent too: the LUT of LOP3.LUT, and the MOV, SHL and IADD that describe some operands of IMAD.
// A type is named for its role, since a set has no order: F2F.F64.F32 is {kF64, kFromF32}, I2F.U32 is {kFromU32},
// F2I.U32 is {kU32}, HMMA.16816.F32.BF16 is {kShape16816, kF32, kFromBF16} and IDP.4A.U8.S8 is {kDot4A, kFromU8,
// kByS8}.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

// clang-format off
#define WS_SASS_MODIFIERS(X) \
  /* Rounding. The default is to nearest even. F2I and FRND spell theirs out */ \
  X(RM, "RM") X(RP, "RP") X(RZ, "RZ") X(FLOOR, "FLOOR") X(CEIL, "CEIL") X(TRUNC, "TRUNC") X(FTZ, "FTZ") X(FMZ, "FMZ") \
  X(SAT, "SAT") X(NTZ, "NTZ") X(RELU, "RELU") X(Nan, "NAN") X(XORSIGN, "XORSIGN") X(SATFINITE, "SATFINITE") \
  X(D2, "D2") X(D4, "D4") X(D8, "D8") X(M2, "M2") X(M4, "M4") X(M8, "M8") \
  /* Comparisons, and how their result joins a predicate. AND, OR and XOR are also atomic operations */ \
  X(F, "F") X(LT, "LT") X(EQ, "EQ") X(LE, "LE") X(GT, "GT") X(NE, "NE") X(GE, "GE") X(T, "T") X(NUM, "NUM") \
  X(LTU, "LTU") X(EQU, "EQU") X(LEU, "LEU") X(GTU, "GTU") X(NEU, "NEU") X(GEU, "GEU") X(AND, "AND") X(OR, "OR") \
  X(XOR, "XOR") X(EX, "EX") X(BF, "BF") \
  /* The type of an operation, or of a conversion's result */ \
  X(U8, "U8") X(S8, "S8") X(U16, "U16") X(S16, "S16") X(U32, "U32") X(S32, "S32") X(U64, "U64") X(S64, "S64") \
  X(F16, "F16") X(BF16, "BF16") X(TF32, "TF32") X(F32, "F32") X(F64, "F64") X(F16x2, "F16x2") X(BF16x2, "BF16x2") \
  X(BF16V2, "BF16_V2") X(U16x2, "U16x2") X(S16x2, "S16x2") X(E4M3, "E4M3") X(E5M2, "E5M2") \
  /* The type of a conversion's source, or of a product's first factor */ \
  X(FromU8, "U8") X(FromS8, "S8") X(FromU16, "U16") X(FromS16, "S16") X(FromU32, "U32") X(FromS32, "S32") \
  X(FromU64, "U64") X(FromS64, "S64") X(FromF16, "F16") X(FromBF16, "BF16") X(FromTF32, "TF32") X(FromF32, "F32") \
  X(FromF64, "F64") X(FromE4M3, "E4M3") X(FromE5M2, "E5M2") \
  /* The type of a product's second factor */ \
  X(ByU8, "U8") X(ByS8, "S8") \
  /* Integer arithmetic */ \
  X(X, "X") X(WIDE, "WIDE") X(HI, "HI") X(LO, "LO") X(SX32, "SX32") X(L, "L") X(R, "R") X(W, "W") X(SH, "SH") \
  X(Dot2A, "2A") X(Dot4A, "4A") X(F4E, "F4E") X(B4E, "B4E") X(RC8, "RC8") X(ECL, "ECL") X(ECR, "ECR") X(RC16, "RC16") \
  X(ACC, "ACC") \
  /* MUFU's functions */ \
  X(COS, "COS") X(SIN, "SIN") X(EX2, "EX2") X(LG2, "LG2") X(RCP, "RCP") X(RSQ, "RSQ") X(RCP64H, "RCP64H") \
  X(RSQ64H, "RSQ64H") X(SQRT, "SQRT") X(TANH, "TANH") \
  /* Packing and tensor cores */ \
  X(PackAB, "PACK_AB") X(MMA, "MMA") X(Shape884, "884") X(Shape1684, "1684") X(Shape1688, "1688") \
  X(Shape8816, "8816") X(Shape16816, "16816") X(Shape16832, "16832") X(M88, "M88") X(MT88, "MT88") X(Count2, "2") \
  X(Count4, "4") \
  /* Memory: address size, access size, caching, ordering and scope */ \
  X(E, "E") X(Bits32, "32") X(Bits64, "64") X(Bits128, "128") X(EF, "EF") X(EL, "EL") X(LU, "LU") X(EU, "EU") \
  X(NA, "NA") X(LTC64B, "LTC64B") X(LTC128B, "LTC128B") X(LTC256B, "LTC256B") X(BYPASS, "BYPASS") X(ZFILL, "ZFILL") \
  X(CONSTANT, "CONSTANT") X(STRONG, "STRONG") X(MMIO, "MMIO") X(PRIVATE, "PRIVATE") X(CTA, "CTA") X(SM, "SM") \
  X(GPU, "GPU") X(SYS, "SYS") X(SC, "SC") X(ALL, "ALL") X(IVALL, "IVALL") \
  /* Atomics and reductions. Their float types print a rounding, which is implied */ \
  X(ADD, "ADD") X(MIN, "MIN") X(MAX, "MAX") X(INC, "INC") X(DEC, "DEC") X(EXCH, "EXCH") X(CAS, "CAS") X(CAST, "CAST") \
  X(SPIN, "SPIN") X(POPC, "POPC") X(SUM, "SUM") \
  /* Across a warp or block */ \
  X(IDX, "IDX") X(UP, "UP") X(DOWN, "DOWN") X(BFLY, "BFLY") X(ANY, "ANY") X(SYNC, "SYNC") X(ARV, "ARV") X(RED, "RED") \
  X(RESULT, "RESULT") X(DeferBlocking, "DEFER_BLOCKING") X(COLLECTIVE, "COLLECTIVE") X(EXCLUSIVE, "EXCLUSIVE") \
  /* Control */ \
  X(U, "U") X(DIV, "DIV") X(CONV, "CONV") X(REL, "REL") X(ABS, "ABS") X(NOINC, "NOINC") X(NODEC, "NODEC") \
  X(CLEAR, "CLEAR") X(TRAP, "TRAP")
// clang-format on

namespace warpsmith::sass {

enum class Mod : std::uint8_t {
  kNone,  // Never in a set: adding it does nothing, which suits `{is_signed ? Mod::kNone : Mod::kU32}`.
#define WS_ENUMERATOR(name, spelling) k##name,
  WS_SASS_MODIFIERS(WS_ENUMERATOR)
#undef WS_ENUMERATOR
      kCount
};

std::string_view name_of(Mod modifier);

class Modifiers {
 public:
  constexpr Modifiers() = default;
  constexpr Modifiers(std::initializer_list<Mod> modifiers) {
    for (const Mod modifier : modifiers) add(modifier);
  }

  constexpr bool has(Mod modifier) const { return (bits_[word(modifier)] & bit(modifier)) != 0; }
  constexpr bool empty() const { return *this == Modifiers{}; }
  constexpr void add(Mod modifier) { bits_[word(modifier)] |= bit(modifier); }
  constexpr void remove(Mod modifier) { bits_[word(modifier)] &= ~bit(modifier); }

  // The first of `choices` that is present, or kNone.
  constexpr Mod which(std::initializer_list<Mod> choices) const {
    for (const Mod choice : choices) {
      if (has(choice)) return choice;
    }
    return Mod::kNone;
  }

  constexpr bool operator==(const Modifiers&) const = default;

 private:
  static constexpr unsigned word(Mod modifier) { return static_cast<unsigned>(modifier) / 64; }
  static constexpr std::uint64_t bit(Mod modifier) {
    return std::uint64_t{modifier != Mod::kNone} << (static_cast<unsigned>(modifier) % 64);
  }

  std::array<std::uint64_t, 4> bits_{};
};

}  // namespace warpsmith::sass
