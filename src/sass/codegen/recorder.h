// Appends operations to an ir::Program. It shares common subexpressions, and holds the program to the rules of ir.h.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "sass/codegen/ir.h"
#include "sass/codegen/value.h"

namespace warpsmith::codegen {

class Recorder {
 public:
  explicit Recorder(Builder& owner);

  ir::Program& program() { return program_; }

  // Fills in the operands. The result is of type `result`.
  AnyValue record(ir::Operation operation, std::span<const AnyValue> operands, Type result);
  AnyValue record(const ir::Operation& operation, std::initializer_list<AnyValue> operands = {}) {
    return record(operation, operands, operation.type);
  }

  // The operation that made a value which is not a constant, and one of that operation's operands.
  const ir::Operation& definition(const AnyValue& value) const { return program_.operations[value.id_]; }
  AnyValue operand(const AnyValue& value, int index, Type type) const;

 private:
  struct Scope {
    ir::Code opener = ir::Code::kIf;
    ir::Id parent = 0;
    bool open = true;
  };

  ir::Id id_of(const AnyValue& value);
  ir::Id append(const ir::Operation& operation);
  ir::Id share(const ir::Operation& operation);
  ir::Id read(const ir::Operation& operation);
  void follow_structure(ir::Code code);
  void grow_table();
  bool visible(ir::Id id) const { return scopes_[notes_[id].scope].open; }

  struct Note {
    ir::Id scope = 0;
    ir::Id last_read = ir::kNone;  // Of a variable, since it was last written.
  };

  Builder* owner_;
  ir::Program program_;
  std::vector<Note> notes_;  // One for each operation.
  std::vector<Scope> scopes_;
  ir::Id scope_ = 0;
  ir::Id last_loop_ = 0;
  std::vector<ir::Id> table_;  // Open addressing, over the pure operations.
};

}  // namespace warpsmith::codegen
