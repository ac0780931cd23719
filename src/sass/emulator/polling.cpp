#include "sass/emulator/polling.h"

#include <algorithm>
#include <map>
#include <optional>

#include "sass/emulator/debug_builds.h"
#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

// How far apart a polling load and the instruction that shows its purpose may be. A debug build is mostly moves.
constexpr std::size_t kPollingReach = 48;
constexpr std::size_t kDebugPollingReach = 8 * kPollingReach;

// As atomicCAS calls __ullAtomicCAS in a debug build, and cuda::atomic has layers of its own.
constexpr int kMostWrappers = 8;

// Whether anything that the loop reads from memory decides where it goes. A value may be carried round it once.
bool is_steered_by_memory(std::span<const DecodedWord> loop) {
  SlotSet loaded;
  for (std::size_t step = 0; step < 2 * loop.size(); ++step) {
    const DecodedWord& decoded = loop[step % loop.size()];
    const sass::Instruction& instruction = decoded.instruction;
    const bool takes_value = slots_read(decoded).meets(loaded);
    const bool steers = instruction.find(Kind::kLabel) != nullptr || instruction.opcode == Opcode::kEXIT;
    if (instruction.opcode == Opcode::kCALL || (steers && takes_value)) return true;
    if (!instruction.is_guarded()) loaded &= ~decoded.written;
    if (takes_value || instruction.find(Kind::kAddress) != nullptr) loaded |= decoded.written;
  }
  return false;
}

// Such a loop waits for another thread if it yields, or if it stores nothing and every load is from a fixed address:
// were such a load not volatile, it would have been hoisted.
bool waits_for_others(std::span<const DecodedWord> loop) {
  SlotSet written;
  SlotSet addresses;
  bool has_effects = false;
  for (const DecodedWord& decoded : loop) {
    const sass::Instruction& instruction = decoded.instruction;
    if (instruction.opcode == Opcode::kYIELD) return true;
    const bool is_access = instruction.find(Kind::kAddress) != nullptr;
    has_effects = has_effects || instruction.opcode == Opcode::kBAR || (is_access && instruction.result_count == 0);
    written |= decoded.written;
    for (const sass::Access& read : decoded.footprint.reads()) {
      if (is_access && !decoded.touched.none()) add_slots(addresses, read);
    }
  }
  return !has_effects && (written & addresses).none();
}

// A loop with a body, such as a sleep, has its first test before it: the same load, with no barrier between.
void mark_first_tests(std::span<DecodedWord> before, std::span<const DecodedWord> loop) {
  for (std::size_t back = 1; back <= std::min(before.size(), kPollingReach); ++back) {
    DecodedWord& earlier = before[before.size() - back];
    const sass::Instruction& load = earlier.instruction;
    if (load.opcode == Opcode::kBAR) return;
    if (load.opcode != Opcode::kLDS) continue;
    earlier.polls |= std::ranges::any_of(loop, [&](const DecodedWord& test) {
      return test.instruction.opcode == load.opcode && test.instruction.source(0) == load.source(0);
    });
  }
}

// The number of instructions in the loop that this one closes, or 0.
std::size_t length_of_loop(const DecodedWord& last) {
  const sass::Operand* label = last.instruction.find(Kind::kLabel);
  if (label == nullptr || label->offset() >= 0) return 0;
  return static_cast<std::size_t>(-std::int64_t{label->offset()}) / sass::kWordBytes;
}

// Where the short loop that retries the instruction at `index` starts, or `index` if there is no such loop.
std::size_t start_of_retries(std::span<const DecodedWord> code, std::size_t index, std::size_t reach) {
  for (std::size_t last = index; last < std::min(code.size(), index + reach); ++last) {
    const std::size_t length = length_of_loop(code[last]);
    if (length != 0) return length <= std::min(reach, last + 1) ? std::min(index, last + 1 - length) : index;
  }
  return index;
}

// The compare-and-swaps, and the calls of functions that make one and leave it to their callers to try again.
class Swaps {
 public:
  Swaps(std::span<const DecodedWord> code, const CodeSpace& space) : code_(code), space_(space) {}

  bool has(const DecodedWord& decoded, int depth = 0) {
    const sass::Instruction& instruction = decoded.instruction;
    if (instruction.has(Mod::kCAS) || instruction.has(Mod::kCAST)) return true;
    if (instruction.opcode != Opcode::kCALL || depth == kMostWrappers) return false;
    const std::optional<std::uint32_t> entry = space_.index_at(space_.callee_at(decoded.index));
    if (!entry) return false;
    const auto [known, is_new] = wrappers_.emplace(*entry, false);
    if (!is_new) return known->second;
    const CodeSpace::Function& callee = space_.function_of(*entry);
    const auto body = code_.subspan(callee.first, callee.count);
    // The branch that ends every function is a loop of one.
    const auto loops = [](const DecodedWord& d) {
      return d.instruction.opcode == Opcode::kBRA && length_of_loop(d) > 1;
    };
    return known->second = std::ranges::none_of(body, loops) &&
                           std::ranges::any_of(body, [&](const DecodedWord& d) { return has(d, depth + 1); });
  }

 private:
  std::span<const DecodedWord> code_;
  const CodeSpace& space_;
  std::map<std::uint32_t, bool> wrappers_;  // By their first instructions.
};

}  // namespace

void mark_polling_loads(std::span<DecodedWord> code, const CodeSpace& space) {
  Swaps swaps{code, space};
  for (std::size_t last = 0; last < code.size(); ++last) {
    std::size_t first = last;
    if (swaps.has(code[last])) {
      const CodeSpace::Function& function = space.function_of(code[last].index);
      const std::size_t reach = is_from_debug_build(code[function.first]) ? kDebugPollingReach : kPollingReach;
      const auto is_boundary = [](Opcode opcode) { return opcode == Opcode::kBAR || opcode == Opcode::kMEMBAR; };
      // An atomic that releases has its fence inside the loop.
      first = start_of_retries(code.first(function.first + function.count), last, reach);
      while (first > function.first && last - first < reach && !is_boundary(code[first - 1].instruction.opcode))
        --first;
    } else if (const std::size_t length = length_of_loop(code[last]); length != 0) {
      if (code[last].instruction.opcode != Opcode::kBRA || length > std::min(kPollingReach, last + 1)) continue;
      const std::span<const DecodedWord> loop = code.subspan(last + 1 - length, length);
      if (!is_steered_by_memory(loop) || !waits_for_others(loop)) continue;
      first = last + 1 - length;
      mark_first_tests(code.first(first), loop);
    }
    for (; first < last; ++first) code[first].polls = true;
  }
}

}  // namespace warpsmith::emulator
