#include "sass/emulator/trace.h"

#include <algorithm>
#include <cstring>

#include "core/dimensions.h"
#include "core/fail.h"
#include "core/unicode.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {
namespace {

// A tensor copy moves thousands of bytes, in hundreds of rows.
constexpr std::size_t kMostShownBytes = 32;
constexpr std::size_t kMostShownRanges = 4;

bool is_within(const Dim3& index, const Dim3& size) { return index.x < size.x && index.y < size.y && index.z < size.z; }

std::string thread_text(const ThreadId& id) {
  return strf("block {}, thread {}", dim3_text(id.block), dim3_text(id.thread));
}

std::string register_text(const TracedRegister& value) {
  if (value.name.find('P') != std::string::npos) return strf("{}={}", value.name, value.bits != 0);
  return strf("{}={:#x}{}", value.name, value.bits, value.number.empty() ? "" : "(" + value.number + ")");
}

std::string memory_text(const TracedMemory& memory) {
  const std::size_t size = memory.bytes.size();
  std::string text = strf("{}[{}:{}]", printable(memory.name), memory.offset, memory.offset + size);
  for (std::size_t at = 0; size <= kMostShownBytes && at < size; at += sizeof(std::uint32_t)) {
    std::uint32_t word = 0;
    std::memcpy(&word, &memory.bytes[at], std::min(sizeof word, size - at));
    text += strf("{}{:#x}", at == 0 ? '=' : ',', word);
  }
  return text;
}

std::string values_text(const TracedValues& values) {
  std::string text;
  for (const TracedRegister& value : values.registers) text += " " + register_text(value);
  const std::size_t shown = std::min(values.memory.size(), kMostShownRanges);
  for (std::size_t i = 0; i < shown; ++i) text += " " + memory_text(values.memory[i]);
  if (shown < values.memory.size()) text += strf(" and {} more ranges", values.memory.size() - shown);
  return text;
}

}  // namespace

ThreadId parse_thread(std::string_view text) {
  const std::size_t colon = text.find(':');
  const auto block = parse_dim3(text.substr(0, colon), 0);
  const auto thread = colon == std::string_view::npos ? std::nullopt : parse_dim3(text.substr(colon + 1), 0);
  if (!block || !thread) {
    fail(errors::kNoSuchThread, "the thread to trace is '{}'; write BLOCK:THREAD, each as X[,Y,Z], such as 1,2:36",
         text);
  }
  return {*block, *thread};
}

bool has_thread(const LaunchShape& shape, const ThreadId& thread) {
  return is_within(thread.block, shape.grid) && is_within(thread.thread, shape.block);
}

void require_thread(const LaunchShape& shape, const ThreadId& thread) {
  if (has_thread(shape, thread)) return;
  fail(errors::kNoSuchThread, "there is no {} to trace, since the grid is {} and the block is {}", thread_text(thread),
       dim3_text(shape.grid), dim3_text(shape.block));
}

std::string trace_text(const TraceStep& step) {
  std::string text = strf("{:#06x}  {}{:<44}{}", step.address, step.source.empty() ? "" : strf("{:<18} ", step.source),
                          step.instruction, values_text(step.reads));
  if (const std::string written = values_text(step.writes); !written.empty()) text += " ->" + written;
  if (step.outcome == TraceStep::Outcome::kSkipped) text += " (skipped)";
  if (step.outcome == TraceStep::Outcome::kFaulted) text += " (fault)";
  text.erase(text.find_last_not_of(' ') + 1);
  if (step.number != 0) return text + "\n";
  return strf("trace of kernel '{}', {}\n{}\n", printable(step.kernel), thread_text(step.thread), text);
}

}  // namespace warpsmith::emulator
