#include "lazy/evaluator.h"

#include <algorithm>
#include <array>
#include <memory_resource>

#include "core/stack_arena.h"
#include "language/functions.h"
#include "lazy/tape.h"
#include "numeric/scalar.h"
#include "runtime/run_by_key.h"

namespace warpsmith::lazy {
namespace {

// A longer chain would fuse little more, and take longer to plan.
constexpr int kMostPendingNodes = 256;
constexpr std::int64_t kMostIdleBytes = 64 << 20;

bool is_same_number(const Node& a, const Node& b) {
  if (a.dtype != b.dtype) return false;
  if (!is_float(a.dtype)) return a.number->exact() == b.number->exact();
  return a.number->as(DType::kF64) == b.number->as(DType::kF64);
}

// To compute it again costs less than to load it.
bool is_never_worth_storing(const Node& node) { return node.backlog.nodes <= 6 && node.is_expansion(); }

// The operands of a run. It keeps those that another thread may move meanwhile, and marks the buffers that it reads.
class RunOperands {
 public:
  RunOperands(std::size_t inputs, std::size_t outputs, std::size_t numbers, std::pmr::memory_resource& arena)
      : key{inputs, outputs, arena}, held_{&arena}, numbers_{&arena} {
    held_.reserve(inputs);
    numbers_.reserve(numbers);
  }
  RunOperands(const RunOperands&) = delete;
  RunOperands& operator=(const RunOperands&) = delete;
  ~RunOperands() {
    for (const auto& [region, buffer] : held_) --buffer->runs;
  }

  void add_input(const Node& leaf) {
    if (leaf.number) return key.add(numbers_.emplace_back(*leaf.number));
    held_.emplace_back(leaf.region, leaf.buffer);
    ++leaf.buffer->runs;
    add(*leaf.region);
  }

  void add(const Region& region) {
    region.place == Place::kHost ? key.add(region.elements()) : key.add(region.input());
  }

  runtime::CallKey key;

