#include "sass/emulator/loaded_module.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "core/tensor.h"
#include "sass/emulator/errors.h"

namespace warpsmith::emulator {
namespace {

// No host address is this high.
constexpr std::uint64_t kFirstFunction = 0x00FC'0000'0000'0000;

// As cudaMalloc aligns.
constexpr std::size_t kVariableAlignment = 256;

}  // namespace

struct LoadedModule::State {
  // The spare bytes also keep an overrun from landing in a neighbour.
  std::span<std::byte> allocate(std::uint64_t size, std::span<const std::byte> initial, std::uint32_t alignment) {
    const std::size_t unit = std::max<std::size_t>(std::bit_floor(alignment), kVariableAlignment);
    const auto padded = static_cast<std::int64_t>(size + 2 * unit);
    const std::span<std::byte> all = storage.emplace_back(Tensor::zeros(DType::kBool, {padded})).bytes();
    const std::span<std::byte> bytes = all.subspan(-reinterpret_cast<std::uintptr_t>(all.data()) % unit, size);
    std::ranges::copy(initial, bytes.begin());
    return bytes;
  }

  void add(const Region& region) {
    by_name.emplace(region.name, regions.size());
    regions.push_back(region);
  }

  sass::ModuleData data;  // The regions have their names from here.
  std::vector<Tensor> storage;
  std::vector<Region> regions;
  std::map<std::string_view, std::size_t> by_name;
  std::map<int, std::span<std::byte>> banks;
  std::shared_ptr<Heap> heap = make_heap();

  std::mutex mutex;  // For the functions, which are numbered as they are first asked for.
  std::vector<std::string> functions;
  std::map<std::string, std::size_t, std::less<>> function_numbers;
};

LoadedModule::LoadedModule(sass::ModuleData data) : state_(std::make_shared<State>()) {
  State& state = *state_;
  state.data = std::move(data);
  for (sass::GlobalVariable& variable : state.data.globals) {
    if (variable.initial.size() > variable.size || variable.size > std::numeric_limits<std::int64_t>::max() / 2) {
      fail(errors::kNotEmulated, "the variable '{}' has an impossible size", variable.name);
    }
    state.add({variable.name, state.allocate(variable.size, std::exchange(variable.initial, {}), variable.alignment)});
  }
  for (const sass::ConstantBank& bank : state.data.banks) {
    const std::span<std::byte> bytes = state.banks[bank.number] = state.allocate(bank.bytes.size(), bank.bytes, 1);
    for (const sass::Symbol& symbol : bank.symbols) {
      if (std::uint64_t{symbol.offset} + symbol.size > bytes.size()) {
        fail(errors::kNotEmulated, "'{}' does not lie within constant bank {}", symbol.name, bank.number);
      }
      state.add({symbol.name, bytes.subspan(symbol.offset, symbol.size), /*writable=*/false});
    }
  }
  for (std::size_t i = 0; i < state.data.globals.size(); ++i) {
    relocate(state.regions[i].bytes, state.data.globals[i].addresses);
  }
  for (const sass::ConstantBank& bank : state.data.banks) relocate(state.banks[bank.number], bank.addresses);
}

std::optional<Region> LoadedModule::variable(std::string_view name) const {
  const auto found = state_->by_name.find(name);
  return found == state_->by_name.end() ? std::nullopt : std::optional{state_->regions[found->second]};
}

std::span<const Region> LoadedModule::regions() const { return state_->regions; }

std::span<const std::byte> LoadedModule::bank(int number) const {
  const auto found = state_->banks.find(number);
  return found == state_->banks.end() ? std::span<std::byte>{} : found->second;
}

std::uint64_t LoadedModule::address_of(std::string_view symbol) const {
  if (const auto region = variable(symbol)) return reinterpret_cast<std::uintptr_t>(region->bytes.data());
  const std::scoped_lock lock{state_->mutex};
  const auto [entry, is_new] = state_->function_numbers.emplace(symbol, state_->functions.size());
  if (is_new) state_->functions.emplace_back(symbol);
  return kFirstFunction + entry->second * kFunctionSpan;
}

std::optional<std::string> LoadedModule::function_at(std::uint64_t address) const {
  const std::scoped_lock lock{state_->mutex};
  const std::uint64_t number = (address - kFirstFunction) / kFunctionSpan;
  if (address % kFunctionSpan != 0 || number >= state_->functions.size()) return std::nullopt;
  return state_->functions[number];
}

void LoadedModule::relocate(std::span<std::byte> bytes, std::span<const sass::Address> addresses) const {
  for (const sass::Address& address : addresses) {
    if (address.offset + sizeof(std::uint64_t) > bytes.size()) {
      fail(errors::kNotEmulated, "the address of '{}' has no room in its table", address.symbol);
    }
    const std::uint64_t value = address_of(address.symbol) + address.addend;
    std::memcpy(&bytes[address.offset], &value, sizeof value);
  }
}

const std::shared_ptr<Heap>& LoadedModule::heap() const { return state_->heap; }

}  // namespace warpsmith::emulator
