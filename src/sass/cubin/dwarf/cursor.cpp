#include "sass/cubin/dwarf/cursor.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "sass/cubin/errors.h"

namespace warpsmith::sass::dwarf {

void damaged(std::string_view what) { fail(errors::kDamagedCubin, "the debug information has {}", what); }

Cursor Cursor::take(std::uint64_t size) {
  if (size > end_ - position_) damaged("an item that runs past its end");
  Cursor part = *this;
  part.end_ = position_ += size;
  return part;
}

std::uint64_t Cursor::fixed(std::uint64_t size) {
  std::uint64_t value = 0;
  if (size == 0 || size > sizeof value) damaged("a number of an impossible size");
  std::memcpy(&value, &section_->bytes[take(size).position_], size);
  return value;
}

std::uint64_t Cursor::leb(bool is_signed) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const std::uint64_t byte = fixed(1);
    value |= (byte & 0x7f) << shift;
    if (byte >= 0x80) continue;
    return is_signed && byte >= 0x40 && shift + 7 < 64 ? value | ~std::uint64_t{0} << (shift + 7) : value;
  }
  damaged("a number of over 64 bits");
}

std::uint64_t Cursor::unsigned_leb() { return leb(false); }

std::int64_t Cursor::signed_leb() { return static_cast<std::int64_t>(leb(true)); }

std::string_view Cursor::string() {
  const std::string_view rest = as_text(section_->bytes).substr(position_, end_ - position_);
  const std::string_view text = rest.substr(0, rest.find('\0'));
  take(text.size() + 1);
  return text;
}

CodeAddress Cursor::relocated(std::uint64_t size) {
  const auto fixup = std::ranges::lower_bound(section_->fixups, position_, {}, &Fixup::place);
  const bool is_relocated = fixup != section_->fixups.end() && fixup->place == position_;
  const std::uint64_t in_place = fixed(size);
  if (!is_relocated) return {0, in_place};
  return {fixup->target.section, fixup->target.offset + (fixup->adds_to_bytes ? in_place : 0)};
}

}  // namespace warpsmith::sass::dwarf
