// An instruction's modifiers: the set of suffixes that nvdisasm prints after its mnemonic.
//
// What nvdisasm leaves out is absent, so I2F with no modifiers is from S32 to F32, to nearest even. Suffixes that carry
// no choice are absent too: the LUT of LOP3.LUT, and the MOV, SHL and IADD that describe some operands of IMAD.
// A type is named for its role, since a set has no order: F2F.F64.F32 is {kF64, kFromF32}, I2F.U32 is {kFromU32},
// F2I.U32 is {kU32}, HMMA.16816.F32.BF16 is {kShape16816, kF32, kFromBF16} and IDP.4A.U8.S8 is {kDot4A, kFromU8,
// kByS8}. A # in a spelling stands for Instruction::number, so one modifier serves every width of a shape.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

// clang-format off
#define WS_SASS_MODIFIERS(_) \
  /* Rounding. The default is to nearest even. F2I and FRND spell theirs out */ \
  _(RM, "RM") _(RP, "RP") _(RZ, "RZ") _(FLOOR, "FLOOR") _(CEIL, "CEIL") _(TRUNC, "TRUNC") _(FTZ, "FTZ") _(FMZ, "FMZ") \
  _(SAT, "SAT") _(NTZ, "NTZ") _(RELU, "RELU") _(Nan, "NAN") _(XORSIGN, "XORSIGN") _(SATFINITE, "SATFINITE") \
  _(D2, "D2") _(D4, "D4") _(D8, "D8") _(M2, "M2") _(M4, "M4") _(M8, "M8") \
  /* Comparisons, and how their result joins a predicate. AND, OR and XOR are also atomic operations */ \
  _(F, "F") _(LT, "LT") _(EQ, "EQ") _(LE, "LE") _(GT, "GT") _(NE, "NE") _(GE, "GE") _(T, "T") _(NUM, "NUM") \
  _(LTU, "LTU") _(EQU, "EQU") _(LEU, "LEU") _(GTU, "GTU") _(NEU, "NEU") _(GEU, "GEU") _(AND, "AND") _(OR, "OR") \
  _(XOR, "XOR") _(EX, "EX") _(BF, "BF") \
  /* The type of an operation, or of a conversion's result */ \
  _(U8, "U8") _(S8, "S8") _(U16, "U16") _(S16, "S16") _(U32, "U32") _(S32, "S32") _(U64, "U64") _(S64, "S64") \
  _(F16, "F16") _(BF16, "BF16") _(TF32, "TF32") _(F32, "F32") _(F64, "F64") _(F16x2, "F16x2") _(BF16x2, "BF16x2") \
  _(BF16V2, "BF16_V2") _(U16x2, "U16x2") _(S16x2, "S16x2") _(E4M3, "E4M3") _(F32x2, "F32x2") _(F32x4, "F32x4") _(E5M2, "E5M2") \
  /* The type of a conversion's source, or of a product's first factor */ \
  _(FromU8, "U8") _(FromS8, "S8") _(FromU16, "U16") _(FromS16, "S16") _(FromU32, "U32") _(FromS32, "S32") \
  _(FromU64, "U64") _(FromS64, "S64") _(FromF16, "F16") _(FromBF16, "BF16") _(FromTF32, "TF32") _(FromF32, "F32") \
  _(FromF64, "F64") _(FromE4M3, "E4M3") _(FromE5M2, "E5M2") \
  /* The type of a product's second factor */ \
  _(ByU8, "U8") _(ByS8, "S8") \
  /* Integer arithmetic */ \
  _(X, "X") _(WIDE, "WIDE") _(HI, "HI") _(LO, "LO") _(SX32, "SX32") _(L, "L") _(R, "R") _(W, "W") _(SH, "SH") \
  _(Dot2A, "2A") _(Dot4A, "4A") _(F4E, "F4E") _(B4E, "B4E") _(RC8, "RC8") _(ECL, "ECL") _(ECR, "ECR") _(RC16, "RC16") \
  _(ACC, "ACC") \
  /* MUFU's functions */ \
  _(COS, "COS") _(SIN, "SIN") _(EX2, "EX2") _(LG2, "LG2") _(RCP, "RCP") _(RSQ, "RSQ") _(RCP64H, "RCP64H") \
  _(RSQ64H, "RSQ64H") _(SQRT, "SQRT") _(TANH, "TANH") \
  /* Packing and tensor cores */ \
  _(PackAB, "PACK_AB") _(MergeC, "MERGE_C") _(MMA, "MMA") _(Shape884, "884") _(Shape1684, "1684") _(Shape1688, "1688") \
  _(Shape8816, "8816") _(Shape16816, "16816") _(Shape16832, "16832") _(M88, "M88") _(MT88, "MT88") _(Count2, "2") \
  _(Count4, "4") \
  /* Memory: address size, access size, caching, ordering and scope */ \
  _(E, "E") _(Bits32, "32") _(Bits64, "64") _(Bits128, "128") _(EF, "EF") _(EL, "EL") _(LU, "LU") _(EU, "EU") \
  _(NA, "NA") _(LTC64B, "LTC64B") _(LTC128B, "LTC128B") _(LTC256B, "LTC256B") _(BYPASS, "BYPASS") _(ZFILL, "ZFILL") \
  _(CONSTANT, "CONSTANT") _(STRONG, "STRONG") _(MMIO, "MMIO")  _(CTA, "CTA") _(SM, "SM") \
  _(GPU, "GPU") _(SYS, "SYS") _(VC, "VC") _(SC, "SC") _(ALL, "ALL") _(IVALL, "IVALL") \
  /* Atomics and reductions. Their float types print a rounding, which is implied */ \
  _(ADD, "ADD") _(MIN, "MIN") _(MAX, "MAX") _(INC, "INC") _(DEC, "DEC") _(EXCH, "EXCH") _(CAS, "CAS") _(CAST, "CAST") \
  _(SPIN, "SPIN") _(POPC, "POPC") _(SUM, "SUM") \
  _(F16x4, "F16x4") _(F16x8, "F16x8") _(BF16x4, "BF16x4") _(BF16x8, "BF16x8") \
  /* Of a uniform register that waits in a general one */ \
  _(SPILL, "SPILL") _(FILL, "FILL") \
  /* Across a warp or block */ \
  _(IDX, "IDX") _(UP, "UP") _(DOWN, "DOWN") _(BFLY, "BFLY") _(ANY, "ANY") _(SYNC, "SYNC") _(ARV, "ARV") _(RED, "RED") \
  _(RESULT, "RESULT") _(DeferBlocking, "DEFER_BLOCKING") _(COLLECTIVE, "COLLECTIVE") _(EXCLUSIVE, "EXCLUSIVE") \
  /* Further shapes and types of tensor cores and packs */ \
  _(Shape8832, "8832") _(Shape16864, "16864") _(Shape88128, "88128") _(Shape168128, "168128") \
  _(Shape168256, "168256") _(Shape8x8x4, "8x8x4") _(Shape16x8x4, "16x8x4") _(Shape16x8x8, "16x8x8") \
  _(Shape16x8x16, "16x8x16") _(FromU4, "U4") _(FromS4, "S4") _(ByU4, "U4") _(ByS4, "S4") _(ByE4M3, "E4M3") \
  _(ByE5M2, "E5M2") _(PackB, "PACK_B") _(UnpackB, "UNPACK_B") _(PackABMergeC, "PACK_AB_MERGE_C") \
  _(UnpackBMergeC, "UNPACK_B_MERGE_C") _(Packed16x2, "16x2") _(B1, "B1") _(B2, "B2") _(B3, "B3") _(HAnd, "H_AND") \
  /* Sparse, block-scaled and warpgroup products, and Blackwell's moves of matrices */ \
  _(SP, "SP") _(SF, "SF") _(E8, "E8") _(UE4M3, "UE4M3") _(Scales4X, "4X") _(FromE3M2, "E3M2") _(FromE2M3, "E2M3") \
  _(FromE2M1, "E2M1") _(ByE3M2, "E3M2") _(ByE2M3, "E2M3") _(ByE2M1, "E2M1") _(Shape64xNx8, "64x#x8") \
  _(Shape64xNx16, "64x#x16") _(Shape64xNx32, "64x#x32") _(Shape64xNx64, "64x#x64") _(Shape64xNx256, "64x#x256") \
  _(NegA, "negA") _(NegB, "negB") _(TnspA, "tnspA") _(TnspB, "tnspB") _(DEPBAR, "DEPBAR") _(Element8, "8") \
  _(U4x16P64TO8, "U4x16P64TO8") _(U6x16P32TO8, "U6x16P32TO8") _(M816, "M816") _(MT1616, "MT1616") _(MT168, "MT168") \
  _(U4TO8, "U4TO8") _(M832, "M832") \
  /* Address spaces, prefetches and asynchronous barriers */ \
  _(G, "G") _(S, "S") _(D, "D") _(PF1, "PF1") _(PF2, "PF2") _(RML2, "RML2") _(IV, "IV") _(VIEW, "VIEW") \
  _(ASYNC, "ASYNC") _(ARRIVE, "ARRIVE") _(LDGSTSBAR, "LDGSTSBAR") _(ARVCNT, "ARVCNT") _(TRANSCNT, "TRANSCNT") \
  _(TRANS64, "TRANS64") _(PHASECHK, "PHASECHK") _(TRYWAIT, "TRYWAIT") _(CCTL, "CCTL") _(A1T0, "A1T0") \
  _(A0T1, "A0T1") _(A0TR, "A0TR") _(A0TX, "A0TX") _(ART0, "ART0") \
  /* Blackwell's, and rare forms of older instructions */ \
  _(RECONVERGENT, "RECONVERGENT") _(RELIABLE, "RELIABLE") _(BROADCAST, "BROADCAST") _(Bits256, "256") \
  _(EFL2, "EFL2") _(ENL2, "ENL2") _(ELL2, "ELL2") _(PML2, "PML2") _(DML2, "DML2") _(MAXABS, "MAXABS") \
  _(MINABS, "MINABS") _(ISAT, "ISAT") _(U8x4, "U8x4") _(S8x4, "S8x4") _(RS, "RS") _(E2M1, "E2M1") _(E2M3, "E2M3") \
  _(E3M2, "E3M2") _(FromE8, "E8") \
  _(U4, "U4") _(S4, "S4") _(U2, "U2") _(S2, "S2") _(OOB, "OOB") _(PAND, "PAND") \
  /* Bulk and tensor copies, further forms of mbarriers, and setmaxnreg */ \
  _(FromG, "G") _(FromS, "S") _(Axes1, "1D") _(Axes2, "2D") _(Axes3, "3D") _(Axes4, "4D") _(Axes5, "5D") _(L2, "L2") \
  _(MULTICAST, "MULTICAST") _(IM2COL, "IM2COL") _(W128, "W128") _(GATHER4, "GATHER4") _(SCATTER4, "SCATTER4") \
  _(TwoBlocks, "2CTA") _(ByteMask, "DST_G_BYTE_MASK") _(PF, "PF") _(ConstantCache, "C") _(UniformCache, "LDCU") \
  _(DEEP, "DEEP") _(TMASK, "TMASK") _(OPTOUT, "OPTOUT") _(SYNCS, "SYNCS") _(SELFCAST, "SELFCAST") \
  _(DEALLOC, "DEALLOC") _(TryAlloc, "TRY_ALLOC") _(CTAPOOL, "CTAPOOL") \
  /* Tensor memory */ \
  _(Repeat2, "x2") _(Repeat4, "x4") _(Repeat8, "x8") _(Repeat16, "x16") _(Repeat32, "x32") _(Repeat64, "x64") \
  _(Repeat128, "x128") _(Lanes16x128, "16dp128bit") _(Lanes16x256, "16dp256bit") _(Lanes16x64, "16dp64bit") \
  _(LowLanes16x32, "16dp32bit_t0_t15") _(HighLanes16x32, "16dp32bit_t16_t31") _(Lanes4x256, "4dp256bit") \
  _(Lanes128x128, "128dp128bit") _(EvenOddWarps, "2x64dp128bit_lw02_lw13") _(PairedWarps, "2x64dp128bit_lw01_lw23") \
  _(FourWarps, "4x32dp128bit") _(FromU4x16, "U4x16P64") _(FromU6x16, "U6x16P32") \
  _(FourScales, "4X") _(ReuseA, "A_REUSE") _(KeepA, "A_KEEP") _(ReuseB, "B_REUSE") _(KeepB, "B_KEEP") \
  _(FindAndSet, "FIND_AND_SET") _(PACK16BIT, "PACK16BIT") _(EXPAND16BIT, "EXPAND16BIT") _(STAT, "STAT") _(WS, "WS") \
  _(ASHIFT, "ASHIFT") _(BUFFER1, "BUFFER1") _(BUFFER2, "BUFFER2") _(BUFFER3, "BUFFER3") _(ALIGN, "ALIGN") \
  _(SMPOOL, "SMPOOL") _(BLOCK16, "BLOCK16") \
  /* Textures and surfaces */ \
  _(SCR, "SCR") _(Bindless, "B") _(LZ, "LZ") _(LL, "LL") _(AOFFI, "AOFFI") _(DC, "DC") _(NDV, "NDV") _(MS, "MS") \
  _(CL, "CL") _(Blue, "B") _(Alpha, "A") _(RG, "RG") _(Formatted, "P") _(BA, "BA") _(IGN, "IGN") _(SD32, "SD32") \
  _(SD64, "SD64") _(CUBE, "CUBE") _(TextureArray1, "ARRAY_1D") _(TextureArray2, "ARRAY_2D") \
  _(CubeArray, "ARRAY_CUBE") _(SurfaceBuffer, "1D_BUFFER") _(SurfaceArray1, "1D_ARRAY") _(SurfaceArray2, "2D_ARRAY") \
  _(Dimensions, "TEX_HEADER_DIMENSION") _(TextureType, "TEX_HEADER_TEXTURE_TYPE") \
  _(SamplerPositions, "TEX_HEADER_SAMPLER_POS") \
  /* Printed, but never in a set, since they carry no choice */ \
  _(LUT, "LUT") _(RN, "RN") _(Element16, "16") \
  /* Control */ \
  _(U, "U") _(DIV, "DIV") _(CONV, "CONV") _(REL, "REL") _(ABS, "ABS") _(NOINC, "NOINC") _(NODEC, "NODEC") \
  _(CLEAR, "CLEAR") _(TRAP, "TRAP")
