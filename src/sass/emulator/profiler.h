// Does the counting for one launch, whose blocks then run on one thread.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "sass/emulator/banks.h"
#include "sass/emulator/emulator.h"
#include "sass/emulator/program.h"

namespace warpsmith::emulator {

class Profiler {
 public:
  Profiler(const Program& program, std::span<const Region> regions);

  void issue(int warp, const DecodedWord& decoded);

  // The accesses of the instruction that was issued last. They are aligned and in bounds.
  void touch_global(const Pairs& addresses, Mask lanes, bool writes);
  void touch_global(std::uint64_t address, std::uint32_t size, bool writes);  // Of a bulk copy.
  void touch_shared(const Words& offsets, Mask lanes, std::uint32_t size, bool plain_load);

  Profile finish(const LaunchShape& shape) &&;

 private:
  class SectorSet {
   public:
    // Whether it is new.
    bool insert(std::uint64_t sector);

   private:
    static constexpr std::uint64_t kPageSectors = 4096;
    std::unordered_map<std::uint64_t, std::bitset<kPageSectors>> pages_;
  };

  void touch_sector(std::uint64_t address, bool writes);
  RegionProfile& region_of(std::uint64_t address);

  const Program& program_;
  std::vector<Region> regions_;
  std::vector<sass::ReuseCache> reuse_;  // For each warp of a cluster.
  SectorSet loaded_;
  SectorSet stored_;
  Profile profile_;

  // Of the last instruction. One with partial copies reads in several goes.
  Counts* counts_ = nullptr;
  std::vector<std::uint64_t> sectors_;
};

}  // namespace warpsmith::emulator
