#include "sass/cubin/records.h"

#include <algorithm>
#include <array>

#include "sass/cubin/code_scan.h"

namespace warpsmith::sass {
namespace {

struct KnownAttribute {
  std::uint8_t attribute = 0;
  std::string_view name;
  // If not zero, the values come in groups of this many, with a code offset at `position` in each.
  std::uint8_t group = 0;
  std::uint8_t position = 0;
};

constexpr auto kKnownAttributes = std::to_array<KnownAttribute>({
    {0x1b, "MAXREG_COUNT"},
    {0x1d, "S2RCTAID_INSTR_OFFSETS", 1},
    {0x1e, "CRS_STACK_SIZE"},
    {0x25, "LD_CACHEMOD_INSTR_OFFSETS", 1},
    {0x27, "ATOM_SYS_INSTR_OFFSETS", 1},
    {0x28, "COOP_GROUP_INSTR_OFFSETS", 1},
    {0x29, "COOP_GROUP_MASK_REGIDS"},
    {0x2b, "WMMA_USED"},
    {0x2d, "ATOMF16_EMUL_INSTR_OFFSETS", 1},
    {0x2e, "ATOM16_EMUL_INSTR_REG_MAP", 2},
    {0x31, "INT_WARP_WIDE_INSTR_OFFSETS", 1},
    {0x35, "SW2861232_WAR"},
    {0x36, "SW_WAR"},
    {0x38, "NUM_MBARRIERS"},
    {0x39, "MBARRIER_INSTR_OFFSETS", 4},
    {0x3d, "CTA_PER_CLUSTER"},
    {0x3e, "EXPLICIT_CLUSTER"},
    {0x3f, "MAX_CLUSTER_RANK"},
    {0x41, "RESERVED_SMEM_USED"},
    {0x42, "RESERVED_SMEM_0_SIZE"},
    {0x44, "UNUSED_LOAD_BYTE_OFFSET", 2},
    {0x46, "SYSCALL_OFFSETS", 1},
    {0x47, "SW_WAR_MEMBAR_SYS_INSTR_OFFSETS", 1},
    {0x4a, "VRC_CTA_INIT_COUNT"},
    {0x50, "SPARSE_MMA_MASK"},
    {0x54, "REG_RECONFIG"},
    {0x55, "ANNOTATIONS", 2, 1},
});

const KnownAttribute* find_attribute(std::uint8_t attribute) {
  const auto* found = std::find_if(kKnownAttributes.begin(), kKnownAttributes.end(),
                                   [&](const KnownAttribute& known) { return known.attribute == attribute; });
  return found == kKnownAttributes.end() ? nullptr : found;
}

// ptxas lists the shuffles that it adds by itself, as for an atomic, in a record of their own.
std::vector<std::uint32_t> group_shuffles(const Function& function, std::vector<std::uint32_t> shuffles) {
  std::vector<std::uint32_t> listed;
  for (const Record& record : function.records) {
    if (record.attribute != attribute::kWarpWideOffsets) continue;
    listed.insert(listed.end(), record.values.begin(), record.values.end());
  }
  std::sort(listed.begin(), listed.end());
  std::erase_if(shuffles, [&](std::uint32_t at) { return std::binary_search(listed.begin(), listed.end(), at); });
  return shuffles;
}

}  // namespace

bool is_derived_attribute(std::uint8_t code) {
  using namespace attribute;
  constexpr std::array kDerived{kCtaidZUsed, kMaxThreads,     kParameterBank, kExterns,          kRequiredThreads,
                                kParameter,  kParameterBytes, kExitOffsets,   kIndirectBranches, kApiVersion,
                                kBarriers,   kLargeParameter, kMercuryVersion};
  return std::find(kDerived.begin(), kDerived.end(), code) != kDerived.end();
}

std::vector<Record> default_records(const Function& function, const CodeFacts& code) {
  using enum Record::Format;
  const Target& target = *function.body.target;
  std::vector<Record> records;
  records.reserve(7);
  if (target.sw2861232_workaround) records.push_back({attribute::kWorkaround2861232, kFlag, {}});
  if (!target.ampere_container) {
    records.push_back({attribute::kSparseMmaMask, kHalf, {0}});
    records.push_back({attribute::kWorkarounds, kWords, {target.workarounds}});
  }
  if (!function.is_kernel) return records;
  records.push_back({attribute::kMaxRegisters, kHalf, {0xff}});
  if (target.abi8_container) records.push_back({attribute::kInitialVirtualResources, kByte, {0}});
  if (code.reconverges) records.push_back({attribute::kConvergenceStack, kWords, {0}});
  if (std::vector<std::uint32_t> shuffles = group_shuffles(function, code.shuffle_offsets); !shuffles.empty()) {
    constexpr std::uint32_t kWholeWarp = 0xffff'ffff;
    records.push_back({attribute::kGroupMasks, kWords, std::vector(shuffles.size(), kWholeWarp)});
    records.push_back({attribute::kGroupOffsets, kWords, std::move(shuffles)});
  }
  return records;
}

std::string_view attribute_name(std::uint8_t attribute) {
  const KnownAttribute* known = find_attribute(attribute);
  return known != nullptr ? known->name : "";
}

std::optional<std::uint8_t> attribute_named(std::string_view name) {
  for (const KnownAttribute& known : kKnownAttributes) {
    if (known.name == name) return known.attribute;
  }
  return std::nullopt;
}

bool holds_code_offset(std::uint8_t attribute, std::size_t index) {
  const KnownAttribute* known = find_attribute(attribute);
  return known != nullptr && known->group != 0 && index % known->group == known->position;
}

}  // namespace warpsmith::sass
