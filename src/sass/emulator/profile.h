// What a launch asks of a GPU, counted by the emulator. These are counts and not times: no cache, latency or overlap of
// warps is modelled. docs/reference/emulator.md gives each rule.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sass/isa/kernel.h"
#include "sass/isa/occupancy.h"

namespace warpsmith::emulator {

inline constexpr int kSectorBytes = 32;

// A request is one instruction of one warp. Its sectors are the aligned pieces of global memory that its lanes touch.
struct Traffic {
  std::uint64_t requests = 0;
  std::uint64_t sectors = 0;

  bool operator==(const Traffic&) const = default;
};

struct Counts {
  std::uint64_t warp_instructions = 0;  // Issued, whether or not a guard let any thread take part.
  std::uint64_t issue_cycles = 0;       // The sum of their stall counts.
  Traffic loads;
  Traffic stores;  // With the atomics.
  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;   // Passes through the 32 banks.
  std::uint64_t bank_conflicts = 0;      // The passes beyond those that the width of the accesses needs.
  std::uint64_t register_conflicts = 0;  // Instructions that read three registers from one bank.

  Counts& operator+=(const Counts& other);
  bool operator==(const Counts&) const = default;
};

// The sectors of all requests, and how many differ, which is the fewest that could move the same bytes.
struct Sectors {
  std::uint64_t requested = 0;
  std::uint64_t distinct = 0;

  bool operator==(const Sectors&) const = default;
};

struct RegionProfile {
  std::string name;
  Sectors loaded;
  Sectors stored;

  bool operator==(const RegionProfile&) const = default;
};

struct OpcodeProfile {
  std::string_view mnemonic;
  std::uint64_t warp_instructions = 0;

  bool operator==(const OpcodeProfile&) const = default;
};

struct Profile {
  Counts total;
  Sectors loaded;
  Sectors stored;
  std::vector<Counts> instructions;    // One for each word of the code, without its closing branch and padding.
  std::vector<OpcodeProfile> opcodes;  // Those that were issued, the commonest first.
  std::vector<RegionProfile> regions;  // The launch's, then the kernel's own variables.
  sass::Occupancy occupancy;

  bool operator==(const Profile&) const = default;
};

struct LineProfile {
  std::optional<sass::SourceLine> line;  // Nothing for the instructions that have none.
  Counts counts;
};

// The counts of each of the user's own lines that ran, in order of file and number. Empty if the kernel has no lines.
std::vector<LineProfile> counts_by_line(const sass::Kernel& kernel, const Profile& profile);

// A few lines of totals: by buffer, by opcode and by source line.
std::string summary(const sass::Kernel& kernel, const Profile& profile);

// The kernel's instructions, one to a line, each with its counts.
std::string annotated_listing(const sass::Kernel& kernel, const Profile& profile);

}  // namespace warpsmith::emulator
