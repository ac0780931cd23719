// Computes pending nodes. All that they need becomes one program, which is found again by the structure of the nodes.
//
// A node on the way may be *live*: something else refers to it, and may want it later. It is stored too if it was
// costly, if it is being computed a second time, or if the same node of an earlier run was later wanted again.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/byte_key.h"
#include "core/lru_cache.h"
#include "lazy/walk.h"
#include "runtime/program.h"

namespace warpsmith::lazy {

// Does the work without the lock that guards every array, so that other threads can go on.
using RunUnlocked = void (*)(const std::function<void()>& work);

// One structure of nodes, as a loop builds it again and again.
struct Site {
  std::vector<bool> is_wanted;  // By place in the walk: it was not stored, and a later run needed it.
  std::optional<Program> program;
};

// A node's value goes to a region of its type and shape. A pending node then reads it there.
struct Target {
  NodePtr node;
  RegionPtr region;
  BufferPtr buffer;
};

// Whether pending work keeps too much memory that nothing else needs, given the largest array in it.
bool is_too_much_idle(std::int64_t bytes, std::int64_t largest);

class Evaluator {
 public:
  explicit Evaluator(RunUnlocked unlocked) : unlocked_{unlocked} {}

  // No other node may read the targets' tensors.
  void evaluate(std::span<const Target> targets, const Venue& venue);

  // The same for a tensor that leaves may read. It does nothing and gives false if one of those would outlast the run.
  bool overwrite(const Target& target, const Venue& venue);

  // Whether that would succeed, and read no element of the tensor but the one that it is about to write.
  bool can_overwrite_in_one_pass(const Target& target);

  // Stores it in memory of its own.
  void store(const NodePtr& node);

  // Stores it if it holds up too much: a long chain of work, or many large leaves that nothing else needs.
  void bound_backlog(const NodePtr& node);

  // All that a node needs, to read before the next call.
  std::span<const Walk::Step> walk_from(const NodePtr& node);

  // How many structures have been made into a program.
  std::uint64_t programs_made() const { return programs_made_; }

 private:
  enum class Fate : std::uint8_t { kDropped, kSkipped, kStored, kTarget };

  struct Choice {
    std::uint32_t same_as;  // The first number with this value, or else its own place.
    Fate fate = Fate::kDropped;
    int work = 0;  // Back to what is in memory.
  };

  std::shared_ptr<Site> site_for(std::span<const Target> targets);
  void choose(std::uint32_t place);
  void sign(std::uint32_t place);
  bool is_stored(const Site& site, std::uint32_t place) const;
  bool leaves_a_reader(const Site& site, const Target& target) const;
  Program make_program(const Site& site, std::span<const Target> targets) const;
  void run(const std::shared_ptr<Site>& site, std::span<const Target> targets, const Venue& venue);

  RunUnlocked unlocked_;
  LruCache<std::shared_ptr<Site>> sites_{1024};
  std::uint64_t programs_made_ = 0;

  // These are for the evaluation in hand, until it gives up the lock.
  Walk walk_;
  std::vector<Choice> choices_;
  std::vector<std::uint32_t> numbers_;
  ByteKey key_;
};

}  // namespace warpsmith::lazy
