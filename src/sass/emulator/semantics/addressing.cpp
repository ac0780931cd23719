#include "sass/emulator/semantics/addressing.h"

#include <algorithm>
#include <cstring>
#include <optional>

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

void fill_idle(Pairs& addresses, Mask lanes) {
  if (lanes == kAllLanes) return;
  const std::uint64_t first = addresses[first_lane(lanes)];
  addresses = each([&](int l) { return first ^ ((first ^ addresses[l]) & -std::uint64_t{has_lane(lanes, l)}); });
}

// Those of the lanes whose address is this far past that of the lane before, which is among them too.
Mask lanes_a_step_on(const Pairs& addresses, Mask lanes, std::uint64_t step) {
  static constexpr auto kBits = each([](int l) { return std::uint64_t{1} << l; });
  // The neighbours come from a shuffle, since a load across two recent stores would stall.
  using Four = std::uint64_t __attribute__((vector_size(32), may_alias));
  Four before{};
  Four stepping{};
#pragma GCC unroll 8
  for (int l = 0; l < kWarpSize; l += 4) {
    const Four here = reinterpret_cast<const Four&>(addresses[l]);
    const Four steps = here - __builtin_shufflevector(before, here, 3, 4, 5, 6);
    stepping |= reinterpret_cast<const Four&>(kBits[l]) & reinterpret_cast<Four>(steps == step);
    before = here;
  }
  return static_cast<Mask>(stepping[0] | stepping[1] | stepping[2] | stepping[3]) & lanes & lanes << 1;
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
  fill_idle(host_, lanes);
  const auto in = [&](Space part) {
    return space == Space::kGeneric ? lanes & lanes_in(part, addresses) : space == part ? lanes : 0;
  };
  const Mask global = in(Space::kGlobal);
  std::uint64_t any_bits = 0;
#pragma GCC unroll 8
  for (int l = 0; l < kWarpSize; ++l) any_bits |= host_[l];
  if ((any_bits & (size - 1)) != 0) {
    const Mask misaligned = lanes & lanes_where([&](int l) { return (addresses[l] & (size - 1)) != 0; });
    const int lane = first_lane(misaligned);
    const std::uint64_t address = addresses[lane];
    address_fault(
        errors::kAccessMisaligned, misaligned, "{} at {}, but the address must be a multiple of {}", action(),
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
  if (global != lanes && (shared_ != lanes || remote_ != 0)) fill_idle(host_, lanes);
  follows_ = lanes_a_step_on(host_, lanes, size);
  if (Profiler* profiler = issue.block.grid().profiler()) count(*profiler, global);
  if (Tracer* tracer = issue.block.grid().tracer()) tracer->touch(space, addresses, host_, lanes, size, use);

  if (atomic_ && global != 0) issue.block.cluster().wait_for_earlier_clusters();
  if (GridBarrier* barrier = issue.block.grid().barrier(); barrier != nullptr && barrier->is_at(host_[0])) {
    use == Use::kRead ? barrier->test(issue) : barrier->arrive(issue);
    watched_ = 0;
  }
  Races* races = issue.block.races();
  if (races == nullptr || (issue.decoded.starts_update && !issue.block.grid().memory().tracks_writes())) watched_ = 0;
  if (watched_ == 0) return;
  races->ordering().tick(issue.warp.id, issue.warp.flow.active(), issue.warp.flow.quorum());
  if (use != Use::kWrite && (atomic_ || issue.decoded.polls))
    races->acquire(issue.warp.id, global != 0 && use == Use::kRead);
  if (atomic_ && global != 0) use == Use::kRead ? races->load_flags() : races->raise_flag();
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
  // Signed numbers compare faster in vectors, and no address with its top bit set is allowed either way.
  auto lowest = static_cast<std::int64_t>(host_[first_lane(lanes)]);
  std::int64_t highest = lowest;
  const auto take = [&](int l) {
    lowest = std::min(lowest, static_cast<std::int64_t>(host_[l]));
    highest = std::max(highest, static_cast<std::int64_t>(host_[l]));
  };
  if (lanes == lanes_) {
#pragma GCC unroll 8
    for (int l = 0; l < kWarpSize; ++l) take(l);
  } else {
    for_lanes(lanes, take);
  }
  if (lowest < 0 || !allows(lowest, highest)) {
    Mask outside = 0;
    for_lanes(lanes, [&](int l) { outside |= allows(host_[l], host_[l]) ? 0 : kLaneBit[l]; });
    if (outside != 0) {
      const std::uint64_t address = host_[first_lane(outside)];
      address_fault(errors::kAccessOutOfBounds, outside, "{} at {}{}", action(), memory.describe(address),
                    memory.is_readable(address, address + size_ - 1) ? " and is read-only" : ": out of bounds");
    }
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
    address_fault(errors::kAccessOutOfBounds, outside,
                  "{} at byte {} of shared memory, which has {} bytes: out of bounds", action(), offset << 8 >> 8,
                  memory.size());
  }
  const auto start = reinterpret_cast<std::uintptr_t>(memory.data());
  if (lanes == lanes_) {
    host_ = each([&](int l) { return std::uint64_t{start} + static_cast<std::uint32_t>(offsets[l]); });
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
      address_fault(errors::kAccessOutOfBounds, kLaneBit[l],
                    "{} at byte {} of its local memory, which has {} bytes: out of bounds", action(), offset,
                    stack.size());
    }
    host_[l] = reinterpret_cast<std::uintptr_t>(&stack[offset]);
    depths_[l] = static_cast<std::uint32_t>(std::ssize(stack) - offset + 3) / 4;
  });
  if (issue_.block.races() != nullptr) local_ = lanes;
}

