#include "sass/emulator/semantics/calls.h"

#include "sass/emulator/semantics/routines.h"

namespace warpsmith::emulator {
namespace {

[[noreturn]] void refuse_address(const Issue& issue, int lane, std::uint64_t address) {
  if (const auto name = issue.block.program().space().module().function_at(address)) {
    fault(errors::kNotEmulated, lane,
          "calls '{}', which is neither in the kernel's code nor a routine of the driver's that "
          "the emulator has; run this kernel on a GPU",
          *name);
  }
  fault(errors::kIllegalInstruction, lane, "{} {:#x}, where there is no code",
        issue.opcode() == Opcode::kCALL ? "calls" : "returns to", address);
}

}  // namespace

// ptxas also uses a guarded CALL as a jump out of a loop, over the branch that repeats it.
void go_to(const Issue& issue, Mask lanes, std::uint32_t index) {
  const bool leaves_loop = index == issue.decoded.index + 2 && issue.decoded.instruction.is_guarded();
  if (issue.opcode() == Opcode::kCALL && !leaves_loop) issue.warp.calls.call(lanes, issue.decoded.index);
  if (issue.opcode() == Opcode::kRET) issue.warp.calls.leave(lanes);
  issue.warp.flow.jump(lanes, index);
}

void jump_absolutely(const Issue& issue, Mask lanes, const Pairs& addresses) {
  const CodeSpace& space = issue.block.program().space();
  for_each_value(lanes, addresses, [&](Mask same, int lane) {
    if (const auto index = space.index_at(addresses[lane])) return go_to(issue, same, *index);
    const auto routine = space.routine_at(addresses[lane]);
    if (!routine || issue.opcode() != Opcode::kCALL) refuse_address(issue, lane, addresses[lane]);
    call_routine({issue.block, issue.warp, issue.decoded, same}, *routine);
  });
}

void require_room_on_stack(const Issue& issue, int lane) {
  const Program& program = issue.block.program();
  if (!program.grows_stack()) return;
  const std::int64_t size = std::ssize(issue.block.stack(issue.thread(lane)));
  const std::int64_t wanted =
      kStackTop - std::int64_t{static_cast<std::int32_t>(issue.warp.registers[kStackPointer][lane])};
  if (wanted <= size) return;
  fault(
      errors::kStackOverflow, lane,
      "overflows its stack, which has {} bytes and now needs {}; recurse less deeply, or give the launch more than {} "
      "bytes of stack (cudaLimitStackSize)",
      size, wanted, issue.block.grid().options().stack_bytes);
}

}  // namespace warpsmith::emulator
