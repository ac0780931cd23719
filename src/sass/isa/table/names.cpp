// The spellings of mnemonics, modifiers and special registers, and the summary of a mnemonic's rows.
#include <algorithm>
#include <vector>

#include "core/format.h"
#include "sass/isa/table/table.h"

namespace warpsmith::sass {
namespace {

// Held in place, since a table of pointers would cost every process its relocations.
class Name {
 public:
  constexpr Name(const char* text) {
    while (text[size_] != 0) letters_.at(size_) = text[size_], ++size_;
  }
  constexpr std::string_view view() const { return {letters_.data(), size_}; }

 private:
  std::array<char, 23> letters_{};
  std::uint8_t size_ = 0;
};

#define WS_OPCODE_NAME(name) #name,
constexpr Name kOpcodeNames[] = {WS_SASS_OPCODES(WS_OPCODE_NAME)};
#undef WS_OPCODE_NAME

#define WS_MODIFIER_NAME(name, spelling) spelling,
constexpr Name kModifierNames[] = {"", WS_SASS_MODIFIERS(WS_MODIFIER_NAME)};
#undef WS_MODIFIER_NAME

constexpr Name kKindNames[] = {"nothing", "R",  "UR", "P",  "UP",   "number",  "c[][]", "[address]",
                               "label",   "SR", "B",  "SB", "gsb0", "gdesc[]", "PR",    "Rpc"};
// clang-format off
constexpr Name kSelectNames[] = {
    "", "H0_H0", "H1_H1", "H0_NH1", "H1", "B1", "B2", "B3", "SIGN", "X4", "X8", "X16", "H0", "B0", "24", "28",
    "F32x2.HI_LO", "F32x2.LO_HI", "F32", "F32x2.HI_LO.NP", "F32x2.LO_HI.NP", "F32.NP"};
// clang-format on

struct SpecialName {
  int number;
  Name name;
  table::Families families = table::kEveryFamily;
};
constexpr SpecialName kSpecialNames[] = {
    {0x21, "SR_TID.X"},
    {0x22, "SR_TID.Y"},
    {0x23, "SR_TID.Z"},
    {0x25, "SR_CTAID.X"},
    {0x26, "SR_CTAID.Y"},
    {0x27, "SR_CTAID.Z"},
    {0xff, "SRZ"},
    {0x00, "SR_LANEID"},
    {0x88, "SR_CgaCtaId", table::kSinceHopper},
    {0x8a, "SR_CgaSize", table::kSinceBlackwell},
    {0x02, "SR_VIRTCFG"},
    {0x03, "SR_VIRTID"},
    {0x20, "SR_TID"},
    {0x28, "SR_NTID"},
    {0x2e, "SR_LWINHI"},
    {0x2f, "SR_SWINHI"},
    {0x30, "SR_SWINLO"},
    {0x31, "SR_SWINSZ"},
    {0x32, "SR_SMEMSZ"},
    {0x34, "SR_LWINLO"},
    {0x35, "SR_LWINSZ"},
    {0x37, "SR_LMEMHIOFF"},
    {0x38, "SR_EQMASK"},
    {0x39, "SR_LTMASK"},
    {0x3a, "SR_LEMASK"},
    {0x3b, "SR_GTMASK"},
    {0x3c, "SR_GEMASK"},
    {0x43, "SR_VIRTUALSMID"},
    {0x50, "SR_CLOCKLO"},
    {0x51, "SR_CLOCKHI"},
    {0x52, "SR_GLOBALTIMERLO"},
    {0x53, "SR_GLOBALTIMERHI"},
    {0x64, "SR_PM0"},
    {0x66, "SR_PM1"},
    {0x68, "SR_PM2"},
    {0x6a, "SR_PM3"},
    {0x6c, "SR_PM4"},
    {0x6e, "SR_PM5"},
    {0x70, "SR_PM6"},
    {0x72, "SR_PM7"},
};

constexpr std::size_t kBuckets = 512;

constexpr std::size_t bucket_of(std::string_view name) {
  std::size_t hash = 0;
  for (const char letter : name) hash = hash * 37 + static_cast<unsigned char>(letter);
  return hash % kBuckets;
}

// An open-addressed hash table of the mnemonics. kCount marks an empty bucket.
constexpr std::array<Opcode, kBuckets> kOpcodeBuckets = [] {
  std::array<Opcode, kBuckets> buckets{};
  buckets.fill(Opcode::kCount);
  for (int opcode = 0; opcode < static_cast<int>(Opcode::kCount); ++opcode) {
    std::size_t bucket = bucket_of(kOpcodeNames[opcode].view());
    while (buckets[bucket] != Opcode::kCount) bucket = (bucket + 1) % kBuckets;
    buckets[bucket] = static_cast<Opcode>(opcode);
  }
  return buckets;
}();

// ".A", "{.A|.B}", or "[.A|.B]" if the field may be left out.
std::string field_usage(const Target& target, std::span<const table::Choice> choices) {
  std::vector<std::string> spellings;
  bool optional = false;
  for (const table::Choice& choice : choices) {
    if (!table::exists_on(target, choice.families)) continue;
    std::string spelling;
    for (const Mod mod : choice.mods) spelling.append(mod == Mod::kNone ? "" : ".").append(name_of(mod));
    optional |= spelling.empty();
    if (!spelling.empty()) spellings.push_back(spelling);
  }
  std::string joined = join(spellings, "|");
  if (spellings.empty() || (spellings.size() == 1 && !optional)) return joined;
  return optional ? "[" + joined + "]" : "{" + joined + "}";
}

std::string slot_usage(const Target& target, const table::Row& row, const table::Slot& slot) {
  std::string text{table::name_of(slot.kind)};
  for (int mode = 0; mode < 16; ++mode) {
    const OperandKind kind = table::layout_of(slot, mode).kind;
    if (row.has_mode(target, mode) && kind != slot.kind) text.append("|").append(table::name_of(kind));
  }
  return slot.optional ? "(" + text + ")" : text;
}

}  // namespace

std::string_view name_of(Opcode opcode) { return kOpcodeNames[static_cast<int>(opcode)].view(); }
std::string_view name_of(Mod modifier) { return kModifierNames[static_cast<int>(modifier)].view(); }

namespace table {

std::string_view name_of(OperandKind kind) { return kKindNames[static_cast<int>(kind)].view(); }
std::string_view name_of(Select select) { return kSelectNames[static_cast<int>(select)].view(); }

std::optional<Opcode> opcode_named(std::string_view name) {
  for (std::size_t i = bucket_of(name); kOpcodeBuckets[i] != Opcode::kCount; i = (i + 1) % kBuckets) {
    if (name_of(kOpcodeBuckets[i]) == name) return kOpcodeBuckets[i];
  }
  return std::nullopt;
}

bool is_keyword(std::string_view mnemonic, std::string_view name) {
  const std::optional<Opcode> opcode = opcode_named(mnemonic);
  if (!opcode) return false;
  const Fields& fields = all_rows()[rows_of(*opcode).front()].modifiers;
  const int last = fields.size() - 1;
  return last >= 0 && fields.group(last) == kKeyword &&
         std::ranges::any_of(fields.choices(last), [&](const Choice& one) { return name_of(one.mods[0]) == name; });
}

std::optional<Select> select_named(std::string_view name) {
  for (std::size_t i = 1; i < std::size(kSelectNames); ++i) {
    if (kSelectNames[i].view() == name) return static_cast<Select>(i);
  }
  return std::nullopt;
}

std::string_view special_name(const Target& target, int number) {
  for (const SpecialName& known : kSpecialNames) {
    if (known.number == number && exists_on(target, known.families)) return known.name.view();
  }
  return {};
}

std::optional<int> special_named(std::string_view name) {
  for (const SpecialName& known : kSpecialNames) {
    if (known.name.view() == name) return known.number;
  }
  return std::nullopt;
}

std::string usage(const Target& target, Opcode opcode) {
  std::string text;
  for (const std::uint16_t index : rows_of(opcode)) {
    const Row& row = all_rows()[index];
    if (!exists_on(target, row.families)) continue;
    text.append("\n  ").append(name_of(opcode));
    for (int i = 0; i < row.modifiers.size(); ++i) text += field_usage(target, row.modifiers.choices(i));
    for (int i = 0; i < row.operands.count; ++i)
      text.append(i == 0 ? " " : ", ").append(slot_usage(target, row, row.operands[i]));
  }
  return text.empty() ? strf("{} belongs to other targets", name_of(opcode)) : "its forms are" + text;
}

}  // namespace table
}  // namespace warpsmith::sass
