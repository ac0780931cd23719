#include "sass/emulator/profiler.h"

#include <algorithm>

#include "core/fail.h"
#include "sass/emulator/block.h"
#include "sass/isa/resources.h"

namespace warpsmith::emulator {
namespace {

std::vector<OpcodeProfile> by_opcode(const Program& program, std::span<const Counts> counts) {
  std::vector<OpcodeProfile> opcodes(static_cast<std::size_t>(sass::Opcode::kCount));
  for (const DecodedWord& decoded : program.code()) {
    OpcodeProfile& opcode = opcodes[static_cast<std::size_t>(decoded.instruction.opcode)];
    opcode.mnemonic = sass::name_of(decoded.instruction.opcode);
    opcode.warp_instructions += counts[decoded.index].warp_instructions;
  }
  std::erase_if(opcodes, [](const OpcodeProfile& opcode) { return opcode.warp_instructions == 0; });
  std::ranges::stable_sort(opcodes, std::greater{}, &OpcodeProfile::warp_instructions);
  return opcodes;
}

}  // namespace

bool Profiler::SectorSet::insert(std::uint64_t sector) {
  auto seen = pages_[sector / kPageSectors][sector % kPageSectors];
  const bool is_new = !seen;
  seen = true;
  return is_new;
}

Profiler::Profiler(const Program& program, std::span<const Region> regions)
    : program_{program}, regions_{regions.begin(), regions.end()} {
  profile_.instructions.resize(program.code().size());
  for (const Region& region : regions) profile_.regions.push_back({std::string{region.name}});
}

void Profiler::issue(int warp, const DecodedWord& decoded) {
  if (warp >= std::ssize(reuse_)) reuse_.resize(warp + 1);
  counts_ = &profile_.instructions[decoded.index];
  sectors_.clear();
  ++counts_->warp_instructions;
  counts_->issue_cycles += decoded.cycles;
  if (reuse_[warp].conflicts_on(decoded.ports)) ++counts_->register_conflicts;
  reuse_[warp].read(decoded.ports);
}

// Of regions that overlap, the first.
RegionProfile& Profiler::region_of(std::uint64_t address) {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    const std::span<const std::byte> bytes = regions_[i].bytes;
    if (address - reinterpret_cast<std::uintptr_t>(bytes.data()) < bytes.size()) return profile_.regions[i];
  }
  WS_UNREACHABLE();
}

void Profiler::touch_sector(std::uint64_t address, bool writes) {
  Traffic& traffic = writes ? counts_->stores : counts_->loads;
  if (sectors_.empty()) ++traffic.requests;
  const std::uint64_t sector = address / kSectorBytes;
  if (std::find(sectors_.rbegin(), sectors_.rend(), sector) != sectors_.rend()) return;
  sectors_.push_back(sector);
  ++traffic.sectors;
  const bool is_new = (writes ? stored_ : loaded_).insert(sector);
  RegionProfile& region = region_of(address);
  for (Sectors* sectors : {writes ? &region.stored : &region.loaded, writes ? &profile_.stored : &profile_.loaded}) {
    ++sectors->requested;
    sectors->distinct += is_new ? 1 : 0;
  }
}

void Profiler::touch_global(const Pairs& addresses, Mask lanes, bool writes) {
  for_lanes(lanes, [&](int lane) { touch_sector(addresses[lane], writes); });
}

void Profiler::touch_global(std::uint64_t address, std::uint32_t size, bool writes) {
  for (std::uint64_t next = address; next < address + size; next = (next / kSectorBytes + 1) * kSectorBytes) {
    touch_sector(next, writes);
  }
}

void Profiler::touch_shared(const Words& offsets, Mask lanes, std::uint32_t size, bool plain_load) {
  const Wavefronts wavefronts = shared_wavefronts(offsets, lanes, size, plain_load);
  ++counts_->shared_requests;
  counts_->shared_wavefronts += wavefronts.taken;
  counts_->bank_conflicts += wavefronts.taken - wavefronts.least;
}

Profile Profiler::finish(const LaunchShape& shape) && {
  const sass::Kernel& kernel = program_.kernel();
  for (const Counts& counts : profile_.instructions) profile_.total += counts;
  profile_.opcodes = by_opcode(program_, profile_.instructions);
  profile_.instructions.resize(sass::without_padding(*kernel.target, kernel.code).size());
  profile_.occupancy = occupancy_of(kernel, shape);
  return std::move(profile_);
}

}  // namespace warpsmith::emulator
