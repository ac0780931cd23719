// A form is an opcode with its modifiers and its kinds of operand. It tells the back end how to encode and time an
// instruction, whatever its registers and values are. A kernel has few forms, and each thread caches those that it has
// met, so sass/isa is asked only once about each.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "sass/codegen/machine/machine.h"
#include "sass/isa/pipes.h"
#include "sass/isa/reuse.h"
#include "sass/isa/stencil.h"
#include "sass/isa/timing.h"

namespace warpsmith::codegen {

// A slot is a physical register. The predicates come first, then the general registers, and then the uniform ones.
using Slot = std::uint16_t;
inline constexpr int kFirstGeneralSlot = 8;
inline constexpr int kFirstUniformSlot = kFirstGeneralSlot + 256;
inline constexpr int kUniformSlots = 64;
inline constexpr int kSlots = kFirstUniformSlot + kUniformSlots;

// A name is a register before allocation. The uniform registers come first, and then the virtual ones.
struct Name {
  std::uint32_t index = 0;

  Register virtual_register() const { return index - kUniformSlots; }
  Name operator+(int components) const { return {index + components}; }
  Name operator-(int components) const { return {index - components}; }
};

constexpr Name name_of(Register r) { return {r + kUniformSlots}; }

// A vector or a span that only a Name can index.
template <typename Items>
struct ByName {
  Items items;

  auto& operator[](Name name) { return items[name.index]; }
  const auto& operator[](Name name) const { return items[name.index]; }
};

// One register that a form reads or writes.
struct RegisterRef {
  sass::Word weight;  // What each slot adds to the word. Only a bundle's first component has one.
  std::uint8_t arg = 0;
  std::int8_t arg_mask = -1;  // Zero for the memory descriptor, which no operand names.
  std::uint8_t first_name = 0;
  std::uint8_t row = 0;  // In sass::Distances.
  std::uint8_t column = 0;
  bool late = false;

  // The scheduler treats this access as one of `like_column` that comes `lead` cycles sooner.
  std::uint8_t lead = 0;
  std::uint8_t like_column = 0;

  template <typename Arity>
  Name name_in(const MachineInstr& instr, Arity arity) const {
    return {(arity.plain ? instr.args[arg].value : instr.args[arg].value & arg_mask) + first_name};
  }
};

// The state, besides registers, that keeps instructions in order. Each is one bit of a set.
enum Effect : std::uint8_t { kGlobalMemory = 1, kSharedMemory = 2, kLiveThreads = 4 };
inline constexpr int kEffects = 3;

struct Form {
  static constexpr int kMaxRefs = 16;
  static constexpr int kPaddedRefs = 4;
  static constexpr int kMaxValues = 4;
  static constexpr std::uint8_t kOffset = 0xff;

  struct Value {
    sass::ValueGap gap;
    std::uint8_t arg = 0;  // Or kOffset.

    std::uint32_t in(const MachineInstr& instr) const { return arg == kOffset ? instr.offset : instr.args[arg].value; }
  };

  sass::Word word;  // The encoding without registers. Adding each ref's slot times its weight puts them in.
  Opcode opcode = Opcode::kNOP;
  std::uint8_t write_count = 0;
  std::uint8_t ref_count = 0;
  std::uint8_t value_count = 0;
  std::uint8_t observes = 0;  // Effects.
  std::uint8_t changes = 0;
  std::uint8_t plain_refs = 0;  // ref_count for plain arithmetic (one result, fixed latency, no effects), else 0.
  bool has_three_ports = false;
  std::array<std::uint8_t, sass::kOperandPorts> port_refs{};  // The ref that each port may reuse, or zero.
  bool guarded = false;
  bool collective = false;
  bool never_yields = false;
  std::uint8_t yields_above = 0;  // The longest stall with which it keeps the warp issuing.

  sass::Queue queue = sass::Queue::kNone;
  sass::PipeUse pipe;
  std::uint8_t least_stall = 1;
  std::uint8_t settling = 0;  // The cycles after which any instruction may use its results, margins for products aside.
  std::uint8_t lingering = 0;  // The cycles for which no fixed-latency write may overwrite its sources.

