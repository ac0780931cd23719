#include "sass/emulator/races.h"

#include <algorithm>
#include <mutex>

#include "sass/emulator/block.h"
#include "sass/emulator/fault.h"
#include "sass/emulator/tensor_map.h"

namespace warpsmith::emulator {

Races::Races(Grid& grid, int blocks, int block_warps, std::size_t shared_bytes)
    : grid_(grid),
      block_warps_(block_warps),
      shared_bytes_(shared_bytes),
      shared_(blocks * shared_bytes / ShadowPage::kBytes),
      poison_(static_cast<std::size_t>(blocks) * block_warps),
      agents_(poison_.size()),
      detached_(blocks) {}

void Races::reset(std::uint64_t cluster) {
  ordering_.reset(static_cast<int>(agents_.size()));
  cluster_ = static_cast<std::uint32_t>(cluster);
  fences_seen_ = 0;
  for (ShadowPage& page : shared_) page.clear();
  for (Poison& poison : poison_) poison.reset();
  streams_.clear();
  acquired_maps_.clear();
  for (auto& agents : agents_) agents = {};
  for (auto& visits : detached_) visits.clear();
}

Agent Races::add_agent(Stream stream) {
  const std::size_t agent = agents_.size() + streams_.size();
  if (agent > Visit::kMostAgents) {
    fault(errors::kNotEmulated, 0, "the checks cannot follow copies on so many mbarriers; turn them off");
  }
  streams_.push_back(stream);
  return static_cast<Agent>(agent);
}

Agent Races::agent_of(int warp, Stream stream) {
  if (stream == Stream::kProducts) warp = first_of_warpgroup(warp);
  Agent& agent = agents_[warp][static_cast<int>(stream)];
  if (agent == 0) agent = add_agent(stream);
  return agent;
}

void Races::finish(int warp, Stream stream, Time time) {
  if (time != Visit::kNever) ordering_.finish(warp, agent_of(warp, stream), time);
}

void Races::fence(int warp) {
  ordering_.fence(warp);
  grid_.fences().add(cluster_, ordering_.now(), grid_.barrier() != nullptr);
}

void Races::acquire(int warp, bool global) {
  ordering_.acquire(warp);
  if (global) acquire_fences(grid_.fences().count());
}

void Races::acquire_map(int warp, std::uint64_t address) {
  ordering_.fence(warp, Proxy::kTensorMap);
  acquired_maps_[address] = ordering_.now();
}

bool Races::was_map_acquired(std::uint64_t address, Time written) const {
  const auto map = acquired_maps_.lower_bound(address - (sizeof(TensorMapBytes) - 1));
  return map != acquired_maps_.end() && map->first <= address && map->second >= written;
}

[[gnu::always_inline]] inline bool Races::precedes(const Visit& earlier, const Visit& current) const {
  if (!earlier.happened()) return true;
  if (earlier.cluster != current.cluster)
    return fences_seen_ != 0 && grid_.fences().cover(earlier.cluster, earlier.time, fences_seen_);
  if (earlier.agent != 0) return earlier.time <= ordering_.clock(current.thread / kWarpSize).of(earlier.agent);
  return ordering_.precedes(earlier.thread, earlier.time, current.thread);
}

inline bool Races::conflicts(const Visit& earlier, const Visit& current) const {
  return !(earlier.atomic && current.atomic) && !precedes(earlier, current);
}

// Keeps the two readers that are furthest apart: of different clusters, or else of different warps. One that is
// asynchronous and still under way is the likeliest to be overtaken, so it gives way only to another such.
[[gnu::always_inline]] inline Visit* Races::place_among(ShadowPage::Readers& readers, const Visit& visit) const {
  auto& [first, second] = readers;
  const bool own_cluster = first.cluster == visit.cluster;
  if ((own_cluster && first.time == visit.time) || (visit.atomic && first.happened())) return nullptr;
  if (first.atomic || (own_cluster && first.agent != 0 && first.agent == visit.agent) || precedes(first, visit))
    return &first;
  if (own_cluster && second.happened() && second.cluster != visit.cluster) return nullptr;
  return second.agent == 0 || visit.agent != 0 || !own_cluster || precedes(second, visit) ? &second : nullptr;
}

inline GlobalMemory::Page& Races::global_page(std::uint64_t address) {
  GlobalMemory::Page*& page = recent_pages_[address / ShadowPage::kBytes % recent_pages_.size()];
  if (page == nullptr || address - page->base >= ShadowPage::kBytes) page = &grid_.memory().page_of(address);
  return *page;
}

[[gnu::noinline]] bool Races::check(const Probe& probe) {
  if (probe.detached) note_detached(probe);
  if (probe.shared) return check_in(shared_[probe.address / ShadowPage::kBytes], probe);
  GlobalMemory::Page& page = global_page(probe.address);
  if (!grid_.is_parallel()) return check_in(page.shadow, probe);
  const std::scoped_lock lock{page};
  if (probe.writes && page.original.empty()) grid_.memory().keep_original(page);
  return check_in(page.shadow, probe);
}

template <bool kShared, bool kWrites>
[[gnu::noinline, gnu::flatten]] Mask Races::check_plain_as(const Probe& probe, const Pairs& addresses, Mask lanes) {
  const Visit visit = probe.visit;
  const std::uint32_t size = probe.size;
  const Proxy proxy = probe.proxy;
  const Clock& clock = ordering_.clock(visit.thread / kWarpSize);
  const auto is_behind = [&](const Visit& earlier) {
    return earlier.time <= (earlier.agent != 0 ? clock.of(earlier.agent) : clock.of(earlier.thread / kWarpSize, proxy));
  };
  const auto is_plain = [&](ShadowPage& page, std::uint32_t cell) {
    if constexpr (!kShared) return !page.has_writers();
    if constexpr (!kWrites) return page.writer(cell).defines() && is_behind(page.writer(cell));
    return is_behind(page.writer(cell)) && (!page.has_readers() || std::ranges::all_of(page.readers(cell), is_behind));
  };
  const auto try_lane = [&](ShadowPage& page, int lane) {
    const ShadowPage::Cells cells = page.cells(addresses[lane] % ShadowPage::kBytes, size);
    for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) {
      if (!is_plain(page, cell)) return false;
    }
    Visit own = visit;
    own.thread += lane;
    for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) {
      // Copying `own` whole would stall on the narrow store to it.
      if (Visit* place = kWrites ? &page.writer(cell) : place_among(page.readers(cell), own)) {
        *place = probe.visit;
        place->thread = own.thread;
      }
    }
    return true;
  };
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = first_lane(lanes);
    if constexpr (kShared) {
      if (!try_lane(shared_[addresses[lane] / ShadowPage::kBytes], lane)) break;
    } else {
      GlobalMemory::Page& page = global_page(addresses[lane]);
      const auto lock = grid_.is_parallel() ? std::unique_lock{page} : std::unique_lock<GlobalMemory::Page>{};
      if (!try_lane(page.shadow, lane)) break;
    }
  }
  return lanes;
}