// clang-format on

namespace warpsmith::sass {

enum class Mod : std::uint16_t {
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
  constexpr bool empty() const {
    std::uint64_t any = 0;
    for (const std::uint64_t some : bits_) any |= some;
    return any == 0;
  }
  constexpr void add(Mod modifier) { bits_[word(modifier)] |= bit(modifier); }
  constexpr void remove(Mod modifier) { bits_[word(modifier)] &= ~bit(modifier); }

  // The first of `choices` that is present, or kNone.
  constexpr Mod which(std::initializer_list<Mod> choices) const {
    for (const Mod choice : choices) {
      if (has(choice)) return choice;
    }
    return Mod::kNone;
  }

  constexpr bool contains(const Modifiers& others) const { return (*this | others) == *this; }

  constexpr Modifiers operator|(Modifiers others) const {
    for (std::size_t i = 0; i < bits_.size(); ++i) others.bits_[i] |= bits_[i];
    return others;
  }

  constexpr bool operator==(const Modifiers&) const = default;

 private:
  static constexpr unsigned word(Mod modifier) { return static_cast<unsigned>(modifier) / 64; }
  static constexpr std::uint64_t bit(Mod modifier) {
    return std::uint64_t{modifier != Mod::kNone} << (static_cast<unsigned>(modifier) % 64);
  }

  std::array<std::uint64_t, (static_cast<std::size_t>(Mod::kCount) + 63) / 64> bits_{};
};

// The registers that one value takes, of the type or access size that is among the modifiers.
constexpr int registers_of_type(const Modifiers& modifiers) {
  using enum Mod;
  if (modifiers.has(kBits256)) return 8;
  if (modifiers.which({kBits128, kF32x4, kF16x8, kBF16x8}) != kNone) return 4;
  return modifiers.which({kBits64, kF64, kS64, kU64, kSD64, kF32x2, kF16x4, kBF16x4}) != kNone ? 2 : 1;
}

}  // namespace warpsmith::sass