  // Estimates of variable latencies: the cycles until it has read its sources, and until it has written its results.
  std::uint8_t read_time = 1;
  std::uint16_t write_time = 0;

  std::array<Value, kMaxValues> values;
  // The writes come first, and the guard last. Plain arithmetic repeats its last read up to kPaddedRefs.
  std::array<RegisterRef, kMaxRefs> refs;

  bool is_queued() const { return queue != sass::Queue::kNone; }
  bool writes_from_afar() const { return is_queued() || pipe.pipe == sass::Pipe::kTensor; }
};

// Most instructions are plain arithmetic. A pass that goes through with_arity is compiled once more for each plain
// arity, with its loops unrolled and its special cases left out.
template <int kRefs>
struct PlainArity {
  static constexpr bool plain = true;
  static constexpr int writes = 1;
  static constexpr int refs = kRefs;
};

struct AnyArity {
  static constexpr bool plain = false;
  int writes;
  int refs;
};

template <typename Visit>
[[gnu::always_inline]] inline void with_arity(const Form& form, Visit visit) {
  if (form.plain_refs == 3) return visit(PlainArity<3>{});
  if (form.plain_refs == 2) return visit(PlainArity<2>{});
  if (form.plain_refs == 4) return visit(PlainArity<4>{});
  if (form.plain_refs == 1) return visit(PlainArity<1>{});
  visit(AnyArity{form.write_count, form.ref_count});
}

// For a pass that may see a read twice, and does so little with one that guessing their count would cost more.
template <typename Visit>
[[gnu::always_inline]] inline void with_padded_arity(const Form& form, Visit visit) {
  if (form.plain_refs >= 2 && form.plain_refs <= Form::kPaddedRefs) return visit(PlainArity<Form::kPaddedRefs>{});
  visit(AnyArity{form.write_count, form.ref_count});
}

// A hash table from instructions to their forms.
class Forms {
 public:
  // The calling thread's table for the target, which lasts as long as the thread.
  static Forms& of(const sass::Target& target);

  explicit Forms(const sass::Target& target) : target_{target}, entries_(kFirstCapacity) {}

  const Form& operator[](const MachineInstr& instr) {
    const Entry& entry = entry_for(key_of(instr));
    return entry.form ? *entry.form : learn(instr);
  }

 private:
  static constexpr std::size_t kFirstCapacity = 512;

  struct Key {
    std::uint64_t head = 0;  // The opcode, the counts, the first modifier and the guard's shape.
    std::uint64_t mods = 0;  // The last four.
    std::uint64_t shape = 0;

    bool operator==(const Key&) const = default;
  };

  struct Entry {
    Key key;
    std::unique_ptr<Form> form;
  };

  static Key key_of(const MachineInstr& instr) {
    static_assert(offsetof(MachineInstr, mods) == 4 && sizeof(MachineInstr::Mods) == sizeof(Mod) + sizeof(Key::mods));
    Key key{.shape = instr.shape};
    std::memcpy(&key.head, &instr, sizeof key.head);
    key.head = (key.head >> 8 << 24) + instr.guard().flags * 2U + (instr.guard().value == kNoRegister ? 1 : 0);
    std::memcpy(&key.mods, &instr.mods[1], sizeof key.mods);
    return key;
  }

  // Finds the key's entry, or else the empty entry where it belongs.
  Entry& entry_for(const Key& key) {
    constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    for (std::uint64_t at = (((key.head + key.mods) * kGoldenRatio >> 24) ^ key.shape) * kGoldenRatio >> 48;; ++at) {
      Entry& entry = entries_[at & last_entry_];
      if (entry.key == key || !entry.form) return entry;
    }
  }

  const Form& learn(const MachineInstr& instr);

  sass::Target target_;
  std::vector<Entry> entries_;  // At most a quarter are used.
  std::size_t last_entry_ = kFirstCapacity - 1;
  std::size_t count_ = 0;
};

}  // namespace warpsmith::codegen
