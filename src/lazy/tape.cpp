#include "lazy/tape.h"

#include <algorithm>

#include "core/fail.h"
#include "lazy/engine.h"

namespace warpsmith::lazy {
namespace {

// Beyond this, what the function costs is small beside its steps.
constexpr std::size_t kMostEntries = 256;

// The value of a storage that no step has made. It can only come from the function itself, or from its plain arguments.
NodePtr constant_in(const Storage& storage) {
  if (storage.is_settled()) return as_number(*storage.memory);
  return storage.value->number ? storage.value : nullptr;
}

}  // namespace

constinit thread_local Recorder* Recorder::current_ = nullptr;

std::optional<Array> Tape::take_step(Engine& engine, const Entry& entry, List<Array>& operands) {
  List<const Array*> given;
  given.reserve(operands.size());
  for (const Array& operand : operands) given.push_back(&operand);
  // An operand here is the tape's own copy, and so is always spent.
  switch (entry.step) {
    case Step::kNumber:
      return Array::of(entry.number, entry.layout, entry.home);
    case Step::kEmpty:
      return engine.empty(entry.dtype, entry.layout, entry.home);
    case Step::kMake:
      return engine.make(entry.formula, given, entry.dtype, entry.layout);
    case Step::kCopy:
      return engine.copy(operands[0], entry.layout, entry.home);
    case Step::kMapInto:
      engine.map_into(operands[0], entry.formula, std::span{given}.subspan(1), &operands.back());
      break;
    case Step::kAssign:
      engine.assign(operands[0], operands[1], &operands[1]);
      break;
    case Step::kSettle:
      engine.settle(given);
      break;
  }
  return std::nullopt;
}

std::optional<List<Array>> Tape::play(Engine& engine, std::span<const Array* const> inputs) const {
  List<std::pair<Ref<Storage>, std::int64_t>> storages;
  storages.reserve(inputs.size() + entries_.size());
  for (const Array* input : inputs) storages.emplace_back(input->storage, input->offset);
  const auto arrays_for = [&](const std::vector<View>& views) {
    List<Array> arrays;
    arrays.reserve(views.size());
    for (const View& view : views) {
      const auto& [storage, offset] = storages[view.storage];
      arrays.emplace_back(storage, view.dtype, view.layout, offset + view.offset);
    }
    return arrays;
  };
  bool has_written = false;
  for (const Entry& entry : entries_) {
    List<Array> operands = arrays_for(entry.operands);
    for (const std::size_t storage : entry.last_uses) storages[storage].first.reset();
    try {
      if (std::optional<Array> made = take_step(engine, entry, operands))
        storages.emplace_back(std::move(made->storage), 0);
    } catch (const Error&) {
      if (has_written) throw;
      return std::nullopt;
    }
    const bool is_write = entry.step == Step::kMapInto || entry.step == Step::kAssign;
    has_written = has_written || (is_write && entry.operands[0].storage < inputs.size());
  }
  return arrays_for(results_);
}

Recorder::Recorder(Operands inputs) {
  WS_CHECK(current_ == nullptr);
  for (const Array* input : inputs) storages_.push_back({input->storage->serial, input->offset, 0});
  current_ = this;
}

Tape::View Recorder::view_of(const Array& array) {
  const Storage& storage = *array.storage;
  const auto place =
      static_cast<std::size_t>(std::ranges::find(storages_, storage.serial, &Known::serial) - storages_.begin());
  if (place == storages_.size()) {
    NodePtr number = constant_in(storage);
    if (number == nullptr) give_up();
    tape_.entries_.push_back(
        {.step = Step::kNumber, .number = std::move(number), .layout = storage.layout, .home = storage.home});
    storages_.push_back({storage.serial, 0, tape_.entries_.size(), true});
  }
  return {place, array.dtype, array.layout, array.offset - storages_[place].offset};
}

void Recorder::note(Step step, Operands operands, const Array* made, FormulaPtr formula) {
  Tape::Entry entry{.step = step, .formula = std::move(formula)};
  for (const Array* operand : operands) entry.operands.push_back(view_of(*operand));
  const std::size_t place = tape_.entries_.size();
  for (const Tape::View& operand : entry.operands) storages_[operand.storage].last_use = place;
  if (made != nullptr) {
    entry.dtype = made->dtype;
    entry.layout = made->layout;
    entry.home = made->storage->home;
    const bool is_constant = step == Step::kCopy && storages_[entry.operands[0].storage].is_constant;
    storages_.push_back({made->storage->serial, 0, place + 1, is_constant});
  }
  tape_.entries_.push_back(std::move(entry));
  if (place >= kMostEntries) give_up();
}

void Recorder::note_write(Step step, const Array& target, Operands operands, FormulaPtr formula) {
  std::vector<const Array*> all{&target};
  for (const Array* operand : operands) all.push_back(operand);
  note(step, all, nullptr, std::move(formula));
  storages_[tape_.entries_.back().operands[0].storage].is_constant = false;
}

void Recorder::require_constant(const Array& number) {
  const std::size_t storage = view_of(number).storage;
  if (!storages_[storage].is_constant) give_up();
}

std::optional<Tape> Recorder::finish(Operands results) && {
  if (current_ != this) return std::nullopt;
  for (const Array* result : results) tape_.results_.push_back(view_of(*result));
  if (current_ != this) return std::nullopt;
  for (const Tape::View& result : tape_.results_) storages_[result.storage].last_use = tape_.entries_.size();
  for (std::size_t storage = 0; storage < storages_.size(); ++storage) {
    const std::size_t last_use = storages_[storage].last_use;
    if (last_use < tape_.entries_.size()) tape_.entries_[last_use].last_uses.push_back(storage);
  }
  return std::move(tape_);
}

}  // namespace warpsmith::lazy
