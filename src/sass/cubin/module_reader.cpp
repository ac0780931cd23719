// One cubin to a Module. Sections are found by name and by their links, never by position.
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <map>
#include <set>

#include "core/fail.h"
#include "sass/cubin/abi8.h"
#include "sass/cubin/container.h"
#include "sass/cubin/debug_sections.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/info_reader.h"
#include "sass/cubin/records.h"

namespace warpsmith::sass::container {
namespace {

constexpr std::uint64_t kMostBankBytes = 65536;

// The call graph is a list of pairs, cut into parts by these.
enum class CallGraphPart : std::int32_t { kCalls = -1, kAddressTaken = -2, kIndirectCalls = -3, kReferences = -4 };

std::uint32_t alignment_of(const Elf64_Shdr& section) {
  constexpr std::uint64_t kLargest = 1 << 20;
  return std::bit_floor(std::clamp<std::uint64_t>(section.sh_addralign, 1, kLargest));
}

// The 3 of ".nv.constant3" or the 2 of ".nv.constant2.kernel".
std::optional<int> bank_number(std::string_view section_name) {
  constexpr std::string_view kPrefix = ".nv.constant";
  if (!section_name.starts_with(kPrefix)) return std::nullopt;
  int number = 0;
  const auto parsed = std::from_chars(section_name.begin() + kPrefix.size(), section_name.end(), number);
  if (parsed.ec != std::errc{} || number < 0 || number >= kBankCount) return std::nullopt;
  return number;
}

// A REL entry keeps its addend in the bytes that it patches.
void add_data_relocation(Relocation relocation, bool addend_in_place, Bytes& bytes, std::vector<Relocation>& all) {
  const auto in_place = load<std::int64_t>(bytes, relocation.offset, "a relocation");
  if (relocation.is_whole_address()) {
    if (addend_in_place) relocation.addend = in_place;
    std::fill_n(bytes.begin() + relocation.offset, sizeof in_place, std::byte{0});
  }
  all.push_back(std::move(relocation));
}

int virtual_sm_of(const ElfReader& elf) {
  constexpr std::uint64_t kOffsetInNote = 26;  // After the note's header, its owner's name and a version.
  if (elf.header().e_ident[EI_ABIVERSION] == 7) return static_cast<int>(elf.header().e_flags >> 16 & 0xff);
  for (const Elf64_Shdr& section : elf.sections()) {
    if (section.sh_type != SHT_NOTE || elf.name(section) != ".note.nv.cuinfo") continue;
    return load<std::uint16_t>(elf.contents(section), kOffsetInNote, "the virtual target");
  }
  return 0;
}

class ModuleReader {
 public:
  ModuleReader(const ElfReader& elf, const Target& target) : elf_(elf), module_{.target = &target} {}

  Module read() && {
    read_symbol_table();
    find_repeated_names();
    read_functions();
    for (std::uint32_t index = 0; index < elf_.sections().size(); ++index) read_section(index);
    for (const Elf64_Sym* symbol : symbols_by_place()) read_symbol(*symbol);
    for (const Elf64_Shdr& section : elf_.sections()) {
      if (section.sh_type != SHT_REL && section.sh_type != SHT_RELA) continue;
      if (!relocates_debug_information(elf_.name(section))) read_relocations(section);
    }
    for (Function& function : module_.functions) put_in_order(function);
    for (Bank& bank : module_.banks) sort_by_offset(bank.relocations);
    for (Variable& variable : module_.variables) sort_by_offset(variable.relocations);
    if (elf_.header().e_ident[EI_ABIVERSION] == 7 && (elf_.header().e_flags & kAbi7ArchitectureSpecific) != 0) {
      module_.variant = Variant::kArchitecture;
    }
    const DebugSections debug{elf_, symbols_};
    for (const auto& [section, index] : functions_)
      module_.functions[index].body.source = debug.source_of(section, module_.functions[index]);
    module_.virtual_sm = virtual_sm_of(elf_);
    return std::move(module_);
  }