Probe Places::probe(int lane) const {
  Block& block = issue_.block;
  Probe probe{.size = size_,
              .reads = use_ == Use::kRead || (use_ == Use::kUpdate && !issue_.has(Mod::kEXCH)),
              .writes = use_ != Use::kRead,
              .polls = use_ == Use::kRead && (issue_.decoded.polls || issue_.decoded.starts_update),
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

Probe Places::probe_of_word(int lane, int word) const {
  Probe access = probe(lane);
  access.address += std::uint64_t{4} * word;
  access.size = std::min(size_, 4U);
  return access;
}

// Gives the lanes that are left to be checked one at a time.
Mask Places::check_plain(Probe& probe, Mask lanes) const {
  if (probe.polls || remote_ != 0 || (shared_ != 0 && shared_ != watched_)) return lanes;
  probe.shared = shared_ != 0;
  probe.visit.thread = static_cast<std::uint16_t>(issue_.warp.id * kWarpSize);
  probe.address = probe.shared ? -reinterpret_cast<std::uintptr_t>(issue_.block.cluster().shared()) : 0;
  return issue_.block.races()->check_plain(probe, host_, lanes, follows_);
}

// Lanes that run together are ordered alike, so one stands for its neighbours that have the same address.
Mask Places::watch() const {
  const Mask undefined = local_ != 0 ? undefined_locals() : 0;
  if (watched_ == 0) return undefined;
  Probe access = probe(0);
  const Mask left = check_plain(access, is_contiguous() ? watched_ : watched_ & ~lanes_a_step_on(host_, watched_, 0));
  return left == 0 ? undefined : undefined | watch_each(access, watched_ & kAllLanes << first_lane(left));
}

// The fences of other blocks order what follows an atomic, but not the atomic itself, which might have come first.
void Places::watch_update(const Halves& halves) const {
  if ((halves.lower | halves.upper) == 0) {
    watch();
  } else {
    for_lanes(watched_, [&](int lane) {
      Probe access = probe(lane);
      if (has_lane(halves.lower | halves.upper, lane)) access.size = 2;
      if (has_lane(halves.upper, lane)) access.address += 2;
      issue_.block.races()->check(access);
    });
  }
  if ((watched_ & ~shared_) != 0) issue_.block.races()->acquire_fences(issue_.block.grid().fences().count());
}

// An atomic OR defines the bits that it sets, and an AND those that it clears, whatever was there.
void Places::watch_bits(Mask lanes) const {
  Races& races = *issue_.block.races();
  const Words operand = issue_.words(1);
  Taint old;
  for_lanes(lanes, [&](int lane) {
    Probe access = probe(lane);
    if (!access.shared) return void(races.check(access));
    access.writes = false;
    std::optional<Origin> origin = races.origin_of(access);
    access.reads = false;
    access.writes = true;
    races.check(access);
    if (!origin) return;
    origin->history = Origin::kComputed;
    old.add(lane, *origin);
    origin->bits &= issue_.has(Mod::kOR) ? ~operand[lane] : operand[lane];
    if (origin->bits != 0) races.taint(access, *origin);
  });
  const int result = issue_.decoded.result.index;
  if (result != sass::kZeroRegister) races.poison(issue_.warp.id).add(issue_, result, old);
}

[[gnu::noinline]] Mask Places::watch_each(Probe access, Mask lanes) const {
  if (use_ == Use::kUpdate && size_ == 4 && (issue_.has(Mod::kOR) || issue_.has(Mod::kAND))) {
    watch_bits(lanes);
    return 0;
  }
  std::array<std::uint64_t, 16> recent{};
  const int size_bits = std::countr_zero(size_);
  Mask undefined = 0;
  for_lanes(lanes, [&](int lane) {
    std::uint64_t& seen = recent[(host_[lane] >> size_bits) % recent.size()];
    if (seen == host_[lane]) return;
    aim(access, lane);
    if (issue_.block.races()->check(access)) {
      seen = host_[lane];
    } else {
      undefined |= kLaneBit[lane];
    }
  });
  return undefined;
}

// Inlined at -O1, it would draw a false warning from GCC about the depths of lanes that are not local.
[[gnu::noinline]] Mask Places::undefined_locals() const {
  const LocalShadow& locals = issue_.block.races()->locals(issue_.warp.id);
  Mask undefined = 0;
  for (int word = 0; word < words(); ++word) {
    for_lanes(local_, [&](int l) { undefined |= locals.is_defined(depths_[l] - word, l) ? 0 : kLaneBit[l]; });
  }
  return undefined;
}

void Places::define_locals() const {
  LocalShadow& locals = issue_.block.races()->locals(issue_.warp.id);
  for (int word = 0; word < words(); ++word) {
    for_lanes(local_, [&](int l) { locals.define(depths_[l] - word, kLaneBit[l]); });
  }
}

std::optional<Origin> Places::origin_of(int lane, int word) const {
  Races& races = *issue_.block.races();
  if (!has_lane(local_, lane)) return races.origin_of(probe_of_word(lane, word));
  const LocalShadow& locals = races.locals(issue_.warp.id);
  if (locals.is_defined(depths_[lane] - word, lane)) return std::nullopt;
  if (std::optional<Origin> stored = locals.origin_of(depths_[lane] - word, lane)) {
    return stored->of_bytes(host_[lane] % 4, std::min(size_, 4U));
  }
  if (!issue_.block.grid().options().has(Check::kUnwrittenLocal)) return std::nullopt;
  // A debug build copies a struct and its padding in small pieces, through generic addresses.
  const bool may_be_padding = size_ < 4 || issue_.opcode() == Opcode::kLD;
  return Origin{depths_[lane] - word, issue_.decoded.index, Origin::kLocal,
                may_be_padding ? Origin::kPadding : Origin::kMoved};
}

// What is unwritten, and is loaded along with something defined, may be a struct's padding.
[[gnu::noinline]] Taints Places::taints_of(Mask lanes) const {
  Taints taints;
  Mask wholly = lanes;
  for (int word = 0; word < words(); ++word) {
    for_lanes(lanes, [&](int l) {
      const std::optional<Origin> origin = origin_of(l, word);
      if (origin) taints[word].add(l, *origin);
      if (!origin || (size_ > 4 && !origin->is_whole())) wholly &= ~kLaneBit[l];
    });
  }
  for (Taint& taint : taints) {
    for_lanes(taint.lanes & ~wholly, [&](int l) {
      Origin& origin = taint.origins[l];
      if (origin.index == issue_.decoded.index && origin.history == Origin::kMoved) origin.history = Origin::kPadding;
    });
  }
  return taints;
}

bool Places::is_source_of(const Origin& origin, int lane, int word) const {
  if (has_lane(local_, lane)) return origin.kind == Origin::kLocal && origin.place == depths_[lane] - word;
  const bool is_shared = has_lane(shared_, lane);
  const std::uint64_t start = is_shared ? reinterpret_cast<std::uintptr_t>(issue_.block.shared().data()) : 0;
  return origin.kind == (is_shared ? Origin::kShared : Origin::kGlobal) &&
         origin.place == host_[lane] - start + std::uint64_t{4} * word;
}

// Global memory is followed by whole words, so there one that is defined in part counts as written.
[[gnu::noinline]] void Places::pass_on(const Taints& taints) const {
  Races& races = *issue_.block.races();
  for (int word = 0; word < words(); ++word) {
    for_lanes(taints[word].lanes & lanes_, [&](int l) {
      std::optional<Origin> origin = taints[word].origins[l].of_bytes(0, std::min(size_, 4U));
      if (!origin) return;
      const bool sets_field =
          origin->history == Origin::kMoved && !origin->is_whole() && is_source_of(*origin, l, word);
      if (sets_field) origin->history = Origin::kPadding;
      if (has_lane(local_, l)) {
        if (size_ >= 4) races.locals(issue_.warp.id).taint(depths_[l] - word, l, *origin);
      } else if (!has_lane(shared_, l) && origin->history != Origin::kPadding) {
        report_undefined(issue_, l, *origin);
      } else if (has_lane(shared_, l) || (origin->is_whole() && issue_.block.grid().memory().tracks_writes())) {
        races.taint(probe_of_word(l, word), *origin);
      }
    });
  }
}

// Each lane is checked just before it writes, so that it can be told whether it changes anything.
template <typename Data>
[[gnu::noinline]] void Places::store_each(const Lanes<Data>& data, Probe access, Mask watched) const {
  const std::size_t size = std::min<std::size_t>(size_, sizeof(Data));
  const auto differs = [&](int lane) { return std::memcmp((*this)[lane], &data[lane], size) != 0; };
  Mask changing = 0;
  for_lanes(watched, [&](int lane) { changing |= differs(lane) ? kLaneBit[lane] : 0; });
  for_lanes(lanes_, [&](int lane) {
    if (has_lane(watched, lane)) {
      aim(access, lane);
      access.changes = differs(lane);
      access.repeats = !access.changes && has_lane(changing, lane);
      issue_.block.races()->check(access);
    }
    std::memcpy((*this)[lane], &data[lane], size);
  });
}

template <typename Data>
void Places::store_lanes(const Lanes<Data>& data, const Taints* taints, Agent agent) const {
  const auto store_as = [&]<typename Value>(Value) {
    if constexpr (sizeof(Value) <= sizeof(Data)) {
      const auto store_lane = [&](int lane) { std::memcpy((*this)[lane], &data[lane], sizeof(Value)); };
      if (lanes_ != kAllLanes) return for_lanes(lanes_, store_lane);
      if (sizeof(Value) == sizeof(Data) && is_contiguous()) return void(std::memcpy((*this)[0], &data, sizeof data));
#pragma GCC unroll 8
      for (int lane = 0; lane < kWarpSize; ++lane) store_lane(lane);
    }
  };
  Probe access = watched_ != 0 ? probe(0) : Probe{};
  access.visit.agent = agent;
  if (const Mask left = watched_ != 0 ? check_plain(access, watched_) : 0) {
    store_each(data, access, left);
  } else if (size_ == 4) {
    store_as(std::uint32_t{});
  } else if (size_ == 8) {
    store_as(std::uint64_t{});
  } else if (size_ == 2) {
    store_as(std::uint16_t{});
  } else {
    size_ == 1 ? store_as(std::uint8_t{}) : store_as(Quad{});
  }
  if (local_ != 0) define_locals();
  if (taints != nullptr) pass_on(*taints);
}

void Places::store(const Lanes<Quad>& data, const Taints* taints, Agent agent) const {
  store_lanes(data, taints, agent);
}
void Places::store(const Words& data, const Taints* taints) const { store_lanes(data, taints, 0); }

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
