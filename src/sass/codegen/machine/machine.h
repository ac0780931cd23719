// The machine IR: real instructions over virtual registers, in one flat list. Selection makes it, and the scheduler
// consumes it.
//
//   - Control flow is still the nested markers of ir.h. The instructions between two markers are a basic block.
//   - A virtual register holds 32 bits or a predicate. Registers that are made together are the components of a bundle,
//     which is allocated as an aligned pair or quad. An operand names one register, or an aligned part of a bundle.
//   - A register may be written many times, but its first mention in the list is a write that comes before every read.
//     Straight after selection, only copies and the writer itself read a register between two of its writes.
#pragma once

#include <array>
#include <bit>
#include <bitset>
#include <cstdint>
#include <span>
#include <vector>

#include "core/fail.h"
#include "core/recycled.h"
#include "sass/codegen/ir.h"
#include "sass/codegen/machine/time.h"
#include "sass/isa/instruction.h"

namespace warpsmith::codegen {

using sass::Mod;
using sass::Opcode;
using sass::OperandKind;

using Register = std::uint32_t;
inline constexpr Register kNoRegister = 0;  // RZ or PT.

// The uniform registers are numbered as ptxas numbers them. The global memory descriptor comes first. The first
// parameters follow it, on targets whose arithmetic cannot read constants.
inline constexpr std::uint32_t kDescriptorUniform = 4;
inline constexpr std::uint32_t kFirstParameterUniform = 6;

// In a kernel with asynchronous copies, this scoreboard counts their groups and serves nothing else.
inline constexpr std::uint32_t kCopyScoreboard = 0;

// An operand. Its methods work on all 64 bits at once: if they named the fields, the compiler would take it apart and
// put it together again through memory, which would double the cost of selection.
struct alignas(std::uint64_t) Arg {
  OperandKind kind = OperandKind::kRegister;
  std::uint8_t flags = 0;  // As in sass::Operand.
  sass::Select select = sass::Select::kNone;
  std::uint8_t width = 1;             // In registers.
  std::uint32_t value = kNoRegister;  // A Register; or bits, an offset in bank 0, a uniform or a special register.

  static constexpr int kFlagsAt = 8, kWidthAt = 24, kValueAt = 32;
  static_assert(std::endian::native == std::endian::little);

  static constexpr Arg from_bits(std::uint64_t all) { return std::bit_cast<Arg>(all); }
  static constexpr Arg of(OperandKind kind, std::uint32_t value) {
    return from_bits(static_cast<std::uint64_t>(kind) | 1U << kWidthAt | std::uint64_t{value} << kValueAt);
  }
  constexpr std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
  constexpr std::uint32_t number() const { return static_cast<std::uint32_t>(bits() >> kValueAt); }  // `value`.
  constexpr int count() const { return static_cast<std::uint8_t>(bits() >> kWidthAt); }              // `width`.

  bool is(OperandKind other) const { return static_cast<OperandKind>(bits()) == other; }
  bool is_register() const { return is(OperandKind::kRegister); }
  bool is_zero() const { return is_register() && number() == kNoRegister; }
  bool is_virtual() const { return virtual_register() != kNoRegister; }

  // The first one that it names, or kNoRegister. It takes no branch.
  Register virtual_register() const {
    constexpr unsigned kAllocated = 1U << static_cast<int>(OperandKind::kRegister) |
                                    1U << static_cast<int>(OperandKind::kPredicate) |
                                    1U << static_cast<int>(OperandKind::kAddress);
    return number() & -(kAllocated >> (bits() & 31) & 1);
  }

  Arg with_kind(OperandKind other) const { return with_byte(0, static_cast<std::uint8_t>(other)); }
  Arg with_flags(int all) const { return with_byte(kFlagsAt, static_cast<std::uint8_t>(all)); }
  Arg operator-() const { return from_bits(bits() ^ sass::Operand::kNegate << kFlagsAt); }
  Arg operator!() const { return -*this; }
  // The `how_many` registers that start at component `first` of this operand.
  Arg components(std::uint32_t first, std::uint8_t how_many = 1) const {
    return from_bits(bits() + (std::uint64_t{first} << kValueAt)).with_byte(kWidthAt, how_many);
  }
  Arg with_byte(int at, std::uint64_t byte) const {
    return from_bits((bits() & ~(std::uint64_t{0xFF} << at)) | byte << at);
  }

