#include <map>
#include <set>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/source_json.h"
#include "core/fail.h"
#include "core/file.h"
#include "sass/check/check.h"
#include "sass/check/errors.h"
#include "sass/cubin/cubin.h"
#include "sass/isa/demangle.h"
#include "sass/isa/resources.h"

namespace warpsmith::cli {
namespace {

struct CheckFlags {
  std::string file;
  std::string kernel;
  std::string target;
  bool json = false;
};

std::size_t instructions_of(const sass::Kernel& kernel) {
  return sass::without_padding(*kernel.target, kernel.code).size();
}

sass::FileCode code_to_check(const CheckFlags& flags) {
  const sass::Target* target = flags.target.empty() ? nullptr : &sass::target_named(flags.target);
  const FileContents file = read_file(flags.file);
  try {
    return sass::read_code(file.bytes, flags.kernel, target);
  } catch (const Error& error) {
    throw error.at(flags.file);
  }
}

Json json_of(const sass::Kernel& kernel, std::span<const sass::Finding> findings) {
  Json list = Json::array();
  for (const sass::Finding& finding : findings) {
    Json& json = list.emplace_back(Json{{"kind", name_of(finding.kind)},
                                        {"offset", finding.offset},
                                        {"cause", finding.cause ? Json(*finding.cause) : Json()},
                                        {"message", finding.message},
                                        {"fix", finding.fix}});
    add_source(json, kernel.source.line_at(finding.offset));
    add_source(json, finding.cause ? kernel.source.line_at(*finding.cause) : std::nullopt, "cause_file", "cause_line");
  }
  return {{"name", kernel.name},
          {"demangled", sass::demangle(kernel.name)},
          {"target", kernel.target->name},
          {"instructions", instructions_of(kernel)},
          {"findings", list}};
}

// The mangled names that each brief name stands for. Overloads share one.
using Namesakes = std::map<std::string, std::set<std::string_view>>;

std::string text_of(const sass::Kernel& kernel, std::span<const sass::Finding> findings, const Namesakes& namesakes) {
  const std::string name = sass::brief_name(kernel.name);
  const std::string title =
      strf("{} ({})", namesakes.at(name).size() == 1 ? name : sass::both_names(kernel.name), kernel.target->name);
  if (findings.empty()) return strf("{}: clean, {} instructions\n", title, instructions_of(kernel));
  return strf("{}:\n  {}\n", title, join(findings, "\n  ", sass::describe));
}

void check(const CheckFlags& flags) {
  Json reports = Json::array();
  std::size_t faults = 0;
  std::size_t unchecked = 0;
  const sass::FileCode code = code_to_check(flags);
  Namesakes namesakes;
  for (const sass::Kernel& kernel : code.functions) namesakes[sass::brief_name(kernel.name)].insert(kernel.name);
  for (const sass::Kernel& kernel : code.functions) {
    const std::vector<sass::Finding> findings = sass::check(kernel);
    for (const sass::Finding& finding : findings)
      ++(finding.kind == sass::FindingKind::kUnchecked ? unchecked : faults);
    flags.json ? reports.push_back(json_of(kernel, findings)) : print(text_of(kernel, findings, namesakes));
  }
  if (flags.json) {
    print_json({{"faults", faults}, {"unchecked", unchecked}, {"kernels", reports}, {"skipped", code.skipped}});
  } else if (!code.skipped.empty()) {
    print(strf("skipped, and so not checked: {}\n", join(code.skipped)));
  }
  if (faults > 0)
    fail(errors::kCheckFailed, "{}: {} {}, each listed with its fix", flags.file, faults,
         faults == 1 ? "fault" : "faults");
  if (unchecked > 0) {
    fail(errors::kCheckIncomplete, "{}: no fault, but {} {} not be checked", flags.file, unchecked,
         unchecked == 1 ? "place could" : "places could");
  }
}

}  // namespace

void add_check_command(CLI::App& app) {
  auto flags = std::make_shared<CheckFlags>();
  CLI::App* command = app.add_subcommand("check", "Prove a cubin's stalls, scoreboards and resources right");
  command->add_option("file", flags->file, "A cubin, a fatbin, or a host object that holds one")->required();
  command->add_option("--kernel", flags->kernel, "Only this kernel and what it calls, by any part of its name");
  command->add_option("--target", flags->target, "Only a fatbin's code for this target, such as sm_86");
  command->add_flag("--json", flags->json, "Print the findings as JSON");
  command->callback([flags] { check(*flags); });
}

}  // namespace warpsmith::cli
