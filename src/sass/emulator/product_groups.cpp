#include "sass/emulator/product_groups.h"

#include <algorithm>

#include "sass/emulator/issue.h"

namespace warpsmith::emulator {
namespace {

int first_register_of(const SlotSet& slots) {
  int slot = kFirstGeneralSlot;
  while (!slots[slot]) ++slot;
  return slot - kFirstGeneralSlot;
}

}  // namespace

void ProductGroups::watch(const Issue& issue) {
  const DecodedWord& decoded = issue.decoded;
  if (decoded.footprint.queue == sass::Queue::kWarpgroup) return start(issue);
  require_finished(issue, decoded.touched, decoded.written);
  touched_since_fence_ |= decoded.touched;
  written_since_fence_ |= decoded.written;
}

void ProductGroups::start(const Issue& issue) {
  const DecodedWord& product = issue.decoded;
  if (product.late_writes.none()) return;  // ptxas commits an empty group with a product that has no registers.
  if (!is_fenced_) issue.fail(errors::kUnorderedProduct, "no WARPGROUP.ARRIVE has come before it; put one there");
  const SlotSet unfenced = (product.late_writes & touched_since_fence_) | (product.late_reads & written_since_fence_);
  if (unfenced.any()) {
    issue.fail(errors::kUnorderedProduct,
               "another instruction has used its R{} since the last WARPGROUP.ARRIVE; put one between them",
               first_register_of(unfenced));
  }
  // Products run in order, so only A must be ready, and not the sums.
  if (const Operand& a = issue.source(0); a.is(Kind::kRegister) && a.index != sass::kZeroRegister) {
    SlotSet fragment;
    add_slots(fragment, {.first = a.index, .count = 4});
    require_finished(issue, fragment, {});
  }
  std::erase_if(in_flight_, [&](const InFlight& earlier) { return earlier.product == &product; });
  in_flight_.push_back({&product, committed_ + 1});
  being_read_ |= product.late_reads;
  being_written_ |= product.late_writes;
}

void ProductGroups::require_finished(const Issue& issue, const SlotSet& touched, const SlotSet& written) const {
  if (in_flight_.empty() || ((touched & being_written_) | (written & being_read_)).none()) return;
  for (auto earlier = in_flight_.rbegin(); earlier != in_flight_.rend(); ++earlier) {
    const SlotSet sums = touched & earlier->product->late_writes;
    const SlotSet clash = sums.any() ? sums : written & earlier->product->late_reads;
    if (clash.none()) continue;
    const int number = first_register_of(clash);
    const bool is_committed = earlier->group <= committed_;
    issue.fail(errors::kUnorderedProduct,
               "{} R{} while {} may still be {} it; {}wait with 'WARPGROUP.DEPBAR.LE gsb0, {:#x}' first",
               written[kFirstGeneralSlot + number] ? "writes" : "reads", number,
               issue.block.program().describe(earlier->product->index), sums.any() ? "writing" : "reading",
               is_committed ? "" : "commit its group and ",
               is_committed ? std::min(committed_ - earlier->group, 7U) : 0);
  }
}

void ProductGroups::fence() {
  is_fenced_ = true;
  touched_since_fence_.reset();
  written_since_fence_.reset();
}

Time ProductGroups::wait(std::uint32_t allowed) {
  if (committed_ <= allowed) return 0;
  const std::uint32_t last = committed_ - allowed;
  std::erase_if(in_flight_, [&](const InFlight& entry) { return entry.group <= last; });
  being_read_.reset();
  being_written_.reset();
  for (const InFlight& entry : in_flight_) {
    being_read_ |= entry.product->late_reads;
    being_written_ |= entry.product->late_writes;
  }
  return closed_[last % closed_.size()];
}

}  // namespace warpsmith::emulator