Mask Races::check_plain(const Probe& probe, const Pairs& addresses, Mask lanes) {
  if (!probe.shared) return probe.writes ? lanes : check_plain_as<false, false>(probe, addresses, lanes);
  return probe.writes ? check_plain_as<true, true>(probe, addresses, lanes)
                      : check_plain_as<true, false>(probe, addresses, lanes);
}

Mask Races::unwritten_bytes(const Probe& probe) {
  ShadowPage& page = shared_[probe.address / ShadowPage::kBytes];
  const ShadowPage::Cells cells = page.cells(probe.address % ShadowPage::kBytes, probe.size);
  const std::uint32_t cell_bytes = probe.size / (cells.end - cells.first);
  Mask bytes = 0;
  for (std::uint32_t byte = 0; byte < probe.size; ++byte) {
    if (!page.writer(cells.first + byte / cell_bytes).defines()) bytes |= Mask{1} << byte;
  }
  return bytes;
}

void Races::check_range(Probe probe) {
  for (const std::uint64_t end = probe.address + probe.size; probe.address < end; probe.address += probe.size) {
    const std::uint64_t page_end = (probe.address / ShadowPage::kBytes + 1) * ShadowPage::kBytes;
    probe.size = static_cast<std::uint32_t>(std::min(end, page_end) - probe.address);
    check(probe);
  }
}

