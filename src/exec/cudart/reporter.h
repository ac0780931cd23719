// What the library says on standard error, and how it ends the run.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.h"
#include "exec/cudart/call_stack.h"

namespace warpsmith::exec {

class Reporter {
 public:
  // For the reports that name the allocation.
  void note_allocation(const std::string& name) { origins_[name].allocated = CallStack::here(); }
  void note_free(const std::string& name, CallStack stack = CallStack::here());

  // Keeps a remark on something that may be harmless. The latest are printed only if the program fails.
  void keep(std::string remark, CallStack stack = CallStack::here());
  void print_kept();

  // Prints the error, with the lines of the call and of the allocations that it names.
  void print(const Error& error, std::string_view call = {}, const CallStack& stack = {}) const;

  // The same, and then it ends the process with the error's status. The program's own handlers do not run.
  [[noreturn]] void end(const Error& error, std::string_view call = {}, const CallStack& stack = {}) const;

 private:
  struct Origin {
    CallStack allocated;
    std::optional<CallStack> freed;
  };

  std::string lines_for(std::string_view text, std::string_view call, const CallStack& stack) const;

  std::map<std::string, Origin> origins_;
  std::deque<std::string> freed_;
  std::deque<std::pair<std::string, CallStack>> remarks_;
};

// Flushes what the program has printed, so that a report comes after it.
void flush_program_output();

}  // namespace warpsmith::exec
