#include "sass/emulator/issue.h"

#include <cstring>

namespace warpsmith::emulator {

const std::byte* Issue::constant(int bank, std::uint32_t offset, std::uint32_t size, int lane) const {
  const std::span<const std::byte> bytes = block.grid().constants()[bank];
  if (std::uint64_t{offset} + size > bytes.size()) {
    fault(errors::kAccessOutOfBounds, lane, "reads {} bytes at c[{:#x}][{:#x}], but that bank ends at {:#x}", size,
          bank, offset, bytes.size());
  }
  if ((offset & (size - 1)) != 0) {
    fault(errors::kAccessMisaligned, lane, "reads {0} bytes at c[{1:#x}][{2:#x}], which is not a multiple of {0}", size,
          bank, offset);
  }
  return &bytes[offset];
}

std::uint32_t Issue::constant_word(const Operand& operand, int word) const {
  const std::uint32_t offset = operand.value + (operand.has(Operand::kAddsUniform) ? uniform(operand.uniform) : 0);
  std::uint32_t bits = 0;
  std::memcpy(&bits, constant(operand.bank, offset + word * sizeof bits, sizeof bits, first_lane(lanes)), sizeof bits);
  return bits;
}

}  // namespace warpsmith::emulator