void Races::note_detached(const Probe& probe) {
  const Visit& visit = probe.visit;
  const int warp = visit.thread / kWarpSize;
  const auto rank = static_cast<int>(probe.address / shared_bytes_);
  bool has_started = rank == warp / block_warps_;
  for (int other = rank * block_warps_; !has_started && other < (rank + 1) * block_warps_; ++other) {
    has_started = ordering_.clock(warp).of(other) != Visit::kNever;
  }
  if (!has_started) {
    fault(errors::kSharedLifetime, visit.thread % kWarpSize,
          "uses {}, but that block may not have started; put a cluster barrier first", place_of(probe));
  }
  std::vector<Visit>& visits = detached_[rank];
  const std::size_t agent = visit.agent != 0 ? visit.agent : warp;
  if (agent >= visits.size()) visits.resize(agent + 1);
  visits[agent] = visit;
}

std::optional<Visit> Races::unfinished_in(int rank, const Clock& clock) const {
  for (int agent = 0; const Visit& visit : detached_[rank]) {
    if (visit.time > clock.of(agent++)) return visit;
  }
  return std::nullopt;
}

// CUTLASS puts no fence between cp.async and a wgmma that reads its data, so only a thread's own stores need one.
void Races::require_proxy_fence(const Visit& writer, const Probe& probe) const {
  const Visit& visit = probe.visit;
  if (writer.agent != 0 || writer.cluster != visit.cluster || !precedes(writer, visit)) return;
  const bool is_map = probe.proxy == Proxy::kTensorMap;
  const bool fenced =
      writer.time <= ordering_.clock(visit.thread / kWarpSize).of(writer.thread / kWarpSize, probe.proxy);
  if (fenced && (!is_map || was_map_acquired(probe.address, writer.time))) return;
  fault(errors::kMissingProxyFence, visit.thread % kWarpSize,
        "reads {} {}, which may not see the write by {} at {}; put {} between them", place_of(probe),
        is_map ? "as a tensor map" : "through the asynchronous proxy", grid_.describe(writer.cluster, writer.thread),
        grid_.program().describe(writer.index),
        is_map ? "fence.proxy.tensormap::generic.acquire (UTMACCTL.IV)" : "fence.proxy.async (FENCE.VIEW.ASYNC)");
}

// Cooperative groups clear only the bits of it that they need, with atomics on whatever is there.
bool Races::is_library_scratch(const Probe& probe) const {
  return probe.address % shared_bytes_ >= library_shared_offset(grid_.program().kernel(), grid_.shape());
}

bool Races::check_in(ShadowPage& page, const Probe& probe) {
  const ShadowPage::Cells cells = page.cells(probe.address % ShadowPage::kBytes, probe.size);
  if (probe.proxy != Proxy::kGeneric && probe.reads && page.has_writers()) {
    for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) require_proxy_fence(page.writer(cell), probe);
  }
  bool written = true;
  for (std::uint32_t cell = cells.first; cell < cells.end; ++cell) {
    if (probe.shared && probe.reads && !page.writer(cell).defines() && !is_library_scratch(probe)) {
      const std::uint32_t bytes = probe.size / (cells.end - cells.first);
      read_unwritten(probe, (cell - cells.first) * bytes, (cell - cells.first + 1) * bytes);
      written = false;
    }
    if (probe.writes) {
      check_write(page, cell, probe);
    } else if (!probe.polls) {
      check_read(page, cell, probe);
    }
  }
  return written;
}

