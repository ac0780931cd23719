#include "sass/listing/picture/blocks.h"

#include <algorithm>
#include <bitset>
#include <utility>

namespace warpsmith::sass::picture {
namespace {

using RegisterSet = std::bitset<256>;

RegisterSet general_registers(std::span<const Access> accesses) {
  RegisterSet set;
  for (const Access& access : accesses) {
    if (access.file != RegisterFile::kGeneral) continue;
    for (int number = access.first; number < std::min<int>(access.first + access.count, set.size()); ++number)
      set.set(number);
  }
  return set;
}

// A guarded write may leave the old value, so that stays live.
RegisterSet live_before(const Node& node, RegisterSet live) {
  if (!node.instruction.is_guarded()) live &= ~general_registers(node.footprint.writes());
  return live | general_registers(node.footprint.reads());
}

// For the start of each block, the registers that some path to it has written.
std::vector<RegisterSet> written_on_entry(const Flow& flow, const std::vector<BasicBlock>& blocks) {
  std::vector<RegisterSet> written(blocks.size());
  // A function that is called from other code finds its arguments in registers.
  std::vector<bool> is_entered(blocks.size());
  for (const BasicBlock& block : blocks) {
    for (const int next : block.successors) is_entered[next] = true;
  }
  for (std::size_t i = 1; i < blocks.size(); ++i) written[i] = is_entered[i] ? RegisterSet{} : ~RegisterSet{};
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      RegisterSet after = written[i];
      for (int index = blocks[i].first; index < blocks[i].end; ++index) {
        after |= flow[index].leaves_the_code() ? ~RegisterSet{} : general_registers(flow[index].footprint.writes());
      }
      for (const int next : blocks[i].successors) {
        changed = changed || (after & ~written[next]).any();
        written[next] |= after;
      }
    }
  }
  return written;
}

std::vector<RegisterSet> live_after_each(const Flow& flow, const std::vector<BasicBlock>& blocks) {
  std::vector<RegisterSet> after(flow.size());
  std::vector<RegisterSet> on_entry(blocks.size());
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t i = blocks.size(); i-- > 0;) {
      RegisterSet live;
      for (const int next : blocks[i].successors) live |= on_entry[next];
      for (int index = blocks[i].end; index-- > blocks[i].first;) live = live_before(flow[index], after[index] = live);
      changed = changed || live != on_entry[i];
      on_entry[i] = live;
    }
  }
  return after;
}

}  // namespace

std::vector<BasicBlock> basic_blocks(const Flow& flow) {
  std::vector<bool> starts(flow.size() + 1);
  starts[0] = true;
  for (int index = 0; index < flow.size(); ++index) {
    const bool exits = flow[index].instruction.opcode == Opcode::kEXIT;
    if (exits || !flow.runs_straight_on(index)) starts[index + 1] = true;
    for (const int target : flow[index].targets) starts[target] = true;
  }
  std::vector<BasicBlock> blocks;
  std::vector<int> block_of(flow.size());
  for (int index = 0; index < flow.size(); ++index) {
    if (starts[index]) blocks.push_back({.first = index});
    blocks.back().end = index + 1;
    block_of[index] = static_cast<int>(blocks.size()) - 1;
  }
  for (BasicBlock& block : blocks) {
    std::vector<int>& successors = block.successors;
    flow.for_each_successor({block.end - 1}, [&](Position next) { successors.push_back(block_of[next.index]); });
    std::ranges::sort(successors);
    successors.erase(std::unique(successors.begin(), successors.end()), successors.end());
  }
  return blocks;
}

std::vector<int> live_registers(const Flow& flow, const std::vector<BasicBlock>& blocks) {
  const std::vector<RegisterSet> after = live_after_each(flow, blocks);
  std::vector<RegisterSet> written = written_on_entry(flow, blocks);
  std::vector<int> counts(flow.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (int index = blocks[i].first; index < blocks[i].end; ++index) {
      const Footprint& footprint = flow[index].footprint;
      const RegisterSet results = general_registers(footprint.writes());
      written[i] |= results;
      counts[index] =
          static_cast<int>(((after[index] & written[i]) | results | general_registers(footprint.reads())).count());
    }
  }
  return counts;
}

}  // namespace warpsmith::sass::picture