  // What an instruction's form depends on: the kind, negation and magnitude, the half, and whether it is RZ or PT.
  static constexpr int kShapeBits = 9;
  std::uint64_t shape() const { return ((bits() | bits() >> 4 | bits() >> 10) & 0xff) * 2 + (number() == 0 ? 1 : 0); }
  bool fits_shape() const { return (bits() & 0xfc'fc'f0) == 0; }

  bool operator==(const Arg& other) const { return bits() == other.bits(); }
};

inline constexpr Arg kZeroArg{};
inline constexpr Arg kTrueArg{.kind = OperandKind::kPredicate};
constexpr Arg immediate(std::uint32_t bits) { return Arg::of(OperandKind::kImmediate, bits); }

// The uniform registers that generated code may use, which every target has.
inline constexpr int kUsedUniforms = 63;

enum class Role : std::uint8_t {
  kInstruction,
  kCopy,       // Copies registers or a predicate. It vanishes if both sides get one register.
  kUndefined,  // Starts the life of its result, and emits nothing.
  // The rest are markers, which end a basic block. A marker's condition, if it has one, is its guard.
  kExit,
  kIf,
  kElse,
  kEndIf,
  kLoop,
  kBreak,
  kEndLoop,
};

struct MachineInstr {
  using Mods = std::array<Mod, 5>;

  Role role = Role::kInstruction;
  Opcode opcode = Opcode::kNOP;
  std::uint8_t result_count = 0;
  std::uint8_t operand_count = 0;
  Mods mods{};
  bool diverges = false;      // Of kIf and kLoop: the threads of a warp may part here.
  std::int32_t offset = 0;    // Of the address.
  std::uint64_t shape = 0;    // Those of the operands, without the guard.
  union {                     // A union, so that unused operands are not cleared.
    std::array<Arg, 8> args;  // Results, sources, then the guard. Passes change only their register numbers.
  };

  MachineInstr() {}  // NOLINT(modernize-use-equals-default): that would clear it all.
  MachineInstr(Role kind, Opcode operation, const Mods& modifiers, std::initializer_list<Arg> results,
               std::initializer_list<Arg> sources) {
    fill(kind, operation, modifiers, results, sources);
  }

  // Fills in a new instruction. It is inlined, so that the operand counts are constants.
  [[gnu::always_inline]] void fill(Role kind, Opcode operation, const Mods& modifiers,
                                   std::initializer_list<Arg> results, std::initializer_list<Arg> sources) {
    role = kind;
    opcode = operation;
    result_count = static_cast<std::uint8_t>(results.size());
    operand_count = static_cast<std::uint8_t>(results.size() + sources.size());
    // A loop would keep the modifiers in memory, where a wide load then waits for their narrow stores.
    const auto& [first, second, third, fourth, fifth] = modifiers;
    mods[0] = first, mods[1] = second, mods[2] = third, mods[3] = fourth, mods[4] = fifth;
    Arg* next = args.data();
    std::uint64_t shapes = 0;
    std::uint64_t all_bits = 0;
    const auto add = [&](Arg arg) __attribute__((always_inline)) {
      *next++ = Arg::from_bits(arg.bits());
      shapes = (shapes << Arg::kShapeBits) + arg.shape();
      all_bits |= arg.bits();
    };
    for (const Arg& result : results) add(result);
    for (const Arg& source : sources) add(source);
    WS_CHECK(Arg::from_bits(all_bits).fits_shape());
    shape = shapes;
    *next = kTrueArg;
  }

  bool ends_basic_block() const { return role >= Role::kExit; }
  bool is_guarded() const { return guard().value != kNoRegister || guard().flags != 0; }
  bool is_collective() const {
    return opcode == Opcode::kSHFL || opcode == Opcode::kVOTE || opcode == Opcode::kBAR || opcode == Opcode::kLDSM ||
           opcode == Opcode::kHMMA;
  }

