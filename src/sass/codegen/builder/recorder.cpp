#include "sass/codegen/builder/recorder.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include "core/fail.h"

namespace warpsmith::codegen {
namespace {

constexpr ir::Id kFirstRoom = 1024;  // Operations, which is enough for most kernels.
constexpr ir::Id kRoomGrowth = 4;
constexpr ir::Id kRoomForEachChain = 2;

}  // namespace

Recorder::Recorder(Builder& owner) : owner_{&owner} {
  scopes_.reserve(8);
  grow();
}

// An ir::Operation as plain integers, which stay in registers.
struct Recorder::Key {
  std::uint32_t head = 0;
  ir::Id a = ir::kNone, b = ir::kNone, c = ir::kNone, d = ir::kNone;
  std::uint64_t immediate = 0;

  static Key of(const ir::Operation& operation) {
    const auto& ids = operation.operands;
    const Head head{operation.code, operation.type, operation.mode, operation.detail};
    return {head.bits(), ids[0], ids[1], ids[2], ids[3], operation.immediate};
  }

  bool is(const ir::Operation& operation) const {
    const auto& ids = operation.operands;
    return operation.immediate == immediate && ids[0] == a && ids[1] == b && ids[2] == c && ids[3] == d &&
           std::memcmp(&operation, &head, sizeof head) == 0;
  }

  // An operation comes after its operands, so a search can stop there. Most have one that was only just made.
  bool could_be(Link link) const { return link > a + 1 && link > b + 1 && link > c + 1; }
};

[[gnu::always_inline]] inline Recorder::Link& Recorder::chain_of(const Key& key) {
  constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
  if (key.a == ir::kNone)
    return chains_[(((key.immediate ^ key.immediate >> 32) * kGoldenRatio >> 32) & chain_mask_) + 1];
  return chains_[2 * (key.a + 5 * key.b + 9 * key.c) & chain_mask_];  // Ids are consecutive, and need little mixing.
}

[[gnu::always_inline]] inline ir::Id Recorder::append(const Key& key, Link link) {
  const ir::Id id = count_++;
  const bool is_last = count_ == room_;
  links_[id] = link;
  std::vector<ir::Operation>& operations = program_.operations;
  if (operations.end() == operations.begin() + static_cast<std::ptrdiff_t>(operations.capacity()))
    __builtin_unreachable();
  ir::Operation& stored = operations.emplace_back();
  static_assert(offsetof(ir::Operation, operands) == sizeof key.head);
  std::memcpy(static_cast<void*>(&stored), &key.head, sizeof key.head);
  stored.operands[0] = key.a, stored.operands[1] = key.b, stored.operands[2] = key.c, stored.operands[3] = key.d;
  stored.immediate = key.immediate;
  return is_last ? grow() : id;
}

[[gnu::always_inline]] inline ir::Id Recorder::share(const Key& key) {
  Link& chain = chain_of(key);
  for (Link link = chain; key.could_be(link); link = links_[link - 1]) {
    if (!key.is(program_.operations[link - 1])) continue;
    if (key.a == ir::kNone || closed_[link - 1] == 0) return link - 1;
    break;
  }
  return append(key, std::exchange(chain, count_ + 1));
}

[[gnu::noinline]] ir::Id Recorder::search(std::uint32_t head, ir::Id a, ir::Id b, ir::Id c) {
  return share({head, a, b, c});
}

ir::Id Recorder::share(std::uint32_t head, ir::Id a, ir::Id b, ir::Id c) {
  if (a == ir::kNone) __builtin_unreachable();
  const Key key{head, a, b, c};
  Link& chain = chain_of(key);
  return key.could_be(chain) ? search(head, a, b, c) : append(key, std::exchange(chain, count_ + 1));
}

ir::Id Recorder::constant_or_entry_value(AnyValue value) {
  if (!value.is_constant()) {
    WS_CHECK(value.builder() == owner_ && ir::is_everywhere(definition(value).code));
    return static_cast<ir::Id>(value.bits_);
  }
  const Type size = is_wide(value.type()) ? Type::kU64 : value.type() == Type::kPred ? Type::kPred : Type::kU32;
  return share({.head = Head{.type = size}.bits(), .immediate = value.bits_});
}

// Gives the latest operation, so that `append` can end with this call and need save no registers.
ir::Id Recorder::grow() {
  room_ = std::max(kFirstRoom, room_ * kRoomGrowth);
  program_.operations.reserve(room_);
  closed_.resize(room_);
  chains_.assign(room_ / kRoomForEachChain, 0);
  chain_mask_ = room_ / kRoomForEachChain - 2;
  const auto old_links = std::exchange(links_, std::make_unique_for_overwrite<Link[]>(room_));  // NOLINT(*-c-arrays)
  for (ir::Id id = 0; id < count_; ++id) {
    const ir::Operation& operation = program_.operations[id];
    links_[id] = ir::is_pure(operation.code) ? std::exchange(chain_of(Key::of(operation)), id + 1) : old_links[id];
  }
  return count_ - 1;
}

ir::Id Recorder::add(std::uint32_t head, std::uint64_t immediate, std::span<const AnyValue> operands) {
  const auto id_at = [&](std::size_t i) { return i < operands.size() ? id_of(operands[i]) : ir::kNone; };
  const Key key{head, id_at(0), id_at(1), id_at(2), id_at(3), immediate};
  const auto code = static_cast<ir::Code>(head);
  if (ir::is_pure(code)) return share(key);
  if (code == ir::Code::kRead) return read(key);
  const ir::Id id = append(key, 0);
  if (code == ir::Code::kWrite) links_[key.a] = 0;
  if (code >= ir::Code::kIf) follow_structure(code);
  return id;
}

AnyValue Recorder::operand(const AnyValue& value, int index, Type type) const {
  const ir::Id id = definition(value).operands[index];
  const ir::Operation& source = program_.operations[id];
  return source.code == ir::Code::kConstant ? AnyValue{type, source.immediate, owner_} : value_of(id, type);
}

// An earlier read serves again, unless a loop has begun since: its body may yet write the variable.
inline ir::Id Recorder::read(const Key& key) {
  const ir::Id variable = key.a;
  const Link earlier = links_[variable];
  if (earlier > last_loop_ && closed_[earlier - 1] == 0) return earlier - 1;
  links_[variable] = count_ + 1;
  return append(key, 0);
}

void Recorder::follow_structure(ir::Code code) {
  using enum ir::Code;
  if (code == kBreakIf) WS_CHECK(!scopes_.empty() && scopes_.back().opener == kLoop);
  if (code == kLoop) last_loop_ = count_ - 1;
  if (code == kElse || code == kEndIf || code == kEndLoop) {
    std::fill(closed_.begin() + scopes_.back().start, closed_.begin() + count_, 1);
    scopes_.pop_back();
  }
  if (code == kIf || code == kElse || code == kLoop) scopes_.push_back({code, count_});
}

}  // namespace warpsmith::codegen
