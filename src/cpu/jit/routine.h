// A sweep as x86 vector instructions, before and after they are given registers.
//
// A routine walks along each row a stride of four vectors at a time. Each of its sections is straight-line code in
// which a value is named by the instruction that makes it. Only residents pass from one section to another.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "cpu/routines.h"

namespace warpsmith::cpu::jit {

inline constexpr int kVectorsPerStride = 4;
inline constexpr int kBlockBytes = 16;  // Most shuffles stay within such a block.

// The instruction set: AVX2 at 32 bytes, or AVX-512 at 64.
struct Vectors {
  int bytes = 32;

  bool are_avx512() const { return bytes == 64; }
  int registers() const { return are_avx512() ? 32 : 16; }
  int lanes() const { return bytes / 4; }
  int stride() const { return kVectorsPerStride * lanes(); }
};

// A mask is a vector whose lanes are all zeros or all ones. An `immediate` of 1 or 2 gives kBroadcast, and the integer
// sums, products and extremes, lanes of that many bytes.
enum class Opcode : std::uint8_t {
  kResident,  // No code: a value that lies at `place`, or is an accumulator if it has none.

  // One operand, which may be in memory.
  kCopy,
  kBroadcast,
  kSqrt,
  kRound,     // To a whole number, by the Direction in `immediate`.
  kExponent,  // AVX-512 alone has this and the next: the floor of log2, and what is left, from 1 to 2.
  kSignificand,
  kIntToFloat,     // This and the next have a wide form only in AVX-512.
  kTruncate,       // To an integer, giving the least if it cannot.
  kFloatToDouble,  // This and the next five read the low half.
  kIntToDouble,
  kSignExtend,
  kHalfToFloat,
  kExtendHalves,
  kSignExtendHalves,
  kExtendBytes,  // This and the next read the low quarter.
  kSignExtendBytes,
  kDoubleToFloat,  // These three write the low half.
  kDoubleToInt,    // As kTruncate.
  kLongToFloat,    // AVX-512 alone.
  // One operand, in a register.
  kFloatToHalf,  // Writes the low half.
  kHighHalf,
  kBlock,  // Moves block `immediate` to the lowest.
  kShiftLeft,
  kShiftRight,
  kShiftHalvesLeft,  // These three work on lanes of 16 bits.
  kShiftHalvesRight,
  kShiftSignedHalvesRight,

  // Two operands, either of which may be in memory.
  kAdd,
  kMultiply,
  kAnd,
  kOr,
  kXor,
  kIntAdd,
  kIntMultiply,  // In wide lanes, the whole product of the low words.
  kIntEqual,
  kIntMin,  // These two have a wide form only in AVX-512,
  kIntMax,
  kUnsignedMin,  // and these have none.
  kUnsignedMax,
  kHighProductOfHalves,  // Unsigned.
  kDistanceOfBytes,      // The sum of the absolute differences of each eight, as a wide lane.
  // Two operands, of which the second may be.
  kSubtract,
  kDivide,
  kLesser,   // a < b ? a : b
  kGreater,  // a > b ? a : b
  kCompare,  // By the Predicate in `immediate`.
  kIntSubtract,
  kIntGreater,
  kShiftLeftBy,  // These three take any count, as unsigned.
  kShiftRightBy,
  kSignedShiftRightBy,  // It has a wide form only in AVX-512.
  kJoin,                // The low halves of both.
  kLowWords,            // Block by block, the even words of one and then of the other.
  kPackWords,           // Likewise, the words as 16 bits,
  kPackHalves,          // and the 16-bit values as bytes.
  kPermute,             // The words of the second operand that the first numbers.
  kScale,               // AVX-512 alone: a * 2^b, rounded once.
  kBlend,               // AVX-512 alone: the second operand where the opmask holds, and else the first.

  kFma,
  kSelect,  // A mask, then the values for ones and for zeros.
  kFixUp,   // AVX-512 alone: the first operand, or what the third lists for the class of the second. See VFIXUPIMMPS.
  kLogic,   // AVX-512 alone: the function of three bits whose truth table is `immediate`.

  // These make no value, and write their operand to `place`.
  kStore,
  kStream,       // Around the caches, to an aligned address.
  kStreamBlock,  // Likewise, the lowest block alone.
  kPrefetch,     // Has no operand.

