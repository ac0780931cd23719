// A Module to a cubin. Sections, symbols and segments come in ptxas's order for the target: 12.4's in ELF ABI 7, and
// 13.0's in ABI 8.
#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

#include "core/fail.h"
#include "sass/cubin/abi8.h"
#include "sass/cubin/code_scan.h"
#include "sass/cubin/container.h"
#include "sass/cubin/elf_writer.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/info_writer.h"
#include "sass/cubin/records.h"
#include "sass/isa/resources.h"

namespace warpsmith::sass {
namespace container {
namespace {

constexpr std::uint64_t kTextAlignment = 128;
constexpr std::size_t kMostPaddingWords = 16;
constexpr std::uint64_t kMostVariableBytes = std::uint64_t{1} << 48;

// The sections and symbols of one function, by index. Zero means none.
struct FunctionPlan {
  const Function* function = nullptr;
  CodeFacts code;
  std::vector<Word> padded_code;
  std::uint32_t info = 0;
  std::uint32_t first_bank = 0;
  std::uint32_t bank0 = 0;
  std::uint32_t text = 0;
  std::uint32_t shared = 0;
  std::uint32_t bank0_symbol = 0;
  std::uint32_t symbol = 0;

  const Kernel& body() const { return function->body; }
};

// The relocations of one section. They are written last, since they need the symbols.
struct PendingRelocations {
  std::uint32_t section = 0;
  std::string name;
  std::vector<Relocation> relocations;
};

std::uint32_t checked_alignment(std::uint32_t alignment) {
  if (!std::has_single_bit(alignment) || alignment > 1 << 20) {
    fail(errors::kUnwritableCubin, "an alignment is {}, but must be a power of two up to 2^20", alignment);
  }
  return alignment;
}

void require_writable(const Kernel& kernel, const Target& target) {
  if (kernel.target != &target || !is_symbol_name(kernel.name)) {
    fail(errors::kUnwritableCubin, "kernel '{}' needs an identifier for a name, and the target {} like the rest",
         kernel.name, target.name);
  }
  if (kernel.registers < 0 || kernel.registers > kMaxRegisters || kernel.barriers < 0 ||
      kernel.barriers > kMaxBarriers || kernel.shared_bytes > target.max_shared_bytes) {
    fail(errors::kUnwritableCubin, "'{}' declares {} registers, {} barriers and {} shared bytes; {} has 255, 16 and {}",
         kernel.name, kernel.registers, kernel.barriers, kernel.shared_bytes, target.name, target.max_shared_bytes);
  }
}

class ModuleWriter {
 public:
  explicit ModuleWriter(const Module& module)
      : module_(module),
        target_(*module.target),
        ampere_(target_.ampere_container),
        abi8_(target_.abi8_container.has_value()),
        plans_(module.functions.size()) {
    if (!abi8_ && !(module.compatibility.empty() && module.reserved_shared.empty())) {
      fail(errors::kUnwritableCubin,
           "a cubin for {} has no compatibility records or reserved shared symbols; remove them", target_.name);
    }
    for (std::size_t i = 0; i < plans_.size(); ++i) {
      plans_[i].function = &module.functions[i];
      plans_[i].code = scan_code(plans_[i].body().code);
      require_writable(plans_[i].body(), target_);
    }
  }

  Bytes write() && {
    add_sections();
    add_symbols();
    write_symbol_records();
    for (const FunctionPlan& plan : plans_) write_function(plan);
    write_call_graph();
    for (const PendingRelocations& pending : pending_) write_relocations(pending);
    return finish();
  }

