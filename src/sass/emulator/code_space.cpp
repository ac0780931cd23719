#include "sass/emulator/code_space.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/fail.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {
namespace {

constexpr std::array<std::pair<std::string_view, Routine>, 5> kRoutines{{
    {"vprintf", Routine::kPrintf},
    {"__assertfail", Routine::kAssertFail},
    {"malloc", Routine::kMalloc},
    {"__cuda_syscall_aligned_malloc", Routine::kAlignedMalloc},
    {"free", Routine::kFree},
}};

}  // namespace

std::optional<Routine> routine_named(std::string_view name) {
  const auto* found = std::ranges::find(kRoutines, name, &std::pair<std::string_view, Routine>::first);
  return found == kRoutines.end() ? std::nullopt : std::optional{found->second};
}

CodeSpace::CodeSpace(const sass::Kernel& kernel, LoadedModule module) : module_(std::move(module)) {
  const auto add = [&](const std::string& name, std::uint64_t offset, std::uint64_t size) {
    if (offset + size > kernel.code.size() * sass::kWordBytes) {
      fail(errors::kNotEmulated, "'{}' does not lie within the code of kernel '{}'", name, kernel.name);
    }
    functions_.push_back({name, module_.address_of(name), static_cast<std::uint32_t>(offset / sass::kWordBytes),
                          static_cast<std::uint32_t>(size / sass::kWordBytes)});
    by_address_[functions_.back().address] = functions_.size() - 1;
  };
  add(kernel.name, 0, kernel.functions.empty() ? kernel.code.size() * sass::kWordBytes : kernel.functions[0].offset);
  for (const sass::Symbol& function : kernel.functions) add(function.name, function.offset, function.size);
  for (const auto& [address, part] : kernel.code_addresses) {
    if (part != sass::CodeAddress::Part::kCallee) continue;
    callees_[address.offset / sass::kWordBytes] = module_.address_of(address.symbol) + address.addend;
  }
  for (const std::string& name : kernel.driver_calls) {
    if (const auto routine = routine_named(name)) routines_[module_.address_of(name)] = *routine;
  }
}

std::vector<sass::Word> CodeSpace::relocated(const sass::Kernel& kernel) const {
  std::vector<sass::Word> code = kernel.code;
  for (const auto& [address, part] : kernel.code_addresses) {
    const std::size_t index = address.offset / sass::kWordBytes;
    if (part == sass::CodeAddress::Part::kCallee || index >= code.size()) continue;
    const std::uint64_t value = module_.address_of(address.symbol) + address.addend;
    const std::uint64_t half = part == sass::CodeAddress::Part::kLow ? value : value >> 32;
    code[index].low = half << 32 | (code[index].low & 0xFFFF'FFFF);
  }
  return code;
}

std::uint64_t CodeSpace::callee_at(std::uint32_t index) const {
  const auto found = callees_.find(index);
  return found == callees_.end() ? 0 : found->second;
}

const CodeSpace::Function& CodeSpace::function_of(std::uint32_t index) const {
  return *std::prev(std::ranges::upper_bound(functions_, index, {}, &Function::first));
}

std::uint64_t CodeSpace::address_of(std::uint32_t index) const {
  const Function& function = function_of(index);
  return function.address + std::uint64_t{index - function.first} * sass::kWordBytes;
}

std::optional<std::uint32_t> CodeSpace::index_at(std::uint64_t address) const {
  const std::uint64_t offset = address % LoadedModule::kFunctionSpan;
  const auto found = by_address_.find(address - offset);
  if (found == by_address_.end() || offset % sass::kWordBytes != 0) return std::nullopt;
  const Function& function = functions_[found->second];
  if (offset / sass::kWordBytes >= function.count) return std::nullopt;
  return function.first + offset / sass::kWordBytes;
}

std::optional<Routine> CodeSpace::routine_at(std::uint64_t address) const {
  const auto found = routines_.find(address);
  return found == routines_.end() ? std::nullopt : std::optional{found->second};
}

}  // namespace warpsmith::emulator
