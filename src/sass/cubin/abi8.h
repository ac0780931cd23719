// What ELF ABI 8 adds to the container, as ptxas 13.0 writes it: two notes, `.nv.compat`, and reserved shared memory.
// ptxas also writes each kernel again in its Mercury form, from which a driver can make code for a related chip. We
// leave that out.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sass/cubin/elf_writer.h"
#include "sass/cubin/module.h"

namespace warpsmith::sass::container {

inline constexpr std::uint32_t kAbi8Toolkit = 130;

// The driver's own part of a block's shared memory. Module::reserved_shared follows it.
inline constexpr std::string_view kReservedSharedSection = ".nv.shared.reserved.0";
inline constexpr std::uint32_t kDriversSharedBytes = 0x40;

inline constexpr std::uint8_t kCompatArchitectureSpecific = 9;  // An attribute of `.nv.compat`.

Elf64_Ehdr abi8_header(const Target& target, std::uint32_t first_note);

// Adds the two notes, and gives the first. `.nv.info` and then `.nv.compat` must come next.
std::uint32_t add_notes(ElfWriter& elf, const Target& target);

// The records of `.nv.compat` for a module that states none of its own.
std::vector<Record> default_compatibility(const Target& target, Variant variant);

std::uint32_t add_compatibility(ElfWriter& elf, const Module& module);

std::uint32_t add_reserved_shared(ElfWriter& elf, const Module& module);

// The symbols through which a driver learns where the reserved part ends, and how far it may grow.
void add_reserved_shared_symbols(ElfWriter& elf, const Module& module, std::uint32_t section);
void add_reserved_shared_limit(ElfWriter& elf, const Target& target);

}  // namespace warpsmith::sass::container
