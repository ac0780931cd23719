#include "sass/codegen/recorder.h"

#include "core/fail.h"

namespace warpsmith::codegen {
namespace {

// Enough for a small kernel without growing.
constexpr std::size_t kExpectedOperations = 256;

std::size_t hash_of(const ir::Operation& operation) {
  constexpr std::uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;
  const auto& ids = operation.operands;
  std::uint64_t hash = (operation.immediate + (static_cast<std::uint64_t>(operation.code) << 8 | operation.mode));
  hash = (std::rotl(hash * kGoldenRatio, 29) ^ (std::uint64_t{ids[0]} << 32 | ids[1])) * kGoldenRatio;
  return (std::rotl(hash, 29) ^ ids[2]) * kGoldenRatio >> 32;
}

}  // namespace

Recorder::Recorder(Builder& owner) : owner_{&owner}, scopes_(1), table_(2 * kExpectedOperations, ir::kNone) {
  program_.operations.reserve(kExpectedOperations);
  notes_.reserve(kExpectedOperations);
}

AnyValue Recorder::record(ir::Operation operation, std::span<const AnyValue> operands, Type result) {
  for (std::size_t i = 0; i < operands.size(); ++i) operation.operands[i] = id_of(operands[i]);
  AnyValue value{result, 0, owner_};
  if (ir::is_pure(operation.code)) {
    value.id_ = share(operation);
  } else if (operation.code == ir::Code::kRead) {
    value.id_ = read(operation);
  } else {
    value.id_ = append(operation);
    if (operation.code == ir::Code::kWrite) notes_[operation.operands[0]].last_read = ir::kNone;
    if (operation.code >= ir::Code::kIf) follow_structure(operation.code);
  }
  return value;
}

AnyValue Recorder::operand(const AnyValue& value, int index, Type type) const {
  const ir::Id id = definition(value).operands[index];
  const ir::Operation& source = program_.operations[id];
  if (source.code == ir::Code::kConstant) return {type, source.immediate, owner_};
  AnyValue result{type, 0, owner_};
  result.id_ = id;
  return result;
}

ir::Id Recorder::id_of(const AnyValue& value) {
  if (value.id_ != ir::kNone) {
    WS_CHECK(value.builder_ == owner_ && visible(value.id_));
    return value.id_;
  }
  const Type bits = value.type_ == Type::kPred ? Type::kPred : is_wide(value.type_) ? Type::kU64 : Type::kU32;
  return share({.code = ir::Code::kConstant, .type = bits, .immediate = value.bits_});
}

ir::Id Recorder::append(const ir::Operation& operation) {
  program_.operations.push_back(operation);
  notes_.push_back({.scope = ir::is_everywhere(operation.code) ? 0 : scope_});
  return static_cast<ir::Id>(notes_.size() - 1);
}

ir::Id Recorder::share(const ir::Operation& operation) {
  if (2 * notes_.size() >= table_.size()) grow_table();
  const std::size_t mask = table_.size() - 1;
  std::size_t slot = hash_of(operation) & mask;
  while (table_[slot] != ir::kNone && program_.operations[table_[slot]] != operation) slot = (slot + 1) & mask;
  if (table_[slot] == ir::kNone || !visible(table_[slot])) table_[slot] = append(operation);
  return table_[slot];
}

void Recorder::grow_table() {
  std::vector<ir::Id> old(std::bit_ceil(8 * notes_.size()), ir::kNone);
  old.swap(table_);
  const std::size_t mask = table_.size() - 1;
  for (const ir::Id id : old) {
    if (id == ir::kNone) continue;
    std::size_t slot = hash_of(program_.operations[id]) & mask;
    while (table_[slot] != ir::kNone) slot = (slot + 1) & mask;
    table_[slot] = id;
  }
}

// An earlier read serves again, unless a loop has begun since: its body may yet write the variable.
ir::Id Recorder::read(const ir::Operation& operation) {
  const ir::Id variable = operation.operands[0];
  const ir::Id earlier = notes_[variable].last_read;
  if (earlier != ir::kNone && earlier > last_loop_ && visible(earlier)) return earlier;
  const ir::Id id = append(operation);
  notes_[variable].last_read = id;
  return id;
}

void Recorder::follow_structure(ir::Code code) {
  using enum ir::Code;
  if (code == kBreakIf) WS_CHECK(scopes_[scope_].opener == kLoop);
  if (code == kLoop) last_loop_ = static_cast<ir::Id>(notes_.size() - 1);
  if (code == kElse || code == kEndIf || code == kEndLoop) {
    scopes_[scope_].open = false;
    scope_ = scopes_[scope_].parent;
  }
  if (code == kIf || code == kElse || code == kLoop) {
    scopes_.push_back({.opener = code, .parent = scope_});
    scope_ = static_cast<ir::Id>(scopes_.size() - 1);
  }
}

}  // namespace warpsmith::codegen
