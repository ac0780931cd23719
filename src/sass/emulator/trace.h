// The trace of one thread: each instruction that it reaches, with the values that it reads and writes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/launch_shape.h"

namespace warpsmith::emulator {

// A thread, by its blockIdx and its threadIdx.
struct ThreadId {
  Dim3 block{0, 0, 0};
  Dim3 thread{0, 0, 0};
};

// "BLOCK:THREAD", each as X[,Y,Z]. Throws for any other text.
ThreadId parse_thread(std::string_view text);

bool has_thread(const LaunchShape& shape, const ThreadId& thread);
void require_thread(const LaunchShape& shape, const ThreadId& thread);

struct TracedRegister {
  std::string name;  // "R4", "UR4", "P0" or "UP0".
  std::uint32_t bits = 0;

  // The float that the instruction takes it for, or "". An f64 stands with its upper register.
  std::string number;
};

// Bytes that the thread read, as the warp's instruction found them, or wrote, as that left them.
struct TracedMemory {
  std::string name;  // A region's; or "shared", "local", "c[0x0]" or such as "shared of rank 1".
  std::uint64_t offset = 0;
  std::vector<std::byte> bytes;
};

struct TracedValues {
  std::vector<TracedRegister> registers;
  std::vector<TracedMemory> memory;
};

struct TraceStep {
  enum class Outcome : std::uint8_t {
    kExecuted,
    kSkipped,  // Its guard was false, and is all that it read.
    kFaulted,  // The launch ended here, perhaps for another thread of the warp; or it went on without this access.
  };

  std::string_view kernel;
  ThreadId thread;
  std::uint64_t number = 0;  // Of the thread's steps before this one.

  std::uint32_t address = 0;
  std::string instruction;
  std::string source;  // Such as "axpy.cu:12", if the cubin has lines.
  Outcome outcome = Outcome::kExecuted;
  TracedValues reads;
  TracedValues writes;
};

// A traced launch runs on the calling thread alone. If it has no such thread, nothing is traced.
struct Trace {
  ThreadId thread;
  std::function<void(const TraceStep&)> sink;  // Without one, the text goes to standard error.
};

// One line, which for a thread's first step follows a heading.
std::string trace_text(const TraceStep& step);

}  // namespace warpsmith::emulator
