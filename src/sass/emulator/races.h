// Finds the races of one cluster, in its shared memory and in global memory, and its reads of unwritten shared memory.
//
// Two accesses race if they overlap, one writes, they are not both atomic, and nothing orders them. A write of the
// value that another thread has just written is let be, since every order gives the same memory. An asynchronous access
// is recorded when it begins, and is behind a thread only once that thread knows of a wait for it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sass/emulator/grid.h"
#include "sass/emulator/ordering.h"
#include "sass/emulator/poison.h"
#include "sass/emulator/shadow.h"
#include "sass/emulator/stream.h"

namespace warpsmith::emulator {

// One thread's access, as the race detector needs to know it.
struct Probe {
  std::uint64_t address = 0;  // From the start of the cluster's shared memory, or global.
  std::uint32_t size = 0;
  bool shared = false;
  bool reads = false;
  bool writes = false;
  bool changes = true;    // What it writes differs from what is there.
  bool polls = false;     // See DecodedWord::polls.
  bool detached = false;  // It is to shared memory, and the block that owns that could exit before it is over.
  Proxy proxy = Proxy::kGeneric;
  Visit visit;
};

class Races {
 public:
  // Each block has `shared_bytes`, which are a whole number of pages.
  Races(Grid& grid, int blocks, int block_warps, std::size_t shared_bytes);

  void reset(std::uint64_t cluster);

  Ordering& ordering() { return ordering_; }
  Poison& poison(int warp) { return poison_[warp]; }

  // Faults if the access races. It must be called before a write takes place. False if it reads unwritten memory.
  bool check(const Probe& probe);

  // A quick `check` of one aligned access for each lane, all to the same memory, in the usual case: what came before is
  // behind the whole warp, and what is read is defined. The probe is lane 0's, and may not poll, be atomic or detached.
  // It stops at the first lane that is not so plain, and gives that lane and those after it, which `check` must see.
  Mask check_plain(const Probe& probe, const Pairs& addresses, Mask lanes);

  // A bit for each byte of a read of shared memory that finds no defined value.
  Mask unwritten_bytes(const Probe& probe);

  // The same as `check`, of any number of bytes.
  void check_range(Probe probe);

  Agent add_agent(Stream stream);
  Agent agent_of(int warp, Stream stream);

  // The warp has waited for what the stream began up to this time.
  void finish(int warp, Stream stream, Time time);

  // An access to the shared memory of a block that may not be over when the block exits, knowing what `clock` says.
  std::optional<Visit> unfinished_in(int rank, const Clock& clock) const;

  // What would put an asynchronous access behind the thread that began it.
  const char* wait_for(const Visit& visit) const;

  void fence(int warp);
  void acquire(int warp, bool global);
  void acquire_fences(std::uint64_t count) { fences_seen_ = std::max(fences_seen_, count); }

  // The proxy fence for one tensor map.
  void acquire_map(int warp, std::uint64_t address);

 private:
  void note_detached(const Probe& probe);
  void require_proxy_fence(const Visit& writer, const Probe& probe) const;
  const char* remedy(const Visit& earlier, const Visit& current) const;
  bool was_map_acquired(std::uint64_t address, Time written) const;
  bool is_library_scratch(const Probe& probe) const;
  bool check_in(ShadowPage& page, const Probe& probe);
  void read_unwritten(const Probe& probe, std::uint32_t first, std::uint32_t end);
  void check_write(ShadowPage& page, std::uint32_t cell, const Probe& probe);
  void check_read(ShadowPage& page, std::uint32_t cell, const Probe& probe);
  int first_of_warpgroup(int warp) const { return warp - warp % block_warps_ % kWarpgroupWarps; }
  GlobalMemory::Page& global_page(std::uint64_t address);
  Visit* place_among(ShadowPage::Readers& readers, const Visit& visit) const;
  template <bool kShared, bool kWrites>
  Mask check_plain_as(const Probe& probe, const Pairs& addresses, Mask lanes);
  bool precedes(const Visit& earlier, const Visit& current) const;
  bool conflicts(const Visit& earlier, const Visit& current) const;
  std::string place_of(const Probe& probe) const;
  [[noreturn]] void report(const Probe& probe, const Visit& earlier, bool earlier_writes) const;

  Grid& grid_;
  Ordering ordering_;
  int block_warps_;
  std::size_t shared_bytes_;
  std::uint32_t cluster_ = 0;
  std::uint64_t fences_seen_ = 0;  // Of the grid.
  std::vector<ShadowPage> shared_;
  std::vector<Poison> poison_;
  std::map<std::uint64_t, Time> acquired_maps_;          // When each last was.
  std::array<GlobalMemory::Page*, 509> recent_pages_{};  // A prime number of them, since strides are powers of two.
  std::vector<Stream> streams_;                          // Of the agents that follow the warps.
  std::vector<std::array<Agent, kWarpStreams>> agents_;  // Of each warp; 0 until it is used.
  std::vector<std::vector<Visit>> detached_;             // For each block, the latest of each agent.
};

}  // namespace warpsmith::emulator
