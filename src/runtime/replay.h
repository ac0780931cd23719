// A call that a program keeps getting on the CPU is recorded, and from then on only replayed with new addresses. That
// skips finding the plan, working out its sizes, laying out its memory and fitting each loop's blocks.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/call_key.h"
#include "runtime/program.h"

namespace warpsmith::runtime {

class GuardedPlan;
class Memory;
class Recording;

// One thread at a time may use it.
class Replay {
 public:
  // The plan has passed the call, and the slots are filled for it.
  Replay(const CallKey& call, std::shared_ptr<const GuardedPlan> plan, std::span<const std::int64_t> slots,
         Memory& memory);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay();

  // It must say so just before each run.
  bool serves(const CallKey& call);

  // The type, shape and strides of an output that the call gives no tensor for. It has no gaps, and no address.
  const Tensor& layout(std::size_t output) const { return layouts_[output]; }
  Tensor allocate(std::size_t output) const;

  // Whether a run takes a few microseconds at most and waits for no lock, so that a caller need not give up its own.
  bool is_brief() const { return is_brief_; }

  // Each new output has been placed.
  void run(const CallKey& call, int threads);

 private:
  std::vector<std::int64_t> words_;
  std::shared_ptr<const GuardedPlan> plan_;
  std::vector<std::int64_t> slots_;
  std::unique_ptr<Recording> launches_;
  Memory& memory_;
  std::vector<Tensor> layouts_;
  std::uint64_t runs_ = 0;
  bool may_be_brief_ = false;
  bool is_brief_ = false;
};

// A program's replays. Any thread may use it, and none waits: a replay that another thread has is not found.
class Replays {
  struct Slot;
  struct GiveBack {
    void operator()(Slot* slot) const { slot->is_lent.store(false, std::memory_order_release); }
  };

 public:
  static constexpr std::size_t kCapacity = 8;
  static constexpr std::uint64_t kCallsBeforeRecording = 7;  // Recording costs as much as a few of them.

  // The use of one replay, or of none.
  class Loan {
   public:
    explicit Loan(Slot* slot = nullptr) : slot_{slot} {}

    explicit operator bool() const { return slot_ != nullptr; }
    Replay& operator*() const { return *slot_->replay; }
    Replay* operator->() const { return slot_->replay.get(); }

   private:
    std::unique_ptr<Slot, GiveBack> slot_;
  };

  // It finishes the key. Of the options, `device` and `out` play no part.
  Loan find(CallKey& call, const Device& device, const RunOptions& options);

  // For a call that was not found, with what a Replay is made from. It is recorded if it is a frequent one.
  void note(const CallKey& call, const std::shared_ptr<const GuardedPlan>& plan, std::span<const std::int64_t> slots,
            Memory& memory);

 private:
  struct Slot {
    std::atomic<std::uint64_t> hash = 0;
    std::atomic<bool> is_lent = false;  // Its holder alone may touch what follows.
    bool was_used = false;              // Since it was last considered for eviction.
    std::unique_ptr<Replay> replay;
  };

  bool is_frequent(std::uint64_t hash);

  std::array<Slot, kCapacity> slots_;
  std::atomic<std::size_t> next_slot_ = 0;
  std::atomic<bool> has_numbers_as_lengths_ = false;

  // The hashes of the latest calls that were not found, each with a count in its last bits. A race only loses a count.
  std::array<std::atomic<std::uint64_t>, kCapacity> sightings_{};
  std::atomic<std::size_t> next_sighting_ = 0;
};

}  // namespace warpsmith::runtime