 private:
  void add_sections() {
    const Elf64_Shdr info{.sh_type = kInfoSection, .sh_link = ElfWriter::kSymbolTable, .sh_addralign = 4};
    if (abi8_) first_note_ = add_notes(elf_, target_);
    info_ = elf_.add_section({".nv.info"}, info);
    if (abi8_) add_compatibility(elf_, module_);
    for (FunctionPlan& plan : plans_) plan.info = elf_.add_section({".nv.info.", plan.body().name}, info);
    call_graph_ = elf_.add_section(
        {".nv.callgraph"},
        {.sh_type = kCallGraphSection, .sh_link = ElfWriter::kSymbolTable, .sh_addralign = 4, .sh_entsize = 8});

    first_bank_ = elf_.section_count();
    for (const Bank& bank : module_.banks) add_bank(bank, "");
    for (FunctionPlan& plan : plans_) {
      plan.first_bank = elf_.section_count();
      for (const Bank& bank : plan.function->banks) add_bank(bank, plan.body().name);
      if (ampere_) add_bank0(plan);
    }
    first_text_ = elf_.section_count();
    for (FunctionPlan& plan : plans_) add_text(plan);
    first_writable_ = elf_.section_count();
    initialized_ = add_variables(".nv.global.init", SHT_PROGBITS);
    zeroed_ = add_variables(".nv.global", SHT_NOBITS);
    for (FunctionPlan& plan : plans_) {
      add_shared(plan);
      if (abi8_ && reserved_shared_ == 0) reserved_shared_ = add_reserved_shared(elf_, module_);
    }
    end_of_writable_ = elf_.section_count();
    for (FunctionPlan& plan : plans_) {
      if (!ampere_) add_bank0(plan);
    }
    end_of_loaded_ = elf_.section_count();
  }

  void add_bank(const Bank& bank, std::string_view owner) {
    if (bank.number <= 0 || bank.number >= kBankCount || bank.bytes.size() > 0x1'0000) {
      fail(errors::kUnwritableCubin, "bank {} has {} bytes; banks are numbered 1 to 31 and hold 65536", bank.number,
           bank.bytes.size());
    }
    std::string name = strf(".nv.constant{}{}{}", bank.number, owner.empty() ? "" : ".", owner);
    const std::uint32_t section = elf_.add_section(
        {name}, {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = checked_alignment(bank.alignment)});
    elf_.set_contents(section, bank.bytes);
    if (!bank.relocations.empty()) pending_.push_back({section, std::move(name), bank.relocations});
  }

  void add_bank0(FunctionPlan& plan) {
    if (!plan.function->is_kernel) return;
    plan.bank0 = elf_.add_section({".nv.constant0.", plan.body().name},
                                  {.sh_type = SHT_PROGBITS,
                                   .sh_flags = SHF_ALLOC,
                                   .sh_size = plan.body().parameter_base + parameter_bytes(plan.body()),
                                   .sh_addralign = 4});
  }

  void add_text(FunctionPlan& plan) {
    const Kernel& body = plan.body();
    const std::uint64_t barriers = abi8_ ? 0 : body.barriers;  // ABI 8 has a record for them.
    plan.text =
        elf_.add_section({".text.", body.name}, {.sh_type = SHT_PROGBITS,
                                                 .sh_flags = SHF_ALLOC | SHF_EXECINSTR | barriers << kBarrierShift,
                                                 .sh_link = ElfWriter::kSymbolTable,
                                                 .sh_addralign = kTextAlignment});
    plan.padded_code.reserve(body.code.size() + kMostPaddingWords);
    plan.padded_code = body.code;
    pad(target_, plan.padded_code);
    elf_.set_contents(plan.text, std::as_bytes(std::span{plan.padded_code}));
    if (!plan.function->relocations.empty()) {
      pending_.push_back({plan.text, ".text." + body.name, plan.function->relocations});
    }
  }

  // With only dynamic shared memory the section is still there, since it holds the part that the target reserves.
  void add_shared(FunctionPlan& plan) {
    const Kernel& body = plan.body();
    const std::uint32_t stated = plan.function->shared_alignment;
    if (!plan.function->is_kernel || (stated == 0 && body.shared_bytes == 0 && !plan.code.touches_shared_memory))
      return;
    const std::uint32_t alignment = stated != 0 ? checked_alignment(stated) : body.shared_bytes % 16 == 0 ? 16 : 4;
    plan.shared = elf_.add_section({".nv.shared.", body.name}, {.sh_type = SHT_NOBITS,
                                                                .sh_flags = SHF_WRITE | SHF_ALLOC,
                                                                .sh_size = target_.shared_base + body.shared_bytes,
                                                                .sh_addralign = alignment});
  }