 private:
  struct BankPlace {
    Function* owner = nullptr;  // Null for a bank of the module.
    std::size_t index = 0;
  };

  template <typename Item>
  static void sort_by_offset(std::vector<Item>& items) {
    std::stable_sort(items.begin(), items.end(), [](const Item& a, const Item& b) { return a.offset < b.offset; });
  }

  static void put_in_order(Function& function) {
    sort_by_offset(function.relocations);
    for (Bank& bank : function.banks) sort_by_offset(bank.relocations);
    std::sort(function.calls.begin(), function.calls.end());
    function.calls.erase(std::unique(function.calls.begin(), function.calls.end()), function.calls.end());
  }

  void read_symbol_table() {
    for (const Elf64_Shdr& section : elf_.sections()) {
      if (section.sh_type != SHT_SYMTAB) continue;
      symbols_ = elf_.entries<Elf64_Sym>(section);
      symbol_names_ = elf_.contents(elf_.section(section.sh_link));
      return;
    }
    fail(errors::kDamagedCubin, "the cubin has no symbol table");
  }

  // A linker keeps the local symbols of each source, so several can share a name. All but the last, which is the
  // global one if there is one, get their index as a suffix.
  void find_repeated_names() {
    std::set<std::string_view> seen;
    for (auto symbol = symbols_.rbegin(); symbol != symbols_.rend(); ++symbol) {
      const int type = ELF64_ST_TYPE(symbol->st_info);
      if (symbol->st_shndx == SHN_UNDEF || (type != STT_OBJECT && type != STT_FUNC)) continue;
      if (!seen.insert(elf_.string_at(symbol_names_, symbol->st_name)).second) repeated_.insert(&*symbol);
    }
  }

  std::vector<const Elf64_Sym*> symbols_by_place() const {
    std::vector<const Elf64_Sym*> sorted;
    sorted.reserve(symbols_.size());
    for (const Elf64_Sym& symbol : symbols_) sorted.push_back(&symbol);
    std::stable_sort(sorted.begin(), sorted.end(), [](const Elf64_Sym* a, const Elf64_Sym* b) {
      return std::pair{a->st_shndx, a->st_value} < std::pair{b->st_shndx, b->st_value};
    });
    return sorted;
  }

  const Elf64_Sym& symbol_at(std::uint64_t index) const {
    if (index >= symbols_.size()) {
      fail(errors::kDamagedCubin, "the cubin refers to symbol {}, but has only {}", index, symbols_.size());
    }
    return symbols_[index];
  }

  std::string name_of(const Elf64_Sym& symbol) const {
    const std::string_view name = elf_.string_at(symbol_names_, symbol.st_name);
    if (!is_symbol_name(name)) {
      fail(errors::kDamagedCubin, "the name of symbol {} is empty or is not an identifier", &symbol - symbols_.data());
    }
    return repeated_.contains(&symbol) ? strf("{}.{}", name, &symbol - symbols_.data()) : std::string{name};
  }

  Function* function_in(std::uint32_t section) {
    const auto found = functions_.find(section);
    return found == functions_.end() ? nullptr : &module_.functions[found->second];
  }

  // Null for a subroutine, or a function that the driver supplies.
  Function* function_of(std::uint32_t symbol_index) {
    const Elf64_Sym& symbol = symbol_at(symbol_index);
    return symbol.st_value == 0 ? function_in(symbol.st_shndx) : nullptr;
  }

  Bank* bank_in(std::uint32_t section) {
    const auto found = banks_.find(section);
    if (found == banks_.end()) return nullptr;
    const BankPlace& place = found->second;
    return &(place.owner != nullptr ? place.owner->banks : module_.banks)[place.index];
  }

  // The variable that holds an offset of a section, which is then made relative to the variable.
  Variable* variable_at(std::uint32_t section, std::uint64_t& offset) {
    auto found = variables_.upper_bound({section, offset});
    if (found == variables_.begin() || (--found)->first.first != section) return nullptr;
    offset -= found->first.second;
    return &module_.variables[found->second];
  }

