#include "sass/listing/data_parser.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.h"
#include "sass/listing/errors.h"

namespace warpsmith::sass::listing {
namespace {

constexpr std::uint64_t kBankBytes = 65536;
constexpr std::uint64_t kMostInitializedBytes = 256 << 20;

constexpr std::array<std::string_view, 7> kDataDirectives{".words",           ".bytes",      ".zeros", ".address",
                                                          ".generic_address", ".relocation", ".symbol"};

void store_word(Bytes& bytes, std::size_t offset, std::uint32_t word) {
  std::memcpy(&bytes[offset], &word, sizeof word);
}

}  // namespace

void DataParser::open_bank(Tokens& tokens, std::vector<Bank>& banks) {
  const int number = static_cast<int>(tokens.number("a bank's number", 31));
  if (number == 0) fail(errors::kListingRange, "bank 0 is the driver's; declare what goes in it with .param");
  if (std::any_of(banks.begin(), banks.end(), [&](const Bank& bank) { return bank.number == number; })) {
    fail(errors::kListingName, "bank {} is already defined", number);
  }
  open_ = {.banks = &banks, .index = banks.size()};
  banks.push_back({.number = number, .alignment = tokens.alignment(8)});
}

void DataParser::open_variable(Tokens& tokens, std::vector<Variable>& variables) {
  const std::string_view name = tokens.name("a variable's name");
  scope_.define_symbol(name);
  open_ = {.variables = &variables, .index = variables.size()};
  variables.push_back({.name = std::string{name},
                       .size = tokens.number("a variable's size", std::uint64_t{1} << 48),
                       .alignment = tokens.alignment(8),
                       .managed = tokens.accept("managed")});
}

void DataParser::close() {
  if (open_.variables != nullptr) {
    Variable& variable = (*open_.variables)[open_.index];
    if (!variable.initial.empty() || !variable.relocations.empty()) grow(variable.size - variable.initial.size());
  }
  if (open_.banks != nullptr) {
    // A symbol or a relocation may reach past the data that was given.
    const Bank& bank = (*open_.banks)[open_.index];
    std::size_t end = bank.bytes.size();
    for (const Symbol& symbol : bank.symbols) end = std::max<std::size_t>(end, symbol.offset + symbol.size);
    for (const Relocation& relocation : bank.relocations) end = std::max<std::size_t>(end, relocation.offset + 8);
    grow(end - bank.bytes.size());
  }
  open_ = {};
}

bool DataParser::parse(std::string_view directive, Tokens& tokens) {
  if (std::find(kDataDirectives.begin(), kDataDirectives.end(), directive) == kDataDirectives.end()) return false;
  if (!is_open()) {
    fail(errors::kListingSyntax, "{} must follow a .bank or a .global, or more of its data", directive);
  }
  if (directive == ".words") {
    parse_words(tokens);
  } else if (directive == ".bytes") {
    while (!tokens.done()) {
      const auto byte = static_cast<std::byte>(tokens.number("a byte", 0xff));
      open_.bytes()[grow(1)] = byte;
    }
  } else if (directive == ".zeros") {
    grow(tokens.number("a count of zeros", kMostInitializedBytes));
  } else if (directive == ".symbol") {
    parse_symbol(tokens);
  } else if (directive == ".relocation") {
    // Checks that there is room for it, but leaves its bytes to the directives that follow.
    const std::size_t offset = grow(8);
    open_.bytes().resize(offset);
    parse_relocation(tokens, tokens.number("a relocation's type", UINT32_MAX), offset);
  } else {
    parse_relocation(tokens, directive == ".address" ? Relocation::kAddress : Relocation::kGenericAddress, grow(8));
  }
  return true;
}

std::size_t DataParser::grow(std::uint64_t count) {
  Bytes& bytes = open_.bytes();
  const std::uint64_t limit = open_.banks != nullptr ? kBankBytes : (*open_.variables)[open_.index].size;
  if (count > limit - bytes.size()) {
    fail(errors::kListingRange, "the data reaches {} bytes, but there is room for {}", bytes.size() + count, limit);
  }
  if (count > kMostInitializedBytes - initialized_bytes_) {
    fail(errors::kListingRange, "the listing gives initial values to over {} bytes", kMostInitializedBytes);
  }
  initialized_bytes_ += count;
  bytes.resize(bytes.size() + count);
  return bytes.size() - count;
}

void DataParser::parse_words(Tokens& tokens) {
  while (!tokens.done()) {
    const Value value = tokens.value("a word", UINT32_MAX);
    const std::size_t offset = grow(4);
    store_word(open_.bytes(), offset, value.number);
    if (value.label.empty()) continue;
    scope_.use_label(value.label, [place = open_, offset](std::uint32_t at) { store_word(place.bytes(), offset, at); });
  }
}

void DataParser::parse_relocation(Tokens& tokens, std::uint32_t type, std::size_t offset) {
  scope_.add_relocation(tokens, offset, type,
                        [place = open_]() -> std::vector<Relocation>& { return place.relocations(); });
}

void DataParser::parse_symbol(Tokens& tokens) {
  if (open_.banks == nullptr) fail(errors::kListingSyntax, ".symbol names part of a .bank, not of a .global");
  const std::string_view name = tokens.name("a symbol's name");
  scope_.define_symbol(name);
  const auto offset = static_cast<std::uint32_t>(open_.bytes().size());
  const auto size = static_cast<std::uint32_t>(tokens.number("a symbol's size", kBankBytes - offset));
  (*open_.banks)[open_.index].symbols.push_back({std::string{name}, offset, size});
}

}  // namespace warpsmith::sass::listing