  std::uint32_t add_variables(std::string_view name, std::uint32_t type) {
    const bool any = std::any_of(module_.variables.begin(), module_.variables.end(), [&](const Variable& variable) {
      return variable.initial.empty() == (type == SHT_NOBITS);
    });
    return any ? elf_.add_section({name}, {.sh_type = type, .sh_flags = SHF_WRITE | SHF_ALLOC, .sh_addralign = 1}) : 0;
  }

  void add_symbols() {
    if (abi8_) {
      for (const std::uint32_t note : {first_note_, first_note_ + 1}) elf_.add_section_symbol(note);
    }
    for (std::size_t i = 0; i < module_.banks.size(); ++i) add_bank_symbols(module_.banks[i], first_bank_ + i);
    place_variables();
    bool wants_shared_mark = !ampere_;
    for (FunctionPlan& plan : plans_) {
      elf_.add_section_symbol(plan.text);
      if (plan.body().shared_bytes != 0 && plan.shared != 0) elf_.add_section_symbol(plan.shared);
      if (abi8_ && &plan == &plans_.front()) add_reserved_shared_symbols(elf_, module_, reserved_shared_);
      if (plan.shared != 0 && std::exchange(wants_shared_mark, false)) add_shared_mark();
      const std::vector<Bank>& banks = plan.function->banks;
      for (std::size_t i = 0; i < banks.size(); ++i) add_bank_symbols(banks[i], plan.first_bank + i);
      for (const Symbol& subroutine : plan.function->subroutines) add_part(subroutine, STT_FUNC, plan.text);
      if (!plan.function->is_kernel) add_function_symbol(plan);
      if (ampere_ && plan.bank0 != 0) plan.bank0_symbol = elf_.add_section_symbol(plan.bank0);
    }
    elf_.add_section_symbol(call_graph_);
    elf_.end_local_symbols();
    for (FunctionPlan& plan : plans_) {
      if (plan.function->is_kernel) add_function_symbol(plan);
    }
    for (FunctionPlan& plan : plans_) {
      if (!ampere_ && plan.bank0 != 0) plan.bank0_symbol = elf_.add_section_symbol(plan.bank0);
    }
  }

  // ptxas adds this after the first kernel with shared memory. Nothing refers to it, but a driver may look for it.
  void add_shared_mark() {
    if (abi8_) return add_reserved_shared_limit(elf_, target_);
    elf_.add_symbol("", {.st_other = STV_INTERNAL});
  }

  std::uint32_t define(std::string_view name, const Elf64_Sym& symbol) {
    const std::uint32_t index = elf_.add_symbol(name, symbol);
    if (!defined_.emplace(name, index).second) {
      fail(errors::kUnwritableCubin, "'{}' is defined twice; give each function and variable its own name", name);
    }
    return index;
  }

  void add_part(const Symbol& part, int type, std::uint32_t section) {
    define(part.name, {.st_info = static_cast<std::uint8_t>(ELF64_ST_INFO(STB_LOCAL, type)),
                       .st_shndx = static_cast<Elf64_Section>(section),
                       .st_value = part.offset,
                       .st_size = part.size});
  }

  void add_bank_symbols(const Bank& bank, std::uint32_t section) {
    elf_.add_section_symbol(section);
    for (const Symbol& symbol : bank.symbols) add_part(symbol, STT_OBJECT, section);
  }

  void add_function_symbol(FunctionPlan& plan) {
    const bool entry = plan.function->is_kernel;
    plan.symbol = define(plan.body().name,
                         {.st_info = static_cast<std::uint8_t>(ELF64_ST_INFO(entry ? STB_GLOBAL : STB_LOCAL, STT_FUNC)),
                          .st_other = entry ? kEntryPoint : std::uint8_t{0},
                          .st_shndx = static_cast<Elf64_Section>(plan.text),
                          .st_size = elf_.header(plan.text).sh_size});
  }

