// The registers and predicates that an instruction reads and writes, each with what timing.h needs to know of it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "sass/isa/instruction.h"
#include "sass/isa/target.h"
#include "sass/isa/word.h"

namespace warpsmith::sass {

enum class RegisterFile : std::uint8_t { kGeneral, kUniform, kPredicate, kUniformPredicate };
inline constexpr int kFiles = static_cast<int>(RegisterFile::kUniformPredicate) + 1;

// The way a value enters or leaves the hardware, which alone decides the distance between two accesses.
enum class Port : std::uint8_t {
  kAlu,
  kDualAlu,      // What either the ALU or the FMA pipe may take, so that neither forwards to it or from it.
  kPairAlu,      // IADD.64, MOV.64 and SEL.64.
  kPairCompare,  // ISETP and IMNMX of 64 bits.
  kFma,
  kWideFactor,  // IMAD.WIDE and IMAD.HI read their factors early, and take and give their two halves in turn.
  kWideLow,
  kWideHigh,
  kHalf,
  kHalfCompare,  // HSET2, HSETP2 and HMNMX2.
  kHalfToFloat,  // HADD2.F32.
  kHalfMma,
  kDouble,
  kShortTensor,
  kTensor,
  kLongTensor,
  kClock,
  kGuard,            // Also the predicate of a branch or vote, and the uniform register of a branch.
  kBranchCondition,  // The uniform predicate of BRA.U.
  kUniformAlu,
  kUniformMove,
  kUniformVote,
  kToUniform,
  kConstantIndex,
  kTranscendental,  // Also whatever else is queued and does not pass through the address unit.
  kMemory,
};
inline constexpr int kPorts = static_cast<int>(Port::kMemory) + 1;

// The queue in which a variable-latency instruction waits its turn.
enum class Queue : std::uint8_t {
  kNone,  // The latency is fixed.
  kTranscendental,
  kDouble,
  kShared,
  kGlobal,
  kConstant,
  kBarrierResult,
  kWarpReduction,
  kUniformSpecial,
  kBulk,
  kWarpgroup,  // No scoreboard covers it, but WARPGROUP.DEPBAR does.
  kTensorMemory,
  kTexture,
  kSurface,
  kUnordered,
};

// A run of consecutive registers. RZ, URZ, PT and UPT are never listed.
struct Access {
  static constexpr std::int8_t kGuard = -1;

  RegisterFile file = RegisterFile::kGeneral;
  Port port{};
  std::uint16_t first = 0;
  std::uint8_t count = 0;
  std::int8_t operand = kGuard;  // Its index in Instruction::operands. One operand may make several accesses.

  // It happens at some unknown time after issue, so only a scoreboard can cover it: the write barrier for a write,
  // and either barrier for a read.
  bool late = false;

  // A late write that is done once the sources are read, so that either barrier covers it: the predicate of ATOM.
  bool with_sources = false;
};

struct Footprint {
  static constexpr int kMaxAccesses = 12;

  bool variable_latency = false;
  Queue queue{};
  std::uint8_t write_count = 0;
  std::uint8_t count = 0;
  std::array<Access, kMaxAccesses> accesses;

  std::span<const Access> writes() const { return {accesses.data(), write_count}; }
  std::span<const Access> reads() const { return {accesses.data() + write_count, accesses.data() + count}; }
};

// Throws if the target has no such form. Register numbers are not checked, so they may be virtual.
Footprint footprint(const Target& target, const Instruction& instruction);

// These do the work of encoding.h's functions and of `footprint` in one walk over the table, which is quicker.
Word encode(const Target& target, const Instruction& instruction, Footprint& footprint);

// If the word does not decode, the instruction and the footprint are left as a NOP's.
bool decode(const Target& target, Word word, Instruction& instruction, Footprint& footprint);

// Encodes the instruction, and gives the number of registers that it needs, as Resources counts them.
Word encode_counting_registers(const Target& target, const Instruction& instruction, int& registers);

// Which run of registers starts where no pair or quad can, or ends past the last register; nothing if none does.
std::string alignment_fault(const Target& target, const Footprint& footprint);

// "R4", "UR4", "P0" or "UP0".
std::string register_name(RegisterFile file, int index);

}  // namespace warpsmith::sass
