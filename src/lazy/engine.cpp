#include "lazy/engine.h"

#include <algorithm>
#include <array>
#include <thread>

#include "core/fail.h"
#include "core/float_mode.h"
#include "language/functions.h"
#include "lazy/masks.h"
#include "lazy/snapshots.h"
#include "lazy/tape.h"
#include "lazy/views.h"
#include "numeric/properties.h"
#include "ops/graph/errors.h"
#include "ops/graph/graph.h"
#include "runtime/errors.h"

namespace warpsmith::lazy {
namespace {

// Results beyond this many go in another program, which keeps each one quick to plan and likely to be met again.
constexpr std::size_t kMostTargets = 32;

// A single value on the host can join work on any device, and the CPU's arrays can join work on any other host device.
Home joint_home(Engine::Operands operands) {
  Home home;
  for (const Array* operand : operands) {
    if (home.kind < operand->storage->home.kind) home = operand->storage->home;
  }
  for (const Array* operand : operands) {
    const Home own = operand->storage->home;
    if (home.kind != Home::Kind::kCuda || own == home) continue;
    if (own.kind != Home::Kind::kCuda && operand->shape().empty()) continue;
    fail(errors::kWrongPlace, "arrays are on {} and on {}; move one with to_device", home.name(), own.name());
  }
  return home;
}

LayoutPtr elementwise_layout(Engine::Operands operands) {
  std::array<const Layout*, 4> layouts{};
  WS_CHECK(operands.size() <= layouts.size());
  std::ranges::transform(operands, layouts.begin(), [](const Array* each) { return each->layout.get(); });
  return broadcast_layout(std::span{layouts}.first(operands.size()));
}

// The storage takes over the memory that its value was stored in, if that has no owner and is laid out as it should be.
void adopt_if_stored(Storage& storage) {
  if (storage.is_settled()) return;
  const Node& value = *storage.value;
  if (value.region != nullptr && !value.buffer->has_owner && storage.layout->has_strides(value.region->layout->strides))
    storage.settle(value.region, value.buffer);
}

// Numbers are written out, since one may be a length.
const Number* number_in(const Array& array) {
  const Storage& storage = *array.storage;
  return !storage.is_settled() && storage.value->number && array.is_whole() ? &*storage.value->number : nullptr;
}

// Where a view starts along an axis of its storage, which is dense.
std::int64_t first_along(const Array& array, std::size_t axis) {
  const Layout& whole = *array.storage->layout;
  return whole.shape[axis] == 1 ? 0 : array.offset / size_of(array.dtype) / whole.strides[axis] % whole.shape[axis];
}

// It is a box within its storage, with the same axes, and leaves little of it out.
bool is_nearly_whole(const Array& array) {
  const Layout& whole = *array.storage->layout;
  const Layout& part = *array.layout;
  if (array.dtype != array.storage->dtype || part.strides != whole.strides || part.size < whole.size - whole.size / 8)
    return false;
  for (std::size_t axis = 0; axis < whole.shape.size(); ++axis) {
    if (first_along(array, axis) + part.shape[axis] > whole.shape[axis]) return false;
  }
  return true;
}

// Copies all but such a box. Both tensors are laid out as its storage is.
void copy_border(const Tensor& to, const Tensor& from, const Array& box) {
  Shape shape = from.shape();
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t first = first_along(box, axis);
    const std::int64_t end = first + box.shape()[axis];
    for (const auto& [start, length] : {std::pair{std::int64_t{0}, first}, {end, from.shape()[axis] - end}}) {
      shape[axis] = length;
      const std::int64_t at = offset + start * from.strides()[axis];
      if (length > 0) to.restrided(shape, from.strides(), at).copy_from(from.restrided(shape, from.strides(), at));
    }
    shape[axis] = box.shape()[axis];
    offset += first * from.strides()[axis];
  }
}

class Writing {
 public:
  explicit Writing(Buffer& buffer) : buffer_{buffer} { ++buffer_.writes; }
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;
  ~Writing() { --buffer_.writes; }

 private:
  Buffer& buffer_;
};

}  // namespace

Array Engine::empty(DType dtype, const LayoutPtr& layout, Home home) {
  Array made = Array::of_region(allocate(find_venue_(home), dtype, layout), home, Tenure::kOwned);
  if (Recorder* recorder = Recorder::current()) recorder->note(Step::kEmpty, {}, &made);
  return made;
}

