#include "sass/cubin/debug_sections.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <mutex>
#include <set>

#include "core/error.h"
#include "sass/cubin/dwarf/lines.h"

namespace warpsmith::sass::container {
namespace {

// Far more than CUTLASS reaches. It bounds the work that a crafted table can ask for.
constexpr std::size_t kDeepestInlining = 256;

template <typename Work>
void up_to_any_damage(Work work) {
  try {
    work();
  } catch (const Error&) {  // What was read before the damage is kept.
  }
}

void copy_section(const ElfReader& elf, std::uint32_t index, std::span<const Elf64_Sym> symbols, dwarf::Section& copy) {
  const ByteSpan bytes = elf.contents(elf.section(index));
  copy.bytes.assign(bytes.begin(), bytes.end());
  for (const Elf64_Shdr& section : elf.sections()) {
    if (section.sh_info != index || (section.sh_type != SHT_REL && section.sh_type != SHT_RELA)) continue;
    for (const Elf64_Rela& entry : elf.relocations(section)) {
      if (ELF64_R_SYM(entry.r_info) >= symbols.size()) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(entry.r_info)];
      copy.fixups.push_back(
          {entry.r_offset, {symbol.st_shndx, symbol.st_value + entry.r_addend}, section.sh_type == SHT_REL});
    }
  }
}

// The frame that holds at `address`, if it began no earlier than the offset `from`.
std::uint32_t frame_at(const std::map<dwarf::CodeAddress, std::uint32_t>& starts, dwarf::CodeAddress address,
                       std::uint32_t from) {
  const auto after = starts.upper_bound(address);
  if (after == starts.begin()) return dwarf::kNoFrame;
  const auto& [start, frame] = *std::prev(after);
  return start.section == address.section && start.offset >= from ? frame : dwarf::kNoFrame;
}

}  // namespace

struct DebugSections::Shared {
  void decode() {
    for (dwarf::Section* section : {&line, &info}) std::ranges::sort(section->fixups, {}, &dwarf::Fixup::place);
    up_to_any_damage([&] { dwarf::read_line_tables(line, lines); });
    // In optimised code the table's own call sites are exact, where a range of addresses cannot be.
    const auto is_inlined = [](const dwarf::Frame& frame) { return frame.caller != dwarf::kNoFrame; };
    for (const auto& [address, frame] : lines.rows) {
      if (frame != dwarf::kNoFrame && is_inlined(lines.frames[frame])) with_call_sites.insert(address.section);
    }
    up_to_any_damage([&] { dwarf::read_inlined_calls(info, abbreviations, lines); });
  }

  InlineStack stack_at(dwarf::CodeAddress address, std::uint32_t from) {
    std::call_once(decoded, [this] { decode(); });
    InlineStack stack;
    const auto add_chain = [&](std::uint32_t frame) {
      for (std::size_t depth = 0; frame != dwarf::kNoFrame && depth < kDeepestInlining; ++depth) {
        // Line 0 marks code that the compiler made up.
        if (lines.frames[frame].line.number != 0) stack.push_back(lines.frames[frame].line);
        frame = lines.frames[frame].caller;
      }
    };
    add_chain(frame_at(lines.rows, address, from));
    if (!with_call_sites.contains(address.section)) add_chain(frame_at(lines.inlined_calls, address, from));
    return stack;
  }

  dwarf::Section line;
  dwarf::Section info;
  dwarf::Section abbreviations;

  std::once_flag decoded;
  dwarf::Lines lines;
  std::set<std::uint32_t> with_call_sites;  // The sections for which the line table gives them.
};

bool relocates_debug_information(std::string_view name) {
  return name.starts_with(".rel.debug_") || name.starts_with(".rela.debug_") || name.starts_with(".rel.nv_debug_") ||
         name.starts_with(".rela.nv_debug_");
}

DebugSections::DebugSections(const ElfReader& elf, std::span<const Elf64_Sym> symbols) {
  up_to_any_damage([&] {
    std::map<std::string_view, std::uint32_t> found;
    for (std::uint32_t index = 0; index < elf.sections().size(); ++index) {
      if (const std::string_view name = elf.name(elf.section(index)); name.starts_with(".debug_")) found[name] = index;
    }
    is_from_ptxas_ = found.contains(".debug_frame");  // It always writes that section, and we never do.
    if (!found.contains(".debug_line")) return;
    shared_ = std::make_shared<Shared>();
    copy_section(elf, found[".debug_line"], symbols, shared_->line);
    if (!found.contains(".debug_info") || !found.contains(".debug_abbrev")) return;
    copy_section(elf, found[".debug_info"], symbols, shared_->info);
    copy_section(elf, found[".debug_abbrev"], symbols, shared_->abbreviations);
  });
}

SourceMap DebugSections::source_of(std::uint32_t section, const Function& function) const {
  if (shared_ == nullptr) return is_from_ptxas_ ? SourceMap::left_out() : SourceMap{};
  // A row ends where a subroutine starts. Those that ptxas adds, as for division, have no rows of their own.
  std::vector<std::uint32_t> starts{0};
  for (const Symbol& subroutine : function.subroutines) starts.push_back(subroutine.offset);
  std::ranges::sort(starts);
  return {static_cast<std::uint32_t>(function.body.code.size() * kWordBytes),
          [shared = shared_, section, starts](std::uint32_t offset) {
            return shared->stack_at({section, offset}, *std::prev(std::ranges::upper_bound(starts, offset)));
          }};
}

}  // namespace warpsmith::sass::container
