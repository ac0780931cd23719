// The operand reuse cache, and the two banks of general registers that it relieves.
//
// An arithmetic instruction reads through the ports A, B and C. A reuse flag keeps the port's register until that port
// next reads from the same bank, and writing the register does not refresh what is kept (Huerta et al., "Analyzing
// Modern NVIDIA GPU cores"). ptxas sets a flag only without a yield, and never on a register that changes before it is
// reused.
#pragma once

#include <array>
#include <cstdint>

#include "sass/isa/footprint.h"
#include "sass/isa/instruction.h"
#include "sass/isa/target.h"

namespace warpsmith::sass {

inline constexpr int kOperandPorts = 3;

// The general register that an instruction reads through each port.
struct PortReads {
  std::array<std::uint8_t, kOperandPorts> registers{kZeroRegister, kZeroRegister, kZeroRegister};
  std::array<std::uint8_t, kOperandPorts> operands{};  // In Instruction::operands.
  std::uint8_t reuse = 0;
  std::uint8_t wide = 0;  // A bit for each port that reads a pair or a matrix, and so from both banks.
};

PortReads port_reads(const Target& target, const Instruction& instruction);

// The operands that a warp's reuse flags have kept. It is as if no other warp issued in between.
class ReuseCache {
 public:
  bool is_empty() const { return held_ == 0; }

  // Whether the instruction needs three registers from one bank.
  bool conflicts_on(const PortReads& reads) const;

  // A register that the instruction would take from here although it has since been written; or RZ.
  int stale_register(const PortReads& reads) const;

  void read(const PortReads& reads);
  void write(const Footprint& footprint);

 private:
  static constexpr int kBanks = 2;

  static int entry_of(int port, int number) { return port * kBanks + number % kBanks; }
  void forget(int entry) { held_ &= ~(1U << entry), stale_ &= ~(1U << entry); }
  bool has(unsigned entries, int port, int number) const {
    return (entries >> entry_of(port, number) & 1) != 0 && kept_[entry_of(port, number)] == number;
  }

  std::array<std::uint8_t, std::size_t{kOperandPorts} * kBanks> kept_{};
  unsigned held_ = 0;  // A bit for each entry.
  unsigned stale_ = 0;
};

}  // namespace warpsmith::sass