NodePtr Engine::read(const Array& array, const Venue& venue) {
  Storage& storage = *array.storage;
  if (array.layout->size == 0) {
    LayoutPtr layout = row_major_layout(array.shape());
    return leaf_node(allocate(venue, array.dtype, layout), layout, make_ref<Buffer>(), venue);
  }
  adopt_if_stored(storage);
  if (const NodePtr& value = storage.value;
      value != nullptr && array.dtype == storage.dtype && (value->number || venue.place == storage.home.place())) {
    if (array.is_whole()) return value;
    if (value->region != nullptr && storage.layout->has_strides(value->region->layout->strides))
      return leaf_node(array.part_of(value->region), array.layout, value->buffer, venue);
    if (NodePtr view = view_node(value, *storage.layout, array.layout, array.offset / size_of(array.dtype), venue))
      return view;
  }
  RegionPtr part = elements_of(array);
  if (NodePtr number = as_number(*part)) return number;
  NodePtr leaf = leaf_node(std::move(part), array.layout, storage.buffer, venue);
  leaf->is_volatile |= storage.is_volatile();
  return leaf;
}

NodePtr Engine::express(FormulaPtr formula, Operands operands, DType dtype, LayoutPtr layout, const Venue& venue) {
  List<NodePtr> nodes;
  nodes.reserve(operands.size());
  summaries_.release_memory(evaluator_);
  std::int64_t largest = 0;
  for (const Array* operand : operands) {
    nodes.push_back(read(*operand, venue));
    largest = std::max(largest, operand->storage->bytes());
  }
  NodePtr node = pending_node(std::move(formula), std::move(nodes), dtype, std::move(layout), venue);
  summaries_.watch(node, largest);
  return node;
}

// What reads memory that others may write is either given a copy of it, or computed now, whichever moves less.
void Engine::make_lasting(const NodePtr& node, const Venue& venue) {
  constexpr std::int64_t kFewBytes = 16 << 10;
  if (!node->is_pending()) {
    if (node->is_volatile) take_snapshot(evaluator_, node, venue);
    return;
  }
  if (node->is_volatile) {
    std::int64_t copied = 0;
    for (const NodePtr& operand : node->operands) copied += operand->is_volatile ? operand->backlog.bytes : 0;
    if (copied > std::max(kFewBytes, node->bytes() / 2)) return evaluator_.store(node);
    for (const NodePtr& operand : node->operands) {
      if (operand->is_volatile) make_lasting(operand, venue);
    }
    node->is_volatile = false;
  }
  evaluator_.bound_backlog(node);
}

Engine::Type Engine::type_of(const Formula& formula, Operands operands) {
  std::string key = formula.key();
  for (const Array* operand : operands) {
    const Number* number = is_integer(operand->dtype) ? number_in(*operand) : nullptr;
    append_bytes(key, operand->dtype, number != nullptr, static_cast<char>(operand->shape().size()));
    if (number != nullptr) append_bytes(key, number->exact().value());
    for (const std::int64_t length : operand->shape()) append_bytes(key, length);
  }
  if (const Type* known = types_.find(key)) return *known;

  std::vector<ops::InputType> inputs;
  std::vector<Expr> values;
  for (const Array* operand : operands) {
    if (const Number* number = is_integer(operand->dtype) ? number_in(*operand) : nullptr) {
      values.emplace_back(cast_to(operand->dtype), std::vector<Expr>{*number});
      continue;
    }
    const ops::Lengths shape{operand->shape().begin(), operand->shape().end()};
    inputs.push_back({.name = "x" + std::to_string(inputs.size()), .dtype = operand->dtype, .shape = shape});
    values.push_back(expr::name(inputs.back().name));
  }
  const StandardFloatMode mode;
  const ops::Graph graph =
      ops::build_graph({expr::assign("y", formula.on(values))}, {.outputs = {"y"}}, std::move(inputs), "array");
  const ops::Value& result = graph[graph.outputs[0].value];
  Type type{result.storage};
  for (const ops::Length& length : result.shape) type.shape.push_back(length.hint().value());
  types_.add(key, type);
  return type;
}

Array Engine::make(FormulaPtr formula, Operands operands, DType dtype, LayoutPtr layout) {
  const Home home = joint_home(operands);
  const Venue& venue = find_venue_(home);
  NodePtr node = express(formula, operands, dtype, layout, venue);
  make_lasting(node, venue);
  Array made = Array::of(std::move(node), std::move(layout), home);
  if (Recorder* recorder = Recorder::current()) recorder->note(Step::kMake, operands, &made, std::move(formula));
  return made;
}

Array Engine::apply(FormulaPtr formula, Operands operands) {
  Type type = type_of(*formula, operands);
  List<const Layout*> alike;
  for (const Array* operand : operands) {
    if (operand->shape().size() == type.shape.size()) alike.push_back(operand->layout.get());
    Recorder* recorder = Recorder::current();
    if (recorder != nullptr && is_integer(operand->dtype) && number_in(*operand) != nullptr)
      recorder->require_constant(*operand);
  }
  return make(std::move(formula), operands, type.dtype, layout_like(std::move(type.shape), alike));
}

Array Engine::map(FormulaPtr formula, Operands operands, DType dtype) {
  return make(std::move(formula), operands, dtype, elementwise_layout(operands));
}

