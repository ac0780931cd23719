// For a caller that has other libraries' elements and a lock of its own: a repeated call then makes no tensor.
#pragma once

#include <memory_resource>
#include <vector>

#include "runtime/replay.h"

namespace warpsmith::runtime {

// The key has every input and output, and the options name a device. `unlocked` is given any work that may take long.
template <typename Unlocked>
void run_by_key(const Program& program, CallKey& call, const RunOptions& options, std::pmr::memory_resource& arena,
                Unlocked unlocked) {
  if (const Replays::Loan replay = program.replays().find(call, options.device.value(), options)) {
    const auto work = [&] { replay->run(call, options.threads); };
    return replay->is_brief() ? work() : unlocked(work);
  }
  std::pmr::vector<Input> views{&arena};
  std::pmr::vector<const Input*> inputs{&arena};
  std::pmr::vector<const Tensor*> outputs{&arena};
  views.reserve(call.operands().size());
  for (std::size_t operand = 0; operand < call.operands().size(); ++operand) {
    const Input* given = call.operands()[operand].input;
    if (given == nullptr) given = &views.emplace_back(call.view(operand));
    operand < program.inputs().size() ? inputs.push_back(given) : outputs.push_back(&std::get<Tensor>(*given));
  }
  unlocked([&] { program.run_into(inputs, outputs, options); });
}

}  // namespace warpsmith::runtime
