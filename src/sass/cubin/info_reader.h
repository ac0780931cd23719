// Reads `.nv.info` sections.
#pragma once

#include <string_view>
#include <vector>

#include "sass/cubin/elf_reader.h"
#include "sass/cubin/module.h"

namespace warpsmith::sass::container {

void require_instruction_at(std::uint64_t offset, const Kernel& kernel, std::string_view what);

std::vector<Record> read_records(ByteSpan section, std::string_view section_name);

// Fills in a function, whose code is already there, from its own records. What the writer would derive is not kept.
void apply_records(std::vector<Record> all, Function& function);

}  // namespace warpsmith::sass::container