  kCallIfAny,  // If its operand has a bit set, takes the rare path whose number and exchange are at `place`.
};

// The truth table of each operand of a kLogic by itself.
inline constexpr std::array<std::uint8_t, 3> kTruthOfOperand{0xF0, 0xCC, 0xAA};

// The immediates of VCMPPS, from Intel's manual. Only kNotEqual, kNotLessEqual and kUnordered hold for a NaN.
enum class Predicate : std::uint8_t {
  kEqual = 0x00,
  kUnordered = 0x03,
  kNotEqual = 0x04,
  kOrdered = 0x07,
  kLess = 0x11,
  kLessEqual = 0x12,
  kNotLessEqual = 0x16,
  kGreaterEqual = 0x1D,
  kGreater = 0x1E,
};

// The immediates of VROUNDPS, with the bit that keeps it from flagging an inexact result.
enum class Direction : std::uint8_t { kNearest = 8, kDown = 9, kUp = 10, kToZero = 11 };

enum class Space : std::uint8_t {
  kNone,
  kRegister,
  kOpmask,  // For a comparison whose one user is the kBlend that follows it.
  kConstants,
  kFrame,
  kExchange,  // Part of the frame, which changes with each stride. See RarePath.
  kColumn,    // From the stride in hand, in stream `index`.
  kRowStart,  // From the start of the row, in stream `index`.
};

struct Place {
  Space space = Space::kNone;
  int index = 0;  // Of the register or stream.
  int offset = 0;

  bool is_register(int number) const { return space == Space::kRegister && index == number; }
};

inline constexpr int kNoValue = -1;

struct Instruction {
  Opcode opcode = Opcode::kResident;
  bool wide = false;  // Lanes are of 64 bits.
  std::uint8_t immediate = 0;
  // The last of the stride's vectors that it depends on, and kVectorsPerStride more for each earlier kCallIfAny. In the
  // order of this number, instructions give the same results.
  int vector = 0;
  std::array<int, 3> operands{kNoValue, kNoValue, kNoValue};
  int into = kNoValue;  // The resident that it overwrites.
  Place place;
};

struct MachineInstruction {
  Opcode opcode = Opcode::kCopy;
  bool wide = false;
  std::uint8_t immediate = 0;
  Place result;
  std::array<Place, 3> operands;
};

// These put their result in the register of any of their operands, or for kFixUp in the first's.
inline bool overwrites_an_operand(Opcode opcode, Vectors vectors) {
  return opcode == Opcode::kSelect ? vectors.are_avx512() : opcode >= Opcode::kFma && opcode < Opcode::kStore;
}

// kTail is the last stride of a row, if the row ends within it.
enum class Section : std::uint8_t { kSetup, kRowStart, kBody, kTail, kRowEnd };

template <typename T>
struct BySection {
  std::array<std::vector<T>, 5> lists;

  std::vector<T>& operator[](Section section) { return lists[static_cast<int>(section)]; }
  const std::vector<T>& operator[](Section section) const { return lists[static_cast<int>(section)]; }
};

using VectorBits = std::array<std::uint32_t, 16>;

// A stream of f32 whose whole strides are stored as they are. If the row's end leaves a mask at `saw_nan`, they are
// then made canonical where they lie.
struct LateNans {
  int stream = 0;
  Place saw_nan;
};

// A sweep has only the usual path of a definition that branches. If some value of a stride needs more, the
// interpreter's routine works out the whole stride again. They meet in an exchange: the result, and then each operand.
struct RarePath {
  static constexpr int kMostOperands = 2;

  Map map = nullptr;
  int size = 4;  // Of each value.
};

struct Routine {
  // The frame starts with the number of values in the tail, in each 32-bit lane.
  static constexpr Place kTailLength{Space::kFrame};

  Place reserve(int bytes) {
    frame_bytes += bytes;
    return {.space = Space::kFrame, .offset = frame_bytes - bytes};
  }

  Vectors vectors;
  std::vector<Instruction> values;
  BySection<int> sections;
  std::vector<VectorBits> constants;
  std::vector<Place> tail_copies;  // By stream: room for a stride, for those that must not be overrun.
  // No column changes by being done twice, so a row can end with a whole stride that overlaps the one before it.
  bool may_repeat_columns = false;
  std::vector<LateNans> late_nans;
  std::vector<RarePath> rare_paths;
  int frame_bytes = vectors.bytes;
};

}  // namespace warpsmith::cpu::jit
