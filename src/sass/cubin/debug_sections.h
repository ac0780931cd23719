// The debug information of one cubin. It is copied from the file, and decoded when a line is first asked for.
// Damage to it is never an error: it only leaves instructions without lines.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "sass/cubin/elf_reader.h"
#include "sass/cubin/module.h"
#include "sass/isa/source.h"

namespace warpsmith::sass::container {

// Whether a section of this name relocates debug information, and so nothing that a kernel needs in order to run.
bool relocates_debug_information(std::string_view name);

class DebugSections {
 public:
  DebugSections(const ElfReader& elf, std::span<const Elf64_Sym> symbols);

  // For the function whose code is the section with this index.
  SourceMap source_of(std::uint32_t section, const Function& function) const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;  // Null if there is no line table.
  bool is_from_ptxas_ = false;
};

}  // namespace warpsmith::sass::container