void Engine::map_into(const Array& target, FormulaPtr formula, Operands operands, Array* spent) {
  if (Recorder* recorder = Recorder::current()) recorder->note_write(Step::kMapInto, target, operands, formula);
  const Venue& venue = find_venue_(joint_home(operands));
  LayoutPtr layout = elementwise_layout(operands);
  if (layout->shape != target.shape()) {
    const LayoutPtr joint = broadcast_layout(std::array{layout.get(), target.layout.get()});
    if (joint->shape != target.shape()) {
      fail(errors::kCannotBroadcast,
           "non-broadcastable output operand with shape {} doesn't match the broadcast shape {}",
           describe_shape(target.shape()), describe_shape(joint->shape));
    }
  } else if (target.layout->is_dense) {
    layout = target.layout;
  }
  NodePtr value = express(std::move(formula), operands, target.dtype, std::move(layout), venue);
  if (spent != nullptr) *spent = target;
  write(target, broadcast_node(std::move(value), *target.layout, venue), venue);
}

Array Engine::copy(const Array& array, LayoutPtr layout, Home home) {
  const Venue& venue = find_venue_(home);
  summaries_.release_memory(evaluator_);
  NodePtr node = read(array, venue);
  make_lasting(node, venue);
  summaries_.watch(node, array.storage->bytes());
  // A copy of a small part must not keep the whole.
  if (node->region != nullptr && array.storage->is_private() && is_far_smaller(*node, array.storage->bytes()))
    take_snapshot(evaluator_, node, venue);
  Array made = Array::of(std::move(node), std::move(layout), home);
  if (Recorder* recorder = Recorder::current()) recorder->note(Step::kCopy, std::array{&array}, &made);
  return made;
}

void Engine::assign(const Array& target, const Array& value, Array* spent) {
  WS_CHECK(target.dtype == value.dtype);
  if (Recorder* recorder = Recorder::current()) recorder->note_write(Step::kAssign, target, std::array{&value});
  if (target.has_elements_of(value)) return;  // Python ends `x[i] += y` with this.
  const Venue& venue = find_venue_(joint_home(std::array{&target, &value}));
  NodePtr node = broadcast_node(read(value, venue), *target.layout, venue);
  if (spent != nullptr) *spent = target;
  write(target, std::move(node), venue);
}

bool Engine::assign_where(const Array& target, const Array& mask, const Array& flat, const Array& packed,
                          Array* spent) {
  static const FormulaPtr kWhere = make_ref<const Formula>(
      Expr{Op::kWhere, {Formula::placeholder(0), Formula::placeholder(1), Formula::placeholder(2)}});
  WS_CHECK(target.dtype == packed.dtype);
  Recorder::give_up();
  const Venue& venue = find_venue_(joint_home(std::array{&target, &mask, &packed}));
  NodePtr value = unpacked(read(packed, venue), *read(flat, venue), venue);
  if (value == nullptr || value->layout->size != target.layout->size) return false;
  const LayoutPtr rows = row_major_layout(value->layout->shape);
  value = view_node(std::move(value), *rows, row_major_layout(target.shape()), 0, venue);
  if (value == nullptr) return false;
  List<NodePtr> operands{read(mask, venue), std::move(value), read(target, venue)};
  if (spent != nullptr) *spent = target;
  write(target, pending_node(kWhere, std::move(operands), target.dtype, dense_like(target.layout), venue), venue);
  return true;
}

void Engine::write(const Array& target, NodePtr value, const Venue& venue) {
  Storage& storage = *target.storage;
  if (target.layout->size == 0) return;
  if (venue.place != storage.home.place())
    fail(errors::kWrongPlace, "an array on {} cannot take values from a GPU; use to_device", storage.home.name());

  // New values for the whole of a storage that nobody else sees can wait.
  adopt_if_stored(storage);
  const bool is_whole =
      target.dtype == storage.dtype && target.layout->is_dense && target.layout->size == storage.layout->size;
  const bool is_cheaper_in_place = storage.is_settled() && value->is_pending() && value->formula->is_scatter();
  if (is_whole && storage.is_private() && !is_cheaper_in_place) {
    make_lasting(value, venue);
    if (storage.is_private()) {  // Another thread may have exported it since.
      storage.release_memory();
      storage.layout = target.layout;
      storage.value = std::move(value);
      return;
    }
  }

  if (write_elsewhere(target, value, venue)) return;
  RegionPtr region = elements_of(target);
  const Target update{std::move(value), std::move(region), storage.buffer};
  const Writing writing{*update.buffer};
  // A value that lasts must not be left in memory that others can write.
  const bool lends_memory = !storage.is_volatile() || update.node.use_count() == 1;
  if (!lends_memory && update.node->is_pending()) evaluator_.store(update.node);
  constexpr std::size_t kMostReaders = 64;  // Each write looks at them all.
  if (update.buffer->readers.size() > kMostReaders) {
    const RegionPtr whole = storage.memory;
    prepare_to_write(*update.buffer, *whole, venue);
  }
  wait_for_runs(*update.buffer);
  while (!evaluator_.overwrite(update, venue)) prepare_to_write(*update.buffer, *update.region, venue);
}

