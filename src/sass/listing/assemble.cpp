// Text to a checked cubin.
#include <algorithm>
#include <set>

#include "core/fail.h"
#include "core/thread_pool.h"
#include "core/unicode.h"
#include "sass/check/check.h"
#include "sass/check/fill.h"
#include "sass/listing/errors.h"
#include "sass/listing/listing.h"
#include "sass/listing/parser.h"

namespace warpsmith::sass {
namespace {

constexpr std::size_t kMostFaultsShown = 50;

struct ListingReport {
  std::vector<std::string> faults;
  std::vector<std::string> unchecked;
};

// Says whether the module wants more NOPs than it was parsed with.
bool fill_module(listing::ParsedModule& parsed, listing::NopsByLine& nops) {
  std::vector<NopsWanted> wanted(parsed.lines.size());
  parallel_for(std::ssize(wanted), 0, [&](std::int64_t i) {
    const std::vector<bool>& open = parsed.lines[i].open;
    if (std::find(open.begin(), open.end(), true) != open.end())
      wanted[i] = fill_control_codes(parsed.module.functions[i].body, open);
  });
  bool wants_more = false;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!parsed.lines[i].is_movable) continue;
    for (const auto& [index, count] : wanted[i]) nops[parsed.lines[i].numbers[index]] += count;
    wants_more = wants_more || !wanted[i].empty();
  }
  return wants_more;
}

// A NOP moves every label after it, so the text is read again with the NOPs in it.
std::vector<listing::ParsedModule> parse_and_fill(std::string_view text, std::string_view source_name) {
  constexpr int kMostAttempts = 8;
  listing::NopsByLine nops;
  for (int attempt = 1;; ++attempt) {
    std::vector<listing::ParsedModule> all = listing::parse_listing(text, source_name, nops);
    bool wants_more = false;
    for (listing::ParsedModule& parsed : all) wants_more |= fill_module(parsed, nops);
    if (!wants_more || attempt == kMostAttempts) return all;
  }
}

void check_module(const listing::ParsedModule& parsed, std::string_view source_name, ListingReport& report) {
  // The checker has no use for variables, which may be large.
  const Module banks_alone{.target = parsed.module.target, .banks = parsed.module.banks};
  const std::vector<Function>& functions = parsed.module.functions;
  std::vector<std::vector<Finding>> findings(functions.size());
  parallel_for(std::ssize(functions), 0,
               [&](std::int64_t i) { findings[i] = check(kernel_of(banks_alone, functions[i])); });
  for (std::size_t i = 0; i < functions.size(); ++i) {
    const std::vector<std::uint32_t>& lines = parsed.lines[i].numbers;
    const auto line_at = [&](std::size_t offset) { return lines[std::min(offset / kWordBytes, lines.size() - 1)]; };
    for (const Finding& finding : findings[i]) {
      std::string text = strf("{}:{}: {}", source_name, line_at(finding.offset), describe(finding));
      if (finding.cause) text += strf("\n{}:{}: the earlier instruction is here", source_name, line_at(*finding.cause));
      (finding.kind == FindingKind::kUnchecked ? report.unchecked : report.faults).push_back(std::move(text));
    }
  }
}

void refuse_faults(std::span<const std::string> faults, std::string_view source_name) {
  if (faults.empty()) return;
  const std::size_t shown = std::min(faults.size(), kMostFaultsShown);
  throw Error{
      errors::kListingFaults,
      strf("the checker found {} {} in {}\n{}{}", faults.size(), faults.size() == 1 ? "fault" : "faults", source_name,
           join(faults.first(shown), "\n"), shown < faults.size() ? strf("\nand {} more", faults.size() - shown) : "")};
}

// A driver takes only one cubin from a fatbin, so a second for the same target would be lost.
void require_distinct_targets(std::span<const listing::ParsedModule> modules, std::string_view source_name) {
  std::set<std::pair<const Target*, Variant>> seen;
  for (const listing::ParsedModule& parsed : modules) {
    if (seen.emplace(parsed.module.target, parsed.module.variant).second) continue;
    fail(errors::kListingName,
         "{}:{}: this is the second cubin for {}; give it a listing of its own, as disasm --kernel does", source_name,
         parsed.line, parsed.module.target->name);
  }
}

}  // namespace

Assembled assemble(std::string_view text, const AssembleOptions& options) {
  std::vector<listing::ParsedModule> all = parse_and_fill(text, options.source_name);
  require_distinct_targets(all, options.source_name);
  const std::string source_name = printable(options.source_name);
  ListingReport report;
  std::vector<Module> modules;
  for (listing::ParsedModule& parsed : all) {
    if (options.check) check_module(parsed, source_name, report);
    modules.push_back(std::move(parsed.module));
  }
  refuse_faults(report.faults, source_name);
  try {
    return {modules.size() == 1 ? write_cubin(modules[0]) : write_fatbin(modules), std::move(report.unchecked)};
  } catch (const Error& error) {
    throw error.at(options.source_name);
  }
}

}  // namespace warpsmith::sass