  void place_variables() {
    for (const std::uint32_t section : {initialized_, zeroed_}) {
      if (section != 0) elf_.add_section_symbol(section);
    }
    PendingRelocations pointers{initialized_, ".nv.global.init"};
    for (const Variable& variable : module_.variables) {
      const std::uint64_t offset = place_variable(variable);
      for (Relocation relocation : variable.relocations) {
        relocation.offset += offset;
        pointers.relocations.push_back(std::move(relocation));
      }
    }
    if (!pointers.relocations.empty()) pending_.push_back(std::move(pointers));
  }

  std::uint64_t place_variable(const Variable& variable) {
    const bool zeroed = variable.initial.empty();
    const std::uint32_t section = zeroed ? zeroed_ : initialized_;
    Elf64_Shdr& header = elf_.header(section);
    const std::uint64_t offset = round_up(header.sh_size, checked_alignment(variable.alignment));
    if (zeroed ? std::max(offset, variable.size) > kMostVariableBytes || !variable.relocations.empty()
               : variable.initial.size() != variable.size) {
      fail(errors::kUnwritableCubin, "variable '{}' has {} bytes, which is too many or not the {} that it is given",
           variable.name, variable.size, variable.initial.size());
    }
    header.sh_addralign = std::max<std::uint64_t>(header.sh_addralign, variable.alignment);
    if (zeroed) {
      header.sh_size = offset + variable.size;
    } else {
      elf_.append(section, Bytes(offset - header.sh_size));
      elf_.append(section, variable.initial);
    }
    define(variable.name, {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT),
                           .st_other = variable.managed ? kManaged : std::uint8_t{0},
                           .st_shndx = static_cast<Elf64_Section>(section),
                           .st_value = offset,
                           .st_size = variable.size});
    return offset;
  }

  // A name that nothing defines becomes an undefined symbol, for the driver to supply.
  std::uint32_t symbol_named(std::string_view name, int type_if_undefined) {
    if (const auto found = defined_.find(name); found != defined_.end()) return found->second;
    const auto [entry, is_new] = undefined_.emplace(name, 0);
    if (is_new) {
      const int binding = type_if_undefined == STT_FUNC ? STB_GLOBAL : STB_WEAK;
      entry->second =
          elf_.add_symbol(name, {.st_info = static_cast<std::uint8_t>(ELF64_ST_INFO(binding, type_if_undefined))});
    }
    return entry->second;
  }

  void write_symbol_records() {
    const auto put = [&](std::uint8_t code, const FunctionPlan& plan, std::uint32_t value) {
      append_record(elf_, info_, code, std::array{plan.symbol, value});
    };
    std::for_each(plans_.rbegin(), plans_.rend(), [&](const FunctionPlan& plan) {
      put(attribute::kRegisters, plan, plan.body().registers);
      if (!abi8_ && !plan.function->unbounded_stack) put(attribute::kMinStackSize, plan, plan.body().local_bytes);
      put(attribute::kFrameSize, plan, plan.body().local_bytes);
    });
    for (const FunctionPlan& plan : plans_) {
      if (!plan.function->is_kernel) continue;
      put(attribute::kMinStackSize, plan, plan.function->unbounded_stack ? kUnboundedStack : plan.body().local_bytes);
    }
  }

  void write_function(const FunctionPlan& plan) {
    const auto link = [&](std::uint32_t section) {
      if (section == 0) return;
      elf_.header(section).sh_flags |= SHF_INFO_LINK;
      elf_.header(section).sh_info = plan.text;
    };
    for (const std::uint32_t section : {plan.info, plan.bank0, plan.shared}) link(section);
    for (std::size_t i = 0; i < plan.function->banks.size(); ++i) link(plan.first_bank + i);
    const auto registers = static_cast<std::uint32_t>(plan.body().registers);
    elf_.header(plan.text).sh_info = plan.symbol | (ampere_ ? registers << kRegisterShift : 0);

    std::vector<std::uint32_t> externs;
    for (const std::string& callee : plan.function->calls) {
      if (!defined_.contains(callee)) externs.push_back(symbol_named(callee, STT_FUNC));
    }
    write_function_records(elf_, plan.info, *plan.function, plan.code, plan.bank0_symbol, externs);
  }

