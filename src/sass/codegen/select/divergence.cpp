// Divergence analysis. A value varies among the threads of a warp if it comes from the thread's index or a shuffle. A
// variable also varies if only some of the threads write it. A loop can carry either fact backwards, so each loop is
// swept until nothing changes.
#include <algorithm>
#include <utility>

#include "sass/codegen/select/select.h"

namespace warpsmith::codegen {
namespace {

// The flags of an operation.
constexpr std::uint8_t kVaries = 1;
constexpr std::uint8_t kWasRead = 2;  // Of a variable.

class DivergenceSweep {
 public:
  explicit DivergenceSweep(const ir::Program& program)
      : operations_{program.operations}, flags_(operations_.size() + 1) {
    open_.reserve(8);
  }

  std::vector<std::uint8_t> run() && {
    using enum ir::Code;
    std::uint8_t* const flags = flags_.data();  // Indexed by id + 1, so that kNone wraps round to a spare 0.
    const ir::Operation* const operations = operations_.data();
    for (ir::Id id = 0, count = static_cast<ir::Id>(operations_.size()); id < count; ++id) {
      const ir::Operation& operation = operations[id];
      const auto& ids = operation.operands;
      const unsigned inherited =
          (flags[ids[0] + 1] | flags[ids[1] + 1] | flags[ids[2] + 1] | flags[ids[3] + 1]) & kVaries;
      if (operation.code < kShuffle) {
        flags[id + 1] = static_cast<std::uint8_t>(inherited | (operation.code == kThreadIndex ? kVaries : 0));
      } else {
        id = follow(id, inherited != 0);
      }
    }
    flags_.erase(flags_.begin());
    return std::move(flags_);
  }

 private:
  struct Construct {
    ir::Id id = 0;
    bool again = false;  // This sweep of the loop has relied on something that proved false.
  };

  bool varies(ir::Id id) const { return (flags_[id + 1] & kVaries) != 0; }

  // Gives the operation after which the sweep goes on.
  ir::Id follow(ir::Id id, bool varying) {
    using enum ir::Code;
    const ir::Code code = operations_[id].code;
    const ir::Id variable = operations_[id].operands[0];
    varying |= code == kShuffle || ir::is_tensor(code);
    if (varying && code != kVote) flags_[id + 1] |= kVaries;
    if (code == kRead) flags_[variable + 1] |= kWasRead;
    if (code < kWrite) return id;

    if (code == kWrite && !varies(variable)) write(id, varying);
    if (code == kBreakIf && varying && !varies(open_.back().id)) {
      open_.back().again |= last_uniform_write_ > open_.back().id;
      flags_[open_.back().id + 1] |= kVaries;
    }
    if (code == kIf || code == kLoop) open_.push_back({id});
    if (code == kEndLoop && std::exchange(open_.back().again, false)) return open_.back().id;
    if (code == kEndIf || code == kEndLoop) open_.pop_back();
    return id;
  }

  // Handles a write to a variable that has been uniform so far. Only the constructs inside its scope matter.
  void write(ir::Id id, bool varying) {
    const ir::Id variable = operations_[id].operands[0];
    const auto inside = std::ranges::upper_bound(open_, variable, {}, &Construct::id);
    if (!varying && std::none_of(inside, open_.end(), [&](const Construct& each) { return varies(each.id); })) {
      last_uniform_write_ = id;
      return;
    }
    flags_[variable + 1] |= kVaries;
    const auto is_loop = [&](const Construct& each) { return operations_[each.id].code == ir::Code::kLoop; };
    const auto loop = std::find_if(inside, open_.end(), is_loop);
    if (loop != open_.end() && (flags_[variable + 1] & kWasRead) != 0) loop->again = true;
  }

  std::span<const ir::Operation> operations_;
  std::vector<std::uint8_t> flags_;
  std::vector<Construct> open_;  // Around the operation in hand.
  ir::Id last_uniform_write_ = 0;
};

}  // namespace

std::vector<std::uint8_t> find_divergence(const ir::Program& program) { return DivergenceSweep{program}.run(); }

}  // namespace warpsmith::codegen
