#include "sass/emulator/profile.h"

#include <map>
#include <tuple>

#include "core/format.h"
#include "core/unicode.h"
#include "sass/isa/demangle.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"

namespace warpsmith::emulator {
namespace {

std::string unless_zero(std::uint64_t count) { return count == 0 ? "" : std::to_string(count); }

std::string traffic_text(const Traffic& traffic, const Sectors& sectors) {
  return strf("{} requests, {} sectors, {} distinct", traffic.requests, traffic.sectors, sectors.distinct);
}

constexpr std::string_view kCountColumns = "{:>10}{:>10}{:>9}{:>11}{:>10}";

std::string count_headings() { return strf(kCountColumns, "executed", "cycles", "sectors", "wavefronts", "conflicts"); }

std::string count_columns(const Counts& counts) {
  return strf(kCountColumns, counts.warp_instructions, unless_zero(counts.issue_cycles),
              unless_zero(counts.loads.sectors + counts.stores.sectors), unless_zero(counts.shared_wavefronts),
              unless_zero(counts.bank_conflicts + counts.register_conflicts));
}

std::string table_of_lines(const sass::Kernel& kernel, const Profile& profile) {
  if (kernel.source.empty()) return {};
  sass::SourceReader reader;
  std::string text = strf("\n{}  source line\n", count_headings());
  for (const auto& [line, counts] : counts_by_line(kernel, profile)) {
    text += strf("{}  {}\n", count_columns(counts), line ? reader.quote(line->brief(), *line) : "none");
  }
  return text;
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  warp_instructions += other.warp_instructions;
  issue_cycles += other.issue_cycles;
  loads = {loads.requests + other.loads.requests, loads.sectors + other.loads.sectors};
  stores = {stores.requests + other.stores.requests, stores.sectors + other.stores.sectors};
  shared_requests += other.shared_requests;
  shared_wavefronts += other.shared_wavefronts;
  bank_conflicts += other.bank_conflicts;
  register_conflicts += other.register_conflicts;
  return *this;
}

std::vector<LineProfile> counts_by_line(const sass::Kernel& kernel, const Profile& profile) {
  if (kernel.source.empty()) return {};
  using Place = std::tuple<bool, std::string_view, std::uint32_t>;
  std::map<Place, LineProfile> by_place;
  for (std::uint32_t index = 0; index < profile.instructions.size(); ++index) {
    if (profile.instructions[index].warp_instructions == 0) continue;
    const std::optional<sass::SourceLine> line = kernel.source.line_at(index * sass::kWordBytes);
    LineProfile& sum = by_place[line ? Place{false, line->file->path, line->number} : Place{true, "", 0}];
    sum.line = line;
    sum.counts += profile.instructions[index];
  }
  std::vector<LineProfile> lines;
  lines.reserve(by_place.size());
  for (const auto& [place, sum] : by_place) lines.push_back(sum);
  return lines;
}

std::string summary(const sass::Kernel& kernel, const Profile& profile) {
  const Counts& total = profile.total;
  const sass::Occupancy& occupancy = profile.occupancy;
  std::string text = strf("{} on {}, as counted by the emulator\n", sass::brief_name(kernel.name), kernel.target->name);
  const auto line = [&](std::string_view label, const std::string& value) {
    text += strf("  {:<19}{}\n", label, value);
  };
  line("instructions",
       strf("{} in the code, {} executed by warps", profile.instructions.size(), total.warp_instructions));
  line("issue cycles", strf("{}", total.issue_cycles));
  line("registers", strf("{}, with {} bank conflicts", kernel.registers, total.register_conflicts));
  line("occupancy", strf("{} of {} warps, in {} blocks; limited by {}", occupancy.warps, occupancy.most_warps,
                         occupancy.blocks, occupancy.limit));
  line("shared memory", strf("{} requests, {} wavefronts, {} bank conflicts", total.shared_requests,
                             total.shared_wavefronts, total.bank_conflicts));
  line("global loads", traffic_text(total.loads, profile.loaded));
  line("global stores", traffic_text(total.stores, profile.stored));

  constexpr std::string_view kRegionRow = "  {:<19}{:>14}{:>10}{:>16}{:>10}\n";
  text += "\n" + strf(kRegionRow, "buffer", "sectors loaded", "distinct", "sectors stored", "distinct");
  for (const auto& [name, loaded, stored] : profile.regions) {
    text += strf(kRegionRow, printable(name), loaded.requested, loaded.distinct, stored.requested, stored.distinct);
  }
  text += strf("\n  {:<19}{:>14}\n", "opcode", "executed");
  for (const auto& [mnemonic, count] : profile.opcodes) {
    text += strf("  {:<19}{:>14}{:>9.1f}%\n", mnemonic, count, 100.0 * count / total.warp_instructions);
  }
  return text + table_of_lines(kernel, profile);
}

std::string annotated_listing(const sass::Kernel& kernel, const Profile& profile) {
  const std::string columns = "address" + count_headings();
  std::string text = columns + "  instruction\n";
  sass::SourceReader reader;
  sass::SourceHeadings headings{kernel.source, reader};
  for (std::size_t index = 0; index < profile.instructions.size(); ++index) {
    const auto address = static_cast<std::uint32_t>(index * sass::kWordBytes);
    if (const std::string heading = headings.at(address); !heading.empty())
      text += strf("{:{}}  // {}\n", "", columns.size(), heading);
    const auto instruction = sass::decode(*kernel.target, kernel.code.at(index));
    text += strf("{:>7}{}  {}\n", strf("{:#06x}", address), count_columns(profile.instructions[index]),
                 instruction ? sass::print(*kernel.target, *instruction, {.address = address}) : "(unknown)");
  }
  return text;
}

}  // namespace warpsmith::emulator
