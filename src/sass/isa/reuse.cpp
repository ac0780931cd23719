#include "sass/isa/reuse.h"

#include <algorithm>
#include <bit>

#include "sass/isa/table/table.h"

namespace warpsmith::sass {

PortReads port_reads(const Target& target, const Instruction& instruction) {
  const table::Match match = table::match(target, instruction);
  PortReads reads{.reuse = instruction.control.yield ? std::uint8_t{0} : instruction.control.reuse};
  for (int i = 0; i < match.row->operands.count; ++i) {
    const table::Slot& slot = match.row->operands[i];
    if (slot.port >= kOperandPorts || match.operand_of_slot[i] == table::Match::kLeftOut) continue;
    const Operand& operand = instruction.operands[match.operand_of_slot[i]];
    if (!operand.is(OperandKind::kRegister)) continue;
    reads.registers[slot.port] = static_cast<std::uint8_t>(operand.index);
    reads.operands[slot.port] = match.operand_of_slot[i];
    if (table::width_of(slot, instruction, operand) > 1) reads.wide |= 1U << slot.port;
  }
  return reads;
}

// Even and odd registers are in two banks, each 64 bits wide (Jia and others, of Volta).
bool ReuseCache::conflicts_on(const PortReads& reads) const {
  std::array<int, kBanks> fetched{};
  for (int port = 0; port < kOperandPorts; ++port) {
    const int number = reads.registers[port];
    if (number == kZeroRegister || has(held_, port, number)) continue;
    if (std::ranges::count(reads.registers, number) == 1) ++fetched[number % kBanks];
  }
  return reads.wide == 0 && std::ranges::max(fetched) == kOperandPorts;
}

int ReuseCache::stale_register(const PortReads& reads) const {
  for (int port = 0; port < kOperandPorts; ++port) {
    if (has(stale_, port, reads.registers[port])) return reads.registers[port];
  }
  return kZeroRegister;
}

void ReuseCache::read(const PortReads& reads) {
  for (int port = 0; port < kOperandPorts; ++port) {
    if (reads.registers[port] == kZeroRegister) continue;
    const int entry = entry_of(port, reads.registers[port]);
    if ((reads.wide >> port & 1) != 0) forget(entry_of(port, reads.registers[port] ^ 1));
    kept_[entry] = reads.registers[port];
    held_ = (held_ & ~(1U << entry)) | (reads.reuse >> port & 1U) << entry;
    stale_ &= ~(1U << entry);
  }
}

void ReuseCache::write(const Footprint& footprint) {
  for (const Access& access : footprint.writes()) {
    if (access.file != RegisterFile::kGeneral) continue;
    for (unsigned left = held_; left != 0; left &= left - 1) {
      const int entry = std::countr_zero(left);
      if (kept_[entry] >= access.first && kept_[entry] < access.first + access.count) stale_ |= 1U << entry;
    }
  }
}

}  // namespace warpsmith::sass
