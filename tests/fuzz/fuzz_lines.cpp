// Any debug information gives lines or a coded error, and every chain of inlined calls ends.
#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "core/error.h"
#include "sass/cubin/dwarf/lines.h"

// The input is .debug_line, .debug_abbrev and .debug_info, with "====" between them.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace warpsmith;
  using namespace warpsmith::sass;
  std::span<const std::byte> rest = std::as_bytes(std::span{data, size});
  dwarf::Section line;
  dwarf::Section abbreviations;
  dwarf::Section info;
  for (dwarf::Section* section : {&line, &abbreviations, &info}) {
    const std::span<const std::byte> bytes = rest.first(std::min(as_text(rest).find("===="), rest.size()));
    section->bytes.assign(bytes.begin(), bytes.end());
    rest = rest.subspan(std::min(bytes.size() + 4, rest.size()));
    // Without relocations, no address would be in any function.
    for (std::uint64_t place = 0; place < bytes.size(); ++place) section->fixups.push_back({place, {1, 0}, true});
  }
  dwarf::Lines lines;
  try {
    dwarf::read_line_tables(line, lines);
  } catch (const Error&) {  // As in a cubin, the calls are still read, against the tables that came before the damage.
  }
  try {
    dwarf::read_inlined_calls(info, abbreviations, lines);
  } catch (const Error&) {
  }
  for (std::size_t index = 0; index < lines.frames.size(); ++index) {
    const dwarf::Frame& frame = lines.frames[index];
    if ((frame.caller != dwarf::kNoFrame && frame.caller >= index) || frame.line.brief().empty()) std::abort();
  }
  return 0;
}
