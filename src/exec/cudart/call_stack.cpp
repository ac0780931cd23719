#include "exec/cudart/call_stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <sstream>
#include <utility>

#include "core/format.h"
#include "core/process.h"
#include "private/location.h"
#include "sass/isa/library_paths.h"

namespace warpsmith::exec {
namespace {

struct CodePlace {
  CallStack::Frame frame;
  std::uintptr_t address = 0;  // Within the file, of the call.
};

std::optional<CodePlace> place_of(void* return_address) {
  Dl_info own{};
  Dl_info info{};
  link_map* object = nullptr;
  dladdr(reinterpret_cast<void*>(&place_of), &own);
  const char* call = static_cast<char*>(return_address) - 1;
  if (dladdr1(call, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return std::nullopt;
  if (info.dli_fbase == own.dli_fbase || is_in_private_library(call)) return std::nullopt;
  std::error_code ignored;
  const std::string file =
      object->l_name[0] != 0 ? object->l_name : std::filesystem::read_symlink("/proc/self/exe", ignored).string();
  return CodePlace{{file, info.dli_sname != nullptr ? info.dli_sname : ""},
                   reinterpret_cast<std::uintptr_t>(call) - object->l_addr};
}

// Nobody who reads a report wants the line of CUDA's, Thrust's or the standard library's headers, or of the C library.
bool is_in_library(std::string_view line) {
  constexpr std::array kRuntimeFolders{"/csu/", "/sysdeps/", "/nptl/", "/libsanitizer/"};
  const auto is_in = [&](std::string_view folder) { return line.find(folder) != std::string_view::npos; };
  return sass::is_library_path(line) || std::ranges::any_of(kRuntimeFolders, is_in);
}

}  // namespace

CallStack CallStack::here() {
  std::array<void*, 48> returns{};
  CallStack stack;
  stack.returns_.assign(returns.begin(), returns.begin() + backtrace(returns.data(), returns.size()));
  return stack;
}

// The handler returns to a trampoline, and that to the instruction itself, where any other frame returns after a call.
CallStack CallStack::interrupted() {
  CallStack stack = here();
  std::vector<void*>& returns = stack.returns_;
  const auto trampoline = std::ranges::find_if(returns, [](void* address) { return place_of(address).has_value(); });
  returns.erase(returns.begin(), trampoline == returns.end() ? trampoline : trampoline + 1);
  if (!returns.empty()) returns.front() = static_cast<char*>(returns.front()) + 1;
  return stack;
}

std::vector<CallStack::Frame> CallStack::frames() const {
  std::vector<Frame> frames;
  for (void* address : returns_) {
    if (const std::optional<CodePlace> place = place_of(address)) frames.push_back(place->frame);
  }
  return frames;
}

// nvcc launches a kernel through stubs, and then through a host function that has the kernel's own line.
std::string CallStack::line() const {
  bool follows_stub = false;
  std::string without_lines;
  for (void* address : returns_) {
    const std::optional<CodePlace> place = place_of(address);
    if (!place || place->frame.file == without_lines) continue;
    const auto ended = run_child({"addr2line", "-fi", "-e", place->frame.file, strf("{:#x}", place->address)});
    if (!ended) break;
    std::istringstream output{ended->out};
    for (std::string function, line; std::getline(output, function) && std::getline(output, line);) {
      line.resize(std::min(line.size(), line.find(" (discriminator")));
      if (line.ends_with(":?") || line.ends_with(":0")) {
        without_lines = place->frame.file;
        break;
      }
      const bool is_stub = function.find("__device_stub") != std::string::npos;
      if (!std::exchange(follows_stub, is_stub) && !is_stub && !is_in_library(line)) return line;
    }
  }
  return {};
}

}  // namespace warpsmith::exec