  // Four parts, of which we fill the first: the calls.
  void write_call_graph() {
    elf_.append(call_graph_, {0, -1U});
    for (const FunctionPlan& plan : plans_) {
      for (const std::string& callee : plan.function->calls) {
        elf_.append(call_graph_, {plan.symbol, symbol_named(callee, STT_FUNC)});
      }
    }
    elf_.append(call_graph_, {0, -2U, 0, -3U, 0, -4U});
  }

  void write_relocations(const PendingRelocations& pending) {
    for (const bool with_addend : {false, true}) {
      const std::size_t entry_size = with_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
      std::uint32_t section = 0;
      for (const Relocation& relocation : pending.relocations) {
        if ((!ampere_ || relocation.addend != 0) != with_addend) continue;
        if (section == 0) {
          section = elf_.add_section({with_addend ? ".rela" : ".rel", pending.name},
                                     {.sh_type = static_cast<std::uint32_t>(with_addend ? SHT_RELA : SHT_REL),
                                      .sh_flags = SHF_INFO_LINK,
                                      .sh_link = ElfWriter::kSymbolTable,
                                      .sh_info = pending.section,
                                      .sh_addralign = 8,
                                      .sh_entsize = entry_size});
        }
        const Elf64_Rela entry{relocation.offset,
                               ELF64_R_INFO(symbol_named(relocation.symbol, STT_OBJECT), relocation.type),
                               relocation.addend};
        elf_.append(section, std::as_bytes(std::span{&entry, 1}).first(entry_size));
      }
    }
  }

  Elf64_Ehdr abi7_header() const {
    const auto sm = static_cast<std::uint32_t>(target_.sm);
    const std::uint32_t variant = module_.variant == Variant::kArchitecture ? kAbi7ArchitectureSpecific : 0;
    return {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, kAbi7OsAbi, 7},
            .e_type = ET_EXEC,
            .e_machine = kMachine,
            .e_version = kToolkit,
            .e_flags = sm << 16 | kAbi7Flags | sm | variant};
  }

  Bytes finish() {
    if (abi8_) elf_.end_local_symbols();  // ptxas 13.0 counts them all as local.
    const Elf64_Ehdr header = abi8_ ? abi8_header(target_, first_note_) : abi7_header();
    using Segment = ElfWriter::Segment;
    const Segment writable{first_writable_, end_of_writable_, PF_R | PF_W};
    if (ampere_) {
      const std::array segments{Segment{first_bank_, first_writable_, PF_R | PF_X}, writable, Segment{}};
      return std::move(elf_).finish(header, PF_R | PF_X, segments);
    }
    const std::array segments{Segment{}, Segment{first_bank_, first_text_, PF_R},
                              Segment{first_text_, first_writable_, PF_R | PF_X}, writable,
                              Segment{end_of_writable_, end_of_loaded_, PF_R}};
    return std::move(elf_).finish(header, PF_R, segments);
  }

  const Module& module_;
  const Target& target_;
  bool ampere_;
  bool abi8_;
  ElfWriter elf_;
  std::vector<FunctionPlan> plans_;
  std::vector<PendingRelocations> pending_;
  std::map<std::string_view, std::uint32_t> defined_;
  std::map<std::string_view, std::uint32_t> undefined_;

  // Section indices.
  std::uint32_t first_note_ = 0;
  std::uint32_t info_ = 0;
  std::uint32_t call_graph_ = 0;
  std::uint32_t first_bank_ = 0;
  std::uint32_t first_text_ = 0;
  std::uint32_t first_writable_ = 0;
  std::uint32_t initialized_ = 0;
  std::uint32_t zeroed_ = 0;
  std::uint32_t reserved_shared_ = 0;
  std::uint32_t end_of_writable_ = 0;
  std::uint32_t end_of_loaded_ = 0;
};

}  // namespace
}  // namespace container

Bytes write_cubin(const Module& module) {
  if (module.target == nullptr) fail(errors::kUnwritableCubin, "there is no target: give at least one kernel with one");
  return container::ModuleWriter{module}.write();
}

}  // namespace warpsmith::sass
