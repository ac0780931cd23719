// Appends operations to an ir::Program. It eliminates common subexpressions by value numbering, and holds the program
// to the rules of ir.h.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "sass/codegen/builder/value.h"
#include "sass/codegen/ir.h"

namespace warpsmith::codegen {

class Recorder {
 public:
  // The fields of an ir::Operation that come before its operands.
  struct Head {
    ir::Code code = ir::Code::kConstant;
    Type type = Type::kU32;
    std::uint8_t mode = 0;
    std::uint8_t detail = 0;

    std::uint32_t bits() const {
      return static_cast<std::uint32_t>(code) | static_cast<std::uint32_t>(type) << 8 | std::uint32_t{mode} << 16 |
             std::uint32_t{detail} << 24;
    }
  };

  explicit Recorder(Builder& owner);

  ir::Program& program() { return program_; }

  // Records the operation with these operands, and gives its result as a value of type `result`.
  // It is inlined, so that the operation is never stored a byte at a time and then loaded whole, which stalls.
  [[gnu::always_inline]] AnyValue record(const ir::Operation& operation, std::span<const AnyValue> operands,
                                         Type result) {
    const Head head{operation.code, operation.type, operation.mode, operation.detail};
    return value_of(add(head.bits(), operation.immediate, operands), result);
  }
  [[gnu::always_inline]] AnyValue record(const ir::Operation& operation,
                                         std::initializer_list<AnyValue> operands = {}) {
    return record(operation, operands, operation.type);
  }

  // The same, faster, for a pure operation with one to three operands and no immediate.
  template <typename... Values>
  [[gnu::always_inline]] AnyValue compute(Type result, Head head, Values... operands) {
    const std::array<ir::Id, sizeof...(Values) + 2> ids{id_of(operands)..., ir::kNone, ir::kNone};
    return value_of(share(head.bits(), ids[0], ids[1], ids[2]), result);
  }

  // The operation that made a value which is not a constant, and one of that operation's operands.
  const ir::Operation& definition(const AnyValue& value) const { return program_.operations[value.bits_]; }
  AnyValue operand(const AnyValue& value, int index, Type type) const;

 private:
  struct Scope {
    ir::Code opener = ir::Code::kIf;
    ir::Id start = 0;
  };

  // An id plus one, or 0 for none.
  using Link = std::uint32_t;

  struct Key;

  AnyValue value_of(ir::Id id, Type type) const {
    AnyValue value{type, id, owner_};
    value.tag_ |= AnyValue::kRecorded;
    return value;
  }

  ir::Id id_of(AnyValue value) {
    const std::uintptr_t ours = reinterpret_cast<std::uintptr_t>(owner_) | AnyValue::kRecorded;
    const bool plain = (value.tag_ ^ ours) <= AnyValue::kTypeBits && closed_[value.bits_] == 0;
    return plain ? static_cast<ir::Id>(value.bits_) : constant_or_entry_value(value);
  }

  ir::Id constant_or_entry_value(AnyValue value);
  // `head` is a Head's bytes: as a struct, it would be taken apart on the way.
  ir::Id add(std::uint32_t head, std::uint64_t immediate, std::span<const AnyValue> operands);
  ir::Id share(std::uint32_t head, ir::Id a, ir::Id b, ir::Id c);
  ir::Id search(std::uint32_t head, ir::Id a, ir::Id b, ir::Id c);
  ir::Id share(const Key& key);
  Link& chain_of(const Key& key);
  ir::Id append(const Key& key, Link link);
  ir::Id grow();
  ir::Id read(const Key& key);
  void follow_structure(ir::Code code);

  Builder* owner_;
  ir::Program program_;
  ir::Id count_ = 0;  // Of operations.
  ir::Id room_ = 0;   // The capacity of the operations, links_ and closed_. It always exceeds count_.
  // Pure operations with one hash make a chain, latest first. A variable links to its read since the last write.
  std::unique_ptr<Link[]> links_;     // NOLINT(modernize-avoid-c-arrays): a vector would clear it.
  std::vector<std::uint8_t> closed_;  // Whether the construct around the operation has ended.
  std::vector<Link> chains_;          // Even ones for operations with operands, odd ones for the rest.
  std::uint32_t chain_mask_ = 0;
  std::vector<Scope> scopes_;  // The open ones.
  ir::Id last_loop_ = 0;
};

}  // namespace warpsmith::codegen
