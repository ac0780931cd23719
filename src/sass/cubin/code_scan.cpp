#include "sass/cubin/code_scan.h"

#include <array>

namespace warpsmith::sass {
namespace {

// All of these are read from ptxas's output.
constexpr std::uint32_t kExitOpcode = 0x94d;
constexpr std::uint32_t kBssyOpcode = 0x945;
constexpr std::uint32_t kShuffleOperation = 0x189;
constexpr std::uint32_t kS2rOpcode = 0x919;
constexpr std::uint32_t kS2urOpcode = 0x9c3;
constexpr std::uint32_t kBlockIndexZ = 0x27;
constexpr std::uint32_t kLdsmOpcode = 0x83b;
constexpr std::array kSharedOperations{0x184U, 0x188U, 0x18cU, 0x18dU, 0x1aeU};  // LDS, STS, two of ATOMS, and LDGSTS.

// An operation is an opcode without the three bits that choose the operand form.
constexpr std::uint32_t kOpcodeBits = 0xfff;
constexpr std::uint32_t kOperationBits = 0x1ff;

enum class Note : std::uint8_t { kNothing, kSharedAccess, kOther };

constexpr auto kNotes = [] {
  std::array<Note, kOperationBits + 1> by_operation{};
  for (const std::uint32_t operation : kSharedOperations) by_operation[operation] = Note::kSharedAccess;
  for (const std::uint32_t opcode : {kExitOpcode, kBssyOpcode, kShuffleOperation, kS2rOpcode, kS2urOpcode, kLdsmOpcode})
    by_operation[opcode & kOperationBits] = Note::kOther;
  return by_operation;
}();

}  // namespace

CodeFacts scan_code(std::span<const Word> code) {
  CodeFacts facts;
  for (const Word& word : code) {
    const Note note = kNotes[word.low & kOperationBits];
    if (note == Note::kNothing) continue;
    const std::uint32_t opcode = word.low & kOpcodeBits;
    const auto offset = static_cast<std::uint32_t>((&word - code.data()) * kWordBytes);
    if (opcode == kExitOpcode) facts.exit_offsets.push_back(offset);
    if ((opcode & kOperationBits) == kShuffleOperation) facts.shuffle_offsets.push_back(offset);
    const bool reads_special = opcode == kS2rOpcode || opcode == kS2urOpcode;
    facts.reads_block_index_z |= reads_special && (word.high >> 8 & 0xff) == kBlockIndexZ;
    facts.reconverges |= opcode == kBssyOpcode;
    facts.touches_shared_memory |= note == Note::kSharedAccess || opcode == kLdsmOpcode;
  }
  return facts;
}

}  // namespace warpsmith::sass
