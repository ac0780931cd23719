// The attributes of `.nv.info` records. Names are cuobjdump's, and layouts are read from ptxas's output.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sass/cubin/module.h"

namespace warpsmith::sass {

struct CodeFacts;

// Those that the reader and the writer interpret.
namespace attribute {
inline constexpr std::uint8_t kCtaidZUsed = 0x04;
inline constexpr std::uint8_t kMaxThreads = 0x05;
inline constexpr std::uint8_t kParameterBank = 0x0a;
inline constexpr std::uint8_t kExterns = 0x0f;
inline constexpr std::uint8_t kRequiredThreads = 0x10;
inline constexpr std::uint8_t kFrameSize = 0x11;
inline constexpr std::uint8_t kMinStackSize = 0x12;
inline constexpr std::uint8_t kParameter = 0x17;
inline constexpr std::uint8_t kParameterBytes = 0x19;
inline constexpr std::uint8_t kMaxRegisters = 0x1b;
inline constexpr std::uint8_t kExitOffsets = 0x1c;
inline constexpr std::uint8_t kConvergenceStack = 0x1e;
inline constexpr std::uint8_t kGroupOffsets = 0x28;
inline constexpr std::uint8_t kGroupMasks = 0x29;
inline constexpr std::uint8_t kRegisters = 0x2f;
inline constexpr std::uint8_t kWarpWideOffsets = 0x31;
inline constexpr std::uint8_t kIndirectBranches = 0x34;
inline constexpr std::uint8_t kWorkaround2861232 = 0x35;
inline constexpr std::uint8_t kWorkarounds = 0x36;
inline constexpr std::uint8_t kApiVersion = 0x37;
inline constexpr std::uint8_t kMbarrierOffsets = 0x39;
inline constexpr std::uint8_t kClusterShape = 0x3d;
inline constexpr std::uint8_t kExplicitCluster = 0x3e;
inline constexpr std::uint8_t kMaxClusterBlocks = 0x3f;
inline constexpr std::uint8_t kLargeParameter = 0x45;
inline constexpr std::uint8_t kInitialVirtualResources = 0x4a;
inline constexpr std::uint8_t kBarriers = 0x4c;
inline constexpr std::uint8_t kSparseMmaMask = 0x50;
inline constexpr std::uint8_t kMercuryVersion = 0x5f;
}  // namespace attribute

// Whether the writer always makes this record from the function, so that it has no place in Function::records.
bool is_derived_attribute(std::uint8_t attribute);

// What the writer gives a function that has no record of the same attribute.
std::vector<Record> default_records(const Function& function, const CodeFacts& code);

// Such as "MAXREG_COUNT", for the attributes that ptxas is known to write. Otherwise empty.
std::string_view attribute_name(std::uint8_t attribute);
std::optional<std::uint8_t> attribute_named(std::string_view name);

// Whether the value at `index` of such a record is the offset of an instruction, which an edit would move.
bool holds_code_offset(std::uint8_t attribute, std::size_t index);

}  // namespace warpsmith::sass
