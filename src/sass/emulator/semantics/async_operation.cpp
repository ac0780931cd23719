#include "sass/emulator/semantics/async_operation.h"

#include <cstring>

#include "sass/emulator/profiler.h"

namespace warpsmith::emulator {
namespace {

const char* verb_of(Use use) { return use == Use::kRead ? "reads" : "writes"; }

}  // namespace

std::uint32_t shared_place(const Issue& issue, int lane, std::uint32_t address, std::uint64_t size, Use use) {
  const std::uint32_t start = issue.block.cluster().start_of(address >> kRankShift, lane);
  const std::int64_t offset = std::int64_t{address & ((1U << kRankShift) - 1)} - issue.target().shared_base;
  const std::size_t bytes = issue.block.shared().size();
  if (offset < 0 || size > bytes || static_cast<std::uint64_t>(offset) > bytes - size) {
    fault(errors::kAccessOutOfBounds, lane,
          "{} {} bytes at byte {} of shared memory, which has {} bytes: out of bounds", verb_of(use), size, offset,
          bytes);
  }
  return start + static_cast<std::uint32_t>(offset);
}

std::byte* global_place(const Issue& issue, int lane, std::uint64_t address, std::uint32_t size, Use use) {
  const GlobalMemory& memory = issue.block.grid().memory();
  const std::uint64_t last = address + size - 1;
  const bool readable = last >= address && memory.is_readable(address, last);
  if (!readable || (use != Use::kRead && !memory.is_writable(address, last))) {
    fault(errors::kAccessOutOfBounds, lane, "{} {} bytes at {}{}", verb_of(use), size, memory.describe(address),
          readable ? " and is read-only" : ": out of bounds");
  }
  return reinterpret_cast<std::byte*>(address);
}

void require_aligned(int lane, const char* what, std::uint64_t address, std::uint32_t alignment) {
  if (address % alignment == 0) return;
  fault(errors::kAccessMisaligned, lane, "{} is {} bytes past a multiple of {}, to which it must be aligned", what,
        address % alignment, alignment);
}

Visit next_visit(const Issue& issue, int lane) {
  Ordering& ordering = issue.block.races()->ordering();
  ordering.tick(issue.warp.id, issue.warp.flow.active(), issue.warp.flow.quorum());
  return {.time = ordering.now(),
          .cluster = static_cast<std::uint32_t>(issue.block.cluster().index()),
          .index = issue.decoded.index,
          .thread = static_cast<std::uint16_t>(issue.warp.id * kWarpSize + lane)};
}

AsyncOperation::AsyncOperation(const Issue& issue, Stream stream)
    : issue_(issue), races_(issue.block.races()), lane_(first_lane(issue.lanes)), stream_(stream) {
  if (races_ == nullptr) return;
  visit_ = next_visit(issue, lane_);
  visit_.agent = races_->agent_of(issue.warp.id, stream);
}

// It cannot end before it begins, so whoever sees its end is also behind what the warp has done so far.
AsyncOperation::AsyncOperation(const Issue& issue, int lane, Mbarrier& mbarrier, bool through_proxy)
    : issue_(issue),
      races_(issue.block.races()),
      lane_(lane),
      stream_(Stream::kSignalled),
      through_proxy_(through_proxy) {
  if (races_ == nullptr) return;
  if (mbarrier.agent == 0) mbarrier.agent = races_->add_agent(stream_);
  visit_ = next_visit(issue, lane);
  visit_.agent = mbarrier.agent;
  races_->ordering().publish(issue.warp.id, mbarrier.arriving);
  mbarrier.arriving.advance(mbarrier.agent, visit_.time);
}

[[gnu::noinline]] std::byte* AsyncOperation::in_cluster(std::uint32_t address, std::uint32_t size, Use use,
                                                        const std::byte* data) const {
  const std::uint32_t place = shared_place(issue_, lane_, address, size, use);
  const Probe probe{.address = place,
                    .size = size,
                    .shared = true,
                    .detached = stream_ != Stream::kProducts,
                    .proxy = through_proxy_ ? Proxy::kAsyncShared : Proxy::kGeneric};
  return access(probe, races_ != nullptr, issue_.block.cluster().shared() + place, use, data);
}

void AsyncOperation::gather_shared(const Words& addresses, int count, std::byte* to) const {
  constexpr std::uint32_t kSize = sizeof(Quad);
  const std::span<const std::byte> memory = issue_.block.shared();
  const std::uint32_t base = issue_.target().shared_base;
  const auto rows = static_cast<std::uint32_t>(memory.size() / kSize);
  const Mask wanted = kAllLanes >> (kWarpSize - count);
  const Mask outside = wanted & lanes_where([&](int i) { return (addresses[i] - base) / kSize >= rows; });
  Mask left = outside;
  if (races_ != nullptr && outside == 0) {
    const std::uint64_t start = memory.data() - issue_.block.cluster().shared();
    const Probe probe{.size = kSize, .shared = true, .reads = true, .proxy = Proxy::kAsyncShared, .visit = visit_};
    left = races_->check_plain(probe, each([&](int i) { return start + (addresses[i] - base); }), wanted);
  }
  for_lanes(left, [&](int i) { shared(addresses[i], kSize, Use::kRead); });
  for (std::ptrdiff_t i = 0; i < count; ++i) std::memcpy(to + i * kSize, &memory[addresses.values[i] - base], kSize);
  if (Tracer* tracer = issue_.block.grid().tracer()) {
    for_lanes(wanted, [&](int i) {
      tracer->touch(Space::kShared, &memory[addresses[i] - base], kAllLanes, kSize, Use::kRead);
    });
  }
}

std::byte* AsyncOperation::global(std::uint64_t address, std::uint32_t size, Use use, const std::byte* data) const {
  Grid& grid = issue_.block.grid();
  std::byte* host = global_place(issue_, lane_, address, size, use);
  if (Profiler* profiler = grid.profiler()) profiler->touch_global(address, size, use != Use::kRead);
  if (use == Use::kUpdate) issue_.block.cluster().wait_for_earlier_clusters();
  const bool watched = races_ != nullptr && grid.memory().any_writable(address, address + size - 1);
  return access({.address = address, .size = size, .proxy = Proxy::kAsyncGlobal}, watched, host, use, data);
}

std::byte* AsyncOperation::access(Probe probe, bool watched, std::byte* host, Use use, const std::byte* data) const {
  if (Tracer* tracer = issue_.block.grid().tracer()) {
    tracer->touch(probe.shared ? Space::kShared : Space::kGlobal, host, kLaneBit[lane_], probe.size, use);
  }
  if (watched) {
    probe.reads = use != Use::kWrite;
    probe.writes = use != Use::kRead;
    probe.changes = data == nullptr || std::memcmp(host, data, probe.size) != 0;
    probe.visit = visit_;
    probe.visit.atomic = use == Use::kUpdate;
    races_->check_range(probe);
  }
  if (data != nullptr) std::memmove(host, data, probe.size);
  return host;
}

}  // namespace warpsmith::emulator
