#include "cli/profile_json.h"

#include "cli/source_json.h"
#include "sass/isa/demangle.h"
#include "sass/isa/encoding.h"
#include "sass/isa/syntax.h"

namespace warpsmith::cli {
namespace {

void add_counts(Json& json, const emulator::Counts& counts) {
  json["executed"] = counts.warp_instructions;
  json["issue_cycles"] = counts.issue_cycles;
  json["load_requests"] = counts.loads.requests;
  json["load_sectors"] = counts.loads.sectors;
  json["store_requests"] = counts.stores.requests;
  json["store_sectors"] = counts.stores.sectors;
  json["shared_requests"] = counts.shared_requests;
  json["shared_wavefronts"] = counts.shared_wavefronts;
  json["bank_conflicts"] = counts.bank_conflicts;
  json["register_conflicts"] = counts.register_conflicts;
}

void add_sectors(Json& json, const emulator::Sectors& loaded, const emulator::Sectors& stored) {
  json["load_sectors"] = loaded.requested;
  json["store_sectors"] = stored.requested;
  json["distinct_load_sectors"] = loaded.distinct;
  json["distinct_store_sectors"] = stored.distinct;
}

Json counted_code(const sass::Kernel& kernel, const emulator::Profile& profile) {
  Json code = Json::array();
  for (const emulator::Counts& counts : profile.instructions) {
    const auto address = static_cast<std::uint32_t>(code.size() * sass::kWordBytes);
    Json line{{"address", address}, {"text", nullptr}};
    if (const auto instruction = sass::decode(*kernel.target, kernel.code[code.size()])) {
      line["text"] = sass::print(*kernel.target, *instruction, {.address = address});
    }
    add_source(line, kernel.source.line_at(address));
    add_counts(line, counts);
    code.push_back(std::move(line));
  }
  return code;
}

Json counted_lines(const sass::Kernel& kernel, const emulator::Profile& profile) {
  Json lines = Json::array();
  sass::SourceReader reader;
  for (const auto& [line, counts] : emulator::counts_by_line(kernel, profile)) {
    Json& json = lines.emplace_back();
    add_source(json, line);
    const std::string text = line ? reader.text(*line) : "";
    json["text"] = text.empty() ? Json() : Json(text);
    add_counts(json, counts);
  }
  return lines;
}

}  // namespace

Json profile_json(const sass::Kernel& kernel, const emulator::Profile& profile) {
  const sass::Occupancy& occupancy = profile.occupancy;
  Json json{{"kernel", kernel.name},
            {"demangled", sass::demangle(kernel.name)},
            {"target", kernel.target->name},
            {"instructions", profile.instructions.size()},
            {"registers", kernel.registers}};
  json["occupancy"] = {{"blocks", occupancy.blocks},
                       {"warps", occupancy.warps},
                       {"most_warps", occupancy.most_warps},
                       {"limit", occupancy.limit}};
  add_counts(json, profile.total);
  add_sectors(json, profile.loaded, profile.stored);
  json["buffers"] = Json::object();
  for (const auto& [name, loaded, stored] : profile.regions) add_sectors(json["buffers"][name], loaded, stored);
  json["opcodes"] = Json::object();
  for (const auto& [mnemonic, count] : profile.opcodes) json["opcodes"][std::string{mnemonic}] = count;
  json["lines"] = counted_lines(kernel, profile);
  json["code"] = counted_code(kernel, profile);
  return json;
}

}  // namespace warpsmith::cli
