#include "sass/cubin/link.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/format.h"

namespace warpsmith::sass {
namespace {

// The names are those that cuobjdump prints.
std::optional<CodeAddress::Part> part_written_by(std::uint32_t type) {
  switch (type) {
    case 0x38:  // R_CUDA_ABS32_LO_32
      return CodeAddress::Part::kLow;
    case 0x39:  // R_CUDA_ABS32_HI_32
      return CodeAddress::Part::kHigh;
    case 0x3a:  // R_CUDA_ABS47_34
    case 0x4b:  // R_CUDA_ABS55_16_34, since Hopper.
      return CodeAddress::Part::kCallee;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::vector<const Function*> callees_of(const Module& module, const Function& function) {
  if (function.calls.empty() && function.relocations.empty()) return {};
  std::map<std::string_view, const Function*> unreached;
  for (const Function& other : module.functions) {
    if (!other.is_kernel && &other != &function) unreached.emplace(other.body.name, &other);
  }
  std::vector<const Function*> reached{&function};
  const auto reach = [&](std::string_view name) {
    if (const auto callee = unreached.extract(name)) reached.push_back(callee.mapped());
  };
  for (std::size_t next = 0; next < reached.size();) {
    const Function& caller = *reached[next++];
    for (const std::string& name : caller.calls) reach(name);
    for (const Relocation& relocation : caller.relocations) {
      if (part_written_by(relocation.type) == CodeAddress::Part::kCallee) reach(relocation.symbol);
    }
  }
  reached.erase(reached.begin());
  return reached;
}

Linker::Linker(Kernel body, const Function& function) : kernel_(std::move(body)) { add_references(function, 0); }

void Linker::append(const Kernel& body, const Function& function) {
  const auto start = static_cast<std::uint32_t>(kernel_.code.size() * kWordBytes);
  kernel_.code.insert(kernel_.code.end(), body.code.begin(), body.code.end());
  kernel_.functions.push_back({body.name, start, static_cast<std::uint32_t>(body.code.size() * kWordBytes)});
  for (const std::uint32_t offset : body.mbarrier_instructions) kernel_.mbarrier_instructions.push_back(start + offset);
  for (IndirectBranch branch : body.indirect_branches) {
    branch.offset += start;
    for (std::uint32_t& target : branch.targets) target += start;
    kernel_.indirect_branches.push_back(std::move(branch));
  }
  kernel_.source.add(start, body.source);
  if (kernel_.obstacle.empty()) kernel_.obstacle = body.obstacle;
  add_references(function, start);
  add_banks(body);
}

Kernel Linker::finish() && {
  called_.erase(kernel_.name);
  for (const Symbol& function : kernel_.functions) called_.erase(function.name);
  kernel_.driver_calls.assign(called_.begin(), called_.end());
  return std::move(kernel_);
}

void Linker::add_references(const Function& function, std::uint32_t start) {
  called_.insert(function.calls.begin(), function.calls.end());
  for (const Relocation& relocation : function.relocations) {
    if (const auto part = part_written_by(relocation.type)) {
      kernel_.code_addresses.push_back({{start + relocation.offset, relocation.symbol, relocation.addend}, *part});
      if (part == CodeAddress::Part::kCallee) called_.insert(relocation.symbol);
    } else {
      kernel_.obstacle = strf("the code of '{}' has a relocation of type {:#x} against '{}'", function.body.name,
                              relocation.type, relocation.symbol);
    }
  }
}

// A launch has one of each bank, so NVIDIA's tools put a function's literals in the bank of each kernel that calls it.
void Linker::add_banks(const Kernel& body) {
  for (const ConstantBank& bank : body.banks) {
    if (std::ranges::count(kernel_.banks, bank.number, &ConstantBank::number) == 0) {
      kernel_.banks.push_back(bank);
    } else {
      kernel_.obstacle = strf("'{}' has a constant bank {} of its own, and so has a caller", body.name, bank.number);
    }
  }
}

}  // namespace warpsmith::sass
