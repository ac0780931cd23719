#include "sass/emulator/semantics/addressing.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "sass/emulator/grid_barrier.h"
#include "sass/emulator/profiler.h"
#include "sass/emulator/semantics/calls.h"

namespace warpsmith::emulator {
namespace {

// The hardware adds the parts of a shared or local address in this many bits.
constexpr std::uint32_t kWindowMask = (1U << 24) - 1;

std::uint32_t scale_of(const Operand& address) {
  using sass::Select;
  return address.select == Select::kX4    ? 4
         : address.select == Select::kX8  ? 8
         : address.select == Select::kX16 ? 16
                                          : 1;
}

}  // namespace

Space space_of(Opcode opcode) {
  using enum Opcode;
  if (opcode == kLDG || opcode == kSTG || opcode == kATOMG || opcode == kRED || opcode == kREDG) return Space::kGlobal;
  if (opcode == kLDS || opcode == kSTS || opcode == kATOMS) return Space::kShared;
  return opcode == kLDL || opcode == kSTL ? Space::kLocal : Space::kGeneric;
}

std::uint32_t access_size(const sass::Modifiers& type) {
  if (type.has(Mod::kU16) || type.has(Mod::kS16)) return 2;
  return type.has(Mod::kU8) || type.has(Mod::kS8) ? 1 : 4 * sass::registers_of_type(type);
}

Pairs addresses_of(const Issue& issue, const Operand& address, Space space) {
  const bool adds_uniform = address.has(Operand::kAddsUniform) && address.uniform != sass::kZeroUniform;
  const Operand base = sass::reg(address.index);
  if (space == Space::kShared || space == Space::kLocal) {
    const std::uint32_t offset = address.value + (adds_uniform ? issue.uniform(address.uniform) : 0);
    const std::uint32_t scale = scale_of(address);
    return issue.read(base, 0,
                      [&](std::uint32_t word) { return std::uint64_t{(word * scale + offset) & kWindowMask}; });
  }
  if (address.has(Operand::kDescriptor) && issue.uniform(address.uniform) == kGarbage) {
    issue.fail(errors::kIllegalInstruction, "its descriptor, UR{}, was never set; load it from c[0x0][{:#x}] first",
               address.uniform, issue.target().descriptor_offset);
  }
  std::uint64_t offset = std::int64_t{address.offset()};
  if (adds_uniform) offset += std::uint64_t{issue.uniform(address.uniform + 1)} << 32 | issue.uniform(address.uniform);
  const bool is_pair = address.has(Operand::kWide) || (issue.has(Mod::kE) && !address.has(Operand::kAddsUniform));
  const Words low = issue.words(base, 0);
  const Words high = issue.words(is_pair ? base : sass::kRZ, 1);
  return each([&](int l) { return (std::uint64_t{high[l]} << 32 | low[l]) + offset; });
}

Mask lanes_in(Space space, const Pairs& addresses) {
  if (space == Space::kGlobal) return ~(lanes_in(Space::kShared, addresses) | lanes_in(Space::kLocal, addresses));
  if (space == Space::kLocal) return lanes_where([&](int l) { return addresses[l] - kLocalWindow <= kWindowMask; });
  return lanes_where([&](int l) { return addresses[l] >> 32 == kSharedWindow >> 32; });
}

Mask lanes_in_other_blocks(const Issue& issue, const Pairs& addresses) {
  const std::uint64_t own = (kSharedWindow >> kRankShift) + issue.block.rank();
  return lanes_in(Space::kShared, addresses) & lanes_where([&](int l) { return addresses[l] >> kRankShift != own; });
}

Places::Places(const Issue& issue, Space space, const Pairs& addresses, Mask lanes, std::uint32_t size, Use use)
    : issue_(issue),
      lanes_(lanes),
      size_(size),
      use_(use),
      atomic_(use == Use::kUpdate || issue.has(Mod::kSTRONG) || issue.has(Mod::kMMIO)),
      host_(addresses) {
  if (lanes == 0) return;
  for_lanes(~lanes, [&](int l) { host_[l] = addresses[first_lane(lanes)]; });
  const auto in = [&](Space part) {
    return space == Space::kGeneric ? lanes & lanes_in(part, addresses) : space == part ? lanes : 0;
  };
  const Mask global = in(Space::kGlobal);
  std::uint64_t any_bits = 0;
  for (const std::uint64_t address : host_.values) any_bits |= address;
  if ((any_bits & (size - 1)) != 0) {
    const int lane = first_lane(lanes & lanes_where([&](int l) { return addresses[l] % size != 0; }));
    const std::uint64_t address = addresses[lane];
    fault(errors::kAccessMisaligned, lane, "{} at {}, but the address must be a multiple of {}", action(),
          has_lane(global, lane)
              ? issue.block.grid().memory().describe(address)
              : strf("{} address {:#x}", has_lane(in(Space::kLocal), lane) ? "local" : "shared", address & kWindowMask),
          size);
  }
  if (global != 0) locate_global(global);
  locate_shared(in(Space::kShared));
  if (space == Space::kGeneric && shared_ != 0)
    locate_remote(shared_ & lanes_in_other_blocks(issue, addresses), addresses);
  locate_local(in(Space::kLocal));
  for_lanes(~lanes, [&](int l) { host_[l] = host_[first_lane(lanes)]; });
  if (Profiler* profiler = issue.block.grid().profiler()) count(*profiler, global);
  if (Tracer* tracer = issue.block.grid().tracer()) tracer->touch(space, addresses, host_, lanes, size, use);

  if (atomic_ && global != 0) issue.block.cluster().wait_for_earlier_clusters();
  if (GridBarrier* barrier = issue.block.grid().barrier(); barrier != nullptr && barrier->is_at(host_[0])) {
    use == Use::kRead ? barrier->test(issue) : barrier->arrive(issue);
    watched_ = 0;
  }
  Races* races = issue.block.races();
  if (races == nullptr || issue.decoded.starts_update) watched_ = 0;
  if (watched_ == 0) return;
  races->ordering().tick(issue.warp.id, issue.warp.flow.active(), issue.warp.flow.live());
  if (use != Use::kWrite && (atomic_ || issue.decoded.polls)) races->acquire(issue.warp.id, global != 0);
}

void Places::count(Profiler& profiler, Mask global) const {
  if (issue_.opcode() == Opcode::kCALL) return;  // What the driver's printf reads is not the kernel's doing.
  if (global != 0) profiler.touch_global(host_, global, use_ != Use::kRead);
  if (shared_ == 0) return;
  const auto start = reinterpret_cast<std::uintptr_t>(issue_.block.cluster().shared());
  profiler.touch_shared(each([&](int l) { return static_cast<std::uint32_t>(host_[l] - start); }), shared_, size_,
                        use_ == Use::kRead && issue_.opcode() != Opcode::kLDSM);
}

std::string Places::action() const {
  return strf("{} {} byte{}", use_ == Use::kRead ? "reads" : "writes", size_, size_ == 1 ? "" : "s");
}

void Places::locate_global(Mask lanes) {
  const GlobalMemory& memory = issue_.block.grid().memory();
  const auto allows = [&](std::uint64_t first, std::uint64_t last) {
    last += size_ - 1;  // An aligned access cannot wrap.
    return use_ == Use::kRead ? memory.is_readable(first, last) : memory.is_writable(first, last);
  };
  std::uint64_t lowest = ~std::uint64_t{0};
  std::uint64_t highest = 0;
  for_lanes(lanes, [&](int l) {
    lowest = std::min(lowest, host_[l]);
    highest = std::max(highest, host_[l]);
  });
  if (!allows(lowest, highest)) {
    for_lanes(lanes, [&](int l) {
      if (allows(host_[l], host_[l])) return;
      fault(errors::kAccessOutOfBounds, l, "{} at {}{}", action(), memory.describe(host_[l]),
            memory.is_readable(host_[l], host_[l] + size_ - 1) ? " and is read-only" : ": out of bounds");
    });
  }
  if (issue_.block.races() != nullptr && memory.any_writable(lowest, highest + size_ - 1)) watched_ |= lanes;
}

void Places::locate_shared(Mask lanes) {
  if (lanes == 0) return;
  const std::span<std::byte> memory = issue_.block.shared();
  const std::uint32_t base = issue_.target().shared_base;
  const auto offsets = each([&](int l) { return static_cast<std::int32_t>((host_[l] & kWindowMask) - base); });
  const auto last = static_cast<std::int32_t>(memory.size() - size_);
  const auto is_outside = [&](int l) { return std::min(offsets[l], last - offsets[l]) < 0; };
  if (const Mask outside = lanes & lanes_where(is_outside)) {
    const std::int32_t offset = offsets[first_lane(outside)];
    fault(errors::kAccessOutOfBounds, first_lane(outside),
          "{} at byte {} of shared memory, which has {} bytes: out of bounds", action(), offset << 8 >> 8,
          memory.size());
  }
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  if (lanes == lanes_) {
    for (int l = 0; l < kWarpSize; ++l) host_[l] = start + static_cast<std::uint32_t>(offsets[l]);
  } else {
    for_lanes(lanes, [&](int l) { host_[l] = start + offsets[l]; });
  }
  shared_ = lanes;
  watched_ |= lanes;
}

// Moves lanes from their own block's shared memory to the same place in another's.
void Places::locate_remote(Mask lanes, const Pairs& addresses) {
  Cluster& cluster = issue_.block.cluster();
  for_lanes(lanes, [&](int l) {
    const std::byte* theirs = cluster.shared() + cluster.start_of(addresses[l] >> kRankShift & 0xFF, l);
    host_[l] += theirs - issue_.block.shared().data();
  });
  remote_ = lanes;
}

void Places::locate_local(Mask lanes) {
  for_lanes(lanes, [&](int l) {
    const std::span<std::byte> stack = issue_.block.stack(issue_.thread(l));
    const auto offset = static_cast<std::int64_t>((host_[l] & kWindowMask) - (kStackTop - stack.size()));
    if (offset < 0 || offset + size_ > std::ssize(stack)) {
      require_room_on_stack(issue_, l);
      fault(errors::kAccessOutOfBounds, l, "{} at byte {} of its local memory, which has {} bytes: out of bounds",
            action(), offset, stack.size());
    }
    host_[l] = reinterpret_cast<std::uintptr_t>(&stack[offset]);
  });
}

Probe Places::probe(int lane) const {
  Block& block = issue_.block;
  Probe probe{.size = size_,
              .reads = use_ == Use::kRead || (use_ == Use::kUpdate && !issue_.has(Mod::kEXCH)),
              .writes = use_ != Use::kRead,
              .polls = issue_.decoded.polls,
              .visit = {.time = block.races()->ordering().now(),
                        .cluster = static_cast<std::uint32_t>(block.cluster().index()),
                        .index = issue_.decoded.index,
                        .atomic = atomic_}};
  aim(probe, lane);
  return probe;
}

void Places::aim(Probe& probe, int lane) const {
  probe.shared = has_lane(shared_, lane);
  probe.address = probe.shared ? (*this)[lane] - issue_.block.cluster().shared() : host_[lane];
  probe.detached = has_lane(remote_, lane);
  probe.visit.thread = static_cast<std::uint16_t>(issue_.warp.id * kWarpSize + lane);
}

// Gives the lanes that are left to be checked one at a time.
Mask Places::check_plain(Probe probe, Mask lanes) const {
  if (atomic_ || probe.polls || remote_ != 0 || (shared_ != 0 && shared_ != watched_)) return lanes;
  probe.shared = shared_ != 0;
  probe.visit.thread = static_cast<std::uint16_t>(issue_.warp.id * kWarpSize);
  const auto start = probe.shared ? reinterpret_cast<std::uintptr_t>(issue_.block.cluster().shared()) : 0;
  return issue_.block.races()->check_plain(probe, each([&](int l) { return host_[l] - start; }), lanes);
}

// Lanes that run together are ordered alike, so one stands for all that share its address, unless each must be
// poisoned.
Mask Places::watch() const {
  if (watched_ == 0) return 0;
  Probe access = probe(0);
  std::array<std::uint64_t, 16> recent{};
  const int size_bits = std::countr_zero(size_);
  Mask distinct = 0;
  for_lanes(watched_, [&](int lane) {
    std::uint64_t& seen = recent[(host_[lane] >> size_bits) % recent.size()];
    distinct |= static_cast<Mask>(std::exchange(seen, host_[lane]) != host_[lane]) << lane;
  });
  const Mask left = check_plain(access, distinct);
  if (left == 0) return 0;
  recent = {};
  Mask unwritten = 0;
  for_lanes(watched_ & kAllLanes << first_lane(left), [&](int lane) {
    std::uint64_t& seen = recent[(host_[lane] >> size_bits) % recent.size()];
    if (seen == host_[lane]) return;
    aim(access, lane);
    if (issue_.block.races()->check(access)) {
      seen = host_[lane];
    } else {
      unwritten |= kLaneBit[lane];
    }
  });
  return unwritten;
}

void Places::store(const Lanes<Quad>& data, Agent agent) const {
  const auto store_as = [&]<typename Value>(Value) {
    Probe access = watched_ != 0 ? probe(0) : Probe{};
    access.visit.agent = agent;
    const Mask undefined = watched_ != 0 ? issue_.block.races()->poison(issue_.warp.id).stored() : 0;
    const Mask left = watched_ != 0 && undefined == 0 ? check_plain(access, watched_) : watched_;
    for_lanes(lanes_, [&](int lane) {
      if (has_lane(left, lane)) {
        aim(access, lane);
        access.visit.undefined = has_lane(undefined, lane);
        access.changes = std::memcmp((*this)[lane], &data[lane], sizeof(Value)) != 0;
        issue_.block.races()->check(access);
      }
      std::memcpy((*this)[lane], &data[lane], sizeof(Value));
    });
  };
  if (size_ == 4) return store_as(std::uint32_t{});
  if (size_ == 8) return store_as(std::uint64_t{});
  if (size_ == 2) return store_as(std::uint16_t{});
  return size_ == 1 ? store_as(std::uint8_t{}) : store_as(Quad{});
}

void Places::store_word(int word, const Words& data) const {
  const std::size_t offset = word * sizeof data[0];
  for_lanes(lanes_, [&](int lane) {
    std::byte* place = (*this)[lane] + offset;
    if (has_lane(watched_, lane)) {
      Probe access = probe(lane);
      access.address += offset;
      access.size = sizeof data[0];
      access.changes = std::memcmp(place, &data[lane], sizeof data[0]) != 0;
      issue_.block.races()->check(access);
    }
    std::memcpy(place, &data[lane], sizeof data[0]);
  });
}

}  // namespace warpsmith::emulator
