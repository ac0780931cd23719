#include "sass/check/flow.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <set>
#include <utility>

#include "core/format.h"
#include "sass/isa/encoding.h"
#include "sass/isa/resources.h"
#include "sass/isa/syntax.h"

namespace warpsmith::sass {
namespace {

using Transfer = Node::Transfer;

bool never_runs(const Instruction& instruction) {
  return instruction.guard.index == kTruePredicate && instruction.guard.negated();
}

// Whether a transfer of control can leave some threads to go on to the next instruction.
bool is_conditional(const Instruction& instruction) {
  return instruction.is_guarded() || instruction.find(OperandKind::kPredicate) != nullptr ||
         instruction.find(OperandKind::kUniformPredicate) != nullptr ||
         instruction.modifiers.which({Mod::kDIV, Mod::kCONV}) != Mod::kNone;
}

}  // namespace

RegisterFilter filter_of(const Access& access) {
  // The files start at different bits, where the registers that small kernels use do not meet.
  constexpr std::array<int, 4> kFirstBit{0, 36, 57, 54};
  if (access.count >= 64) return ~RegisterFilter{0};
  return std::rotl((RegisterFilter{1} << access.count) - 1, kFirstBit[static_cast<int>(access.file)] + access.first);
}

Finding finding_at(FindingKind kind, int index, std::string message, std::string fix) {
  return {.kind = kind, .offset = index * kWordBytes, .message = std::move(message), .fix = std::move(fix)};
}

Flow::Flow(const Kernel& kernel, Budget& budget, std::vector<Finding>& findings)
    : kernel_(kernel), budget_(budget), findings_(findings) {
  decode_all();
  visited_.resize(nodes_.size());
  for (int index = 0; index < size(); ++index) link(index);
  link_pointer_calls();
  link_returns();
  check_ends();
}

std::vector<std::vector<int>> Flow::predecessors() const {
  std::vector<std::vector<int>> all(size());
  for (int index = 0; index < size(); ++index) {
    for_each_successor({index}, [&](Position next) { all[next.index].push_back(index); });
  }
  return all;
}

std::string Flow::offset_text(int index) { return strf("{:#06x}", index * kWordBytes); }

std::string Flow::describe(int index) const {
  const Word word = kernel_.code[index];
  const std::string line = kernel_.source.suffix_at(index * kWordBytes);
  if (!nodes_[index].decoded)
    return strf("{} (the word {:#018x}{:016x}){}", offset_text(index), word.high, word.low, line);
  return strf("{} '{}'{}", offset_text(index),
              print(target(), nodes_[index].instruction, {.address = index * kWordBytes}), line);
}

void Flow::report(FindingKind kind, int index, std::string_view what, std::string fix) {
  findings_.push_back(finding_at(kind, index, strf("{} {}", describe(index), what), std::move(fix)));
}

void Flow::decode_all() {
  nodes_.resize(without_padding(target(), kernel_.code).size());
  for (int index = 0; index < size(); ++index) {
    Node& node = nodes_[index];
    node.decoded = decode(target(), kernel_.code[index], node.instruction, node.footprint);
    if (!node.decoded) {
      node.instruction.control = control_of(kernel_.code[index]);
      report(FindingKind::kUnchecked, index, strf("is no instruction of {} that Warpsmith knows", target().name),
             "check what it reads and writes by hand");
      continue;
    }
    if (never_runs(node.instruction)) node.footprint = {};
    for (const Access& read : node.footprint.reads()) node.reads |= filter_of(read);
    for (const Access& write : node.footprint.writes()) node.writes |= filter_of(write);
  }
}

void Flow::add_target(int index, std::int64_t offset) {
  if (offset < 0 || offset % kWordBytes != 0 || offset / kWordBytes >= size()) {
    report(FindingKind::kControlFlow, index, strf("goes to {:#x}, where no instruction starts", offset),
           "give it a label in this kernel");
  } else {
    nodes_[index].targets.push_back(offset / kWordBytes);
  }
}

void Flow::link_indirect(int index) {
  for (const IndirectBranch& branch : kernel_.indirect_branches) {
    if (!budget_.spend()) return;
    if (branch.offset != index * kWordBytes) continue;
    for (const std::uint32_t offset : branch.targets) add_target(index, offset);
    return;
  }
  if (nodes_[index].transfer == Transfer::kJump) {
    report(FindingKind::kUnchecked, index, "jumps to targets that the kernel does not list",
           "list them with the kernel");
  }
}

void Flow::link(int index) {
  Node& node = nodes_[index];
  const Instruction& instruction = node.instruction;
  if (never_runs(instruction)) return;
  const Operand* label = instruction.find(OperandKind::kLabel);
  const std::int64_t destination = label == nullptr ? 0 : (index + std::int64_t{1}) * kWordBytes + label->offset();
  switch (instruction.opcode) {
    case Opcode::kCALL:
      if (instruction.has(Mod::kABS)) {
        node.transfer = Transfer::kExternalCall;
        return;
      }
      node.transfer = Transfer::kCall;
      instruction.find(OperandKind::kRegister) == nullptr ? add_target(index, destination) : link_indirect(index);
      break;
    case Opcode::kBRA:
      node.transfer = Transfer::kJump;
      add_target(index, destination);
      break;
    case Opcode::kBRX:
    case Opcode::kBRXU:
      node.transfer = Transfer::kJump;
      link_indirect(index);
      break;
    case Opcode::kRET:
      node.transfer = Transfer::kReturn;
      break;
    case Opcode::kEXIT:
    case Opcode::kBPT:
      break;
    case Opcode::kBSSY:  // Its label must be sound, though control does not go there from here.
      add_target(index, destination);
      node.targets.clear();
      return;
    default:
      return;
  }
  node.falls_through = is_conditional(instruction);
}

// Without `into_calls`, this is the body of one function. A call is taken to return.
std::vector<int> Flow::reachable_from(const std::vector<int>& entries, bool into_calls) {
  ++searches_;
  std::vector<int> reached;
  const auto reach = [&](int index) {
    if (index < size() && std::exchange(visited_[index], searches_) != searches_) reached.push_back(index);
  };
  for (const int entry : entries) reach(entry);
  for (std::size_t next = 0; next < reached.size() && budget_.spend();) {
    const int index = reached[next++];
    const Node& node = nodes_[index];
    if (node.falls_through || node.transfer == Transfer::kCall) reach(index + 1);
    if (node.transfer == Transfer::kJump || (node.transfer == Transfer::kCall && into_calls)) {
      for (const int target : node.targets) reach(target);
    }
  }
  return reached;
}

// ptxas gives a function that is only ever called by name a convention of its own, in which a result may still be on
// its way at the return. It lists the others in a constant bank, and a pointer is an index into that table.
void Flow::drop_private_functions(std::vector<int>& entries) {
  std::set<std::uint64_t> listed;
  for (const ConstantBank& bank : kernel_.banks) {
    for (std::size_t at = 0; at + sizeof(std::uint64_t) <= bank.bytes.size(); at += sizeof(std::uint32_t)) {
      std::uint64_t offset = 0;
      std::memcpy(&offset, &bank.bytes[at], sizeof offset);
      listed.insert(offset);
    }
  }
  const auto is_listed = [&](int entry) { return listed.contains(std::uint64_t{kWordBytes} * entry); };
  if (std::ranges::none_of(entries, is_listed)) return;
  std::set<int> named;
  for (const Node& node : nodes_) {
    if (node.transfer == Transfer::kCall) named.insert(node.targets.begin(), node.targets.end());
  }
  std::erase_if(entries, [&](int entry) { return named.contains(entry) && !is_listed(entry); });
}

// A call through a pointer may reach any function in the code: whatever lies outside the kernel's body and returns.
void Flow::link_pointer_calls() {
  const auto is_pointer_call = [](const Node& node) {
    return node.transfer == Transfer::kCall && node.targets.empty() &&
           node.instruction.find(OperandKind::kRegister) != nullptr;
  };
  if (std::none_of(nodes_.begin(), nodes_.end(), is_pointer_call)) return;
  std::vector<int> entries;
  reachable_from({0}, false);
  const int main_search = searches_;
  for (int index = 0; index < size(); ++index) {
    if (visited_[index] >= main_search) continue;
    const std::vector<int> body = reachable_from({index}, false);
    const auto returns = [&](int inside) { return nodes_[inside].transfer == Transfer::kReturn; };
    if (std::any_of(body.begin(), body.end(), returns)) entries.push_back(index);
  }
  drop_private_functions(entries);
  for (int index = 0; index < size(); ++index) {
    if (!is_pointer_call(nodes_[index]) || !budget_.spend(entries.size())) continue;
    nodes_[index].targets = entries;
    if (entries.empty()) nodes_[index].transfer = Transfer::kExternalCall, nodes_[index].falls_through = true;
  }
}

void Flow::link_returns() {
  std::map<int, std::vector<int>> calls_of;
  for (int index = 0; index < size(); ++index) {
    Node& node = nodes_[index];
    if (node.transfer != Transfer::kCall) continue;
    // ptxas also uses a guarded CALL as a jump out of a loop, over the branch that repeats it.
    if (node.falls_through && node.targets == std::vector{index + 2}) node.transfer = Transfer::kJump;
    if (node.transfer == Transfer::kJump || index + 1 == size()) continue;
    for (const int entry : node.targets) calls_of[entry].push_back(index);
  }
  for (const auto& [entry, calls] : calls_of) {
    for (const int index : reachable_from({entry}, false)) {
      if (nodes_[index].transfer != Transfer::kReturn || !budget_.spend(calls.size())) continue;
      for (const int call : calls) nodes_[index].targets.push_back(call + 1);
    }
  }
}

void Flow::check_ends() {
  if (nodes_.empty()) {
    findings_.push_back(finding_at(FindingKind::kControlFlow, 0, "the kernel has no instructions", "end it with EXIT"));
    return;
  }
  const int last = size() - 1;
  if (!nodes_[last].decoded || !nodes_[last].falls_through) return;
  if (nodes_[last].transfer == Transfer::kExternalCall) return;  // It may never return, as with a failed assertion.
  reachable_from({0}, true);
  if (visited_[last] == searches_)
    report(FindingKind::kControlFlow, last, "lets threads run past the end of the code", "end it with EXIT");
}

}  // namespace warpsmith::sass
