// Writes a function's own `.nv.info` section, with its records in the order that ptxas gives them.
#pragma once

#include <cstdint>
#include <span>

#include "sass/cubin/code_scan.h"
#include "sass/cubin/elf_writer.h"
#include "sass/cubin/module.h"

namespace warpsmith::sass::container {

// Up to the end of the last parameter. Throws if a record could not hold that.
std::uint32_t parameter_bytes(const Kernel& kernel);

void append_record(ElfWriter& elf, std::uint32_t section, std::uint8_t attribute,
                   std::span<const std::uint32_t> values);
void append_record(ElfWriter& elf, std::uint32_t section, const Record& record);

// `bank0_symbol` and `externs` are indices in the symbol table.
void write_function_records(ElfWriter& elf, std::uint32_t section, const Function& function, const CodeFacts& code,
                            std::uint32_t bank0_symbol, std::span<const std::uint32_t> externs);

}  // namespace warpsmith::sass::container