  void read_functions() {
    for (const Elf64_Sym& symbol : symbols_) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || symbol.st_value != 0) continue;
      if (!functions_.emplace(symbol.st_shndx, module_.functions.size()).second) continue;
      const Elf64_Shdr& text = elf_.section(symbol.st_shndx);
      Function& function = module_.functions.emplace_back();
      function.is_kernel = (symbol.st_other & kEntryPoint) != 0;
      function.body = {.name = name_of(symbol),
                       .target = module_.target,
                       .code = elf_.entries<Word>(text),
                       .parameter_base = module_.target->parameter_base,
                       .registers = static_cast<int>(text.sh_info >> kRegisterShift),
                       .barriers = static_cast<int>(text.sh_flags >> kBarrierShift & 0x1f)};
      if (function.body.code.empty()) fail(errors::kDamagedCubin, "'{}' has no code", function.body.name);
    }
  }

  void read_section(std::uint32_t index) {
    const Elf64_Shdr& section = elf_.section(index);
    const std::string_view name = elf_.name(section);
    Function* owner = function_in(section.sh_info);
    if (section.sh_type == kInfoSection) {
      std::vector<Record> records = read_records(elf_.contents(section), name);
      if (name == ".nv.info") {
        for (const Record& record : records) read_symbol_record(record);
      } else if (owner != nullptr) {
        read_function_records(std::move(records), *owner);
      }
    } else if (section.sh_type == kCallGraphSection) {
      read_call_graph(section);
    } else if (name == ".nv.compat") {
      read_compatibility(read_records(elf_.contents(section), name));
    } else if (name.starts_with(".nv.shared.") && owner != nullptr) {
      read_shared(section, *owner);
    } else if (const std::optional<int> number = bank_number(name); number.value_or(0) != 0) {
      read_bank(index, *number, owner);
    }
  }

  void read_compatibility(std::vector<Record> records) {
    if (std::ranges::count(records, Record{kCompatArchitectureSpecific, Record::Format::kByte, {1}}) != 0)
      module_.variant = Variant::kArchitecture;
    if (!module_.target->abi8_container) return;
    for (const Record& usual : default_compatibility(*module_.target, module_.variant)) std::erase(records, usual);
    module_.compatibility = std::move(records);
  }

  void read_shared(const Elf64_Shdr& section, Function& owner) const {
    const std::uint64_t bytes = section.sh_size - std::min<std::uint64_t>(section.sh_size, module_.target->shared_base);
    if (bytes > module_.target->max_shared_bytes) {
      fail(errors::kDamagedCubin, "'{}' declares {} bytes of shared memory, but {} has {}", owner.body.name, bytes,
           module_.target->name, module_.target->max_shared_bytes);
    }
    owner.body.shared_bytes = bytes;
    owner.shared_alignment = alignment_of(section);
  }

  void read_bank(std::uint32_t index, int number, Function* owner) {
    const Elf64_Shdr& section = elf_.section(index);
    const ByteSpan bytes = elf_.contents(section);
    if (bytes.size() > kMostBankBytes) {
      fail(errors::kDamagedCubin, "{} has {} bytes, but a bank holds {}", elf_.name(section), bytes.size(),
           kMostBankBytes);
    }
    std::vector<Bank>& banks = owner != nullptr ? owner->banks : module_.banks;
    banks_[index] = {owner, banks.size()};
    banks.push_back({.number = number, .alignment = alignment_of(section), .bytes = {bytes.begin(), bytes.end()}});
  }

  void read_symbol_record(const Record& record) {
    const bool is_stack = record.attribute == attribute::kFrameSize || record.attribute == attribute::kMinStackSize;
    if ((!is_stack && record.attribute != attribute::kRegisters) || record.values.size() != 2) return;
    Function* function = function_of(record.values[0]);
    if (function == nullptr) return;
    const std::uint32_t value = record.values[1];
    if (!is_stack) {
      if (value > 255) fail(errors::kDamagedCubin, "'{}' declares {} registers, of 255", function->body.name, value);
      function->body.registers = static_cast<int>(value);
    } else if (value == kUnboundedStack) {
      function->unbounded_stack = true;
    } else {
      function->body.local_bytes = std::max(function->body.local_bytes, value);
    }
  }

