// The one timing model, which the scheduler obeys, the checker proves and the emulator enforces.
//
// The distance between two instructions is the sum of the stalls from the first up to, but not including, the second.
// Each function of two accesses gives the least distance, 1 or more, if they touch the same register. Where the earlier
// access is `late`, no distance is enough without a scoreboard as well.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "sass/isa/footprint.h"
#include "sass/isa/instruction.h"
#include "sass/isa/target.h"
#include "sass/isa/traits.h"

namespace warpsmith::sass {

inline constexpr int kMaxStall = 15;
inline constexpr int kMaxStallWithoutYield = 11;

// The least distance from a BAR to the next access to memory, or transfer of control.
inline constexpr int kAfterBarrier = 6;

// The least distance from an instruction that takes a scoreboard to one that waits on it.
inline constexpr int kScoreboardSetup = 2;

// No function here gives more.
inline constexpr int kLongestDistance = 40;

// write_after_read gives no more.
inline constexpr int kLongestReadDistance = 7;

int read_after_write(const Target& target, const Access& write, const Access& read);
int write_after_write(const Target& target, const Access& first, const Access& second, bool first_is_guarded = true);
int write_after_read(const Target& target, const Access& read, const Access& write);

struct Cautions;
struct FamilyTiming;

// The distances from a write as a table, for a compiler that sorts each kind of access once and looks up many.
class Distances {
 public:
  struct Entry {
    std::uint8_t read = 1;
    std::uint8_t write = 1;
    std::uint8_t guarded_write = 1;  // Enough that whatever keeps its distance from this is safe from the first too.
  };

  static const Distances& of(const Target& target);

  // The same, lengthened by the target's cautions (cautions.h). Those about tensor cores would slow other code too,
  // through `longest` and `guarded_write`, so they are only for a kernel that has products.
  static const Distances& to_generate(const Target& target, bool has_products);

  // Of the earlier write, and of the later access to the same register.
  static constexpr std::uint8_t row_of(const Access& write) {
    return static_cast<int>(write.file) * (kPorts + 1) + (write.late ? kPorts : static_cast<int>(write.port));
  }
  static constexpr std::uint8_t column_of(const Access& access) {
    return static_cast<int>(access.port) + (access.late ? kPorts : 0);
  }

  const Entry& at(int row, int column) const { return entries_[row][column]; }

  // After this distance, the write is safe from any later access.
  int longest(int row) const { return longest_[row]; }

 private:
  static constexpr int kRows = kFiles * (kPorts + 1);

  // Which of the target's cautions a table has.
  enum Care : std::uint8_t { kNoCautions, kAllButProducts, kAllCautions, kCares };

  // Each table is worked out when it is first wanted.
  static const Distances& of(const Target& target, Care care);
  template <std::size_t kFamily, std::size_t kCare>
  static const Distances& table();

  Distances(const FamilyTiming& family, const Cautions& cautions);

  std::array<std::array<Entry, 2 * kPorts>, kRows> entries_{};
  std::array<std::uint8_t, kRows> longest_{};
};

// ptxas leaves the barriers off some variable-latency instructions and waits for a later one instead. These say whether
// an instruction in the queue `earlier` has read its sources, or written its results, by the time that one issued after
// it in `later` has. The later one then needs no wait to overwrite the same registers, either.
bool reads_in_order(Queue earlier, Queue later);
bool writes_in_order(Queue earlier, Queue later);

// Whether every earlier access to shared memory has read its sources once the warp is past this instruction. ptxas
// relies on that after a BAR.SYNC that blocks at once.
bool drains_shared_reads(const Instruction& instruction);

// The least stall that an instruction needs whatever follows it, such as 5 for a branch. At least 1.
int least_stall(const Target& target, const Instruction& instruction);

// The cycles that a control code really holds the warp for, which for a stall of 0, or of 12 or more without a yield,
// is not its stall.
int cycles(const Control& control);

// Whether ptxas always lets the warp keep issuing after this instruction. Its stall must then be 11 or less.
inline bool never_yields(Opcode opcode) { return (traits_of(opcode) & trait::kNeverYields) != 0; }

// Whether ptxas always lets another warp go next after this instruction.
inline bool always_yields(Opcode opcode) { return (traits_of(opcode) & trait::kAlwaysYields) != 0; }

// Why the instruction's control code is illegal and what would do, or nothing if it is legal.
std::string control_fault(const Target& target, const Instruction& instruction);

}  // namespace warpsmith::sass