  const Arg& guard() const { return args[operand_count]; }
  void set_guard(Arg guard) { args[operand_count] = guard; }

  std::span<Arg> results() { return {args.data(), result_count}; }
  std::span<Arg> sources() { return std::span{args.data(), operand_count + 1U}.subspan(result_count); }

  // Each calls visit(register) for the virtual registers that the instruction names. The guard is read.
  template <typename Visit>
  void for_each_write(Visit visit) const {
    for_each_register(0, result_count, visit);
  }
  template <typename Visit>
  void for_each_read(Visit visit) const {
    for_each_register(result_count, operand_count + 1, visit);
  }

  // Replaces the first register of each operand by name_of(that register).
  template <typename NameOf>
  void rename(NameOf name_of) {
    for (Arg& arg : std::span{args.data(), operand_count + 1U}) {
      if (arg.is_virtual()) arg.value = name_of(arg.value);
    }
  }

 private:
  template <typename Visit>
  void for_each_register(int first, int end, Visit& visit) const {
    for (const Arg& arg : std::span{args.data() + first, args.data() + end}) {
      if (!arg.is_virtual()) continue;
      for (Register r = arg.value, last = r + arg.width; r != last; ++r) visit(r);
    }
  }
};

// An entry of Journal::rewrites.
enum class RewriteId : std::uint32_t { kNone };

// A summary of a register's definitions and uses. Selection records it for simplify.h, and it is stale after that.
struct DefUse {
  Time start;  // The first write.
  Time end;    // The last read.
  std::uint32_t reads = 0;
  RewriteId rewrite = RewriteId::kNone;  // The next write.

  bool is_written() const { return start != Time{}; }
  void note_read(Time now) {
    end = now;
    ++reads;
  }
};

struct RegisterInfo {
  DefUse def_use;
  bool is_predicate = false;
  bool is_variable = false;  // Only copies read it.
  std::uint8_t component = 0;
  std::uint8_t bundle_width = 1;
};

template <typename Item>
[[gnu::noinline, gnu::cold]] void make_room(std::vector<Item>& items) {
  items.reserve(2 * items.size() + 1);
}

// As `emplace_back`, but with the growing out of the way, so that it has no registers to save.
template <typename Item>
[[gnu::flatten]] inline Item& append_to(std::vector<Item>& items) {
  const auto is_full = [&] { return items.end() == items.begin() + static_cast<std::ptrdiff_t>(items.capacity()); };
  if (is_full()) [[unlikely]]
    make_room(items);
  if (is_full()) __builtin_unreachable();
  return items.emplace_back();
}

struct Machine {
  Recycled<MachineInstr> instrs;
  Recycled<RegisterInfo> registers{1};
  std::bitset<kUsedUniforms + 1> uniforms_read;
  bool has_products = false;  // It uses tensor cores.

  Machine without_instrs() const {
    Machine other;
    other.registers.assign(registers.begin(), registers.end());
    other.uniforms_read = uniforms_read;
    other.has_products = has_products;
    return other;
  }

  Arg new_register() {
    append_to(registers);
    return Arg::of(OperandKind::kRegister, static_cast<Register>(registers.size() - 1));
  }

  Arg new_register(int width) { return width == 1 ? new_register() : new_bundle(static_cast<std::uint8_t>(width)); }

  [[gnu::noinline]] Arg new_bundle(std::uint8_t width) {
    const Arg first = Arg::of(OperandKind::kRegister, static_cast<Register>(registers.size()));
    for (std::uint8_t component = 0; component < width; ++component) {
      RegisterInfo& info = append_to(registers);
      info.component = component;
      info.bundle_width = width;
    }
    return first.components(0, width);
  }

  Arg new_predicate() {
    append_to(registers).is_predicate = true;
    return Arg::of(OperandKind::kPredicate, static_cast<Register>(registers.size() - 1));
  }
};

}  // namespace warpsmith::codegen
