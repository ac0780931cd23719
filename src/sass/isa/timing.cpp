#include "sass/isa/timing.h"

#include "core/format.h"

namespace warpsmith::sass {
namespace {

constexpr bool is_tensor(Port port) {
  return port == Port::kShortTensor || port == Port::kTensor || port == Port::kLongTensor;
}

int register_distance(Port write, Port read) {
  if (is_tensor(write)) return (write == Port::kLongTensor ? 24 : 16) - (read == Port::kMemory);
  if (write == Port::kDouble)
    return read == Port::kDouble ? 8 : read == Port::kMemory || read == Port::kTranscendental ? 7 : 10;
  if (write == Port::kHalfMma)
    return read == Port::kHalfMma ? 6 : read == Port::kMemory || read == Port::kTranscendental ? 7 : 10;
  if (is_tensor(read)) return 7;
  if (read == Port::kDouble || read == Port::kHalfMma || write == Port::kClock) return 6;
  if (write == Port::kWideHigh && read == Port::kWideFactor) return 6;
  return write == read || read == Port::kTranscendental ? 4 : 5;
}

}  // namespace

int read_after_write(const Target&, const Access& write, const Access& read) {
  if (write.late) return 1;
  if (write.file == RegisterFile::kGeneral) return register_distance(write.port, read.port);
  if (write.file == RegisterFile::kPredicate) {
    return read.port == Port::kGuard || read.port == Port::kMemory ? 13 + (write.port == Port::kDouble)
           : write.port == read.port                               ? 4
                                                                   : 6;
  }
  return write.port == Port::kUniformMove ? 2 : read.port == Port::kUniformAlu ? 4 : 12;
}

int write_after_write(const Target&, const Access& first, const Access& second) {
  return !first.late && second.late ? 6 : 1;
}
int write_after_read(const Target&, const Access& read, const Access& write) {
  return !read.late && write.late ? 2 : 1;
}

int settling_time(const Target& target, const Access& write) {
  int longest = 6;
  for (Port port : {Port::kAlu, Port::kGuard, Port::kMemory})
    longest = std::max(longest, read_after_write(target, write, {.port = port}));
  return longest;
}

bool reads_in_order(Queue earlier, Queue later) { return earlier == later; }
bool writes_in_order(Queue earlier, Queue later) { return earlier == later && earlier != Queue::kGlobal; }

int least_stall(const Target&, const Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::kBRA:
    case Opcode::kBRX:
    case Opcode::kEXIT:
    case Opcode::kBSYNC:
    case Opcode::kRET:
    case Opcode::kCALL:
      return 5;
    case Opcode::kDEPBAR:
      return 4;
    default:
      return 1;
  }
}

int cycles(const Control& control) {
  if (control.yield) return control.stall == 0 ? kLongestDistance : control.stall;
  return control.stall == 0 || control.stall > kMaxStallWithoutYield ? 1 : control.stall;
}

bool never_yields(Opcode opcode) {
  switch (opcode) {
    case Opcode::kBAR:
    case Opcode::kBSYNC:
    case Opcode::kLDG:
    case Opcode::kSTG:
    case Opcode::kLDS:
    case Opcode::kSTS:
    case Opcode::kS2R:
      return true;
    default:
      return false;
  }
}

std::string control_fault(const Target&, const Instruction& instruction) {
  const Control& control = instruction.control;
  if (!control.yield && (control.stall == 0 || control.stall > kMaxStallWithoutYield)) {
    return strf("a stall of {} needs a yield; without one, use 1 to {}", control.stall, kMaxStallWithoutYield);
  }
  if (control.write_barrier == kScoreboards || control.read_barrier == kScoreboards)
    return "there is no scoreboard 6; use 0 to 5";
  return {};
}

}  // namespace warpsmith::sass
