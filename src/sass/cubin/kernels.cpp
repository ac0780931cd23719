// Between a module, whose functions share data, and kernels that each stand alone.
#include <algorithm>
#include <iterator>
#include <utility>

#include "core/fail.h"
#include "sass/cubin/cubin.h"
#include "sass/cubin/errors.h"
#include "sass/cubin/link.h"
#include "sass/cubin/module.h"
#include "sass/cubin/records.h"

namespace warpsmith::sass {
namespace {

// ptxas keeps `__constant__` data and the addresses of variables in these, for all the kernels of a file.
bool is_module_bank(int number) { return number == 3 || number == 4; }

std::vector<Relocation> relocations_of(std::span<const Address> addresses, std::uint32_t type) {
  std::vector<Relocation> relocations;
  for (const Address& address : addresses)
    relocations.push_back({address.offset, type, address.symbol, address.addend});
  return relocations;
}

// A relocation of any other type is left to `data_obstacle`.
std::vector<Address> addresses_of(std::span<const Relocation> relocations) {
  std::vector<Address> addresses;
  for (const Relocation& relocation : relocations) {
    if (relocation.is_whole_address()) addresses.push_back({relocation.offset, relocation.symbol, relocation.addend});
  }
  return addresses;
}

ConstantBank constant_bank(const Bank& bank) {
  return {bank.number, bank.bytes, addresses_of(bank.relocations), bank.symbols};
}

std::string data_obstacle(const Module& module, const Function& function) {
  std::string obstacle;
  const auto look_in = [&](const auto& items) {
    for (const auto& item : items) {
      const auto odd = std::ranges::find_if_not(item.relocations, &Relocation::is_whole_address);
      if (odd == item.relocations.end()) continue;
      obstacle = strf("its data has a relocation of type {:#x} against '{}'", odd->type, odd->symbol);
    }
  };
  look_in(function.banks);
  look_in(module.banks);
  look_in(module.variables);
  return obstacle;
}

// Adds an item to those of the module, unless an equal one is there.
template <typename Item, typename Key>
void share(std::vector<Item>& shared, Item item, Key Item::*key, const Kernel& kernel) {
  const auto found = std::find_if(shared.begin(), shared.end(), [&](const Item& i) { return i.*key == item.*key; });
  if (found == shared.end()) return shared.push_back(std::move(item));
  if (*found != item) {
    fail(errors::kUnwritableCubin, "'{}' and an earlier kernel differ on the bank or variable {}; write them apart",
         kernel.name, item.*key);
  }
}

// A function holds these as records, which a listing shows as they are, and a kernel that stands alone as members.
void add_cluster_records(const Kernel& kernel, std::vector<Record>& records) {
  using enum Record::Format;
  if (kernel.needs_cluster) records.push_back({attribute::kExplicitCluster, kFlag, {}});
  if (const auto& shape = kernel.required_cluster) {
    records.push_back({attribute::kClusterShape, kWords, {shape->x, shape->y, shape->z}});
  }
  if (kernel.max_cluster_blocks)
    records.push_back({attribute::kMaxClusterBlocks, kWords, {*kernel.max_cluster_blocks}});
}

void read_launch_record(const Record& record, Kernel& kernel) {
  const std::vector<std::uint32_t>& values = record.values;
  if (record.attribute == attribute::kExplicitCluster) kernel.needs_cluster = true;
  if (record.attribute == attribute::kClusterShape && values.size() == 3) {
    kernel.required_cluster = {values[0], values[1], values[2]};
  }
  if (record.attribute == attribute::kMaxClusterBlocks && values.size() == 1) kernel.max_cluster_blocks = values[0];
  for (std::size_t i = 0; record.attribute == attribute::kMbarrierOffsets && i < values.size(); ++i) {
    if (holds_code_offset(record.attribute, i)) kernel.mbarrier_instructions.push_back(values[i]);
  }
}

void add_kernel(Module& module, const Kernel& kernel) {
  if (!kernel.functions.empty() || !kernel.code_addresses.empty()) {
    fail(errors::kUnwritableCubin, "'{}' has been linked to run; write the module that it came from", kernel.name);
  }
  Function& function = module.functions.emplace_back(Function{.body = kernel});
  add_cluster_records(kernel, function.records);
  for (ConstantBank& own : std::exchange(function.body.banks, {})) {
    const std::uint32_t type = own.number == 4 ? Relocation::kAddress : Relocation::kGenericAddress;
    Bank bank{.number = own.number, .bytes = std::move(own.bytes), .relocations = relocations_of(own.addresses, type)};
    bank.symbols = std::move(own.symbols);
    if (is_module_bank(bank.number)) {
      share(module.banks, std::move(bank), &Bank::number, kernel);
    } else {
      function.banks.push_back(std::move(bank));
    }
  }
  for (GlobalVariable& global : std::exchange(function.body.globals, {})) {
    Variable variable{.name = std::move(global.name),
                      .size = global.size,
                      .alignment = global.alignment,
                      .initial = std::move(global.initial),
                      .relocations = relocations_of(global.addresses, Relocation::kGenericAddress)};
    share(module.variables, std::move(variable), &Variable::name, kernel);
  }
}

// The function with its own banks, and none of the module's data.
Kernel body_of(const Module& module, const Function& function) {
  Kernel kernel = function.body;
  kernel.obstacle = data_obstacle(module, function);
  for (const Record& record : function.records) read_launch_record(record, kernel);
  for (const Bank& bank : function.banks) kernel.banks.push_back(constant_bank(bank));
  return kernel;
}

Kernel with_data(Kernel kernel, const Module& module) {
  ModuleData data = data_of(module);
  std::ranges::move(data.banks, std::back_inserter(kernel.banks));
  kernel.globals = std::move(data.globals);
  return kernel;
}

}  // namespace

bool is_symbol_name(std::string_view name) {
  return !name.empty() && (name[0] < '0' || name[0] > '9') && std::all_of(name.begin(), name.end(), is_name_character);
}

Module module_of(std::span<const Kernel> kernels) {
  Module module{.target = kernels.empty() ? nullptr : kernels.front().target};
  module.functions.reserve(kernels.size());
  for (const Kernel& kernel : kernels) add_kernel(module, kernel);
  return module;
}

ModuleData data_of(const Module& module) {
  ModuleData data;
  for (const Bank& bank : module.banks) data.banks.push_back(constant_bank(bank));
  for (const Variable& variable : module.variables) {
    data.globals.push_back(
        {variable.name, variable.size, variable.initial, variable.alignment, addresses_of(variable.relocations)});
  }
  return data;
}

Kernel kernel_of(const Module& module, const Function& function) {
  Kernel kernel = with_data(body_of(module, function), module);
  if (!function.relocations.empty()) {
    kernel.obstacle = strf("it refers to '{}', and has not been linked", function.relocations.front().symbol);
  }
  return kernel;
}

Kernel link(const Module& module, const Function& function) {
  Linker linker{body_of(module, function), function};
  for (const Function* callee : callees_of(module, function)) linker.append(body_of(module, *callee), *callee);
  return std::move(linker).finish();
}

Kernel linked_kernel(const Module& module, const Function& function) {
  return with_data(link(module, function), module);
}

Bytes write_cubin(const Kernel& kernel) { return write_cubin(std::span{&kernel, 1}); }

Bytes write_cubin(std::span<const Kernel> kernels) { return write_cubin(module_of(kernels)); }

std::vector<Kernel> read_kernels(std::span<const std::byte> file, const Target* target) {
  std::vector<Kernel> kernels;
  for (const Module& module : read_modules(file, target)) {
    for (const Function& function : module.functions) {
      if (function.is_kernel) kernels.push_back(linked_kernel(module, function));
    }
  }
  return kernels;
}

Kernel read_kernel(std::span<const std::byte> file, std::string_view name, const Target* target) {
  const std::vector<Module> modules = read_modules(file, target);
  const std::string mangled = resolve_kernel_name(modules, name);
  for (const Module& module : modules) {
    for (const Function& function : module.functions) {
      if (function.is_kernel && function.body.name == mangled) return linked_kernel(module, function);
    }
  }
  WS_UNREACHABLE();
}

}  // namespace warpsmith::sass