  void read_function_records(std::vector<Record> records, Function& function) const {
    for (const Record& record : records) {
      if (record.attribute != attribute::kExterns) continue;
      for (const std::uint32_t symbol : record.values) function.calls.push_back(name_of(symbol_at(symbol)));
    }
    elf_.charge(function.body.code.size());
    apply_records(std::move(records), function);
  }

  // An indirect call can reach each function that has its prototype and whose address is taken. A function that only
  // takes an address, as a constructor does of its virtual functions, has no registers for the other's code.
  void read_call_graph(const Elf64_Shdr& section) {
    std::map<std::uint32_t, std::set<std::uint32_t>> address_taken;  // By prototype.
    std::set<std::pair<std::uint32_t, std::uint32_t>> indirect_calls;
    auto part = CallGraphPart::kCalls;
    for (const auto& [from, to] : elf_.entries<std::array<std::uint32_t, 2>>(section)) {
      if (from == 0) {
        part = static_cast<CallGraphPart>(to);
      } else if (part == CallGraphPart::kAddressTaken) {
        address_taken[to].insert(from);
      } else if (part == CallGraphPart::kIndirectCalls) {
        indirect_calls.emplace(from, to);
      } else if (part == CallGraphPart::kCalls) {
        add_call(from, to);
      }
    }
    for (const auto& [from, prototype] : indirect_calls) {
      for (const std::uint32_t to : address_taken[prototype]) add_call(from, to);
    }
  }

  void add_call(std::uint32_t from, std::uint32_t to) {
    elf_.charge(1);
    if (Function* caller = function_of(from)) caller->calls.push_back(name_of(symbol_at(to)));
  }

