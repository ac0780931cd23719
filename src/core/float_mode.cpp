#include "core/float_mode.h"

namespace warpsmith {
namespace {

#if defined(__x86_64__)

// A mode is MXCSR and, above it, the x87 unit's rounding, which is what glibc's strtod obeys.
constexpr std::uint64_t kStandardMode = 0x1F80;  // Every exception is masked.
constexpr std::uint64_t kStickyFlags = 0x3F;
constexpr std::uint64_t kX87Rounding = 0xC00;

std::uint16_t read_x87_control() {
  std::uint16_t control = 0;
  asm volatile("fnstcw %0" : "=m"(control) : : "memory");
  return control;
}

std::uint64_t read_mode() {
  std::uint32_t mxcsr = 0;
  asm volatile("stmxcsr %0" : "=m"(mxcsr) : : "memory");
  return (read_x87_control() & kX87Rounding) << 32 | mxcsr;
}

void write_mode(std::uint64_t mode) {
  const auto mxcsr = static_cast<std::uint32_t>(mode);
  const auto control = static_cast<std::uint16_t>((read_x87_control() & ~kX87Rounding) | mode >> 32);
  asm volatile("ldmxcsr %0; fldcw %1" : : "m"(mxcsr), "m"(control) : "memory");
}

#elif defined(__aarch64__)

constexpr std::uint64_t kStandardMode = 0;  // FPCR. The flags are in another register.
constexpr std::uint64_t kStickyFlags = 0;

std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode) : : "memory");
  return mode;
}

void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }

#else
#error "Warpsmith runs on x86-64 and AArch64."
#endif

// Writing the register is slow, and seldom needed.
bool is_standard(std::uint64_t mode) { return (mode & ~kStickyFlags) == kStandardMode; }

}  // namespace

StandardFloatMode::StandardFloatMode() : saved_(read_mode()) {
  if (!is_standard(saved_)) write_mode(kStandardMode);
}

StandardFloatMode::~StandardFloatMode() {
  if (!is_standard(saved_)) write_mode(saved_);
}

}  // namespace warpsmith
