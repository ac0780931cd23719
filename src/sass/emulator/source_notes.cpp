#include "sass/emulator/source_notes.h"

#include <algorithm>
#include <charconv>
#include <vector>

#include "core/format.h"

namespace warpsmith::emulator {
namespace {

// Many checks name a second instruction, such as the other side of a race, and none has to keep a list of them.
std::vector<std::uint32_t> instructions_named(const Program& program, std::string_view message) {
  std::vector<std::uint32_t> named;
  for (std::size_t at = 0; (at = message.find("0x", at)) != std::string_view::npos; at += 2) {
    std::uint32_t offset = 0;
    std::from_chars(message.data() + at + 2, message.data() + message.size(), offset, 16);
    const std::uint32_t index = offset / sass::kWordBytes;
    if (index >= program.kernel().code.size() || std::ranges::count(named, offset) != 0) continue;
    if (message.substr(at).starts_with(program.describe(index))) named.push_back(offset);
  }
  return named;
}

// The user's own line comes first. Of a library's frames, only the innermost is worth showing.
std::string note_on(std::uint32_t offset, const sass::InlineStack& stack, sass::SourceReader& reader) {
  const std::optional<sass::SourceLine> own = sass::own_line(stack);
  if (!own) return {};
  std::string note = "\n  " + reader.quote(strf("{:#06x} is at {}", offset, own->full()), *own);
  if (stack.front() != *own) note += "\n    " + reader.quote("which inlines " + stack.front().brief(), stack.front());
  for (auto call = std::ranges::find(stack, *own) + 1; call != stack.end(); ++call) {
    if (call->file->is_library && call + 1 != stack.end()) continue;
    note += "\n    " + reader.quote("inlined at " + call->full(), *call);
  }
  return note;
}

}  // namespace

std::string source_notes(const Program& program, std::string_view message) {
  const sass::SourceMap& source = program.kernel().source;
  if (source.was_left_out()) return "\n  to see source lines here, compile with -lineinfo";
  if (source.empty()) return {};
  sass::SourceReader reader;
  return join(instructions_named(program, message), "",
              [&](std::uint32_t offset) { return note_on(offset, source.stack_at(offset), reader); });
}

}  // namespace warpsmith::emulator
