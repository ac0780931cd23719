#include "sass/emulator/fault_log.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.h"
#include "core/unicode.h"
#include "sass/emulator/cluster.h"
#include "sass/emulator/errors.h"
#include "sass/emulator/grid.h"
#include "sass/emulator/source_notes.h"
#include "sass/isa/demangle.h"

namespace warpsmith::emulator {
namespace {

std::optional<Check> check_that_finds(const ErrorCode& code) {
  using enum Check;
  static constexpr std::array<std::pair<ErrorCode, Check>, 11> kFinders{{
      {errors::kUnwaitedScoreboard, kControlCodes},
      {errors::kStallTooShort, kControlCodes},
      {errors::kSharedRace, kSharedRaces},
      {errors::kGlobalRace, kGlobalRaces},
      {errors::kUnwrittenShared, kUnwrittenShared},
      {errors::kUnwrittenGlobal, kUnwrittenGlobal},
      {errors::kUnwrittenLocal, kUnwrittenLocal},
      {errors::kInactiveLane, kInactiveLanes},
      {errors::kDivergentBarrier, kDivergentBarriers},
      {errors::kMissingProxyFence, kProxyFences},
      {errors::kSharedLifetime, kSharedLifetime},
  }};
  for (const auto& [found, check] : kFinders) {
    if (found.id == code.id) return check;
  }
  return std::nullopt;
}

// A read that comes too soon finds unwritten memory and races too, but it is one mistake.
std::string_view kind_of(const ErrorCode& code) {
  if (code.id == errors::kUnwrittenShared.id) return errors::kSharedRace.id;
  return code.id == errors::kUnwrittenGlobal.id ? errors::kGlobalRace.id : code.id;
}

}  // namespace

// Unrolling and inlining make copies, which have one opcode and one place in the source.
std::uint32_t FaultLog::original_of(std::uint32_t index) {
  const auto [known, is_new] = originals_.try_emplace(index, index);
  if (!is_new) return known->second;
  const Program& program = grid_.program();
  const sass::InlineStack stack = program.kernel().source.stack_at(index * sass::kWordBytes);
  if (stack.empty()) return index;
  const std::string source = strf("{} {}", sass::name_of(program.code()[index].instruction.opcode),
                                  join(stack, " ", [](const sass::SourceLine& line) { return line.full(); }));
  return known->second = by_source_.try_emplace(source, index).first->second;
}

bool FaultLog::is_full() const { return std::ssize(entries_) >= grid_.options().max_faults; }

bool FaultLog::is_news(const ErrorCode& code, Blame blame) {
  // Even if it is not to be reported, a race between blocks means that they must run in order.
  if (grid_.is_parallel() && code.id == errors::kGlobalRace.id) return true;
  const std::optional<Check> check = check_that_finds(code);
  if (check && (!grid_.options().has(*check) || excused_.has(*check))) return false;
  if (grid_.is_parallel()) return true;
  if (is_full()) return false;

  std::vector<bool>& blamed = blamed_[kind_of(code)];
  blamed.resize(grid_.program().code().size());
  if (blamed[blame.first] && blamed[blame.second]) return false;
  const std::array all{blame.first, blame.second, original_of(blame.first), original_of(blame.second)};
  const bool is_known = std::ranges::any_of(all, [&](std::uint32_t index) { return blamed[index]; });
  for (const std::uint32_t index : all) blamed[index] = true;
  return !is_known;
}

void FaultLog::add(Entry entry) {
  if (grid_.is_parallel()) throw error_of(entry.code, entry.text);
  entries_.push_back(std::move(entry));
  // A trace ends with the fault.
  if (entries_.back().code.id != errors::kUnwrittenShared.id || grid_.tracer() != nullptr) end_round();
}

void FaultLog::stop(const ErrorCode& code, const Site& site, std::string_view message) const {
  if (astray_ == site.cluster->index()) throw EnoughFaults{};
  throw error_of(code, text_of(site, message));
}

void FaultLog::note_astray(std::uint64_t cluster) {
  if (!entries_.empty()) astray_ = cluster;
}

bool FaultLog::awaits_writer(std::uint32_t read) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.blamed == read && entry.code.id == errors::kUnwrittenShared.id && !entry.names_writer;
  });
}

void FaultLog::name_writer(std::uint32_t read, const std::string& text) {
  for (Entry& entry : entries_) {
    if (entry.blamed != read || entry.code.id != errors::kUnwrittenShared.id) continue;
    entry.text += text;
    entry.names_writer = true;
  }
}

void FaultLog::end_round() const {
  if (is_full()) throw EnoughFaults{};
}

std::string FaultLog::text_of(const Site& site, std::string_view message) const {
  return strf("kernel '{}' at {}, {}: {}", sass::brief_name(grid_.program().kernel().name),
              site.cluster->place_of(site.thread, site.index), grid_.describe(site.cluster->index(), site.thread),
              message);
}

Error FaultLog::error_of(const ErrorCode& code, std::string_view text) const {
  const std::string line = printable(text);
  return {code, line + source_notes(grid_.program(), line)};
}

void FaultLog::throw_all(const std::exception_ptr& ending) const {
  std::vector<Error> faults;
  faults.reserve(entries_.size() + 1);
  for (const Entry& entry : entries_) faults.push_back(error_of(entry.code, entry.text));
  try {
    if (ending) std::rethrow_exception(ending);
  } catch (const EnoughFaults&) {
    // They are all among the entries.
  } catch (const Error& error) {
    if (faults.empty() && error.kind() != ErrorKind::kKernelFault) throw;
    if (!is_full()) faults.push_back(error);
  }
  if (!faults.empty()) throw KernelFaults{std::move(faults)};
}

}  // namespace warpsmith::emulator