// The bytes from `first` to `end` of the access. A plain load only poisons the registers that they go to.
void Races::read_unwritten(const Probe& probe, std::uint32_t first, std::uint32_t end) {
  const DecodedWord& decoded = grid_.program().code()[probe.visit.index];
  const int lane = probe.visit.thread % kWarpSize;
  if (decoded.instruction.opcode == sass::Opcode::kLDSM) return;  // It knows which registers the bytes go to.
  if (decoded.instruction.opcode != sass::Opcode::kLDS && decoded.instruction.opcode != sass::Opcode::kLD) {
    fault(
        errors::kUnwrittenShared, lane,
        "reads byte {} of shared memory, which the block has not written; write it first, with a barrier between if by "
        "another warp",
        (probe.address + first) % shared_bytes_);
  }
  if (decoded.result.index == sass::kZeroRegister) return;
  for (std::uint32_t byte = first; byte < end; byte += 4) {
    poison(probe.visit.thread / kWarpSize)
        .add(kFirstGeneralSlot + decoded.result.index + static_cast<int>(byte / 4), lane,
             {decoded.index, static_cast<std::uint32_t>((probe.address + byte) % shared_bytes_)});
  }
}

inline void Races::check_write(ShadowPage& page, std::uint32_t cell, const Probe& probe) {
  const Visit& visit = probe.visit;
  Visit& writer = page.writer(cell);
  if (conflicts(writer, visit)) {
    // Between blocks that run at once, what is there is a matter of chance. The run in order will decide.
    const bool harmless = !probe.changes && (writer.cluster == visit.cluster || !grid_.is_parallel());
    if (!harmless) report(probe, writer, true);
  }
  if (page.has_readers()) {
    for (const Visit& reader : page.readers(cell)) {
      if (conflicts(reader, visit)) report(probe, reader, false);
    }
  }
  writer = visit;
}

inline void Races::check_read(ShadowPage& page, std::uint32_t cell, const Probe& probe) {
  const Visit& visit = probe.visit;
  if (page.has_writers() && conflicts(page.writer(cell), visit)) report(probe, page.writer(cell), true);
  if (Visit* place = place_among(page.readers(cell), visit)) *place = visit;
}

std::string Races::place_of(const Probe& probe) const {
  if (!probe.shared) return grid_.memory().describe(probe.address);
  if (detached_.size() == 1) return strf("byte {} of shared memory", probe.address);
  return strf("byte {} of the shared memory of rank {}", probe.address % shared_bytes_, probe.address / shared_bytes_);
}

const char* Races::wait_for(const Visit& visit) const {
  switch (streams_[visit.agent - agents_.size()]) {
    case Stream::kCopies:
      return "wait for that copy's group first";
    case Stream::kBulkStores:
      return "commit that copy and wait for its bulk group first";
    case Stream::kProducts:
      return "wait for that product's group first";
    default:
      return "wait first for the phase of the mbarrier that counts that copy's bytes";
  }
}

const char* Races::remedy(const Visit& earlier, const Visit& current) const {
  if (earlier.cluster != cluster_) return "blocks run in any order, so give each its own memory or use atomics";
  if (earlier.time == current.time) return "let only one thread write it";
  if (earlier.agent != 0 && !precedes(earlier, earlier)) return wait_for(earlier);
  // Any warp of a warpgroup can wait for its products.
  const int warpgroup = first_of_warpgroup(current.thread / kWarpSize);
  if (earlier.agent != 0 && earlier.agent == agents_[warpgroup][static_cast<int>(Stream::kProducts)])
    return wait_for(earlier);
  if (earlier.agent != 0 || current.agent != 0) return "put a barrier between them, or an arrival and a wait";
  return "put a barrier between them, or make both atomic";
}

void Races::report(const Probe& probe, const Visit& earlier, bool earlier_writes) const {
  fault(probe.shared ? errors::kSharedRace : errors::kGlobalRace, probe.visit.thread % kWarpSize,
        "{} {}, in a race with the {} by {} at {}; {}", probe.writes ? "writes" : "reads", place_of(probe),
        earlier_writes ? "write" : "read", grid_.describe(earlier.cluster, earlier.thread),
        grid_.program().describe(earlier.index), remedy(earlier, probe.visit));
}

}  // namespace warpsmith::emulator