 private:
  std::pmr::vector<std::pair<RegionPtr, BufferPtr>> held_;
  std::pmr::vector<Input> numbers_;
};

Target in_own_memory(NodePtr node, const Venue& venue) {
  RegionPtr region = allocate(venue, node->dtype, node->layout);
  return {std::move(node), std::move(region), make_ref<Buffer>()};
}

}  // namespace

bool is_too_much_idle(std::int64_t bytes, std::int64_t largest) {
  return bytes > kMostIdleBytes && bytes / 8 > largest;
}

void Evaluator::evaluate(std::span<const Target> targets, const Venue& venue) {
  run(site_for(targets), targets, venue);
}

bool Evaluator::overwrite(const Target& target, const Venue& venue) {
  const std::shared_ptr<Site> site = site_for({&target, 1});
  if (leaves_a_reader(*site, target)) return false;
  run(site, {&target, 1}, venue);
  return true;
}

bool Evaluator::can_overwrite_in_one_pass(const Target& target) {
  const std::shared_ptr<Site> site = site_for({&target, 1});
  return !leaves_a_reader(*site, target) && std::ranges::none_of(target.buffer->readers, [&](const Node* reader) {
    return !reader->region->has_elements_of(*target.region) && reader->region->overlaps(*target.region);
  });
}

void Evaluator::store(const NodePtr& node) {
  const Target target = in_own_memory(node, *node->venue);
  evaluate({&target, 1}, *node->venue);
}

void Evaluator::bound_backlog(const NodePtr& node) {
  // A chain is better cut where its values are small.
  const int most_nodes = node->is_expansion() && node->backlog.bytes > 0 ? 2 * kMostPendingNodes : kMostPendingNodes;
  if (const Backlog most = node->backlog_by_tally(); most.nodes <= most_nodes && most.bytes <= kMostIdleBytes) return;

  std::int64_t bytes = 0;
  std::int64_t idle_bytes = 0;
  std::int64_t largest = 0;
  for (const Walk::Step& step : walk_from(node)) {
    if (step.node->is_pending()) step.node->find_beginning();
    if (step.node->region == nullptr) continue;
    bytes += step.node->backlog.bytes;
    largest = std::max(largest, step.node->backlog.bytes);
    if (!step.node->buffer->has_owner) idle_bytes += step.node->backlog.bytes;
  }
  node->backlog = {static_cast<int>(walk_.steps().size()), bytes};
  // Just under the limit, every operation would take a walk.
  if (node->backlog.nodes > most_nodes * 3 / 4 || is_too_much_idle(idle_bytes, largest)) store(node);
}

std::span<const Walk::Step> Evaluator::walk_from(const NodePtr& node) {
  walk_.restart();
  walk_.add(node);
  return walk_.steps();
}

std::shared_ptr<Site> Evaluator::site_for(std::span<const Target> targets) {
  walk_.restart();
  for (const Target& target : targets) walk_.add(target.node);
  const auto count = static_cast<std::uint32_t>(walk_.steps().size());
  choices_.assign(count, {});
  for (const Target& target : targets) choices_[target.node->place_in_walk].fate = Fate::kTarget;

  numbers_.clear();
  key_.clear();
  key_.add(count);
  for (std::uint32_t place = 0; place < count; ++place) {
    choose(place);
    sign(place);
  }
  for (const Target& target : targets) key_.add(target.node->place_in_walk);

  if (const auto* known = sites_.find(key_.bytes())) return *known;
  auto site = std::make_shared<Site>(Site{.is_wanted = std::vector<bool>(count)});
  sites_.add(key_.bytes(), site);
  return site;
}

void Evaluator::choose(std::uint32_t place) {
  const Walk::Step& step = walk_.steps()[place];
  Node& node = *step.node;
  Choice& choice = choices_[place];
  choice.same_as = place;
  if (node.number) {
    // Equal numbers are one input, so that equal work on them is shared.
    constexpr std::size_t kMostSought = 32;
    const auto is_equal = [&](std::uint32_t other) { return is_same_number(node, *walk_.steps()[other].node); };
    if (const auto found = std::ranges::find_if(numbers_, is_equal); found != numbers_.end()) {
      choice.same_as = *found;
    } else if (numbers_.size() < kMostSought) {
      numbers_.push_back(place);
    }
  }
  if (!node.is_pending()) return;

  int work = node.formula->work();
  for (const NodePtr& operand : node.operands) work += choices_[operand->place_in_walk].work;
  if (node.skipped_by != nullptr) {
    work = Formula::kWorthStoring;
    Site& earlier = *node.skipped_by;
    if (!earlier.is_wanted[node.skipped_as]) earlier.program.reset();
    earlier.is_wanted[node.skipped_as] = true;
  }
  if (choice.fate != Fate::kTarget && step.outside_uses > 0) {
    // One that is far larger than its leaves, such as the distances between all pairs, waits until it is seen to be
    // wanted.
    const bool is_costly = work >= Formula::kWorthStoring && (node.skipped_by != nullptr || !node.is_expansion());
    choice.fate = is_costly ? Fate::kStored : Fate::kSkipped;
    if (choice.fate == Fate::kSkipped && is_never_worth_storing(node)) choice.fate = Fate::kDropped;
  }
  if (choice.fate == Fate::kDropped || choice.fate == Fate::kSkipped)
    choice.work = std::min(work, Formula::kWorthStoring);
}

// Shapes and strides are left out, since a program has a plan for each kind of those.
void Evaluator::sign(std::uint32_t place) {
  const Node& node = *walk_.steps()[place].node;
  const Choice& choice = choices_[place];
  key_.add(std::array{static_cast<char>(node.dtype), static_cast<char>(node.is_pending()),
                      static_cast<char>(choice.fate), static_cast<char>(node.number.has_value())});
  if (node.number) key_.add(choice.same_as);
  if (!node.is_pending()) return;
  key_.append(node.formula->key().data(), node.formula->key().size());
  for (std::size_t operand = 0; operand < node.formula->operand_count(); ++operand)
    key_.add(node.operands[operand]->place_in_walk);
}

bool Evaluator::is_stored(const Site& site, std::uint32_t place) const {
  return choices_[place].fate == Fate::kStored || (choices_[place].fate == Fate::kSkipped && site.is_wanted[place]);
}

bool Evaluator::leaves_a_reader(const Site& site, const Target& target) const {
  List<char> lasts(walk_.steps().size());
  for (auto place = static_cast<std::uint32_t>(lasts.size()); place-- > 0;) {
    const Walk::Step& step = walk_.steps()[place];
    if (step.outside_uses > 0) lasts[place] = 1;
    if (lasts[place] == 0 || choices_[place].fate == Fate::kTarget || is_stored(site, place)) continue;
    for (const NodePtr& operand : step.node->operands) lasts[operand->place_in_walk] = 1;
  }
  return std::ranges::any_of(target.buffer->readers, [&](const Node* reader) {
    return (!walk_.has(*reader) || lasts[reader->place_in_walk] != 0) && reader->region->overlaps(*target.region);
  });
}

// Each node is a `let` of its type, which rounds a half after every operation, and gives a number its type.
Program Evaluator::make_program(const Site& site, std::span<const Target> targets) const {
  Assignments lines;
  std::vector<Expr> values;
  for (std::uint32_t place = 0; place < walk_.steps().size(); ++place) {
    if (choices_[place].same_as != place) {
      values.push_back(Expr{values[choices_[place].same_as]});
      continue;
    }
    const Node& node = *walk_.steps()[place].node;
    std::vector<Expr> operands;
    for (const NodePtr& operand : node.operands) operands.push_back(values[operand->place_in_walk]);
    const std::string number = std::to_string(place);
    lines.push_back(
        {"v" + number, node.is_pending() ? node.formula->on(operands) : expr::name("x" + number), node.dtype, true});
    values.push_back(expr::name(lines.back().target));
  }
  const auto add_output = [&](std::uint32_t place) {
    lines.push_back({"y" + std::to_string(lines.size()), values[place], walk_.steps()[place].node->dtype});
  };
  for (const Target& target : targets) add_output(target.node->place_in_walk);
  for (std::uint32_t place = 0; place < walk_.steps().size(); ++place) {
    if (is_stored(site, place)) add_output(place);
  }
  return Program{std::move(lines), "array"};
}

void Evaluator::run(const std::shared_ptr<Site>& site, std::span<const Target> targets, const Venue& venue) {
  if (!site->program) {
    site->program = make_program(*site, targets);
    ++programs_made_;
  }
  const Program program = *site->program;

  StackArena arena;
  const auto is_number = [](const Walk::Step& step) { return step.node->number.has_value(); };
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(walk_.steps(), is_number));
  RunOperands operands{program.inputs().size(), program.outputs().size(), numbers, arena};
  std::pmr::vector<Target> stored{&arena};
  for (std::uint32_t place = 0; place < walk_.steps().size(); ++place) {
    Node& node = *walk_.steps()[place].node;
    if (!node.is_pending()) {
      if (choices_[place].same_as == place) operands.add_input(node);
    } else if (is_stored(*site, place)) {
      stored.push_back(in_own_memory(NodePtr{&node}, venue));
    } else if (choices_[place].fate == Fate::kSkipped) {
      node.skipped_by = site;
      node.skipped_as = place;
    }
  }
  const std::array<std::span<const Target>, 2> results{targets, stored};
  for (const std::span<const Target> some : results) {
    for (const Target& result : some) operands.add(*result.region);
  }

  try {
    runtime::run_by_key(program, operands.key, {.device = venue.device, .threads = venue.threads}, arena,
                        [&](const auto& work) { unlocked_(std::cref(work)); });
  } catch (...) {
    Recorder::give_up();  // That says something of the elements.
    throw;
  }

  for (const std::span<const Target> some : results) {
    for (const Target& result : some) {
      if (result.node->is_pending()) result.node->store(result.region, result.buffer);
    }
  }
}

}  // namespace warpsmith::lazy
