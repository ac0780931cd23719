// A value varies if it comes from the thread's index or a shuffle. A variable also varies if only some threads of a
// warp write it. Loops can feed either fact backwards, so the sweep repeats until it learns nothing.
#include <algorithm>

#include "sass/codegen/passes.h"

namespace warpsmith::codegen {
namespace {

// True if it found that some variable or loop varies, which earlier operations in a loop may depend on.
bool sweep_divergence(const ir::Program& program, std::vector<bool>& varies) {
  using enum ir::Code;
  std::vector<ir::Id> open;  // The constructs around this operation.
  int loops = 0;
  bool learned = false;
  const auto learn = [&](ir::Id id) {
    learned = learned || (!varies[id] && loops > 0);
    varies[id] = true;
  };
  for (ir::Id id = 0; id < program.operations.size(); ++id) {
    const ir::Operation& operation = program.operations[id];
    bool varying = operation.code == kThreadIndex || operation.code == kShuffle;
    for (const ir::Id operand : operation.operands) varying = varying || (operand != ir::kNone && varies[operand]);
    if (varying && operation.code != kVote) varies[id] = true;

    if (operation.code == kIf || operation.code == kLoop) open.push_back(id);
    if (operation.code == kEndIf || operation.code == kEndLoop) open.pop_back();
    loops += static_cast<int>(operation.code == kLoop) - static_cast<int>(operation.code == kEndLoop);
    if (operation.code == kBreakIf && varying) learn(open.back());
    if (operation.code == kWrite) {
      const ir::Id variable = operation.operands[0];
      const auto parts_threads = [&](ir::Id construct) { return construct > variable && varies[construct]; };
      if (varying || std::any_of(open.begin(), open.end(), parts_threads)) learn(variable);
    }
  }
  return learned;
}

}  // namespace

std::vector<bool> find_divergence(const ir::Program& program) {
  std::vector<bool> varies(program.operations.size());
  while (sweep_divergence(program, varies)) {
  }
  return varies;
}

}  // namespace warpsmith::codegen
