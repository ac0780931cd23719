#include "exec/cudart/reporter.h"

#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <utility>

#include "core/format.h"

namespace warpsmith::exec {

void flush_program_output() {
  std::cout.flush();
  std::fflush(stdout);  // Flushing every stream would wait for a thread that is reading one.
}

void Reporter::note_free(const std::string& name, CallStack stack) {
  constexpr std::size_t kMostFreed = 1024;
  origins_[name].freed = std::move(stack);
  freed_.push_back(name);
  if (freed_.size() <= kMostFreed) return;
  origins_.erase(freed_.front());
  freed_.pop_front();
}

void Reporter::keep(std::string remark, CallStack stack) {
  constexpr std::size_t kMostRemarks = 3;
  std::erase_if(remarks_, [&](const auto& kept) { return kept.first == remark; });
  remarks_.emplace_back(std::move(remark), std::move(stack));
  if (remarks_.size() > kMostRemarks) remarks_.pop_front();
}

void Reporter::print_kept() {
  if (!remarks_.empty()) flush_program_output();
  for (const auto& [remark, stack] : std::exchange(remarks_, {})) {
    std::fprintf(stderr, "note: %s%s\n", remark.c_str(), lines_for(remark, "the call", stack).c_str());
  }
}

std::string Reporter::lines_for(std::string_view text, std::string_view call, const CallStack& stack) const {
  std::string lines;
  const auto add = [&](std::string_view what, const CallStack& where) {
    if (const std::string line = where.line(); !line.empty()) lines += strf("\n  {} at {}", what, line);
  };
  add(strf("{} is", call), stack);
  for (const auto& [name, origin] : origins_) {
    if (text.find(strf("'{}'", name)) == std::string_view::npos) continue;
    add(strf("'{}' was allocated", name), origin.allocated);
    if (origin.freed) add(strf("'{}' was freed", name), *origin.freed);
  }
  return lines;
}

void Reporter::print(const Error& error, std::string_view call, const CallStack& stack) const {
  flush_program_output();
  std::fprintf(stderr, "%s%s\n", error.what(), lines_for(error.what(), call, stack).c_str());
  std::fflush(stderr);
}

void Reporter::end(const Error& error, std::string_view call, const CallStack& stack) const {
  print(error, call, stack);
  _exit(static_cast<int>(error.kind()));
}

}  // namespace warpsmith::exec