// A step of a stencil reads what it replaces, so in place it would take two passes. If nobody else sees the memory, the
// new values go to other memory instead, and the thin border around them follows.
bool Engine::write_elsewhere(const Array& target, const NodePtr& value, const Venue& venue) {
  constexpr std::int64_t kFewBytes = 64 << 10;
  Storage& storage = *target.storage;
  if (value->bytes() < kFewBytes || venue.place != Place::kHost || !storage.is_private() || !is_nearly_whole(target))
    return false;
  if (!value->is_pending() || value->formula->is_scatter()) return false;
  const RegionPtr region = elements_of(target);
  const RegionPtr before = storage.memory;
  const BufferPtr buffer = storage.buffer;
  if (!value->is_pending() || evaluator_.can_overwrite_in_one_pass({value, region, buffer})) return false;

  const RegionPtr after = allocate(venue, storage.dtype, storage.layout);
  const Target moved{value, target.part_of(after), make_ref<Buffer>()};
  evaluator_.evaluate({&moved, 1}, venue);
  // Another thread may have used the storage meanwhile. The value is stored now, and so is soon copied into it.
  if (storage.memory != before || !storage.is_private() || buffer->writes > 0) return false;
  copy_border(after->tensor(), before->tensor(), target);
  storage.release_memory();
  storage.settle(after, moved.buffer);
  return true;
}

void Engine::prepare_to_write(Buffer& buffer, const Region& region, const Venue& venue) {
  move_readers(evaluator_, buffer, region, venue);
  wait_for_runs(buffer);
}

void Engine::wait_for_runs(const Buffer& buffer) const {
  while (buffer.runs > 0) unlocked_([] { std::this_thread::sleep_for(std::chrono::microseconds{50}); });
}

void Engine::settle(Operands arrays) {
  if (Recorder* recorder = Recorder::current()) recorder->note(Step::kSettle, arrays);
  compute(arrays);
}

void Engine::compute(Operands arrays) {
  // Another thread may write a storage while it is being computed, so this goes round until all are settled.
  while (true) {
    List<Target> targets;
    List<Storage*> storages;
    const Venue* venue = nullptr;
    for (const Array* array : arrays) {
      Storage& storage = *array->storage;
      adopt_if_stored(storage);
      if (storage.is_settled() || std::ranges::count(storages, &storage) > 0) continue;
      const Venue* own = storage.value->is_pending() ? storage.value->venue : &find_venue_(storage.home);
      if (venue != nullptr && own != venue) continue;
      venue = own;
      targets.push_back({storage.value, allocate(*venue, storage.dtype, storage.layout), make_ref<Buffer>()});
      storages.push_back(&storage);
      if (targets.size() == kMostTargets) break;
    }
    if (venue == nullptr) return;
    evaluator_.evaluate(targets, *venue);
    for (std::size_t index = 0; index < targets.size(); ++index) {
      Target& target = targets[index];
      Storage& storage = *storages[index];
      if (storage.value == target.node && storage.layout->has_strides(target.region->layout->strides))
        storage.settle(std::move(target.region), std::move(target.buffer));
    }
    const auto is_settled = [](const Array* array) { return array->storage->is_settled(); };
    arrays = {std::ranges::find_if_not(arrays, is_settled), arrays.end()};
  }
}

RegionPtr Engine::elements_of(const Array& array) {
  while (!array.storage->is_settled()) compute(std::array{&array});
  return array.part_of(array.storage->memory);
}

RegionPtr Engine::peek(const Array& array) {
  Recorder::give_up();
  return elements_of(array);
}

RegionPtr Engine::export_region(const Array& array) {
  Storage& storage = *array.storage;
  const RegionPtr part = peek(array);
  Region::Owner token = storage.exported.lock();
  if (token == nullptr) storage.exported = token = std::make_shared<Region::Owner>(part->owner);
  if (!storage.buffer->readers.empty() || storage.buffer->runs > 0)
    prepare_to_write(*storage.buffer, *part, find_venue_(storage.home));
  return make_ref<const Region>(part->data, array.dtype, array.layout, std::move(token), part->place);
}

void Engine::end(Loan& loan, Home home) {
  loan.has_ended = true;
  while (!loan.buffer->readers.empty())
    take_snapshot(evaluator_, NodePtr{loan.buffer->readers.back()}, find_venue_(home));
  wait_for_runs(*loan.buffer);
}

}  // namespace warpsmith::lazy