  void read_symbol(const Elf64_Sym& symbol) {
    const int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE) return;
    if (Function* function = function_in(symbol.st_shndx)) {
      if (type != STT_FUNC || symbol.st_value == 0) return;
      require_instruction_at(symbol.st_value, function->body, "a subroutine");
      function->subroutines.push_back(part_of(std::as_bytes(std::span{function->body.code}), symbol));
    } else if (type == STT_OBJECT) {
      if (Bank* bank = bank_in(symbol.st_shndx)) {
        bank->symbols.push_back(part_of(bank->bytes, symbol));
      } else if (elf_.name(elf_.section(symbol.st_shndx)).starts_with(".nv.global")) {
        read_variable(symbol);
      } else if (elf_.name(elf_.section(symbol.st_shndx)) == kReservedSharedSection) {
        read_reserved_shared(symbol);
      }
    }
  }

  void read_reserved_shared(const Elf64_Sym& symbol) {
    if (!module_.target->abi8_container) return;
    const std::uint32_t reserved = module_.target->shared_base;
    if (symbol.st_size > reserved || symbol.st_value > reserved - symbol.st_size) {
      fail(errors::kDamagedCubin, "'{}' does not lie within the {} reserved bytes of shared memory", name_of(symbol),
           reserved);
    }
    module_.reserved_shared.push_back(
        {name_of(symbol), static_cast<std::uint32_t>(symbol.st_value), static_cast<std::uint32_t>(symbol.st_size)});
  }

  Symbol part_of(ByteSpan whole, const Elf64_Sym& symbol) const {
    std::string name = name_of(symbol);
    slice(whole, symbol.st_value, symbol.st_size, name);
    return {std::move(name), static_cast<std::uint32_t>(symbol.st_value), static_cast<std::uint32_t>(symbol.st_size)};
  }

  void read_variable(const Elf64_Sym& symbol) {
    const Elf64_Shdr& section = elf_.section(symbol.st_shndx);
    Variable variable{.name = name_of(symbol), .size = symbol.st_size, .managed = (symbol.st_other & kManaged) != 0};
    // The file does not say what the variable needs, so it keeps all the alignment that it has.
    variable.alignment = std::uint32_t{1} << std::countr_zero(symbol.st_value | alignment_of(section));
    if (symbol.st_size > section.sh_size || symbol.st_value > section.sh_size - symbol.st_size) {
      fail(errors::kDamagedCubin, "variable '{}' does not lie within {}", variable.name, elf_.name(section));
    }
    if (section.sh_type != SHT_NOBITS) {
      Elf64_Shdr part = section;
      part.sh_offset += symbol.st_value;
      part.sh_size = symbol.st_size;
      const ByteSpan initial = elf_.contents(part);
      variable.initial.assign(initial.begin(), initial.end());
    }
    variables_[{symbol.st_shndx, symbol.st_value}] = module_.variables.size();
    module_.variables.push_back(std::move(variable));
  }

  Relocation relocation_of(const Elf64_Rela& entry) {
    const Elf64_Sym& symbol = symbol_at(ELF64_R_SYM(entry.r_info));
    Relocation relocation{.offset = static_cast<std::uint32_t>(entry.r_offset),
                          .type = static_cast<std::uint32_t>(ELF64_R_TYPE(entry.r_info)),
                          .symbol = name_of(symbol),
                          .addend = entry.r_addend};
    if (ELF64_ST_TYPE(symbol.st_info) != STT_SECTION) return relocation;
    auto offset = static_cast<std::uint64_t>(entry.r_addend);
    if (const Function* function = function_in(symbol.st_shndx)) {
      relocation.symbol = function->body.name;
    } else if (const Variable* variable = variable_at(symbol.st_shndx, offset)) {
      relocation.symbol = variable->name;
      relocation.addend = static_cast<std::int64_t>(offset);
    }
    elf_.charge(relocation.symbol.size());
    return relocation;
  }

  void read_relocations(const Elf64_Shdr& section) {
    const bool addend_in_place = section.sh_type == SHT_REL;
    for (Elf64_Rela& entry : elf_.relocations(section)) {
      if (ELF64_R_SYM(entry.r_info) == 0) continue;
      if (Function* function = function_in(section.sh_info)) {
        require_instruction_at(entry.r_offset, function->body, "a relocation");
        function->relocations.push_back(relocation_of(entry));
      } else if (Bank* bank = bank_in(section.sh_info)) {
        add_data_relocation(relocation_of(entry), addend_in_place, bank->bytes, bank->relocations);
      } else if (Variable* variable = variable_at(section.sh_info, entry.r_offset)) {
        add_data_relocation(relocation_of(entry), addend_in_place, variable->initial, variable->relocations);
      }
    }
  }

  const ElfReader& elf_;
  Module module_;
  std::vector<Elf64_Sym> symbols_;
  ByteSpan symbol_names_;
  std::set<const Elf64_Sym*> repeated_;
  // What each section became: by its index, and for a variable also by the offset in it.
  std::map<std::uint32_t, std::size_t> functions_;
  std::map<std::uint32_t, BankPlace> banks_;
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> variables_;
};

}  // namespace

int compute_capability(const ElfReader& cubin) {
  const int abi = cubin.header().e_ident[EI_ABIVERSION];
  if (abi != 7 && abi != 8) {
    fail(errors::kUnreadableCubin, "the cubin has ELF ABI version {}; versions 7 (CUDA 12) and 8 (CUDA 13) can be read",
         abi);
  }
  return static_cast<int>(cubin.header().e_flags >> (abi == 7 ? 0 : 8) & 0xff);
}

Module read_module(const ElfReader& cubin, const Target& target) {
  if (cubin.header().e_type != ET_EXEC) {
    fail(errors::kUnreadableCubin,
         "the cubin is not linked (its ELF type is {}); link it with nvlink, or compile without -rdc",
         cubin.header().e_type);
  }
  return ModuleReader{cubin, target}.read();
}

}  // namespace warpsmith::sass::container
