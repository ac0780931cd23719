// A kernel decoded for checking: each instruction with its footprint, and where control can go from it.
//
// Instructions are named by their index. A word that does not decode stands as a NOP with the word's control code.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sass/check/check.h"
#include "sass/isa/footprint.h"
#include "sass/isa/instruction.h"
#include "sass/isa/kernel.h"

namespace warpsmith::sass {

// A quick, inexact set of registers: two sets that share no bit share no register.
using RegisterFilter = std::uint64_t;
RegisterFilter filter_of(const Access& access);

// Bounds the work on a kernel, whose paths a damaged or hostile file could make countless.
class Budget {
 public:
  // Compiled kernels take some tens of steps for each instruction.
  explicit Budget(const Kernel& kernel) : left_(20'000'000 + 500 * std::ssize(kernel.code)) {}

  bool spend(std::int64_t steps = 1) { return (left_ -= steps) >= 0; }
  bool exhausted() const { return left_ < 0; }

 private:
  std::int64_t left_;
};

struct Node {
  enum class Transfer : std::uint8_t { kNone, kJump, kCall, kReturn, kExternalCall };

  Instruction instruction;
  Footprint footprint;  // Empty under the guard !PT.
  RegisterFilter reads = 0;
  RegisterFilter writes = 0;
  bool decoded = true;
  bool falls_through = true;
  Transfer transfer = Transfer::kNone;
  std::vector<int> targets;  // Of a return: the instruction after every call that can reach it.

  // It calls, or returns to, code that was compiled apart. That code takes every register to be ready for any use.
  bool leaves_the_code() const {
    return transfer == Transfer::kExternalCall || (transfer == Transfer::kReturn && instruction.has(Mod::kABS));
  }
};

// A point on a path. It remembers the innermost call, so that a subroutine returns to the caller that it came from.
struct Position {
  static constexpr int kAnyCaller = -1;

  int index = 0;
  int return_to = kAnyCaller;

  bool operator==(const Position&) const = default;
};

class Flow {
 public:
  // Reports words that do not decode, and transfers that go nowhere or cannot be followed.
  Flow(const Kernel& kernel, Budget& budget, std::vector<Finding>& findings);

  const Target& target() const { return *kernel_.target; }
  int size() const { return static_cast<int>(nodes_.size()); }
  const Node& operator[](int index) const { return nodes_[index]; }

  // For filling in control codes, which do not change the flow.
  Control& control(int index) { return nodes_[index].instruction.control; }

  // For each instruction, those that control can come from.
  std::vector<std::vector<int>> predecessors() const;

  bool runs_straight_on(int index) const {
    return nodes_[index].transfer == Node::Transfer::kNone && nodes_[index].falls_through && index + 1 < size();
  }

  template <typename Visit>
  void for_each_successor(Position from, Visit visit) const {
    const Node& node = nodes_[from.index];
    if (node.falls_through && from.index + 1 < size()) visit(Position{from.index + 1, from.return_to});
    if (node.transfer == Node::Transfer::kReturn && from.return_to != Position::kAnyCaller) {
      if (from.return_to < size()) visit(Position{from.return_to});
      return;
    }
    const int return_to = node.transfer == Node::Transfer::kCall ? from.index + 1 : from.return_to;
    for (const int next : node.targets) visit(Position{next, return_to});
  }

  // "0x0040"
  static std::string offset_text(int index);

  // "0x0040 'FADD R1, R2, R3' (add.cu:7)"
  std::string describe(int index) const;

 private:
  void decode_all();
  void link(int index);
  void link_indirect(int index);
  void add_target(int index, std::int64_t offset);
  void drop_private_functions(std::vector<int>& entries);
  void link_pointer_calls();
  void link_returns();
  void check_ends();
  std::vector<int> reachable_from(const std::vector<int>& entries, bool into_calls);
  void report(FindingKind kind, int index, std::string_view what, std::string fix);

  const Kernel& kernel_;
  Budget& budget_;
  std::vector<Finding>& findings_;
  std::vector<Node> nodes_;
  std::vector<int> visited_;  // For each node, the last search that reached it.
  int searches_ = 0;
};

Finding finding_at(FindingKind kind, int index, std::string message, std::string fix);

}  // namespace warpsmith::sass
