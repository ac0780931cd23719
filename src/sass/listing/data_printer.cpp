#include "sass/listing/data_printer.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/format.h"

namespace warpsmith::sass::listing {
namespace {

constexpr std::size_t kItemsOnALine = 8;
constexpr std::size_t kLeastZerosInARun = 32;
constexpr std::size_t kAddressBytes = 8;

bool is_nonzero(std::byte byte) { return byte != std::byte{0}; }

class DataPrinter {
 public:
  DataPrinter(std::string& text, std::span<const std::byte> bytes, const Owner& owner,
              const std::vector<bool>& code_offsets)
      : text_(text), bytes_(bytes), owner_(owner), code_offsets_(code_offsets) {}

  void print(std::span<const Symbol> symbols, std::span<const Relocation> relocations) {
    std::map<std::size_t, Marks> marks{{bytes_.size(), {}}};
    for (const Symbol& symbol : symbols) marks[symbol.offset].symbols.push_back(&symbol);
    for (const Relocation& relocation : relocations) marks[relocation.offset].relocations.push_back(&relocation);
    for (auto mark = marks.begin(); mark != marks.end(); ++mark) {
      print_up_to(std::min(mark->first, bytes_.size()));
      const auto next = std::next(mark);
      print_marks(mark->second, next == marks.end() ? 0 : next->first - mark->first);
    }
  }

 private:
  // What begins at one offset.
  struct Marks {
    std::vector<const Symbol*> symbols;
    std::vector<const Relocation*> relocations;
  };

  void print_marks(const Marks& marks, std::size_t room) {
    for (const Symbol* symbol : marks.symbols) text_ += strf("  .symbol {} {}\n", symbol->name, symbol->size);
    for (const Relocation* relocation : marks.relocations) {
      const std::string target = symbol_and_addend(*relocation, owner_);
      if (relocation->is_whole_address() && marks.relocations.size() == 1 && room >= kAddressBytes) {
        text_ += strf("  {} {}\n", relocation->type == Relocation::kAddress ? ".address" : ".generic_address", target);
        at_ += kAddressBytes;
      } else {
        text_ += strf("  .relocation {:#x} {}\n", relocation->type, target);
      }
    }
  }

  void print_up_to(std::size_t end) {
    while (at_ < end) {
      const auto rest = bytes_.subspan(at_, end - at_);
      const std::size_t zeros = std::find_if(rest.begin(), rest.end(), is_nonzero) - rest.begin();
      if (zeros >= kLeastZerosInARun) {
        const std::size_t count = zeros == rest.size() ? zeros : zeros / 4 * 4;
        text_ += strf("  .zeros {}\n", count);
        at_ += count;
      } else if (at_ % 4 == 0 && rest.size() >= 4) {
        print_words(std::min(rest.size() / 4, kItemsOnALine));
      } else {
        print_bytes(std::min(rest.size(), 4 - at_ % 4));
      }
    }
  }

  void print_words(std::size_t count) {
    text_ += "  .words";
    for (; count > 0; --count, at_ += 4) {
      std::uint32_t word = 0;
      std::memcpy(&word, &bytes_[at_], sizeof word);
      const bool is_offset = at_ / 4 < code_offsets_.size() && code_offsets_[at_ / 4];
      text_ += is_offset ? strf(" {}", owner_.labels->at(word)) : strf(" {:#010x}", word);
    }
    text_ += '\n';
  }

  void print_bytes(std::size_t count) {
    text_ += "  .bytes";
    for (; count > 0; --count) text_ += strf(" {:#04x}", std::to_integer<int>(bytes_[at_++]));
    text_ += '\n';
  }

  std::string& text_;
  std::span<const std::byte> bytes_;
  const Owner& owner_;
  const std::vector<bool>& code_offsets_;
  std::size_t at_ = 0;
};

}  // namespace

std::string symbol_and_addend(const Relocation& relocation, const Owner& owner) {
  if (relocation.addend == 0) return relocation.symbol;
  const std::string_view label =
      relocation.symbol == owner.name ? owner.labels->at(relocation.addend, Anchor::kCall) : "";
  if (!label.empty()) return strf("{}+{}", relocation.symbol, label);
  return strf("{}{:+#x}", relocation.symbol, relocation.addend);
}

void append_bank(std::string& text, const Bank& bank, const Owner& owner, const std::vector<bool>& code_offsets) {
  text += strf(".bank {} align {}\n", bank.number, bank.alignment);
  DataPrinter{text, bank.bytes, owner, code_offsets}.print(bank.symbols, bank.relocations);
}

void append_variable(std::string& text, const Variable& variable) {
  text += strf(".global {} {} align {}{}\n", variable.name, variable.size, variable.alignment,
               variable.managed ? " managed" : "");
  DataPrinter{text, variable.initial, {}, {}}.print({}, variable.relocations);
}

}  // namespace warpsmith::sass::listing
