// Walks the entries of .debug_info, in DWARF 2 to 4, for the code and the call site of each inlined subroutine.
#include <iterator>
#include <utility>

#include "sass/cubin/dwarf/lines.h"

namespace warpsmith::sass::dwarf {
namespace {

constexpr std::uint64_t kInlinedSubroutineTag = 0x1d;
constexpr std::size_t kMostAttributes = 64;

enum class Attribute : std::uint64_t {
  kLineTable = 0x10,
  kLowPc = 0x11,
  kHighPc = 0x12,
  kCallFile = 0x58,
  kCallLine = 0x59,
};

// clang-format off
enum class Form : std::uint64_t {
  kAddress = 0x01, kBlock2 = 0x03, kBlock4, kData2, kData4, kData8, kString, kBlock, kBlock1, kData1, kFlag, kSigned,
  kStringOffset, kUnsigned, kAnyReference, kReference1, kReference2, kReference4, kReference8, kReference,
  kSectionOffset = 0x17, kExpression, kPresentFlag,
};
// clang-format on

struct Abbreviation {
  std::uint64_t tag = 0;
  bool has_children = false;
  std::vector<std::pair<Attribute, Form>> attributes;
};

// Each table, by its offset, and in it each abbreviation, by its code.
using Abbreviations = std::map<std::pair<std::uint64_t, std::uint64_t>, Abbreviation>;

Abbreviations read_abbreviations(const Section& debug_abbrev) {
  Abbreviations all;
  std::uint64_t table = 0;
  for (Cursor cursor{debug_abbrev}; !cursor.done();) {
    const std::uint64_t code = cursor.unsigned_leb();
    if (code == 0) {
      table = cursor.position();
      continue;
    }
    Abbreviation& added = all[{table, code}] = {cursor.unsigned_leb(), cursor.fixed(1) != 0};
    for (std::uint64_t name = 0; (name = cursor.unsigned_leb()) != 0;) {
      added.attributes.emplace_back(Attribute{name}, Form{cursor.unsigned_leb()});
      if (added.attributes.size() > kMostAttributes) damaged("an entry with too many attributes");
    }
    cursor.unsigned_leb();
  }
  return all;
}

class UnitReader {
 public:
  UnitReader(Cursor unit, const Abbreviations& abbreviations, Lines& lines)
      : unit_(unit), abbreviations_(abbreviations), lines_(lines) {}

  void read() {
    version_ = unit_.fixed(2);
    if (version_ < 2 || version_ > 4) return;
    const std::uint64_t table = unit_.relocated(4).offset;
    address_size_ = unit_.fixed(1);
    std::vector<std::uint32_t> enclosing{kNoFrame};  // The innermost call around each entry that is still open.
    while (!unit_.done()) {
      if (const std::uint64_t code = unit_.unsigned_leb(); code != 0) {
        const auto found = abbreviations_.find({table, code});
        if (found == abbreviations_.end()) damaged("an entry of a kind that it does not define");
        const std::uint32_t innermost = read_entry(found->second, enclosing.back());
        if (found->second.has_children) enclosing.push_back(innermost);
      } else if (enclosing.size() > 1) {
        enclosing.pop_back();
      }
    }
  }

 private:
  CodeAddress skip(std::uint64_t size) { return unit_.take(size), CodeAddress{}; }

  CodeAddress read_value(Form form) {
    using enum Form;
    // clang-format off
    switch (form) {
      case kAddress: return unit_.relocated(address_size_);
      case kAnyReference: return skip(version_ == 2 ? address_size_ : 4);
      case kData1: case kReference1: case kFlag: return {0, unit_.fixed(1)};
      case kData2: case kReference2: return {0, unit_.fixed(2)};
      case kData4: case kReference4: case kStringOffset: case kSectionOffset: return unit_.relocated(4);
      case kData8: case kReference8: return unit_.relocated(8);
      case kUnsigned: case kReference: return {0, unit_.unsigned_leb()};
      case kSigned: return {0, static_cast<std::uint64_t>(unit_.signed_leb())};
      case kBlock1: return skip(unit_.fixed(1));
      case kBlock2: return skip(unit_.fixed(2));
      case kBlock4: return skip(unit_.fixed(4));
      case kBlock: case kExpression: return skip(unit_.unsigned_leb());
      case kString: return unit_.string(), CodeAddress{};
      case kPresentFlag: return {};
    }
    // clang-format on
    damaged("a value of an unknown form");
  }

  // Gives the innermost call around the entry's children.
  std::uint32_t read_entry(const Abbreviation& kind, std::uint32_t caller) {
    CodeAddress low;
    CodeAddress high;
    std::uint64_t file = 0;
    std::uint64_t line = 0;
    for (const auto& [attribute, form] : kind.attributes) {
      const CodeAddress value = read_value(form);
      if (attribute == Attribute::kLineTable) line_table_ = value.offset;
      if (attribute == Attribute::kLowPc) low = value;
      if (attribute == Attribute::kHighPc)
        high = form == Form::kAddress ? value : CodeAddress{low.section, low.offset + value.offset};
      if (attribute == Attribute::kCallFile) file = value.offset;
      if (attribute == Attribute::kCallLine) line = value.offset;
    }
    if (kind.tag != kInlinedSubroutineTag || file == 0) return caller;
    const std::uint32_t call = lines_.add_frame(lines_.files_of_table[line_table_], file, line, caller);
    if (low.section != 0 && low.section == high.section && low < high) cover(low, high, call);
    return call;
  }

  // An entry comes before those inside it, so the innermost is the last to cover an address.
  void cover(CodeAddress low, CodeAddress high, std::uint32_t call) {
    std::map<CodeAddress, std::uint32_t>& calls = lines_.inlined_calls;
    const auto after = calls.upper_bound(high);
    const std::uint32_t resumed = after == calls.begin() ? kNoFrame : std::prev(after)->second;
    calls.erase(calls.lower_bound(low), after);
    calls[low] = call;
    calls[high] = resumed;
  }

  Cursor unit_;
  const Abbreviations& abbreviations_;
  Lines& lines_;
  std::uint64_t version_ = 0;
  std::uint64_t address_size_ = 0;
  std::uint64_t line_table_ = 0;
};

}  // namespace

void read_inlined_calls(const Section& debug_info, const Section& debug_abbrev, Lines& lines) {
  const Abbreviations abbreviations = read_abbreviations(debug_abbrev);
  for (Cursor units{debug_info}; !units.done();) {
    if (const Cursor unit = units.take(units.fixed(4)); !unit.done()) UnitReader{unit, abbreviations, lines}.read();
  }
}

}  // namespace warpsmith::sass::dwarf
