#include "sass/cubin/abi8.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/fail.h"
#include "sass/cubin/container.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/info_writer.h"

namespace warpsmith::sass::container {
namespace {

constexpr std::uint32_t kCompatibilitySection = 0x7000'0086;
constexpr std::uint32_t kNoteVersion = 2;

void append_note_head(ElfWriter& elf, std::uint32_t section, std::uint32_t type, std::uint32_t bytes) {
  static constexpr char kOwner[] = "NVIDIA Corp";  // NOLINT(modernize-avoid-c-arrays): its terminator counts.
  elf.append(section, {sizeof kOwner, bytes, type});
  elf.append(section, std::as_bytes(std::span{kOwner}));
}

// Drivers refuse a file without this note. The tool's name is free, since ptxas puts its own file's name there. What a
// driver makes of the rest is unknown, so that names the release whose files ours are shaped like.
void append_tool_note(ElfWriter& elf, std::uint32_t section, const Target& target) {
  constexpr std::uint32_t kType = 2000;
  const std::string options = strf("-arch {} ", target.name);
  const std::array<std::string_view, 5> strings{"", "warpsmith", "Cuda compilation tools, release 13.0, V13.0.88",
                                                "Build cuda_13.0.r13.0/compiler.36424714_0", options};
  std::array<std::uint32_t, 1 + strings.size()> head{kNoteVersion};
  std::string text;
  text.reserve(128);
  for (std::size_t i = 0; i < strings.size(); ++i) {
    head[i + 1] = text.size();
    text.append(strings[i]).push_back('\0');
  }
  text.resize(round_up(text.size(), 4));
  append_note_head(elf, section, kType, sizeof head + text.size());
  elf.append(section, std::as_bytes(std::span{head}));
  elf.append(section, std::as_bytes(std::span{text}));
}

void add_drivers_symbol(ElfWriter& elf, std::string_view name, std::uint32_t value) {
  elf.add_symbol(name, {.st_info = ELF64_ST_INFO(STB_WEAK, STT_OBJECT), .st_value = value, .st_size = 4});
}

}  // namespace

// The top byte of the flags is the index of the second note's section, without which cuobjdump refuses the file.
Elf64_Ehdr abi8_header(const Target& target, std::uint32_t first_note) {
  constexpr std::uint8_t kOsAbi = 0x41;
  constexpr std::uint32_t kFlags = 0x2;
  return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, kOsAbi, 8},
          .e_type = ET_EXEC,
          .e_machine = kMachine,
          .e_version = EV_CURRENT,
          .e_flags = (first_note + 1) << 24 | static_cast<std::uint32_t>(target.sm) << 8 | kFlags};
}

std::uint32_t add_notes(ElfWriter& elf, const Target& target) {
  constexpr std::uint64_t kToolFlag = 0x200'0000;
  constexpr std::uint64_t kCudaFlag = 0x100'0000;
  constexpr std::uint32_t kCudaType = 1000;
  constexpr std::uint32_t kToCompatibility = 3;
  // This stays empty. It gives the notes the places that they have in ptxas's files, and so the header ptxas's flags.
  elf.add_section({".debug_frame"}, {.sh_type = SHT_PROGBITS, .sh_addralign = 1});
  const std::uint32_t tool =
      elf.add_section({".note.nv.tkinfo"}, {.sh_type = SHT_NOTE, .sh_flags = kToolFlag, .sh_addralign = 4});
  append_tool_note(elf, tool, target);
  const std::uint32_t cuda = elf.add_section({".note.nv.cuinfo"}, {.sh_type = SHT_NOTE,
                                                                   .sh_flags = kCudaFlag | SHF_INFO_LINK,
                                                                   .sh_link = tool,
                                                                   .sh_info = tool + kToCompatibility,
                                                                   .sh_addralign = 4});
  append_note_head(elf, cuda, kCudaType, 8);
  elf.append(cuda, {kNoteVersion | static_cast<std::uint32_t>(target.sm) << 16, kAbi8Toolkit});
  return tool;
}

// The names are cuobjdump's, less EICOMPAT_ATTR_. The values are those of a kernel with no unusual instruction.
std::vector<Record> default_compatibility(const Target& target, Variant variant) {
  using enum Record::Format;
  if (!target.abi8_container) return {};
  return {
      {kCompatArchitectureSpecific, kByte, {variant == Variant::kArchitecture ? 1U : 0U}},
      {0x2, kByte, {1}},                                           // ISA_CLASS
      {0x5, kByte, {5}},                                           // INST_TCGEN05_MMA
      {0x7, kHalf, {0x101}},                                       // MERCURY_ISA_MAJOR_MINOR_VERSION
      {0x3, kByte, {0}},                                           // INST_TENSORMAP_V1
      {0x6, kByte, {1}},                                           // ENABLE_OPPORTUNISTIC_FINALIZATION
      {0xb, kWords, {target.abi8_container->fast_path_chips, 0}},  // CAN_FASTPATH_FINALIZE
  };
}

std::uint32_t add_compatibility(ElfWriter& elf, const Module& module) {
  std::vector<Record> records = default_compatibility(*module.target, module.variant);
  for (const Record& stated : module.compatibility) {
    const auto usual = std::ranges::find(records, stated.attribute, &Record::attribute);
    (usual != records.end() ? *usual : records.emplace_back()) = stated;
  }
  const std::uint32_t section = elf.add_section({".nv.compat"}, {.sh_type = kCompatibilitySection, .sh_addralign = 4});
  for (const Record& record : records) append_record(elf, section, record);
  return section;
}

std::uint32_t add_reserved_shared(ElfWriter& elf, const Module& module) {
  std::uint64_t end = kDriversSharedBytes;
  for (const Symbol& part : module.reserved_shared) end = std::max(end, std::uint64_t{part.offset} + part.size);
  if (end > module.target->shared_base) {
    fail(errors::kUnwritableCubin, "the reserved shared memory ends at {}, but {} reserves {} bytes", end,
         module.target->name, module.target->shared_base);
  }
  return elf.add_section({kReservedSharedSection},
                         {.sh_type = SHT_NOBITS, .sh_flags = SHF_WRITE | SHF_ALLOC, .sh_size = end, .sh_addralign = 1});
}

void add_reserved_shared_symbols(ElfWriter& elf, const Module& module, std::uint32_t section) {
  constexpr std::uint8_t kInReservedShared = 0xa0;  // In st_other.
  const auto index = static_cast<Elf64_Section>(section);
  add_drivers_symbol(elf, ".nv.reservedSmem.offset0", kDriversSharedBytes);
  if (!module.reserved_shared.empty()) elf.add_section_symbol(section);
  elf.add_symbol("__nv_reservedSMEM_offset_0_alias", {.st_info = ELF64_ST_INFO(STB_WEAK, STT_NOTYPE),
                                                      .st_other = kInReservedShared,
                                                      .st_shndx = index,
                                                      .st_value = kDriversSharedBytes});
  for (const Symbol& part : module.reserved_shared) {
    elf.add_symbol(part.name, {.st_info = ELF64_ST_INFO(STB_WEAK, STT_OBJECT),
                               .st_shndx = index,
                               .st_value = part.offset,
                               .st_size = part.size});
  }
}

void add_reserved_shared_limit(ElfWriter& elf, const Target& target) {
  add_drivers_symbol(elf, ".nv.reservedSmem.cap", target.shared_base);
}

}  // namespace warpsmith::sass::container
